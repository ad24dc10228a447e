"""The rare cases of generated constructors: conversion, defaults and custom `__init__`."""

import enum
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

from extgen.runtime.base.autograph import unconverted
from extgen.runtime.base.on_demand import CACHING
from extgen.runtime.base.torch_tracing import is_compiling
from extgen.runtime.base.tracebacks import hiding_frames
from extgen.runtime.fields.base import Context, FieldType
from extgen.runtime.records import as_dataclass
from extgen.runtime.records.factories import Made
from extgen.runtime.records.record import Record
from extgen.runtime.records.schema import VALUE_SLOT, Schema
from extgen.runtime.tree.array_spec import ArraySpec
from extgen.runtime.tree.forms import Form, form_of, split
from extgen.runtime.tree.freezing import frozen_copy
from extgen.runtime.tree.paths import field_place
from extgen.runtime.tree.record_spec import RecordSpec, is_array_spec
from extgen.runtime.tree.structure import Structure, leaf_count

_F = TypeVar("_F", bound=Callable[..., None])
_R = TypeVar("_R", bound=Record)


class _Keep(enum.Enum):  # `torch.compile` cannot trace an ordinary object as a default
    __module__ = "extgen"
    KEEP = enum.auto()

    def __repr__(self) -> str:
        return "KEEP"


KEEP: Any = _Keep.KEEP
"""The default of a parameter that leaves its field as it is."""
_made: dict[int, dict[str, Any]] = {}
"""By the id of a record in its `__init__`: the defaults that `super().__init__` made."""


@hiding_frames
def convert(record: Record, name: str, value: Any) -> Any:
    """Convert and check the value of a field that shares no sizes with others."""
    path = field_place(type(record).__name__, name)
    return record._schema_.fields[name].convert(value, path, Context())


def form_at(record: Record, name: str) -> Form:
    """The form of a field that names an installed package's type, which may be a tree."""
    return record._schema_.form(record, name)


@unconverted
@hiding_frames
def validated(record: _R) -> _R:
    """The record, once its fields and its `__validate__` have passed again."""
    record._schema_.check(record)
    record.__validate__()
    return record


@hiding_frames
def default(path: str, kind: FieldType, value: Any) -> Any:
    """A field's default: converted once, with read-only arrays of its own."""
    from extgen.runtime.fields.dynamic import settled

    kind = settled(kind)
    converted = kind.convert(value, f"the default of {path}", Context(keeps_numpy=True))
    return frozen_copy(converted, kind.form or form_of(converted))


@hiding_frames
def assign_spec(spec: RecordSpec[Any], *values: Any) -> None:
    """Check one spec or static value for each field, and store them."""
    cls = spec._record_class_
    schema: Schema = cls._schema_
    context = Context(cls._batchable_, specs=True)
    converted = schema.convert(values, f"{cls.__name__}.Spec", context)
    leaves: list[ArraySpec] = []
    structures = {
        name: split(value, kind.form or form_of(value, is_array_spec), leaves)
        for (name, kind), value in zip(schema.fields.items(), converted, strict=True)
    }
    spec._type_ = cls
    spec._static_ = schema.static(structures)
    spec._leaves_ = tuple([(leaf.shape, leaf.dtype) for leaf in leaves])
    if hasattr(spec, "_fields_"):
        del spec._fields_
    spec.__validate__()


def any_signature(method: Callable[..., None]) -> Callable[..., None]:
    """Tell type checkers that a method need not take what its parent's takes."""
    return method


def constructor(init: _F) -> _F:
    """Wrap a custom `__init__`: when it returns, its fields are converted and checked."""

    @functools.wraps(init)
    def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> None:
        if as_dataclass.ORIGINAL in kwargs:
            return as_dataclass.fill(self, kwargs)
        is_spec = isinstance(self, RecordSpec)
        schema: Schema = (self._record_class_ if is_spec else self)._schema_
        owner = schema.cls.Spec if is_spec else schema.cls
        is_outermost = schema.constructors[is_spec] is wrapper  # not a parent's
        if is_spec and is_outermost:
            self._fields_ = {}
        if not is_outermost:
            return init(self, *args, **kwargs)
        try:
            init(self, *args, **kwargs)
        finally:
            made = _made.pop(id(self), {}) if _made else {}
        if is_spec:
            assign_spec(self, *_complete(schema, self._fields_, owner).values())
        else:
            slots = {name: VALUE_SLOT + name for name in schema.fields}
            given = {n: getattr(self, s) for n, s in slots.items() if hasattr(self, s)}
            defaults, stand_ins = schema.defaults, schema.table.stand_ins
            _complete(schema, {**dict.fromkeys(defaults), **given}, owner)
            values = {n: v for n, v in given.items() if stand_ins.get(n, KEEP) is not v}
            values |= {n: Made(v) for n, v in made.items() if given.get(n, KEEP) is v}
            # What `init` read came from unconverted values.
            if type(self).__dictoffset__:
                CACHING().empty_cache(self)
            self._assign_(**values)

    setattr(wrapper, as_dataclass.TAKES_ORIGINAL, True)
    return cast(_F, wrapper)


def _complete(schema: Schema, values: dict[str, Any], owner: type) -> dict[str, Any]:
    for name in schema.fields:
        if name not in values:
            raise ValueError(
                f"{owner.__qualname__}.__init__ did not set {name!r}, which has no "
                f"default; assign self.{name}"
            )
    return {name: values[name] for name in schema.fields}


def assign_inherited(instance: Any, /, *args: Any, **kwargs: Any) -> None:
    """What `super().__init__` does over a generated parent: it only sets the fields.

    The first argument is that parent, or its `Spec`. Checks wait until the outermost
    `__init__` returns, when all fields are set.
    """
    parent, *positional = args
    is_spec = isinstance(instance, RecordSpec)
    schema: Schema = (parent._record_class_ if is_spec else parent)._schema_
    names = tuple(schema.fields) if is_spec else schema.table.positional
    call = f"{parent.__qualname__}.__init__()"
    if len(positional) > len(names):
        raise TypeError(f"{call} takes {len(names)} arguments, got {len(positional)}")
    values = dict(zip(names, positional, strict=False))
    for name in kwargs:
        if name in values or name not in schema.fields:
            problem = "multiple values for" if name in values else "an unexpected"
            raise TypeError(f"{call} got {problem} argument {name!r}")
    for name, value in {**values, **kwargs}.items():
        if is_spec:
            instance._fields_[name] = value
        else:
            setattr(instance, VALUE_SLOT + name, value)
    if not is_spec:
        defaults, table = instance._schema_.defaults, instance._schema_.table
        for name in schema.fields:
            if name in defaults and not hasattr(instance, VALUE_SLOT + name):
                value = (table.stand_ins if name in table.stand_ins else defaults)[name]
                is_made = instance._batchable_ and name in table.factories  # one sample
                if is_made and table.fields[name].can_repeat() and not is_compiling():
                    _made.setdefault(id(instance), {})[name] = value
                setattr(instance, VALUE_SLOT + name, value)


def counted(
    cls: type, leaves: Iterable[Any], arrays: int, *structures: Structure
) -> Iterator[Any]:
    """The leaves, if there is one for each plain array and each place in the structures."""
    given = list(leaves)
    for structure in structures:
        arrays += leaf_count(structure)
    if len(given) != arrays:
        raise wrong_count(cls, given, arrays)
    return iter(given)


def wrong_count(cls: type, leaves: Iterable[Any], expected: int) -> ValueError:
    """The error for `unflatten` with too few or too many leaves."""
    got = len(leaves) if isinstance(leaves, list | tuple) else "another number"
    return ValueError(f"{cls.__name__}.unflatten needs {expected} leaves, got {got}")
