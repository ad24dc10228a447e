"""Rows of plain arrays and scalars, whose types, dtypes and shapes have passed before.

Nothing here refuses a record: in any doubt, the general path decides.
"""

import operator
from typing import Any

import numpy as np

from extgen.runtime.interface import VALUE_SLOT, Record, Refusal, field_types
from extgen.tables.declared import schema_of
from extgen.tables.variants import ArrayVariant, Tally

_MOST_VERDICTS = 4096
_ndarray = np.ndarray


def has_quick_rows(cls: Any, names: list[str]) -> bool:
    """Whether those facts about these fields decide if a record of the class is valid."""
    schema = schema_of(cls)
    kinds = [kind for name in names for kind in schema.candidates[name].types]
    return (
        len(names) > 1  # or `attrgetter` gives no tuple
        and cls.__validate__ is Record.__validate__
        and not schema.size_positions
        and all(type(kind) in (field_types.Array, field_types.Scalar) for kind in kinds)
    )


class QuickRows:
    """Remembers the variants that the general path chose."""

    def __init__(self, names: list[str], tally: Tally) -> None:
        self.read = operator.attrgetter(*[VALUE_SLOT + name for name in names])
        self.tally = tally
        self.passed: dict[Any, tuple[list[Any], int]] = {}
        """Each field's variant and shape, and the size of all but the scalars."""
        self.facts: Any = None
        """Those of the last record."""

    def cells(self, record: Any) -> list[Any] | None:
        """The record's cells, with their size in the tally; None if it is of a new kind."""
        values = self.read(record)
        facts: Any = ()
        for value in values:
            cls = type(value)
            facts += (value.dtype, value.shape) if cls is _ndarray else (cls,)
        if (verdict := self.passed.get(facts)) is None:
            self.facts = facts
            return None
        cells, self.tally.size = verdict[0].copy(), verdict[1]
        try:
            for index, (variant, shape) in enumerate(cells):
                if shape is not None:
                    cells[index] = variant, (values[index].tobytes(), shape)
                elif variant is not None:
                    cells[index] = variant, variant.cell(values[index])
        except Refusal:
            return None
        return cells

    def remember(self, record: Any, cells: list[Any]) -> None:
        """Keep the verdict on the last record, if the general path converted nothing."""
        size, plan = self.tally.size, []
        for value, (variant, cell) in zip(self.read(record), cells, strict=True):
            if type(variant) is ArrayVariant:
                is_plain = type(value) is _ndarray and not (
                    variant.is_text or variant.is_time
                )
                if not is_plain or (value.dtype, value.shape) != (
                    variant.dtype,
                    cell[1],
                ):
                    return
                plan.append((variant, cell[1]))
                continue
            if value is not cell:
                return
            plan.append((variant, None))
            if variant is not None:
                self.tally.size = 0
                variant.cell(value)
                size -= self.tally.size
        if len(self.passed) >= _MOST_VERDICTS:
            self.passed.clear()
        self.passed[self.facts] = plan, size
