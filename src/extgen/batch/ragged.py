"""Joins records end to end along named dimensions, as graphs are batched, and back."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from extgen.batch import columns
from extgen.batch.agreement import same_static
from extgen.batch.declarations import Declaration, NamedDimension
from extgen.batch.flat import AnyRecord, Flat
from extgen.batch.index import WHOLE
from extgen.batch.lengths import (
    Lengths,
    by_key,
    declarations_of,
    lengths_in,
    named,
    set_int_fields,
    shifted,
)
from extgen.batch.reshaping import checked_sizes
from extgen.runtime.interface import (
    backend_of,
    describe,
    explains_depth,
    is_tracer,
    to_numpy,
    wrong_shape,
)


@explains_depth
def concat_along(
    records: Iterable[AnyRecord], *dims: str
) -> tuple[AnyRecord, dict[str, NDArray[np.int64]]]:
    """Join records of any one class end to end, along the dimensions with these names.

    Returns the record and, for each name, its size in each record. Every array must
    have one of the names. Values marked `Indexes` are shifted to follow their elements,
    and an `int` field with one of the names holds the sum.
    """
    given = columns.listed(records, "concat_along")
    flats = columns.flatten_all(given, "concat_along", any_class=True)
    first = flats[0]
    if not dims:
        raise TypeError(
            'concat_along needs names, as in concat_along(graphs, "n", "e")'
        )
    declared = declarations_of(first)
    if any(len(flat.leaves) != len(declared) for flat in flats):
        columns.require_same_statics(flats)
    found = lengths_in(flats, declared)
    lengths = {d: found[d] for d in named(dims, found, first, "concat_along")}
    set_int_fields(flats, {d: sum(sizes) for d, sizes in lengths.items()})
    columns.require_same_statics(flats)
    columns.require_same_batch_shapes(flats, "join batches with extgen.concat")

    leaves = []
    for position, declaration in enumerate(declared):
        arrays, path = columns.column(flats, position), first.path(position)
        axis, dimension = _axis(declaration, lengths, first, position)
        if dimension is None:
            leaves.append(_shared_values(arrays, path))
            continue
        for number, flat in enumerate(flats):
            wanted = list(first.shapes[position])
            wanted[axis] = lengths[dimension][number]
            if list(flat.shapes[position]) != wanted:
                raise wrong_shape(
                    path,
                    f"its shape is {flat.shapes[position]} in record {number}, where "
                    f"{tuple(wanted)} would go with record 0",
                    f"only {dimension.key!r} may differ, so pad the others first",
                )
        if declaration.indexed in lengths:
            sizes = lengths[declaration.indexed]
            for number, start in enumerate(_starts(sizes)):
                _require_within(arrays[number], 0, sizes[number], path, number)
                arrays[number] = shifted(arrays[number], start, sizes[number], path)
        leaves.append(backend_of(arrays[0]).concat(arrays, axis))
    return first.rebuild(leaves), by_key(lengths)


@explains_depth
def split_along(record: AnyRecord, lengths: Mapping[str, ArrayLike]) -> list[AnyRecord]:
    """The inverse of `concat_along`, from the lengths that it gave.

    NumPy and PyTorch pieces are views, apart from `Indexes` values that shift back.
    """
    flat = Flat(record, "split_along", any_class=True)
    declared = declarations_of(flat)
    sizes = _checked_lengths(lengths, lengths_in([flat], declared), flat)
    starts = {dimension: _starts(each) for dimension, each in sizes.items()}
    axes = [_axis(each, sizes, flat, n) for n, each in enumerate(declared)]
    pieces = []
    for number in range(len(next(iter(sizes.values())))):
        leaves = []
        for position, (axis, dimension) in enumerate(axes):
            leaf, indexed = flat.leaves[position], declared[position].indexed
            if dimension is None:
                leaves.append(leaf.copy())
                continue
            start = starts[dimension][number]
            leaf = leaf[
                (*[WHOLE] * axis, slice(start, start + sizes[dimension][number]))
            ]
            if indexed in sizes and 0 not in tuple(leaf.shape):
                start, size = starts[indexed][number], sizes[indexed][number]
                _require_within(leaf, start, size, flat.path(position), number)
                leaf = leaf - start if start else leaf
            leaves.append(leaf)
        set_int_fields([flat], {d: each[number] for d, each in sizes.items()})
        pieces.append(flat.rebuild(leaves))
    return pieces


def _starts(sizes: list[int]) -> list[int]:
    return list(itertools.accumulate(sizes, initial=0))[:-1]


def _axis(
    declaration: Declaration, lengths: Lengths, flat: Flat, position: int
) -> tuple[int, NamedDimension | None]:
    """Where a leaf has one of the dimensions, and which. `PerSample` values need none."""
    found = [
        (axis, each)
        for axis, each in enumerate(declaration.dimensions, len(flat.batch_shape))
        if isinstance(each, NamedDimension) and any(p in lengths for p in each.parts)
    ]
    if not found and position >= flat.count:
        return 0, None
    if len(found) == 1 and found[0][1] in lengths:
        return found[0]
    if not found:
        keys = ", ".join([repr(each.key) for each in lengths])
        reason = f"it has none of the dimensions {keys}"
        fix = (
            'name one of its own too; one value a record can have Shape("g") of size 1'
        )
    else:
        keys = " and ".join([repr(each.key) for _, each in found])
        reason = f"it has the dimensions {keys}, so its pieces do not lie end to end"
        fix = "give each array one of the names, alone, or use extgen.pad_stack"
    raise wrong_shape(flat.path(position), reason, fix)


def _shared_values(arrays: list[Any], path: str) -> Any:
    for number, array in enumerate(arrays):
        if not same_static(array.tolist(), arrays[0].tolist()):
            raise ValueError(
                f"{path} differs between record 0 and record {number}, which are to "
                "become one sample; make them the same, or use extgen.pad_stack"
            )
    return arrays[0].copy()


def _require_within(
    indexes: Any, start: int, size: int, path: str, number: int
) -> None:
    if is_tracer(indexes) or 0 in tuple(indexes.shape):
        return
    values = to_numpy(indexes)
    for index in (int(values.min()), int(values.max())):
        if not start <= index < start + size:
            raise IndexError(
                f"{path}: index {index} is out of range for record {number}, whose "
                f"elements are range({start}, {start + size}); correct it or drop it, "
                "since it would point into another record"
            )


def _checked_lengths(given: Any, totals: Lengths, flat: Flat) -> Lengths:
    if not isinstance(given, Mapping) or not given:
        raise TypeError(
            'split_along takes lengths by name, as in {"n": [2, 3]}, '
            f"got {describe(given)}"
        )
    lengths = {}
    for dimension, name in named(given, totals, flat, "split_along").items():
        [total] = totals[dimension]
        what = f"split_along: the lengths of {name!r}"
        lengths[dimension] = checked_sizes(given[name], total, what, flat.cls.__name__)
    counts = {d.key: len(sizes) for d, sizes in lengths.items()}
    if len(set(counts.values())) > 1:
        raise wrong_shape(
            flat.cls.__name__,
            f"split_along: the names have different numbers of lengths, {counts}",
            "give each one length for each record",
        )
    return lengths
