"""Keeps some of the entries along a named dimension, in every array that has it."""

from typing import Any

import numpy as np

from extgen.batch.declarations import Dimension
from extgen.batch.flat import AnyRecord
from extgen.batch.index import WHOLE, BatchIndex, Index, is_advanced, is_mask
from extgen.batch.lengths import Dimensions, stray_index, uncompiled
from extgen.batch.selection import selector
from extgen.runtime.interface import (
    Cell,
    DtypeRule,
    Refusal,
    backend_of,
    describe,
    dtype_of,
    is_tracer,
    to_array,
    to_numpy,
    wrong_shape,
)


@uncompiled
def select_along(record: AnyRecord, dim: str, indices_or_mask: Index) -> AnyRecord:
    """The record with only these entries along the dimension of this name.

    It takes ints, a bool for each entry, or a slice, and a record of any class. An `int`
    field with the name holds the new size. Values marked `Indexes` are renumbered, and
    one that points at a dropped entry is an error.
    """
    found = Dimensions([record], "select_along", any_class=True)
    flat = found.first
    kept = {d: _positions(indices_or_mask, d, found) for d in found.named([dim])}
    sizes = found.int_fields({each: own.shape[0] for each, own in kept.items()})
    if any(size is None for size in sizes.values()):
        reason = f"its field {dim!r} counts the entries, which a traced mask hides"
        raise wrong_shape(flat.name, reason, "pass indices")

    def selected(position: int, leaf: Any) -> Any:
        for axis, each in found.axes(position):
            if each in kept:
                if isinstance(leaf, Cell):
                    continue  # it has one value for all, since the index is traced
                shape = tuple(leaf.shape)[: axis + 1]
                index = BatchIndex((*[WHOLE] * axis, kept[each]), flat, shape)
                leaf = selector(index)(position, leaf)
            elif isinstance(each, Dimension) and kept.keys() & each.parts:
                raise wrong_shape(
                    flat.path(position),
                    f"it has the dimension {each.key!r}, whose entries are not those of {dim!r}",
                    "cut the arrays yourself, and pass them to `replace`",
                )
        if (indexed := found.declared[position].indexed) in kept:
            [size] = found.lengths[indexed]
            return _renumbered(leaf, kept[indexed], size, flat.path(position))
        return leaf

    return flat.moved(selected, sizes)  # type: ignore[no-any-return]


def _positions(given: Any, dimension: Dimension, found: Dimensions) -> Any:
    """The entries to keep, as a vector of ints that is NumPy's unless it is traced."""
    [size], place, key = found.lengths[dimension], found.place(dimension), dimension.key
    if isinstance(given, slice):
        return np.arange(size)[given]
    index = BatchIndex((given,), found.first, (None,) * 32).parts[0]
    if not is_advanced(index) or len(index.shape) != 1:
        raise wrong_shape(
            place,
            f"select_along keeps the same entries in all samples, by one list of ints or "
            f"bools or by a slice, got {describe(given)}",
            "write [i] for one entry, and select in each sample before batching",
        )
    index = index if is_tracer(index) else to_numpy(index)
    if is_mask(index):
        if index.shape[0] not in (size, None):
            reason = f"{key!r} is {size}, but the mask has {index.shape[0]} bools"
            raise wrong_shape(place, reason, "pass one for each entry")
        return backend_of(index).nonzero(index)[0]
    if (stray := stray_index(index, -size, size)) is not None:
        raise IndexError(
            f"{place}: index {stray} is out of bounds for {key!r}, which is "
            f"{size}; use one that is at least {-size} and less than {size}"
        )
    return index


def _renumbered(indexes: Any, kept: Any, size: int, place: str) -> Any:
    if is_tracer(indexes) or is_tracer(kept):
        raise Refusal(
            "traced indexes cannot be checked for one that points at a dropped entry",
            "select outside the compiled function",
        )
    old, numbers = to_numpy(indexes), np.full(size, -1)
    entries, firsts = np.unique(np.arange(size)[kept], return_index=True)
    numbers[entries] = firsts  # of an entry that is kept twice, the first
    if (stray := stray_index(old, 0, size)) is not None:
        raise IndexError(f"{place}: index {stray} is not in range({size}); correct it")
    if (dropped := old[numbers[old] < 0]).size:
        raise IndexError(
            f"{place}: it points at entry {dropped.flat[0]}, which would be dropped; "
            "keep that entry, or first select away what points at it"
        )
    new = to_array(numbers[old], DtypeRule(dtype_of(indexes)))
    return backend_of(indexes).from_numpy(new, indexes)
