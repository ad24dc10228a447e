"""Rows whose classes, containers, dtypes and shapes have passed before.

A record is walked breadth first into one list, so that nesting costs no calls. Nothing
here refuses a record: in any doubt, the general path decides.
"""

import operator
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from extgen.runtime.interface import (
    PER_SAMPLE,
    FieldType,
    FrozenMapping,
    Record,
    field_types,
    schema_of,
)
from extgen.tables import variants
from extgen.tables.places import stored_fields

_MOST_MISSES = 4096
"""Beyond the hits. Then the rows are too unlike for the walk to pay."""
_MOST_VALUES = 1 << 16
"""In all verdicts together, and in one walk, since a list may hold itself."""
_ndarray = np.ndarray
_CONTAINERS = (variants.StructVariant, variants.ListVariant, variants.MappingVariant)

_Opener = tuple[Callable[[Any], Iterable[Any]], Callable[[Any], Hashable] | None]
"""What gives a container's parts, and whatever else matters about it."""


class _Verdict(NamedTuple):
    """How a walk's values become cells. Each entry starts with a position."""

    arrays: list[tuple[int, Any, tuple[int, ...]]]
    leaves: list[tuple[int, Any]]
    containers: list[tuple[int, Any, slice]]
    """Innermost first, with the positions of their parts."""
    size: int
    """Of all but the leaves."""


class _Openers(dict[type, _Opener | None]):
    """None for a class that the walk does not enter."""

    def __missing__(self, cls: Any) -> _Opener | None:
        return self.setdefault(cls, _opener_of(cls) if stored_fields(cls) else None)


def _opener_of(cls: Any) -> _Opener | None:
    """None unless a walk tells whether a record of the class is valid."""
    schema, names = schema_of(cls), stored_fields(cls)
    sizes = {name for kind in schema.fields.values() for name in kind.dimension_names()}
    exact = []
    for name in names:
        kinds = _all_in(schema.fields[name])
        if any(isinstance(k, field_types.Nested) and k.spec is not None for k in kinds):
            return None
        is_size = name in sizes and schema.fields[name].form == "static"
        if is_size or any(isinstance(kind, field_types.Literal) for kind in kinds):
            exact.append(name)
    if cls.__validate__ is not Record.__validate__:
        return None
    # A property unwraps a `PerSample` value. Any other would cost a call for nothing.
    slots = [
        n if f == PER_SAMPLE else slot for n, slot, f in schema.slots if n in names
    ]
    read = operator.attrgetter(*slots)
    parts = read if len(slots) > 1 else lambda record: (read(record),)
    return parts, operator.attrgetter(*exact) if exact else None


def _all_in(kind: FieldType) -> list[FieldType]:
    return [kind, *[each for part in kind.parts() for each in _all_in(part)]]


class QuickRows:
    """Remembers the variants that the general path chose."""

    def __init__(self, tally: variants.Tally) -> None:
        self.tally = tally
        self.openers = _Openers({tuple: (iter, None), list: (iter, None)})
        self.openers |= {
            dict: (dict.values, tuple),
            FrozenMapping: (FrozenMapping.items, None),
        }
        self.passed: dict[Hashable, _Verdict] = {}
        self.credit, self.room = _MOST_MISSES, _MOST_VALUES
        self.missed: tuple[Hashable, list[Any]] | None = None
        """The facts and the values of the last record, if it was of a new kind."""

    def cells(self, record: Any) -> list[Any] | None:
        """The record's cells, with their size in the tally; None if it is of a new kind."""
        self.missed = None
        if not self.credit:
            return None
        values, facts, openers = [record], list[Any](), self.openers
        try:
            for value in values:
                cls = type(value)
                if cls is _ndarray:
                    facts += value.dtype, value.shape
                elif (opener := openers[cls]) is None:
                    facts.append(cls)
                elif len(values) < _MOST_VALUES:
                    values += opener[0](value)
                    facts += cls, len(values), opener[1] and opener[1](value)
                else:
                    return None
            if (verdict := self.passed.get(key := tuple(facts))) is None:
                self.missed, self.credit = (key, values), self.credit - 1
                return None
            arrays, leaves, containers, self.tally.size = verdict
            for index, variant, shape in arrays:
                values[index] = variant, (values[index].tobytes(), shape)
            for index, variant in leaves:
                values[index] = variant, variant and variant.cell(values[index])
        except Exception:
            return None
        for index, variant, span in containers:
            values[index] = variant, values[span]
        self.credit += 1
        return values[0][1]  # type: ignore[no-any-return]

    def remember(self, root: variants.Variant, root_cell: list[Any]) -> None:
        """Keep the verdict on the last record, if the general path converted nothing."""
        if self.missed is None:
            return
        (facts, values), cells = self.missed, [(root, root_cell)]
        arrays, leaves, containers, size = [], [], [], self.tally.size
        for index, value in enumerate(values):
            variant, cell = cells[index]
            cls = type(value)
            if (opener := self.openers[cls]) is not None:
                if not _has_parts(variant, cell, value, len([*opener[0](value)])):
                    return
                span = slice(len(cells), len(cells) + len(cell))
                containers.append((index, variant, span))
                cells += cell
            elif isinstance(variant, variants.ArrayVariant):
                if cls is not _ndarray or variant.is_text or variant.is_time:
                    return
                if (value.dtype, value.shape) != (variant.dtype, cell[1]):
                    return
                arrays.append((index, variant, cell[1]))
            elif cls is getattr(variant, "cls", None if variant else type(None)):
                leaves.append((index, variant))
                if variant is not None:
                    self.tally.size = 0
                    variant.cell(value)
                    size -= self.tally.size
            else:
                return
        self.room -= len(values)
        if self.room < 0:
            self.passed, self.room = {}, _MOST_VALUES
        self.passed[facts] = _Verdict(arrays, leaves, containers[::-1], size)


def _has_parts(variant: Any, cell: Any, value: Any, count: int) -> bool:
    """Whether the cell has the container's parts, in their order."""
    if type(value) is dict:
        return type(variant) is variants.StructVariant and [*value] == [*variant.places]
    return type(variant) in _CONTAINERS and len(cell) == count
