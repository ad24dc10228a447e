"""Tells a padded batch's own entries from its padding, by the lengths of `pad_stack`."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from extgen.batch.declarations import Dimension
from extgen.batch.index import WHOLE
from extgen.batch.lengths import Dimensions, shifted, stray_index, uncompiled
from extgen.batch.padding import Side, check_side, window
from extgen.batch.record import Batch
from extgen.batch.reshaping import listed_ints
from extgen.runtime.interface import (
    as_identifier,
    backend_of,
    category_named,
    describe,
    framework_of,
    is_tracer,
    shapes_compatible,
    to_numpy,
    wrong_shape,
)

_SAME_CALL = "pass the lengths that pad_stack gave with this batch, indexed as it was"


@uncompiled
def padding_mask(
    batch: Batch, lengths: Mapping[str, Any], dim: str, *, side: Side = "right"
) -> Any:
    """Bools of shape `(*batch_shape, size of dim)`, true where the data is not padding.

    They are in the batch's framework and on its device. The lengths may be traced.
    """
    found = _dimensions(batch, lengths, side, "padding_mask")
    flat, (dimension, *others) = found.first, found.named([dim])
    if others:
        keys = " or ".join([repr(each.key) for each in (dimension, *others)])
        reason = f"padding_mask finds {dim!r} in several records"
        raise wrong_shape(flat.name, reason, f"write {keys}")
    keys_given = [key for key in lengths if as_identifier(key) in (dimension.key, dim)]
    if not keys_given:
        reason = f"the lengths have no {dimension.key!r}, only {list(lengths)}"
        raise wrong_shape(found.place(dimension), reason, _SAME_CALL)
    strangers = lengths.keys() - {each.key for each in found.lengths}
    for key in sorted(key for key in strangers if key.endswith(f".{dimension.key}")):
        raise wrong_shape(
            found.place(dimension),
            f"the lengths are those of an enclosing record, with both {dim!r} and {key!r}",
            f"pass that record and {key!r}, or pass {{{dim!r}: lengths[{key!r}]}}",
        )
    [size] = found.lengths[dimension]
    own = _checked(lengths[keys_given[0]], dimension, found)
    like = own if is_tracer(own) else next(filter(framework_of, flat.leaves), own)
    backend, added = backend_of(like), found.rank + 1 - len(own.shape)
    counts = backend.as_positions(own, like)[(..., *[None] * added)]
    entries = backend.as_positions(np.arange(size), like)
    entries = backend.repeated(entries, flat.batch_shape, like)
    return entries >= size - counts if side == "left" else entries < counts


@uncompiled
def unpad(
    batch: Batch, lengths: Mapping[str, Any], *, side: Side = "right"
) -> list[Batch]:
    """The records that `pad_stack` was given, from the batch and lengths that it gave.

    NumPy and PyTorch arrays are views, apart from `Indexes` values that shift back.
    """
    found = _dimensions(batch, lengths, side, "unpad")
    flat, count = found.first, found.first.length()
    padded: dict[Any, int] = {each: size for each, [size] in found.lengths.items()}
    by_key, given = {each.key: each for each in padded}, {}
    for key, own in lengths.items():
        for each in [by_key[key]] if key in by_key else found.named([key]):
            what = f"unpad: the lengths of {key!r}"
            given[each] = listed_ints(_checked(own, each, found), what)

    def cut(row: int, sizes: dict[Any, int], position: int, leaf: Any) -> Any:
        declared = found.declared[position]
        windows = [
            window(sizes[each], padded[each], side) if each in sizes else WHOLE
            for each in declared.dimensions
        ]
        parts = [row, *[WHOLE] * (found.rank - 1), *windows]
        leaf = backend_of(leaf).slice_basic(leaf, parts)
        if side == "left" and (indexed := declared.indexed) in sizes:
            return shifted(leaf, sizes[indexed] - padded[indexed], sizes[indexed])
        return leaf

    records, sums = [], [d for d in padded if d.expression and d not in given]
    for row in range(count):
        sizes = padded | {each: own[row] for each, own in given.items()}
        sizes |= {each: each.size_among(sizes) or 0 for each in sums}
        move = functools.partial(cut, row, sizes)
        records.append(flat.moved(move, found.int_fields(sizes)))
    return records


def _dimensions(batch: Any, lengths: Any, side: Any, action: str) -> Dimensions:
    check_side(side, action)
    if not isinstance(lengths, Mapping) or not all(isinstance(k, str) for k in lengths):
        raise TypeError(
            f'{action} takes lengths by name, as in {{"n": [2, 3]}}, got {describe(lengths)}'
        )
    return Dimensions([batch], action)


def _checked(given: Any, dimension: Dimension, found: Dimensions) -> Any:
    """One name's lengths, as a tracer or else in NumPy, if they can be this batch's."""
    flat, [size] = found.first, found.lengths[dimension]
    what, own = f"the lengths of {dimension.key!r}", given
    if not is_tracer(given):
        own = to_numpy(given) if framework_of(given) else np.asarray(given)
    shape, batch_shape = tuple(own.shape), flat.batch_shape
    category = category_named(backend_of(own).dtype_name(own))
    if category not in ("int", "uint") and 0 not in shape:
        raise TypeError(f"{flat.action}: {what} must be ints, got {describe(given)}")
    if not shapes_compatible(shape, batch_shape[: max(len(shape), 1)]):
        reason = f"{what} have the shape {shape}, but the batch shape is {batch_shape}"
    elif (stray := stray_index(own, 0, size + 1)) is not None:
        reason = f"{what} include {stray}, but its padded size is {size}"
    else:
        return own
    raise wrong_shape(found.place(dimension), reason, _SAME_CALL)
