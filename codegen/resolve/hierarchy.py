"""What sort of class a class statement makes, judging by its bases and options alone."""

import ast
from dataclasses import dataclass
from typing import Literal

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.model import Symbol
from extgen.codegen.resolve.bindings import head
from extgen.codegen.resolve.module_finder import Module
from extgen.codegen.resolve.names import Place, Target, check_exists, definition

Kind = Literal["record", "options", "enum", "plain", "unseen"]

STUB_BASES: dict[str, Kind] = {
    "extgen.RecordStub": "record",
    "extgen.OptionsStub": "options",
}
_KNOWN_BASES: dict[str, Kind] = {
    "extgen.Record": "record",
    "extgen.AnonymousRecord": "record",
    "extgen.Packed": "record",
    "extgen.options.Options": "options",
    "builtins.object": "plain",
    "abc.ABC": "plain",
    **{
        f"enum.{name}": "enum"
        for name in ("Enum", "IntEnum", "StrEnum", "Flag", "IntFlag")
    },
}
_PRECEDENCE: tuple[Kind, ...] = ("record", "options", "enum", "unseen", "plain")
_MOST_GENERATIONS = 64


@dataclass(frozen=True)
class Lineage:
    """A class's kind, and what it inherits."""

    kind: Kind
    is_stub: bool = False
    """It derives from a stub base through stub classes alone."""
    batchable: bool = False
    depth: int = 0
    """How many class statements its longest line of descent has, its own included."""


def base_target(base: ast.expr, place: Place) -> Target | None:
    """The class that a base names, with any type arguments dropped."""
    target = place.resolve(head(base))
    if target is not None and place.module.generated:
        check_exists(target, base, place)
    return target


def lineage(target: Target, trail: tuple[Symbol, ...] = ()) -> Lineage:
    """Classify a class. Raises `BuildError` for a cycle or an undefined base."""
    if target.external in STUB_BASES:
        return Lineage(STUB_BASES[target.external], is_stub=True)
    if target.cls is None or target.module is None:
        is_standard = target.external.startswith(
            ("builtins.", "typing.", "collections.")
        )
        return Lineage(
            _KNOWN_BASES.get(target.external, "plain" if is_standard else "unseen")
        )
    known = target.module.lineages
    if target.cls not in known:
        known[target.cls] = _lineage_of_statement(target, target.cls, trail)
    return known[target.cls]  # type: ignore[no-any-return]


def _lineage_of_statement(
    target: Target, cls: ast.ClassDef, trail: tuple[Symbol, ...]
) -> Lineage:
    place = target.place
    if target.symbol in trail:
        cycle = [each.name for each in trail[trail.index(target.symbol) :]]
        message = f"these classes inherit in a cycle: {' -> '.join([*cycle, cycle[0]])}"
        raise place.error(cls, message, "remove one of the bases")
    _limit_generations(len(trail), cls, place)
    bases = [found for base in cls.bases if (found := base_target(base, place))]
    inherited = [lineage(base, (*trail, target.symbol)) for base in bases]
    # The trail stops at a class that is known already, so it may have counted too few.
    generations = max((each.depth for each in inherited), default=0)
    _limit_generations(generations, cls, place)
    kinds = {each.kind for each in inherited}
    asks_for_batches = any(
        option.arg == "batchable" and getattr(option.value, "value", None) is True
        for option in cls.keywords
    )
    return Lineage(
        kind=next((kind for kind in _PRECEDENCE if kind in kinds), "plain"),
        is_stub=place.module.generated and any(each.is_stub for each in inherited),
        batchable=asks_for_batches or any(each.batchable for each in inherited),
        depth=generations + 1,
    )


def _limit_generations(count: int, cls: ast.ClassDef, place: Place) -> None:
    if count > _MOST_GENERATIONS:
        message = f"a class has over {_MOST_GENERATIONS} generations of ancestors"
        raise place.error(cls, message, "flatten the hierarchy")


def top_level_classes(module: Module) -> list[Target]:
    """The module's class statements, in order, conditional ones included."""
    bindings = [bound for each in module.bindings.values() for bound in each]
    bindings.sort(key=lambda bound: bound.statement.lineno)
    return [target for b in bindings if (target := definition(module, b)).cls]


def declares_stubs(module: Module) -> bool:
    """Whether a file named like a stub is one. A broken one counts, so that it is reported."""
    try:
        return any(lineage(target).is_stub for target in top_level_classes(module))
    except BuildError:
        return True
