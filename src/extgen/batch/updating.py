"""`assign` on a copy, which every framework can trace and differentiate."""

import math
from typing import Any

import numpy as np

from extgen.batch import assignment
from extgen.batch.choosing import beside_tracer, check_hidden_sizes, chosen
from extgen.batch.flat import Flat
from extgen.batch.index import BatchIndex, Index, is_advanced, is_mask
from extgen.batch.lifting import only_value
from extgen.batch.record import Batch
from extgen.batch.selection import readable_by, select_in_steps
from extgen.runtime.interface import (
    backend_named,
    backend_of,
    category_of,
    dtype_of,
    explains_depth,
    framework_of,
    is_tracer,
)


@explains_depth
def set_at(batch: Batch, index: Index, record: Batch) -> Batch:
    """A copy of the batch with `record` at `batch[index]`.

    It converts and refuses as `assign` does, but takes any framework's tensors, traced
    ones too, and gradients pass through. Of several writes to one sample, the last wins.
    """
    target, source = assignment.flatten_both(batch, record, "set_at")
    target.require_arrays("set_at")
    given = BatchIndex(index, target.batch_shape, target.cls.__name__)
    given.refuse_torch_bytes(target.leaves)
    tracer = next(filter(is_tracer, given.parts), None)
    given = readable_by(framework_of(tracer), given)
    given.check_bounds()
    if any(is_tracer(part) and is_mask(part) for part in given.parts):
        return _under_traced_mask(given, target, source)  # type: ignore[no-any-return]
    rank, rows = _rows(given, tracer)
    if isinstance(rows, np.ndarray):  # PyTorch takes no negative strides
        rows = rows.copy()
    shape = tuple(rows.shape) if type(rows) is not int else ()
    assignment.check_shapes(target, source, shape + target.batch_shape[rank:])
    may_repeat = math.prod([2 if size is None else size for size in shape]) > 1

    leaves = []
    for position in range(len(target.leaves)):
        if position >= target.count and tracer is not None:
            values = [target.leaves[position], source.leaves[position]]
            leaves.append(only_value(values, target.path(position), "index"))
            continue
        leaf, value = _pair(target, source, position, tracer)
        backend = backend_of(leaf)
        if rank == 1:
            leaves.append(backend.put_rows(leaf, rows, value, may_repeat))
        else:
            sizes = target.batch_shape[:rank]
            leaf = backend.reshape_leading(leaf, rank, (math.prod(sizes),))
            leaf = backend.put_rows(leaf, rows, value, may_repeat)
            leaves.append(backend.reshape_leading(leaf, 1, sizes))
    return target.rebuild(leaves)  # type: ignore[no-any-return]


def _rows(index: BatchIndex, tracer: Any) -> tuple[int, Any]:
    """How many batch dimensions to take as one, and the rows of that to write."""
    *parts, last = index.parts
    only_positions = last is ... and all(
        type(part) is int or (is_advanced(part) and not is_mask(part)) for part in parts
    )
    rank = len(parts) if only_positions and parts else len(index.batch_shape)
    sizes = index.batch_shape[:rank]
    if only_positions and len(parts) == 1:
        return 1, parts[0]
    if None in sizes:
        raise TypeError(
            f"set_at: this {index.owner} is traced with the batch shape "
            f"{index.batch_shape}, and this index needs known sizes; index by one int "
            "or one array of ints"
        )
    steps: Any = backend_named(framework_of(tracer))
    if (
        only_positions and parts
    ):  # a long buffer should not pay for a grid of its length
        rows: Any = 0
        for part, size in zip(parts, sizes, strict=True):
            positions = steps.as_positions(part, tracer)
            rows = rows * size + steps.where(positions < 0, positions + size, positions)
        return rank, rows
    grid = np.arange(math.prod(sizes)).reshape(sizes)
    if tracer is None:
        return rank, grid[index.parts]
    return rank, select_in_steps(steps.as_positions(grid, tracer), index, steps)


def _under_traced_mask(index: BatchIndex, target: Flat, source: Flat) -> Any:
    mask, rank = index.parts[0], len(target.batch_shape)
    if len(index.parts) != 2 or not is_mask(mask) or source.batch_shape:
        raise IndexError(
            f"{index.owner}: the number of samples that a traced mask selects is "
            "unknown, so it must be the whole index, with one sample to write; to mix "
            "two batches, use extgen.where"
        )
    assignment.check_shapes(target, source, ())
    check_hidden_sizes(mask, [target])
    for position in range(target.count):
        target.leaves[position], source.leaves[position] = _pair(
            target, source, position, mask
        )
    target.numbers, source.numbers = {}, {}
    return chosen(mask[(..., *[None] * (rank - len(mask.shape)))], [source, target])


def _pair(target: Flat, source: Flat, position: int, tracer: Any) -> tuple[Any, Any]:
    """A leaf and what to write into it, in one framework and one dtype."""
    leaf, value = target.leaves[position], source.leaves[position]
    if tracer is None and is_tracer(value):
        tracer = value
    if tracer is not None:
        leaf = beside_tracer(leaf, tracer, target, position)
    backend = backend_of(leaf)
    same_framework = framework_of(value) == framework_of(leaf)
    if same_framework and value.dtype == leaf.dtype:
        return leaf, value
    array = assignment.converted(target, position, value)
    if same_framework and category_of(dtype_of(value)) == "float":
        return leaf, backend.cast(value, leaf)  # checked above; this keeps the gradient
    if framework_of(target.leaves[position]) is None and tracer is not None:
        return leaf, beside_tracer(array, tracer, target, position)
    return leaf, backend.from_numpy(array, leaf)
