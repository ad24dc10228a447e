"""Joins records end to end along named dimensions, as graphs are batched, and back."""

import functools
import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from extgen.batch.declarations import Dimension
from extgen.batch.flat import AnyRecord
from extgen.batch.index import WHOLE
from extgen.batch.lengths import (
    Dimensions,
    Lengths,
    by_key,
    shifted,
    stray_index,
    uncompiled,
)
from extgen.batch.reshaping import checked_sizes
from extgen.runtime.interface import backend_of, describe, exactly_equal, wrong_shape


@uncompiled
def concat_along(
    records: Iterable[AnyRecord], *dims: str
) -> tuple[AnyRecord, dict[str, NDArray[np.int64]]]:
    """Join records of any one class end to end, along the dimensions with these names.

    Returns the record and, for each name, its size in each record. Every array must
    have one of the names. Values marked `Indexes` are shifted to follow their elements,
    and an `int` field with one of the names holds the sum.
    """
    found = Dimensions(records, "concat_along", any_class=True)
    if not dims:
        example = 'concat_along(graphs, "n", "e")'
        raise TypeError(f"concat_along needs names, as in {example}")
    lengths = {each: found.lengths[each] for each in found.named(dims)}
    totals = found.int_fields({each: sum(sizes) for each, sizes in lengths.items()})
    found.require_same_statics(totals)

    def joined(position: int, arrays: list[Any]) -> Any:
        axis, dimension = _axis(found, lengths, position)
        path = found.first.path(position)
        if dimension is None:
            return _shared_values(arrays, path)
        fix = f"only {dimension.key!r} may differ, so pad the others first"
        found.require_same_sizes(position, [dimension], lambda _: fix)
        if (indexed := found.declared[position].indexed) in lengths:
            sizes = lengths[indexed]
            for number, start in enumerate(_starts(sizes)):
                _require_within(arrays[number], 0, sizes[number], path, number)
                arrays[number] = shifted(arrays[number], start, sizes[number])
        return backend_of(arrays[0]).concat(arrays, axis)

    return found.joined(joined, totals), by_key(lengths)


@uncompiled
def split_along(record: AnyRecord, lengths: Mapping[str, ArrayLike]) -> list[AnyRecord]:
    """The inverse of `concat_along`, from the lengths that it gave.

    NumPy and PyTorch pieces are views, apart from `Indexes` values that shift back.
    """
    found = Dimensions([record], "split_along", any_class=True)
    flat, sizes = found.first, _checked_lengths(lengths, found)
    starts = {dimension: _starts(each) for dimension, each in sizes.items()}
    axes = [_axis(found, sizes, position) for position in range(len(flat.leaves))]

    def piece(number: int, position: int, leaf: Any) -> Any:
        axis, dimension = axes[position]
        if dimension is None:
            return leaf.copy()
        start = starts[dimension][number]
        leaf = leaf[(*[WHOLE] * axis, slice(start, start + sizes[dimension][number]))]
        if (indexed := found.declared[position].indexed) not in sizes:
            return leaf
        start, size = starts[indexed][number], sizes[indexed][number]
        _require_within(leaf, start, size, flat.path(position), number)
        return shifted(leaf, -start, size)

    return [
        flat.moved(
            functools.partial(piece, number),
            found.int_fields(dict(zip(sizes, own, strict=True))),
        )
        for number, own in enumerate(zip(*sizes.values(), strict=True))
    ]


def _starts(sizes: list[int]) -> list[int]:
    return list(itertools.accumulate(sizes, initial=0))[:-1]


def _axis(
    dimensions: Dimensions, lengths: Lengths, position: int
) -> tuple[int, Dimension | None]:
    """Where a leaf has one of the dimensions, and which. `PerSample` values need none."""
    found = [
        (axis, each)
        for axis, each in dimensions.axes(position)
        if isinstance(each, Dimension) and any(p in lengths for p in each.parts)
    ]
    if not found and position >= dimensions.first.count:
        return 0, None
    if len(found) == 1 and found[0][1] in lengths:
        return found[0]
    if not found:
        keys = ", ".join([repr(each.key) for each in lengths])
        reason = f"it has none of the dimensions {keys}"
        fix = 'name one of its own too; a lone value can have Shape("g") of size 1'
    else:
        keys = " and ".join([repr(each.key) for _, each in found])
        reason = f"it has the dimensions {keys}, so its pieces do not lie end to end"
        fix = "give each array one of the names, alone, or use extgen.pad_stack"
    raise wrong_shape(dimensions.first.path(position), reason, fix)


def _shared_values(arrays: list[Any], path: str) -> Any:
    for number, array in enumerate(arrays):
        if not exactly_equal(array.tolist(), arrays[0].tolist()):
            raise ValueError(
                f"{path} differs between record 0 and record {number}, which are to "
                "become one sample; make them the same, or use extgen.pad_stack"
            )
    return arrays[0].copy()


def _require_within(
    indexes: Any, start: int, size: int, path: str, number: int
) -> None:
    if (index := stray_index(indexes, start, start + size)) is not None:
        raise IndexError(
            f"{path}: index {index} is out of range for record {number}, whose "
            f"elements are range({start}, {start + size}); correct it or drop it, "
            "since it would point into another record"
        )


def _checked_lengths(given: Any, found: Dimensions) -> Lengths:
    if not isinstance(given, Mapping) or not given:
        raise TypeError(
            'split_along takes lengths by name, as in {"n": [2, 3]}, '
            f"got {describe(given)}"
        )
    lengths = {}
    for dimension, name in found.named(given).items():
        [total] = found.lengths[dimension]
        what = f"split_along: the lengths of {name!r}"
        lengths[dimension] = checked_sizes(given[name], total, what, found.first.name)
    counts = {d.key: len(sizes) for d, sizes in lengths.items()}
    if len(set(counts.values())) > 1:
        raise wrong_shape(
            found.first.name,
            f"split_along: the names have different numbers of lengths, {counts}",
            "give each one length for each record",
        )
    return lengths
