"""Keeps `PerSample` values with their samples while a record is taken apart.

Nothing shows whether a map moved rows. So values that differ come back only beside the
very arrays that they left, or where extgen itself vouches for the rows.
"""

import itertools
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from extgen.runtime.tree.cells import (
    Adrift,
    Cell,
    Snapshot,
    cell_of,
    is_known,
    lost_cell,
    thawed,
)

_T = TypeVar("_T")


def note_leaves(snapshot: Any, leaves: list[Any]) -> None:
    """Have a new snapshot remember its record's leaves, without keeping them alive."""
    if type(snapshot) is not Snapshot:
        return
    references = [*map(_reference, leaves)]
    snapshot.was_beside = lambda others: len(others) == len(references) and all(
        each() is other is not None
        for each, other in zip(references, others, strict=True)
    )


def _reference(leaf: Any) -> Any:
    try:
        return weakref.ref(leaf)
    except TypeError:  # a number, or a placeholder
        return lambda: leaf


def arrived(snapshot: Any, leaves: list[Any], record: Any) -> Cell:
    """The cell for a record that was rebuilt with these leaves."""
    if type(snapshot) is not Snapshot or not snapshot.shape:
        return thawed(snapshot)
    if snapshot.was_beside is None:
        return thawed(snapshot)
    if snapshot.was_beside(leaves):
        return snapshot.cell or thawed(snapshot)
    shape = record.batch_shape if is_known(record.batch_shape) else ()
    shared = snapshot.shared()
    if shared or 0 in shape:
        return cell_of(itertools.cycle(shared), shape)
    return lost_cell()


def with_snapshots(static: Any, change: Callable[[Any], Any]) -> Any:
    """A static part or a structure, with each snapshot in it changed."""
    if type(static) is tuple and Snapshot.are_in_use:
        return tuple([with_snapshots(item, change) for item in static])
    return change(static) if type(static) in (Snapshot, Adrift) else static


def same_rows(static: _T, are_views: Callable[[], bool] = bool) -> _T:
    """A static part or a structure, for new leaves whose rows are the old ones in order.

    If the leaves are views of the old ones, the values are shared too.
    """

    def trusting(snapshot: Any) -> Any:
        if type(snapshot) is Adrift:
            return snapshot.before
        if snapshot.cell and are_views():
            return snapshot.cell
        return Snapshot(snapshot.shape, snapshot.items)

    return with_snapshots(static, trusting)  # type: ignore[no-any-return]
