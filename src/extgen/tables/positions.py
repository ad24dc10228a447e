"""Which rows a view has, and what users give to choose them."""

import bisect
import itertools
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from extgen.runtime.interface import describe

Rows: TypeAlias = range | NDArray[np.intp]


def as_array(rows: Rows) -> NDArray[np.intp]:
    """The same rows."""
    return np.arange(rows.start, rows.stop, rows.step) if type(rows) is range else rows  # type: ignore[return-value]


def out_of_range(index: object, count: int) -> IndexError:
    """The error for a row that is not there."""
    return IndexError(f"row {index} is out of range for a dataset of {count} rows")


def chosen(rows: Rows, index: Any) -> NDArray[np.intp]:
    """The rows at these positions, in their shape, or where this mask is true."""
    positions, count = np.asarray(index), len(rows)
    if positions.dtype != np.intp or not positions.size:
        positions = _as_ints(positions, index, count)
        if not positions.size:
            return positions
    flat = positions.ravel()
    # For a few hundred, `min` and `max` take several times as long.
    least, most = flat[flat.argmin()], flat[flat.argmax()]
    if least < -count or most >= count:
        raise out_of_range(most if most >= count else least, count)
    if not isinstance(rows, range):
        return rows[positions]
    positions = positions % count if least < 0 else positions
    return (
        positions * rows.step + rows.start
        if rows.start or rows.step != 1
        else positions
    )


def _as_ints(positions: NDArray[Any], index: Any, count: int) -> NDArray[np.intp]:
    if positions.dtype == bool and positions.ndim:
        if positions.shape != (count,):
            raise IndexError(
                f"a mask needs one bool for each of the dataset's {count} rows, got "
                f"the shape {positions.shape}"
            )
        return np.flatnonzero(positions)
    if positions.size and positions.dtype.kind not in "iu":
        nulls = getattr(index, "null_count", 0)
        if nulls() if callable(nulls) else nulls:
            fix = "; it has nulls, so use fill_null(False) or drop_null() first"
        else:
            fix = "; for a field, use column(name)" * isinstance(index, str)
        raise TypeError(
            f"rows are chosen by ints or by a mask of {count} bools, got "
            f"{describe(index)}{fix}"
        )
    if positions.size and positions.max() >= count:  # before a uint64 can wrap around
        raise out_of_range(positions.max(), count)
    return positions.astype(np.intp)


def split(rows: Rows, starts: list[int]) -> list[tuple[int, Rows]]:
    """For each stretch that has any of the rows, its number and their places in it."""
    found: list[tuple[int, Rows]] = []
    if isinstance(rows, range):
        step = 1 if rows.step > 0 else -1
        cuts = [bisect.bisect_left(rows[::step], start) for start in starts]
        for number, (first, end) in enumerate(itertools.pairwise(cuts)):
            if own := rows[::step][first:end][::step]:
                shift = starts[number]
                found.append(
                    (number, range(own.start - shift, own.stop - shift, own.step))
                )
        return found[::step]
    numbers = np.searchsorted(starts, rows, "right") - 1
    order = numbers.argsort(kind="stable")
    present, firsts = np.unique(numbers[order], return_index=True)
    parts = zip(present.tolist(), np.split(rows[order], firsts[1:]), strict=False)
    return [(number, own - starts[number]) for number, own in parts]
