"""Field types that hold no arrays."""

import enum
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from extgen.runtime.base.dtypes import category_of
from extgen.runtime.base.errors import FieldTypeError, ShapeError, wrong_shape
from extgen.runtime.base.frozen_mapping import FrozenMapping
from extgen.runtime.base.shape import Shape, to_shape
from extgen.runtime.base.tensors import is_array
from extgen.runtime.fields.base import Context, FieldType, Shortcut
from extgen.runtime.tree.nodes import flatten_node, is_node
from extgen.runtime.tree.statics import with_one_nan

_TYPE_OF_CATEGORY = {
    "bool": bool,
    "int": int,
    "uint": int,
    "float": float,
    "str": str,
    "bytes": bytes,
}
# The base's own method: a subclass, such as an enum, may print or convert differently.
_TO_PLAIN: dict[type, Any] = {
    bool: bool,
    int: int.__index__,
    float: float.__float__,
    str: str.__str__,
    bytes: bytes.__bytes__,
}


def plain_scalar(value: Any) -> Any:
    """A NumPy scalar or a subclass's instance as the Python value; else the value."""
    if value is None or type(value) in _TO_PLAIN:
        return value
    for kind, to_plain in _TO_PLAIN.items():
        if isinstance(value, kind):
            return to_plain(value)
    if isinstance(value, np.generic):
        python_type = _TYPE_OF_CATEGORY.get(category_of(value.dtype))
        if python_type is not None:
            plain = python_type(value)
            overflowed = (
                python_type is float and math.isinf(plain) and np.isfinite(value)
            )
            return value if overflowed else plain
    return value


class Scalar(FieldType):
    """`int`, `float`, `bool`, `str`, `bytes` or None."""

    def __init__(self, kind: type | None) -> None:
        self.kind = type(None) if kind is None else kind

    def convert(self, value: Any, path: str, context: Context) -> Any:
        if type(value) is self.kind and self.kind is not float:
            return value
        plain = value if context.exact else plain_scalar(value)
        if type(plain) is self.kind:
            return math.nan if self.kind is float and plain != plain else plain
        if self.kind is float and type(plain) is int and not context.exact:
            if plain != _nearest_float(plain):
                raise self.mismatch(value, path, "a float cannot hold it exactly")
            return float(plain)
        unwrap = is_array(value) and len(value.shape) == 0
        # `.item()` would invent a value for a masked scalar.
        if unwrap and hasattr(value, "filled") and value.mask:
            raise self.mismatch(value, path, "it is masked, so it has no value")
        raise self.mismatch(value, path, fix="pass its `.item()`" if unwrap else "")

    def shortcut(self, value: Any, batchable: bool) -> Shortcut | None:
        if type(value) is self.kind:
            return Shortcut(with_one_nan if self.kind is float else None)
        return super().shortcut(value, batchable)

    def keeps_all(self, values: Iterable[Any], context: Context) -> bool:
        kind = self.kind
        for value in values:
            if type(value) is not kind:
                return False
        return kind is not float

    def may_take(self, value: Any, context: Context) -> bool:
        kind = type(plain_scalar(value))
        return kind is self.kind or (kind is int and self.kind is float)

    def static_types(self) -> set[type]:
        return {self.kind}

    def pickles_as_is(self) -> bool:
        return self.kind is not float

    def describe(self) -> str:
        return "None" if self.kind is type(None) else self.kind.__name__


def _nearest_float(number: int) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf


class Literal(FieldType):
    """One of a few values. True is not 1."""

    def __init__(self, *members: object) -> None:
        self.members = members

    def convert(self, value: Any, path: str, context: Context) -> Any:
        for candidate in (value,) if context.exact else (value, plain_scalar(value)):
            for member in self.members:
                if type(member) is type(candidate) and member == candidate:
                    return member
        raise self.mismatch(value, path)

    def may_take(self, value: Any, context: Context) -> bool:
        kinds = (type(value), type(plain_scalar(value)))
        return any(type(member) in kinds for member in self.members)

    def alternatives(self) -> list[FieldType]:
        # Each member of an enum is written by its name, and so apart from the rest.
        return [Literal(each) for each in self.members] if self.classes() else [self]

    def classes(self) -> list[type]:
        return [type(each) for each in self.members if isinstance(each, enum.Enum)]

    def static_types(self) -> set[type]:
        return {str if all(type(each) is str for each in self.members) else object}

    def describe(self) -> str:
        return " or ".join(
            f"{type(m).__name__}.{m.name}" if isinstance(m, enum.Enum) else repr(m)
            for m in self.members
        )


class ShapeValue(FieldType):
    """A field annotated `Shape`."""

    def convert(self, value: Any, path: str, context: Context) -> Any:
        if type(value) is Shape:
            return value
        if context.exact:
            raise self.mismatch(value, path)
        try:
            return to_shape(value)
        except FieldTypeError as error:
            raise self.mismatch(value, path, error.reason) from None
        except ShapeError as error:
            raise wrong_shape(path, error.reason, error.fix) from None

    def may_take(self, value: Any, context: Context) -> bool:
        return not isinstance(value, str | bytes | float)

    def describe(self) -> str:
        return "a Shape"


class DtypeValue(FieldType):
    """A field annotated `np.dtype`."""

    def convert(self, value: Any, path: str, context: Context) -> Any:
        if isinstance(value, np.dtype):
            return value
        if context.exact or value is None:
            raise self.mismatch(value, path)
        try:
            return np.dtype(value)
        except (TypeError, ValueError, SyntaxError) as error:
            raise self.mismatch(value, path, str(error)) from None

    def may_take(self, value: Any, context: Context) -> bool:
        return value is not None and not is_array(value)

    def describe(self) -> str:
        return "a dtype"


class Hashable(FieldType):
    """A field marked `Static`."""

    def __init__(self, declared: FieldType | None = None) -> None:
        self.declared = declared
        """What its annotation says, if known. It picks a JSON form and checks nothing."""

    def convert(self, value: Any, path: str, context: Context) -> Any:
        if _holds_arrays(value):
            raise self.mismatch(value, path, fix="declare arrays as array fields")
        try:
            hash(value)
        except TypeError as error:
            raise self.mismatch(value, path, str(error)) from None
        return with_one_nan(value)

    def may_take(self, value: Any, context: Context) -> bool:
        return not is_array(value)

    def classes(self) -> list[type]:
        return [object]

    def describe(self) -> str:
        return "a hashable static value"


def _holds_arrays(value: Any, owners: tuple[Any, ...] = ()) -> bool:
    """Hashing is no test: PyTorch's tensors hash by identity. `owners` are dataclasses."""
    if type(value) in _TO_PLAIN or any(value is each for each in owners):
        return False
    if is_array(value):  # a class that hashes despite any other array has its own way
        return not owners or _is_hashable(value)
    if is_node(value):
        return bool(flatten_node(value)[0])
    parts: Iterable[Any] = ()
    if isinstance(value, tuple | frozenset):
        parts = value
    elif isinstance(value, Mapping | list) and (owners or type(value) is FrozenMapping):
        parts = value.items() if isinstance(value, Mapping) else value
        owners = owners and (*owners, value)
    elif names := _field_names(type(value)):
        parts, owners = [getattr(value, n, None) for n in names], (*owners, value)
    return any(_holds_arrays(part, owners) for part in parts)


def _field_names(cls: type) -> Iterable[str]:
    in_attrs = [field.name for field in getattr(cls, "__attrs_attrs__", ())]
    return getattr(cls, "__dataclass_fields__", in_attrs)


def _is_hashable(value: Any) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True
