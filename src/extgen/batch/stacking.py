"""Joins records along a batch dimension."""

import operator
from collections.abc import Iterable
from typing import Any

from extgen.batch import columns
from extgen.batch.flat import Flat
from extgen.batch.quick_stack import quick_stack
from extgen.batch.record import Batch
from extgen.runtime.interface import backend_of, explains_depth, wrong_shape


@explains_depth
def stack(records: Iterable[Batch], axis: int = 0) -> Batch:
    """Join records of one class and one shape along a new batch dimension.

    `axis` counts batch dimensions only. Static fields and dtypes must be the same in
    all records; text arrays widen. It can be a `DataLoader`'s `collate_fn`.
    """
    given = columns.listed(records, "stack")
    if type(axis) is int and axis == 0 and (batch := quick_stack(given)) is not None:
        return batch  # type: ignore[no-any-return]
    flats = columns.flatten_all(given, "stack")
    axis = checked_axis(axis, len(flats[0].batch_shape) + 1, flats[0], "stack")
    columns.require_same_statics(flats)
    columns.require_same_batch_shapes(
        flats, "stack needs equal ones, and extgen.concat joins batches end to end"
    )
    leaves = [
        backend_of(arrays[0]).stack(arrays, axis)
        for arrays in _columns(flats, "extgen.pad_stack pads them to one size")
    ]
    return flats[0].rebuild(leaves)  # type: ignore[no-any-return]


@explains_depth
def concat(records: Iterable[Batch], axis: int = 0) -> Batch:
    """Join batches of one class end to end, along a batch dimension that they have.

    `axis` counts batch dimensions only. Static fields and dtypes must be the same in
    all records; text arrays widen.
    """
    flats = columns.flatten_all(columns.listed(records, "concat"), "concat")
    if not flats[0].batch_shape:
        raise wrong_shape(
            "",
            f"concat joins batches, but record 0 is one {flats[0].cls.__name__}",
            "join samples with extgen.stack",
        )
    axis = checked_axis(axis, len(flats[0].batch_shape), flats[0], "concat")
    columns.require_same_statics(flats)
    columns.require_same_batch_shapes(
        flats,
        f"they may differ only in the size of axis {axis} (`record[None]` adds an axis)",
        free_axis=axis,
    )
    leaves = [
        backend_of(arrays[0]).concat(arrays, axis)
        for arrays in _columns(flats, "pad them to one size first")
    ]
    return flats[0].rebuild(leaves)  # type: ignore[no-any-return]


def checked_axis(axis: Any, choices: int, flat: Flat, action: str) -> int:
    if isinstance(axis, bool) or not hasattr(axis, "__index__"):
        raise TypeError(f"{action}: axis must be an int, not {axis!r}")
    position = operator.index(axis)
    if not -choices <= position < choices:
        raise wrong_shape(
            "",
            f"{action}: axis {position} is out of range for {flat.cls.__name__} "
            f"records of batch shape {flat.batch_shape}",
            f"it counts batch dimensions only, so choose from {-choices} to "
            f"{choices - 1}",
        )
    return position % choices


def _columns(flats: list[Flat], fix: str) -> list[list[Any]]:
    """Each column, once its declared dimensions are known to agree."""
    columns.require_same_sample_shapes(flats, fix)
    return [columns.column(flats, n) for n in range(len(flats[0].leaves))]
