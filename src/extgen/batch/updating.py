"""`assign` on a copy, which every framework can trace and differentiate."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from extgen.batch.assignment import BatchAndRecord, converted
from extgen.batch.choosing import beside_tracer, check_hidden_sizes, pick
from extgen.batch.flat import shared_cell
from extgen.batch.index import BatchIndex, Index, is_mask, is_positions
from extgen.batch.record import Batch
from extgen.batch.selection import select_in_steps
from extgen.runtime.interface import (
    NUMBERS,
    DtypeRule,
    backend_named,
    backend_of,
    category_of,
    dtype_of,
    explains_depth,
    framework_of,
    is_tracer,
    plain_array,
    to_array,
)

_Put = Callable[[Any, Any], Any]
"""Gives a leaf with a value written into it."""


@explains_depth
def set_at(batch: Batch, index: Index, record: Batch) -> Batch:
    """A copy of the batch with `record` at `batch[index]`.

    It converts and refuses as `assign` does, but takes any framework's tensors, traced
    ones too, and gradients pass through. Of several writes to one sample, the last wins.
    """
    both = BatchAndRecord(batch, record, "set_at")
    target, source = both.flats
    given = BatchIndex(index, target)
    tracer = next(filter(is_tracer, given.parts), None)
    given = given.checked_for(framework_of(tracer))
    is_masked = any(is_tracer(part) and is_mask(part) for part in given.parts)
    put = _under_mask(given, both) if is_masked else _into_rows(given, both, tracer)

    def updated(position: int) -> Any:
        leaf, value = target.spread(position), source.leaves[position]
        is_rowless = position in target.rowless or position in source.rowless
        if position >= target.count and (is_rowless or tracer is not None):
            return shared_cell([leaf, value], target.path(position), "index")
        if type(leaf) in NUMBERS:
            number = to_array(leaf, DtypeRule(None))
            leaf = np.broadcast_to(number, target.shapes[position])
        return put(*_pair(leaf, value, tracer))

    return target.rebuilt(target.each(updated))  # type: ignore[no-any-return]


def _into_rows(index: BatchIndex, both: BatchAndRecord, tracer: Any) -> _Put:
    rank, rows = _rows(index, tracer)
    if isinstance(rows, np.ndarray):  # PyTorch takes no negative strides
        rows = rows.copy()
    shape = () if type(rows) is int else tuple(rows.shape)
    sizes = index.batch_shape[:rank]
    both.require_to_fill(shape + index.batch_shape[rank:])
    may_repeat = math.prod([2 if size is None else size for size in shape]) > 1

    def put(leaf: Any, value: Any) -> Any:
        backend = backend_of(leaf)
        if rank == 1:
            return backend.put_rows(leaf, rows, value, may_repeat)
        leaf = backend.reshape_leading(leaf, rank, (math.prod(sizes),))
        leaf = backend.put_rows(leaf, rows, value, may_repeat)
        return backend.reshape_leading(leaf, 1, sizes)

    return put


def _rows(index: BatchIndex, tracer: Any) -> tuple[int, Any]:
    """How many batch dimensions to take as one, and the rows of that to write."""
    *parts, last = index.parts
    only_positions = last is ... and all(
        type(part) is int or is_positions(part) for part in parts
    )
    rank = len(parts) if only_positions and parts else len(index.batch_shape)
    sizes: Any = index.batch_shape[:rank]
    if only_positions and len(parts) == 1:
        return 1, parts[0]
    if None in sizes:
        raise TypeError(
            f"set_at: this {index.owner} is traced with the batch shape "
            f"{index.batch_shape}, and this index needs known sizes; index by one int "
            "or one array of ints"
        )
    steps: Any = backend_named(framework_of(tracer))
    count = math.prod(sizes)
    if only_positions and parts:  # a long buffer should not pay for a grid of its size
        rows: Any = 0
        is_stray: Any = False
        for part, size in zip(parts, sizes, strict=True):
            positions = _from_start(part, size, tracer)
            rows, is_stray = rows * size + positions, (positions == size) | is_stray
        return rank, steps.where(is_stray, steps.as_positions(count, tracer), rows)
    grid = np.arange(count).reshape(sizes)
    if tracer is None:
        return rank, grid[index.parts]
    # Each traced dimension gets one more entry, which leads beyond the last row.
    parts, wider = [], list(sizes)
    for part, axis in index.with_axes():
        if is_tracer(part):
            part, wider[axis] = _from_start(part, sizes[axis], tracer), sizes[axis] + 1
        parts.append(part)
    rows = np.full(wider, count)
    rows[tuple([slice(size) for size in sizes])] = grid
    index = BatchIndex(tuple(parts), index.flat, tuple(wider))
    return rank, select_in_steps(steps.as_positions(rows, tracer), index, steps)


def _from_start(part: Any, size: int, tracer: Any) -> Any:
    """Positions that are not negative, with `size` for any that is out of bounds.

    Only a traced one can be. It must not reach another row, so that the framework drops
    or refuses the write, as it does for an array.
    """
    steps = backend_named(framework_of(tracer))
    positions = steps.as_positions(part, tracer)
    positions = steps.where(positions < 0, positions + size, positions)
    is_inside = (positions >= 0) & (positions < size)
    return steps.where(is_inside, positions, steps.as_positions(size, tracer))


def _under_mask(index: BatchIndex, both: BatchAndRecord) -> _Put:
    mask, target = index.parts[0], index.flat
    if len(index.parts) != 2 or not is_mask(mask) or both.batch_shapes[1]:
        raise IndexError(
            f"{index.owner}: the number of samples that a traced mask selects is "
            "unknown, so it must be the whole index, with one sample to write; to mix "
            "two batches, use extgen.where"
        )
    both.require_to_fill(())
    check_hidden_sizes(mask, target.leaves[:1], [target.batch_shape], target.name)
    return lambda old, new: pick(mask, len(old.shape) - len(mask.shape), new, old)


def _pair(given: Any, value: Any, tracer: Any) -> tuple[Any, Any]:
    """A leaf and what to write into it, in one framework and one dtype."""
    if tracer is None and is_tracer(value):
        tracer = value
    leaf = given if tracer is None else beside_tracer(given, tracer)
    backend = backend_of(leaf)
    is_like = framework_of(value) == framework_of(leaf) and type(value) not in NUMBERS
    if is_like and value.dtype == leaf.dtype:
        return leaf, plain_array(value) if framework_of(value) is None else value
    array = converted(given, value)
    if is_like and category_of(dtype_of(value)) == "float":
        return leaf, backend.cast(value, leaf)  # checked above; this keeps the gradient
    if leaf is not given:
        return leaf, beside_tracer(array, tracer)
    return leaf, backend.from_numpy(array, leaf)
