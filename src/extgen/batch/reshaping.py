"""Changes the batch shape of one record, or cuts it up."""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from extgen.batch.flat import Flat, TracedShape
from extgen.batch.index import WHOLE
from extgen.batch.record import Batch
from extgen.batch.selection import select
from extgen.batch.stacking import checked_axis
from extgen.runtime.interface import (
    backend_of,
    describe,
    is_array,
    is_tracer,
    to_numpy,
    wrong_shape,
)


def unstack(batch: Batch) -> list[Batch]:
    """The rows along the first batch dimension: the inverse of `stack`.

    NumPy and PyTorch rows are views of the batch.
    """
    flat = Flat(batch, "unstack")
    count = flat.length()

    def rows(position: int) -> list[Any]:
        leaf = flat.leaves[position]
        is_rowless = position in flat.rowless
        return [leaf] * count if is_rowless else backend_of(leaf).unstack(leaf, count)

    return [flat.rebuilt(row) for row in zip(*flat.each(rows), strict=True)]


def split(batch: Batch, sizes_or_count: ArrayLike, axis: int = 0) -> list[Batch]:
    """Pieces of these sizes along a batch dimension, or this many near-equal ones.

    The longer ones come first. NumPy and PyTorch pieces are views of the batch.
    """
    flat = Flat(batch, "split")
    axis = checked_axis(axis, len(flat.batch_shape) or 1, flat)
    total, given = flat.length(axis), sizes_or_count
    if isinstance(given, (int, np.integer)) and not isinstance(given, bool):
        if (count := int(given)) < 1:
            raise ValueError(
                f"split: the number of pieces must be positive, got {count}"
            )
        sizes = [total // count + (n < total % count) for n in range(count)]
    else:
        sizes = checked_sizes(given, total, "split: the sizes", flat.name)
    bounds = itertools.pairwise([0, *itertools.accumulate(sizes)])
    return [select(batch, (*[WHOLE] * axis, slice(a, b))) for a, b in bounds]


def listed_ints(given: Any, what: str) -> list[int]:
    """A sequence or any framework's array of ints, as Python's."""
    if is_tracer(given):
        raise TypeError(f"{what} decide shapes, so they cannot be traced; pass NumPy's")
    sizes = to_numpy(given).tolist() if is_array(given) else given
    if not isinstance(sizes, Sequence) or not all(
        type(size) is int or isinstance(size, np.integer) for size in sizes
    ):
        raise TypeError(f"{what} must be a list of ints, got {describe(given)}")
    return [int(size) for size in sizes]


def checked_sizes(given: Any, total: int, what: str, owner: str) -> list[int]:
    """The sizes of the pieces of a dimension."""
    sizes = listed_ints(given, what)
    if sum(sizes) != total or any(size < 0 for size in sizes):
        raise wrong_shape(
            owner,
            f"{what} must add up to {total} and none be negative, got {describe(sizes)}",
            "give each piece's size, not the place where it ends",
        )
    return sizes


def reshape(batch: Batch, batch_shape: Sequence[int] | int) -> Batch:
    """The same samples, in C order, with another batch shape. One size may be -1."""
    flat = Flat(batch, "reshape")
    flat.require_arrays()
    sizes = _resolved(_sizes(batch_shape), flat)
    rank = len(flat.batch_shape)
    return flat.moved(lambda _, x: backend_of(x).reshape_leading(x, rank, sizes))  # type: ignore[no-any-return]


def _sizes(batch_shape: Any) -> TracedShape:
    many = isinstance(batch_shape, Sequence) or getattr(batch_shape, "ndim", 0) == 1
    sizes = []
    for size in batch_shape if many else [batch_shape]:
        if size is None or isinstance(size, (bool, float, str)):
            raise TypeError(f"reshape: a size must be an int, not {size!r}")
        is_numpy = type(size).__module__ == "numpy"  # others may be symbolic
        sizes.append(operator.index(size) if is_numpy else size)
    return tuple(sizes)


def _resolved(sizes: TracedShape, flat: Flat) -> TracedShape:
    """Work out a -1 here: a leaf with no elements could not."""
    negative = [size for size in sizes if type(size) is int and size < 0]
    if negative not in ([], [-1]):
        raise wrong_shape(
            "", f"reshape: the only negative size allowed is one -1, got {sizes}"
        )
    if any(type(size) is not int for size in flat.batch_shape + sizes):
        return sizes
    samples = math.prod(flat.batch_shape)
    given = math.prod([size for size in sizes if size != -1])
    if negative and given and samples % given == 0:
        return tuple([samples // given if size == -1 else size for size in sizes])
    if negative or given != samples:
        raise wrong_shape(
            "",
            f"reshape: this {flat.name} has the batch shape "
            f"{flat.batch_shape}, and its {samples} samples do not fit {sizes}",
        )
    return sizes
