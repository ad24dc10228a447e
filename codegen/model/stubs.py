"""A stub, its classes and their fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field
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
    source: Expression = ()
    """What its owner's body evaluates, for one that is not inline."""
    is_factory: bool = False
    """The source is a function, which makes the default for each record."""
    may_hold_tensors: bool = False
    """The source is a value, and no literal."""


@dataclass(frozen=True)
class Field:
    """A field of a record, or an option."""

    name: str
    type: FieldType
    first_type: FieldType
    """As the first ancestor declared it, before any narrowing."""
    kw_only: bool
    default: Default | None = None
    doc: str | None = None
    """The string literal, as written."""
    old_names: tuple[str, ...] = ()
    declared_here: bool = True
    inherited: bool = False
    inherits_form_slot: bool = False
    is_transient: bool = False
    declarers: tuple[Symbol, ...] = ()
    """The classes that have declared it, the latest last."""
    is_protocol_member: bool = False
    """A protocol declares it as an attribute, which no property can be to checkers."""


@dataclass(frozen=True)
class Body:
    """The user's part of a class, or of its `Spec`, indented as the output is."""

    indent: str = ""
    """That of its statements."""
    prefix: Expression = ()
    """The comments and decorators above it."""
    header_comment: str = ""
    docstring: str = ""
    leading: Expression = ()
    """The members that come before its last field, which defaults may use."""
    members: Expression = ()
    comments: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By field."""
    names: frozenset[str] = frozenset()
    """What its members bind."""
    reads: frozenset[str] = frozenset()
    """What its members and defaults look up as the class is made, or checkers do there."""
    caches: bool = False
    """Whether it uses `cached_property`, which needs a `__dict__`."""
    abstract: bool = False


@dataclass(frozen=True)
class StubClass:
    """A record or an options class."""

    symbol: Symbol
    kind: Literal["record", "options"]
    line: int
    bases: tuple[Expression, ...]
    """Its parents and mixins, in order, without extgen's own base."""
    parents: tuple["StubClass", ...]
    """Those with fields come first."""
    has_mixins: bool
    """It or an ancestor has a base whose members the build does not know."""
    fields: tuple[Field, ...]
    body: Body
    spec: Body
    inherited_names: frozenset[str]
    borrowed: frozenset[Symbol]
    """The constants, aliases and ancestors whose definitions its code holds."""
    batchable: bool
    by_key: bool
    deep_freeze: bool
    kw_only: bool
    registered_name: str | None = None
    metaclass: Expression | None = None
    type_parameters: tuple[Symbol, ...] = ()
    covariant: frozenset[Symbol] = frozenset()
    """Those of them that are declared so."""
    generic_base: Expression = ()
    """Its `Generic[T]`, which is not among the `bases`."""
    brackets: Expression = ()
    """The `[T]` after its name."""

    @property
    def in_leaf_order(self) -> tuple[Field, ...]:
        """The fields as the field table, and so flattening, has them."""
        if self.by_key:
            return tuple(sorted(self.fields, key=lambda each: each.name))
        return self.fields


@dataclass(frozen=True)
class Passage:
    """A top-level statement that the output keeps, with the comments above it."""

    line: int
    code: Expression
    is_text: bool = False


@dataclass(frozen=True)
class StubImport:
    """A top-level import, which names generated modules in place of stubs."""

    line: int
    above: tuple[str, ...]
    """The comments before it, and "" for each blank line."""
    statement: str
    comments: tuple[str, ...]
    """Those inside and after the statement, but for pragmas."""
    source: str | None
    """What follows `from`."""
    aliases: tuple[tuple[str, str | None], ...]
    """Each name, and what follows its `as`."""
    deferred: tuple[tuple[str, str | None], ...]
    """Those of them that move under `TYPE_CHECKING`."""

    @property
    def code(self) -> str:
        return "".join(f"{line}\n" for line in (*self.above, self.statement))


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
    header: str
    statements: tuple[StubClass | StubImport | Passage, ...]
    footer: str
    bindings: tuple[Binding, ...]
    definitions: dict[str, int]
    """The line of the statement that defines each top-level name."""
    bound_names: frozenset[str]
    """Every top-level name, imported ones included."""
    cyclic_modules: frozenset[Path]
    """The project's modules that import this one, and so cannot be imported by it."""
    postponed: bool
    """Whether the output postpones annotations, as the stub does or must."""

    @property
    def classes(self) -> list[StubClass]:
        return [each for each in self.statements if isinstance(each, StubClass)]
