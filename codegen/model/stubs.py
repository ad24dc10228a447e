"""A stub, its classes and their fields."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from extgen.codegen.model.field_types import FieldType
from extgen.codegen.model.symbols import Expression, Symbol


@dataclass(frozen=True)
class Default:
    """A field's default."""

    owner: Symbol
    """The class whose body gives it."""
    inline: Expression | None
    """The default if it can stand in a signature; else its owner converts it, once."""
    is_factory: bool = False
    """What its owner holds is a function, which makes the default for each record."""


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
