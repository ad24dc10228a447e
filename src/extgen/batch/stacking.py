"""Joins records along a batch dimension."""

import contextlib
import operator
from collections.abc import Iterable
from typing import Any

from extgen.batch.columns import Columns, are_numbers, first_unlike, plain_column
from extgen.batch.flat import Flat
from extgen.batch.plan import PLANS, Plan
from extgen.batch.record import Batch
from extgen.runtime.interface import (
    Cell,
    DtypeRule,
    Refusal,
    backend_named,
    backend_of,
    explains_depth,
    is_compiling,
    to_array,
    wrong_shape,
)


@explains_depth
def stack(records: Iterable[Batch], axis: int = 0) -> Batch:
    """Join records of one class and one shape along a new batch dimension.

    `axis` counts batch dimensions only. Static fields and dtypes must be the same in
    all records; text arrays widen. It can be a `DataLoader`'s `collate_fn`.
    """
    is_first_axis = type(axis) is int and axis == 0
    if is_first_axis and type(records) in (list, tuple) and not is_compiling():
        for plan in PLANS.get(type(next(iter(records), None)), ()):
            if (batch := _stack_alike(plan, records)) is not None:
                return batch  # type: ignore[no-any-return]
    columns = Columns(records, "stack")
    axis = checked_axis(axis, len(columns.first.batch_shape) + 1, columns.first)
    columns.require_same_statics()
    columns.require_same_batch_shapes(
        "stack needs equal ones, and extgen.concat joins batches end to end"
    )
    columns.require_same_sample_shapes("extgen.pad_stack pads them to one size")
    return columns.joined(lambda _, arrays: backend_of(arrays[0]).stack(arrays, axis))  # type: ignore[no-any-return]


def _stack_alike(plan: Plan, records: Any) -> Any:
    """The common case, in which all records are just like the first. None in any doubt."""
    if not plan.anchor or (columns := plan.read_all(records)) is None:
        return None
    for at in plan.statics.values():
        if first_unlike(columns[at]):
            return None
    values, leaves = [column[0] for column in columns], []
    cls, backend = object, backend_named(None)
    for at in plan.arrays:
        stacked = None
        if at in plan.in_trees and are_numbers(columns[at]):
            with contextlib.suppress(Refusal):
                stacked = to_array(columns[at], DtypeRule(None))
        elif arrays := plain_column(columns[at], at in plan.cells):
            if type(arrays[0]) is not cls:
                cls, backend = type(arrays[0]), backend_of(arrays[0])
            stacked = backend.stack_alike(arrays)
        if stacked is None:
            return None
        values[at] = Cell(stacked) if at in plan.cells else stacked
        leaves.append(stacked)
    # No constructor checks that trees and cells have the batch shape.
    are_batches = values[plan.anchor].ndim != plan.anchor_rank + 1
    if are_batches or plan.cells or any(plan.in_trees.values()):
        shapes = [leaf.shape[1:] for leaf in leaves]
        if shapes != Flat(records[0], "stack").shapes:
            return None
    return plan.build(values)


@explains_depth
def concat(records: Iterable[Batch], axis: int = 0) -> Batch:
    """Join batches of one class end to end, along a batch dimension that they have.

    `axis` counts batch dimensions only. Static fields and dtypes must be the same in
    all records; text arrays widen.
    """
    columns = Columns(records, "concat")
    first = columns.first
    if not first.batch_shape:
        reason = f"concat joins batches, but record 0 is one {first.name}"
        raise wrong_shape("", reason, "join samples with extgen.stack")
    axis = checked_axis(axis, len(first.batch_shape), first)
    columns.require_same_statics()
    columns.require_same_batch_shapes(
        f"they may differ only in the size of axis {axis} (`record[None]` adds an axis)",
        free_axis=axis,
    )
    columns.require_same_sample_shapes("pad them to one size first")
    return columns.joined(lambda _, arrays: backend_of(arrays[0]).concat(arrays, axis))  # type: ignore[no-any-return]


def checked_axis(axis: Any, choices: int, flat: Flat) -> int:
    """An axis among so many batch dimensions, counted from the first."""
    if isinstance(axis, bool) or not hasattr(axis, "__index__"):
        raise TypeError(f"{flat.action}: axis must be an int, not {axis!r}")
    position = operator.index(axis)
    if not -choices <= position < choices:
        raise wrong_shape(
            "",
            f"{flat.action}: axis {position} is out of range for {flat.name} "
            f"records of batch shape {flat.batch_shape}",
            f"it counts batch dimensions only, so choose from {-choices} to "
            f"{choices - 1}",
        )
    return position % choices
