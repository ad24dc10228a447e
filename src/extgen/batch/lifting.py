"""Takes the values of `PerSample` fields out of a record, and puts others back.

Flattening copies them, which would make each row of a long buffer cost its whole length.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extgen.batch.agreement import same_static
from extgen.runtime.interface import (
    FORM_SLOT,
    PER_SAMPLE,
    Cell,
    as_cell,
    cell_of,
    is_known,
    map_outermost,
    misaligned,
    shapes_compatible,
    wrong_type,
)

Lifted = dict[str, NDArray[np.object_]]
"""Object arrays that start with the batch shape, by the place of their field."""

_BLANK = as_cell(None)


def lift(record: Any) -> tuple[Any, Lifted]:
    """The record with all such fields blank, in nested records too, and what they held."""
    lifted: Lifted = {}
    if not _may_hold_cells(record):
        return record, lifted

    def taken(cell: Cell, owner: Any, place: str) -> Cell:
        array, batch_shape = cell.array, owner.batch_shape
        if not array.ndim and batch_shape:
            if not is_known(batch_shape):  # so it stays, as a static value does
                return cell
            array = np.broadcast_to(array, batch_shape)
        elif array.shape != batch_shape and not shapes_compatible(
            array.shape, batch_shape
        ):
            raise misaligned(place, array.shape, batch_shape)
        lifted[place] = array
        return _BLANK

    return _with_cells(record, type(record).__name__, taken), lifted


def lower(record: Any, lifted: Lifted) -> Any:
    """The inverse of `lift`."""

    def given(cell: Cell, owner: Any, place: str) -> Cell:
        if (array := lifted.get(place)) is None:
            return cell
        return Cell(array if array.flags.writeable else array.copy())

    return _with_cells(record, type(record).__name__, given)


def only_value(arrays: list[Any], place: str, chooser: str) -> NDArray[np.object_]:
    """The value that all these samples have, since a tracer cannot choose among others."""
    values = [value for array in arrays for value in array.flat] or [None]
    if not all(same_static(value, values[0]) for value in values):
        raise wrong_type(
            place,
            f"a traced {chooser} cannot choose among Python values that differ",
            "choose outside the compiled function, or declare the field as an array",
        )
    return cell_of(values, ()).array


def _may_hold_cells(value: Any) -> bool:
    schema = getattr(type(value), "_schema_", None)
    return schema is not None and schema.may_hold_cells


def _with_cells(
    record: Any, place: str, change: Callable[[Cell, Any, str], Cell]
) -> Any:
    if not _may_hold_cells(record):
        return record
    copy = object.__new__(type(record))
    for name, slot, form in record._schema_.slots:
        value = getattr(record, slot)
        if form is None:
            form = getattr(record, FORM_SLOT + name)
            setattr(copy, FORM_SLOT + name, form)
        if form == PER_SAMPLE:
            value = change(as_cell(value), record, f"{place}.{name}")
        elif form not in ("leaf", "static"):
            value = map_outermost(
                lambda item, at: _with_cells(item, at, change), value, f"{place}.{name}"
            )
        setattr(copy, slot, value)
    return copy
