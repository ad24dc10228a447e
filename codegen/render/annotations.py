"""A field's type as type checkers see it."""

from collections.abc import Iterable
from typing import Literal, assert_never

from extgen.codegen import model
from extgen.codegen.model import SUPPORT, Expression, FieldType, Symbol, library
from extgen.runtime.base.dtypes import FAMILIES

Role = Literal["stored", "parameter", "inferring", "spec"]
"""An "inferring" parameter is one from which checkers work out `ArrayT`."""

_ANY = library("typing.Any")
_TUPLE = library("tuple")
_SEQUENCE = library("collections.abc.Sequence")
_SHAPE = library("extgen.Shape")
_TENSORS = {
    "jax": "jax.Array",
    "torch": "torch.Tensor",
    "tensorflow": "tensorflow.Tensor",
}
_GENERIC_SCALARS = {
    name
    for name, (sorts, _) in FAMILIES.items()
    if {"int", "uint", "float", "complex"} & {*sorts}
} - {"generic"}


def annotation(kind: FieldType, role: Role) -> Expression:
    """The type of a record's property, of a parameter, or of a spec's property."""
    if kind.hint is not None and (role != "spec" or kind.form == "static"):
        is_array_t = isinstance(kind, model.ArrayType) and kind.is_array_t
        if is_array_t and role == "parameter":
            return (*kind.hint, " | ", SUPPORT.member("Values"))
        return kind.hint
    if role == "inferring" and not any(part.hint for part in kind.walk()):
        role = "parameter"
    match kind:
        case model.ScalarType(name):
            return ("None",) if name == "None" else (library(name),)
        case model.LiteralType(members):
            return generic(library("typing.Literal"), [(m,) for _, m in members])
        case model.ShapeType() if role == "parameter":
            size = library("int")
            return (_SHAPE, " | ", _SEQUENCE, "[", size, " | None] | ", size, " | None")
        case model.ShapeType():
            return (_SHAPE,)
        case model.DtypeType() if role == "parameter":
            return (library("numpy.typing.DTypeLike"),)
        case model.DtypeType():
            return generic(library("numpy.dtype"), [(_ANY,)])
        case model.DynamicType() if role == "spec":
            return (_ANY,)
        case model.StaticType(written) | model.DynamicType(written):
            return written
        case model.PerSampleType(written):
            return (*written, " | ", _ANY)
        case model.ArrayType():
            return _array(kind, role)
        case model.ClassType():
            return _instance(kind, role)
        case model.UnionType(members):
            options = [o for each in members for o in _alternatives(each, role)]
            return _joined(" | ", dict.fromkeys(options))
        case model.TupleType(items):
            return generic(
                _TUPLE, [annotation(each, role) for each in items] or [("()",)]
            )
        case model.SequenceType(item) if role in ("parameter", "inferring"):
            return generic(_SEQUENCE, [annotation(item, role)])
        case model.SequenceType(item):
            return generic(_TUPLE, [annotation(item, role), ("...",)])
        case model.MappingType(key, value):  # invariant in its key
            arguments = [annotation(key, "stored"), annotation(value, role)]
            return generic(library("collections.abc.Mapping"), arguments)
    assert_never(kind)


def _alternatives(kind: FieldType, role: Role) -> list[Expression]:
    """A member's part of a union. Several kinds of array all take an `ArrayLike`."""
    match expression := annotation(kind, role):
        case (first, " | ", second):
            return [(first,), (second,)]
    return [expression]


def _array(kind: model.ArrayType, role: Role) -> Expression:
    if role == "spec":
        return (library("extgen.ArraySpec"),)
    array_like = library("numpy.typing.ArrayLike")
    if kind.framework is not None:
        tensor = library(_TENSORS[kind.framework])
        return (tensor, " | ", array_like) if role == "parameter" else (tensor,)
    if role == "parameter":
        return (array_like,)
    scalar: Expression = (_ANY,)
    if kind.dtype is not None:
        scalar = (kind.dtype.scalar,)
        if kind.dtype.scalar.name in _GENERIC_SCALARS:
            scalar += ("[", _ANY, "]")
    return generic(library("numpy.typing.NDArray"), [scalar])


def _instance(kind: model.ClassType, role: Role) -> Expression:
    if role != "spec" or kind.form == "static":
        return (kind.cls,)
    if kind.kind == "unseen":
        return (_ANY,)
    if kind.kind == "record" and kind.cls.home is not None:
        return (kind.cls, ".Spec")
    return generic(SUPPORT.member("NodeSpec"), [kind.hint or (kind.cls,)])


def generic(origin: Symbol, arguments: Iterable[Expression]) -> Expression:
    """`origin[arguments]`, or with none the origin alone."""
    listed = _joined(", ", arguments)
    return (origin, "[", *listed, "]") if listed else (origin,)


def _joined(separator: str, expressions: Iterable[Expression]) -> Expression:
    return tuple(piece for each in expressions for piece in (separator, *each))[1:]
