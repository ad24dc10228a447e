"""Which rows a view has, and what users give to choose them."""

import bisect
import itertools
import operator
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from extgen.runtime.interface import describe

Rows: TypeAlias = range | NDArray[np.intp]


def as_array(rows: Rows) -> NDArray[np.intp]:
    """The same rows."""
    if isinstance(rows, range):
        return np.arange(rows.start, rows.stop, rows.step)
    return rows


def at_least(least: int, **argument: Any) -> int:
    """The one argument as an int, or an error that names it."""
    ((name, value),) = argument.items()
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an int, got {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, got {value}")
    return operator.index(value)


def out_of_range(index: object, count: int) -> IndexError:
    """The error for a row that is not there."""
    return IndexError(f"row {index} is out of range for a dataset of {count} rows")


def chosen(rows: Rows, index: Any) -> NDArray[np.intp]:
    """The rows at these positions, in their shape, or where this mask is true."""
    positions, count = np.asarray(index), len(rows)
    if positions.dtype.kind == "b" and positions.ndim:
        if positions.shape != (count,):
            raise IndexError(f"a mask for {count} rows has the shape {positions.shape}")
        positions = np.flatnonzero(positions)
    if not positions.size:
        return np.zeros(positions.shape, np.intp)
    if positions.dtype.kind not in "iu":
        raise TypeError(
            f"rows are chosen by ints or by a mask of {count} bools, got {describe(index)}"
            + "; for a field, use column(name)" * isinstance(index, str)
            + "; if it has nulls, use fill_null first" * hasattr(index, "null_count")
        )
    # For a few hundred, `min` and `max` take several times as long.
    least, most = positions.item(positions.argmin()), positions.item(positions.argmax())
    if least < -count or most >= count:
        raise out_of_range(most if most >= count else least, count)
    positions = positions.astype(np.intp, copy=False)
    if not isinstance(rows, range):
        return rows.take(positions)
    positions = positions % count if least < 0 else positions
    is_from_start = rows.start == 0 and rows.step == 1
    return positions if is_from_start else positions * rows.step + rows.start


def split(rows: Rows, starts: list[int]) -> Iterator[tuple[int, Rows, Rows]]:
    """Each stretch that the rows reach, in that order.

    With its number come its rows, counted from its start, and their places in `rows`.
    """
    if isinstance(rows, range) and rows.step > 0:
        at = 0
        while at < len(rows):
            number = bisect.bisect(starts, rows[at]) - 1
            first, size = rows[at] - starts[number], starts[number + 1] - starts[number]
            own = range(first, size, rows.step)[: len(rows) - at]
            yield number, own, range(at, at := at + len(own))
    elif len(rows := as_array(rows)):
        numbers = np.searchsorted(starts, rows, "right") - 1
        order = numbers.argsort(kind="stable")
        cuts = [0, *np.flatnonzero(np.diff(numbers[order])) + 1, len(rows)]
        groups = [order[start:stop] for start, stop in itertools.pairwise(cuts)]
        for places in sorted(groups, key=lambda places: places[0]):
            number = numbers.item(places[0])
            yield number, rows[places] - starts[number], places


def starts_of(counts: list[int]) -> list[int]:
    """Where each stretch starts, and where the last one ends."""
    return list(itertools.accumulate(counts, initial=0))
