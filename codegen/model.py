"""What a stub means, as frozen values: the resolver's output and the renderer's input."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from extgen.runtime.shape import Dimension


@dataclass(frozen=True, eq=False)
class Symbol:
    """A module, or something in one, whatever name a stub gives it."""

    module: str
    """As the stub being built would import it: "numpy", ".toys", or "" for itself."""
    name: str = ""
    """Dotted; empty for the module itself."""
    home: Path | None = None
    """The module's file, if it belongs to the project."""

    @property
    def dotted(self) -> str:
        """Its path from its module's file, or its full name outside the project."""
        if self.home is not None:
            return self.name
        return f"{self.module}.{self.name}" if self.name else self.module

    def member(self, name: str) -> "Symbol":
        """The symbol of one of its attributes."""
        return Symbol(self.module, f"{self.name}.{name}".lstrip("."), self.home)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Symbol):
            return NotImplemented
        return self.home == other.home and self.dotted == other.dotted

    def __hash__(self) -> int:
        return hash((self.home, self.dotted))


SUPPORT = Symbol("extgen.runtime.support")
RECORD = Symbol("extgen", "Record")

Expression: TypeAlias = tuple[str | Symbol, ...]
"""Source text, with symbols in place of the names that the output may spell otherwise."""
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
class ArrayType:
    dtype: Dtype | None = None
    shape: Dimensions | None = None
    framework: str | None = None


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
    """Where the type's values keep their leaves; see `runtime.structure`."""
    if isinstance(kind, ArrayType):
        return "leaf"
    if isinstance(kind, ClassType):
        forms = {"record": "node", "composite": "node", "unseen": None}
        return forms.get(kind.kind, "static")
    inner = [form(part) for part in parts(kind)]
    if all(each == "static" for each in inner):
        return "static"
    if isinstance(kind, UnionType) or None in inner:
        return None
    return ("items", *inner) if isinstance(kind, TupleType) else ("each", inner[-1])


@dataclass(frozen=True)
class Default:
    """A field's default."""

    owner: Symbol
    """The class whose body gives it."""
    inline: Expression | None
    """The default if it can stand in a signature; else its owner converts it, once."""


@dataclass(frozen=True)
class Field:
    """A field of a record, or an option."""

    name: str
    type: FieldType
    first_type: FieldType
    """As the first ancestor declared it, before any narrowing."""
    default: Default | None
    doc: str | None
    """The string literal, as written."""
    kw_only: bool
    old_names: tuple[str, ...]
    declared_here: bool = True
    inherited: bool = False
    inherits_form_slot: bool = False


@dataclass(frozen=True)
class Statement:
    """What becomes of one statement of a class's body."""

    role: Literal["docstring", "field", "member", "spec", "dropped"]
    field: str = ""
    """For a field, or the docstring after it."""


@dataclass(frozen=True)
class Body:
    """The user's part of a class, or of its `Spec`."""

    statements: tuple[Statement, ...] = ()
    names: frozenset[str] = frozenset()
    """What its members bind."""
    caches: bool = False
    """Whether it uses `cached_property`, which needs a `__dict__`."""
    abstract: bool = False


@dataclass(frozen=True)
class Edit:
    """A change to the user's own code, between two offsets of the stub's text."""

    start: int
    end: int
    text: Expression


@dataclass(frozen=True)
class StubClass:
    """A record or an options class."""

    symbol: Symbol
    kind: Literal["record", "options"]
    line: int
    bases: tuple[Expression, ...]
    """Its parents and mixins, in order, without extgen's own base."""
    parents: tuple["StubClass", ...]
    """The one with fields comes first."""
    has_mixins: bool
    """It or an ancestor has a base whose members the build does not know."""
    fields: tuple[Field, ...]
    body: Body
    spec: Body
    inherited_names: frozenset[str]
    registered_name: str | None
    batchable: bool
    deep_freeze: bool
    kw_only: bool
    metaclass: Expression | None
    edits: tuple[Edit, ...]


@dataclass(frozen=True)
class Binding:
    """A name, perhaps dotted, that the stub imports."""

    local: str
    target: Symbol
    line: int
    deferred: bool
    """Only type checkers see it."""


@dataclass(frozen=True)
class StubModule:
    """A stub, resolved."""

    home: Path
    text: str
    classes: dict[int, StubClass]
    """By position among the top-level statements."""
    bindings: tuple[Binding, ...]
    definitions: dict[str, tuple[int, int]]
    """The line and the position of the statement that defines each top-level name."""
    bound_names: frozenset[str]
    """Every top-level name, imported ones included."""
    cyclic_modules: frozenset[Path]
    """The project's modules that import this one, and so cannot be imported by it."""
    deferred_imports: frozenset[tuple[int, int]]
    """The statement and alias positions of imports to move under `TYPE_CHECKING`."""
    edits: tuple[Edit, ...]
    postponed: bool
    """Whether the output postpones annotations, as the stub does or must."""
