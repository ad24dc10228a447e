"""What a field may hold."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from extgen.codegen.model.symbols import Expression, Symbol
from extgen.runtime.base.shape import Dimension, is_variadic

Dimensions: TypeAlias = tuple[Dimension, ...]


@dataclass(frozen=True)
class Dtype:
    """A NumPy scalar type, and a dtype string where the type alone says too little."""

    scalar: Symbol
    detail: str | None = None


@dataclass(frozen=True)
class ScalarType:
    kind: Literal["int", "float", "bool", "str", "bytes", "None"]


@dataclass(frozen=True)
class LiteralType:
    members: tuple[tuple[str, str | Symbol], ...]
    """Each member's kind and its source, or "enum" and the member's symbol."""


@dataclass(frozen=True)
class ShapeType:
    pass


@dataclass(frozen=True)
class DtypeType:
    pass


@dataclass(frozen=True)
class StaticType:
    annotation: Expression


@dataclass(frozen=True)
class DynamicType:
    """Any tree, stored as it is given. The annotation is for type checkers only."""

    annotation: Expression


@dataclass(frozen=True)
class ArrayType:
    dtype: Dtype | None = None
    shape: Dimensions | None = None
    framework: str | None = None

    @property
    def rank(self) -> int | None:
        """How many dimensions it declares; None if it leaves their number open."""
        if self.shape is None or any(map(is_variadic, self.shape)):
            return None
        return len(self.shape)


@dataclass(frozen=True)
class ClassType:
    """An instance of a class. One that the build cannot read is "unseen"."""

    cls: Symbol
    kind: Literal["enum", "options", "record", "composite", "unseen"]
    ancestors: tuple[Symbol, ...] = field(default=(), compare=False)
    batchable: bool = False
    shape: Dimensions | None = None
    spec: Expression | None = None


@dataclass(frozen=True)
class UnionType:
    members: tuple["FieldType", ...]


@dataclass(frozen=True)
class TupleType:
    items: tuple["FieldType", ...]


@dataclass(frozen=True)
class SequenceType:
    item: "FieldType"


@dataclass(frozen=True)
class MappingType:
    key: "FieldType"
    value: "FieldType"


FieldType: TypeAlias = (
    ScalarType
    | LiteralType
    | ShapeType
    | DtypeType
    | StaticType
    | DynamicType
    | ArrayType
    | ClassType
    | UnionType
    | TupleType
    | SequenceType
    | MappingType
)


def parts(kind: FieldType) -> tuple[FieldType, ...]:
    """The types directly inside a type."""
    match kind:
        case UnionType(inner) | TupleType(inner):
            return inner
        case SequenceType(item):
            return (item,)
        case MappingType(key, value):
            return (key, value)
    return ()


def walk(kind: FieldType) -> list[FieldType]:
    """The type and every type inside it."""
    return [kind, *[inner for part in parts(kind) for inner in walk(part)]]


def form(kind: FieldType) -> str | tuple[object, ...] | None:
    """Where the type's values keep their leaves; see `runtime.tree.forms`."""
    if isinstance(kind, ArrayType):
        return "leaf"
    if isinstance(kind, DynamicType):
        return "tree"
    if isinstance(kind, ClassType):
        forms = {"record": "node", "composite": "node", "unseen": None}
        return forms.get(kind.kind, "static")
    inner = [form(part) for part in parts(kind)]
    if all(each == "static" for each in inner):
        return "static"
    if isinstance(kind, UnionType) or None in inner:
        return None
    return ("items", *inner) if isinstance(kind, TupleType) else ("each", inner[-1])
