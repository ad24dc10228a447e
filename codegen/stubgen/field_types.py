"""Translates a field's live annotation into one that a stub allows."""

import collections
import collections.abc as abc
import dataclasses
import enum
import typing
from typing import Any

import libcst as cst
import numpy as np
import numpy.typing as npt

from extgen.backends.ragged_and_sparse import adopt
from extgen.codegen.stubgen.carrying import library_name
from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.live_annotations import (
    MAPPINGS,
    PLAIN,
    SEQUENCES,
    UNIONS,
    allows_none,
    is_alias,
    is_jaxtyping,
    is_numpy_scalar,
    mentioned,
    resolve,
    tensor_class,
)
from extgen.codegen.stubgen.live_classes import Kind, LiveField, fields_of, kind_of
from extgen.codegen.stubgen.module_source import ModuleSource
from extgen.codegen.stubgen.references import literal, name_of
from extgen.runtime.base.dtypes import FAMILIES
from extgen.runtime.base.shape import Shape
from extgen.runtime.records.record import Record
from extgen.runtime.tree.registry import composites

_SETS = (set, abc.Set, abc.MutableSet)
_JAXTYPING_FAMILIES = {
    "Bool": "bool_",
    "Complex": "complexfloating",
    "Float": "floating",
    "Inexact": "inexact",
    "Int": "signedinteger",
    "Integer": "integer",
    "Num": "number",
    "Real": "number",
    "UInt": "unsignedinteger",
}


class FieldTypeWriter:
    """Writes the annotation of one field, and notes what that loses."""

    def __init__(
        self,
        draft: Draft,
        source: ModuleSource,
        field: LiveField,
        at: cst.CSTNode | None,
        *,
        checked: bool = True,
    ) -> None:
        self._checked = checked  # a parameter's type needs no markers and no notes
        self._draft = draft
        self._source = source
        self._field = field
        self._at = at
        self._holds_arrays = False
        self._named: list[type] = []
        self._open_aliases: list[object] = []

    def write_field(self, annotation: Any, *, optional: bool = False) -> str:
        """The annotation of the whole field, quoted if it names a later class."""
        if annotation is dataclasses.MISSING:
            return self._unknown("has no type")
        if isinstance(annotation, Exception):
            return self._unknown(f"has a type that fails to evaluate ({annotation})")
        text = self._write(annotation)
        # As type checkers once did, read `x: int = None` as optional.
        if (optional or self._field.default is None) and not allows_none(annotation):
            text += " | None"
        if self._field.is_leaf is False and self._holds_arrays:
            self._note("was static, but a record's arrays are always leaves")
        return repr(text) if self._looks_ahead() else text

    def _looks_ahead(self) -> bool:
        if "annotations" in self._source.future_imports():
            return False
        here = self._draft.place_of(self._field.owner)
        for cls in self._named:
            there = self._draft.place_of(cls)
            # A nested class that is not converted exists only once its outer one does.
            if there >= here or (
                cls not in self._draft.classes and there[:-1] == here[:-1]
            ):
                return True
        return False

    def _write(self, annotation: Any) -> str:
        origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
        kind = origin or annotation
        if annotation is None or annotation is type(None):
            return "None"
        if annotation is npt.ArrayLike:
            return self._array(np.ndarray, None, None)
        if origin is typing.Final:
            return self._write(arguments[0])
        if origin is typing.Annotated:
            return self._annotated(arguments[0], arguments[1:])
        if origin in UNIONS:
            if np.ndarray in arguments:  # which takes NumPy's scalars too
                arguments = tuple(a for a in arguments if not is_numpy_scalar(a))
            return " | ".join(dict.fromkeys(map(self._write, arguments)))
        if origin is typing.Literal:
            values = [literal(self._draft, self._source, value) for value in arguments]
            return f"{self._typing('Literal')}[{', '.join(map(str, values))}]"
        if is_alias(kind):
            return self._alias(kind, arguments)
        if isinstance(annotation, typing.NewType):
            return self._write(annotation.__supertype__)
        if annotation in getattr(self._field.owner, "__parameters__", ()):
            return self._argument(annotation)
        if isinstance(annotation, typing.TypeVar) and annotation.__bound__:
            return self._write(annotation.__bound__)
        if annotation is typing.Self:
            kind = self._field.owner
        if not isinstance(kind, type) or kind in (Any, object):
            return self._unknown(f"has the open type {_shown(annotation)}")
        return (
            self._container(annotation, kind, arguments)
            or self._numeric(kind, arguments)
            or self._instance(annotation, kind)
        )

    def _alias(self, alias: Any, arguments: tuple[Any, ...]) -> str:
        if (alias, arguments) in self._open_aliases:
            return self._unknown(f"has the recursive type {alias.__name__}")
        self._open_aliases.append((alias, arguments))
        text = self._write(alias.__value__[arguments] if arguments else alias.__value__)
        self._open_aliases.pop()
        return text

    def _annotated(self, inner: Any, extras: tuple[Any, ...]) -> str:
        text, markers = self._write(inner), []
        for extra in extras:
            if isinstance(extra, Shape):
                markers.append(self._shape(extra))
            else:
                self._note(f"loses its Annotated metadata {extra!r}")
        return self._with_markers(text, markers)

    def _container(self, annotation: Any, kind: type, given: tuple[Any, ...]) -> str:
        if kind is tuple and annotation in (tuple[()], typing.Tuple[()]):  # noqa: UP006
            return "tuple[()]"
        # Of a model's outputs, `tuple[Tensor]` is commonly written for any number.
        if (
            kind is tuple
            and len(given) > bool(self._field.is_leaf)
            and ... not in given
        ):
            return f"tuple[{', '.join(map(self._write, given))}]"
        if kind is tuple or kind in SEQUENCES:
            return f"tuple[{self._write(given[0] if given else Any)}, ...]"
        if kind in (collections.defaultdict, collections.Counter):
            self._note(f"becomes a plain mapping, without what {kind.__name__} adds")
            given = (*given, int)[:2] if given else ()
        elif kind not in MAPPINGS and library_name(kind) != "flax.FrozenDict":
            return ""
        key, value = map(self._write, given or (Any, Any))
        return f"{self._draft.need('collections.abc', 'Mapping')}[{key}, {value}]"

    def _numeric(self, kind: Any, arguments: tuple[Any, ...]) -> str:
        if is_jaxtyping(kind):
            return self._jaxtyping(kind)
        if issubclass(kind, np.generic):
            return self._array(np.ndarray, self._dtype(kind), self._shape(()))
        if kind is np.ndarray:
            sizes, dtype = arguments or (Any, Any)
            dimensions = typing.get_args(sizes)
            shape = None
            if dimensions and ... not in dimensions:
                shape = self._shape([_literal_size(each) for each in dimensions])
            scalar = next(iter(typing.get_args(dtype)), None)
            return self._array(kind, self._dtype(scalar), shape)
        if tensor_class(kind):
            return self._array(kind, None, None)
        if kind is np.dtype:
            return f"{self._numpy()}.dtype"
        if library_name(kind) == "tensorflow.DType":
            self._note("is now a NumPy dtype; pass one, and see tf.as_dtype")
            return f"{self._numpy()}.dtype"
        if library_name(kind) == "tensorflow.TensorShape":
            self._note("is now a Shape, which is a tuple, without as_list() or rank")
            return self._draft.need("extgen", "Shape")
        return ""

    def _instance(self, annotation: Any, kind: Any) -> str:
        if kind in PLAIN:
            return str(kind.__name__)
        if kind_of(kind):
            self._named.append(kind)
            if self._field.is_leaf and kind_of(kind) is Kind.NAMED_TUPLE:
                for inner in fields_of(kind):
                    self._draft.lessons.leaves.setdefault(
                        (inner.owner, inner.name), True
                    )
            return self._draft.class_name(kind) + self._arguments(annotation)
        if kind in _SETS:
            self._note("was a set; pass a frozenset, or make it a tuple to save it")
            return self._static("frozenset", annotation)
        if kind is abc.Callable:
            function = self._draft.need("collections.abc", "Callable")
            return self._static(f"{function}[..., {self._typing('Any')}]", None)
        name = name_of(self._draft, self._source, kind)
        if name is None:
            return self._unknown(f"has the type {_shown(kind)}, which has no import")
        if kind.__module__ in self._draft.homes:
            self._named.append(kind)
        adopt(kind)
        if issubclass(kind, enum.Enum | Record | Shape) or kind in composites:
            return name
        is_value = kind.__hash__ not in (None, object.__hash__) or kind is type
        if hasattr(kind, "shape") or not is_value:
            self._note(
                f"has the type {kind.__name__}, which is now a static value and must be "
                "hashable; if it holds arrays, use extgen.register_composite"
            )
        return self._static(name, annotation)

    def _static(self, name: str, annotation: Any) -> str:
        marker = self._draft.need("extgen", "Static") if self._checked else None
        return self._with_markers(name + self._arguments(annotation), [marker])

    def _arguments(self, annotation: Any) -> str:
        names = ", ".join(map(self._argument, typing.get_args(annotation)))
        return names and f"[{names}]"

    def _argument(self, annotation: Any) -> str:
        if annotation in vars(self._field.owner).get("__type_params__", ()):
            return str(annotation.__name__)
        if kind_of(annotation):
            self._named.append(annotation)
        return name_of(self._draft, self._source, annotation) or self._typing("Any")

    def _unknown(self, problem: str) -> str:
        if self._field.is_leaf is not False:
            self._note(
                f"{problem}, so it is static and refuses arrays; give it an exact type"
            )
        return self._static(self._typing("Any"), None)

    def _jaxtyping(self, annotation: Any) -> str:
        family = annotation.dtype.__name__
        name = _JAXTYPING_FAMILIES.get(family, family.lower())
        dtype = self._dtype(getattr(np, name, None))
        if dtype is None and family != "Shaped":
            self._note(f"no longer checks that its dtype is {family}")
        shape = self._shape([self._dimension(d) for d in annotation.dim_str.split()])
        array = annotation.array_type
        if array is not np.ndarray and not tensor_class(array):
            array = np.ndarray  # which takes every framework's tensors
        return self._array(array, dtype, shape)

    def _dimension(self, token: str) -> Any:
        text = token.rpartition("=")[2]
        name = text.lstrip("*#_?")
        modifiers = text.removesuffix(name)
        if text == "..." or ("*" in modifiers and ("_" in modifiers or not name)):
            return ...
        if "_" in modifiers:
            return None
        if modifiers in ("", "*") and (name.isidentifier() or name.isdigit()):
            return int(name) if name.isdigit() else modifiers + self._apart(name)
        self._note(f"no longer checks the dimension {token!r}; do so in __validate__")
        return ... if "*" in modifiers else None

    def _apart(self, dimension: str) -> str:
        """In a record, unlike in jaxtyping, an int field sizes the dimension of its name."""
        is_taken = any(
            field.name == dimension
            and int
            in mentioned(resolve(self._draft.source_of(field.owner.__module__), field))
            for cls in {self._field.owner, *self._draft.classes}
            for field in fields_of(cls)
        )
        return f"{dimension}_" if is_taken else dimension

    def _array(self, kind: type, dtype: str | None, shape: str | None) -> str:
        self._holds_arrays = True
        if tensor := tensor_class(kind):
            module, alias, name = tensor
            text = f"{self._draft.need(module, name=alias)}.{name}"
            return self._with_markers(text, [dtype, shape])
        array = self._draft.need("numpy.typing", "NDArray")
        return self._with_markers(f"{array}[{dtype or self._typing('Any')}]", [shape])

    def _dtype(self, scalar: Any) -> str | None:
        scalar = typing.get_origin(scalar) or scalar
        if not (isinstance(scalar, type) and issubclass(scalar, np.generic)):
            return None
        if scalar.__module__ != "numpy":
            return name_of(self._draft, self._source, scalar)
        name = scalar.__name__ if scalar.__name__ in FAMILIES else np.dtype(scalar).name
        return f"{self._numpy()}.{'bool_' if name == 'bool' else name}"

    def _shape(self, dimensions: abc.Iterable[Any]) -> str:
        shown = repr(Shape(*dimensions)).removeprefix("Shape")
        return self._draft.need("extgen", "Shape") + shown

    def _with_markers(self, text: str, markers: abc.Sequence[str | None]) -> str:
        given = "".join(f", {marker}" for marker in markers if marker and self._checked)
        return f"{self._typing('Annotated')}[{text}{given}]" if given else text

    def _typing(self, name: str) -> str:
        return self._draft.need("typing", name)

    def _numpy(self) -> str:
        return self._draft.need("numpy", name="np")

    def _note(self, text: str) -> None:
        if self._checked:
            subject = f"{self._field.owner.__name__}.{self._field.name}"
            self._draft.note(self._source, self._at, f"{subject} {text}")


def _literal_size(dimension: Any) -> int | None:
    values = typing.get_args(dimension)
    return values[0] if len(values) == 1 and type(values[0]) is int else None


def _shown(annotation: Any) -> str:
    return str(getattr(annotation, "__name__", annotation))
