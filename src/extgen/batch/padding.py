"""Stacks samples whose arrays differ in size."""

from collections.abc import Iterable, Mapping
from itertools import chain, repeat
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from extgen.batch.declarations import Dimension, dotted
from extgen.batch.flat import Flat, TracedShape
from extgen.batch.lengths import Dimensions, by_key, shifted, uncompiled
from extgen.batch.record import Batch
from extgen.runtime.interface import (
    DtypeRule,
    Refusal,
    as_identifier,
    backend_of,
    describe,
    dtype_of,
    framework_of,
    plain_array,
    to_array,
    wrong_shape,
)

Side = Literal["left", "right"]
_MOST_GATHERED = 2**14  # entries; up to here, one gather beats a slice for each record


@uncompiled
def pad_stack(
    records: Iterable[Batch],
    fill: object = 0,
    *,
    dims: str | Iterable[str] | None = None,
    side: Side = "right",
    multiple_of: int | Mapping[str, int] = 1,
    sizes: Mapping[str, int] | None = None,
) -> tuple[Batch, dict[str, NDArray[np.int64]]]:
    """Stack records, padding each dimension to its largest size.

    Returns the batch and, for each named dimension, its size in each record. A nested
    record's names come after its path, as in `"target.n"`.

    `fill` is one scalar, or a mapping from field names or paths to scalars. The default,
    0, is every dtype's own zero: False for bools, "" for text.

    With `dims`, only those names are padded, and any other difference is an error. The
    padding goes on `side`. `sizes` fixes the padded size of some names, and the others
    are rounded up to a multiple of `multiple_of`: one int, or one for each of some names.
    """
    check_side(side, "pad_stack")
    found = Dimensions(records, "pad_stack")
    lengths, padded = found.lengths, _padded_sizes(found, dims, multiple_of, sizes)
    int_fields = found.int_fields(padded)
    found.require_same_statics(int_fields)
    fills = _fills(fill, found.first)

    def stacked(position: int, arrays: list[Any]) -> Any:
        shapes, declared = found.shapes[position], found.declared[position]
        if declared.dimensions and None in chain.from_iterable(shapes):
            place, fix = found.first.path(position), "pad outside the traced function"
            raise wrong_shape(place, "padding needs known sizes", fix)
        found.require_same_sizes(position, padded, _why_not_padded)
        own = [padded.get(each, shapes[0][axis]) for axis, each in found.axes(position)]
        largest = (*found.first.batch_shape, *own)
        if side == "left" and (indexed := declared.indexed) in padded:
            pairs = zip(arrays, lengths[indexed], strict=True)
            arrays = [shifted(x, padded[indexed] - size, size) for x, size in pairs]
        if not own or shapes.count(largest) == len(shapes):
            return backend_of(arrays[0]).stack(arrays, 0)
        if not isinstance(dtype := dtype_of(arrays[0]), np.dtype):
            reason = "typed random keys cannot be padded"
            raise Refusal(reason, "hold jax.random.key_data(key)")
        pad = _pad_tensors if framework_of(arrays[0]) else _pad_arrays
        try:
            return pad(arrays, shapes, largest, _scalar(fills[position], dtype), side)
        except Refusal as refusal:
            raise Refusal(
                f"cannot pad {describe(arrays[0])} with {describe(fills[position])} "
                f"({refusal.reason})",
                "give it a fill of its own, or 0 for its dtype's zero, as in "
                f"fill={{{dotted(declared.path)!r}: 0}}",
            ) from None

    given = {
        each: own
        for each, own in lengths.items()
        if not (each.expression and all(part in lengths for part in each.parts))
        and (each.is_named or min(own) < padded.get(each, 0))
    }
    return found.joined(stacked, int_fields), by_key(given)


def check_side(side: Any, action: str) -> None:
    """Refuse what is no `Side`."""
    if side not in ("left", "right"):
        raise ValueError(f'{action}: side is "left" or "right", got {describe(side)}')


def _padded_sizes(
    found: Dimensions, dims: Any, multiple_of: Any, sizes: Any
) -> dict[Dimension, int]:
    """The size in the batch of each dimension that may be padded."""
    by_name = isinstance(multiple_of, Mapping)
    common = 1 if by_name else _checked_int(multiple_of, "multiple_of", 1)
    multiples = _by_dimension(found, multiple_of if by_name else {}, "multiple_of", 1)
    fixed, padded = _by_dimension(found, {} if sizes is None else sizes, "sizes", 0), {}
    names = [dims] if isinstance(dims, str) else dims
    chosen = {*(() if dims is None else found.named(names)), *multiples, *fixed}
    for each, own in found.lengths.items():
        if dims is None or not chosen.isdisjoint(each.parts):
            most, multiple = max(own), multiples.get(each, common)
            padded[each] = fixed.get(each, most + -most % multiple)
            if each in multiples and padded[each] % multiple:
                raise ValueError(
                    f"pad_stack: {each.key!r} cannot have the size {padded[each]} and "
                    f"be a multiple of {multiple}; leave it out of one of them"
                )
            if most > padded[each]:
                raise wrong_shape(
                    found.place(each),
                    f"{each.key!r} is {most} in record {own.index(most)}, which is more "
                    f"than its fixed size, {padded[each]}",
                    "raise that in `sizes`, or cut the record with extgen.select_along",
                )
    # "n+m" follows the largest n and m, which two records may have.
    known = {each: own[0] for each, own in found.lengths.items()} | padded
    return {each: each.size_among(known) or 0 for each in padded}


def _by_dimension(
    found: Dimensions, given: Any, option: str, least: int
) -> dict[Dimension, int]:
    if not isinstance(given, Mapping):
        raise TypeError(
            f'pad_stack: {option} is like {{"n": 8}}, got {describe(given)}'
        )
    return {
        each: _checked_int(given[name], f"{option}[{name!r}]", least)
        for each, name in (found.named(given) if given else {}).items()
    }


def _checked_int(value: Any, what: str, least: int) -> int:
    if not (type(value) is int or isinstance(value, np.integer)) or value < least:
        reason = f"{what} is an int, {least} or more, got {describe(value)}"
        raise ValueError(f"pad_stack: {reason}")
    return int(value)


def _fills(fill: object, flat: Flat) -> list[object]:
    """Each leaf's fill: that of the longest path that leads to it."""
    paths = flat.plan.paths
    if not isinstance(fill, Mapping):
        return [fill] * len(paths)
    fill = {
        as_identifier(k) if isinstance(k, str) and "[" not in k else k: v
        for k, v in fill.items()
    }
    routes = [[dotted(path[:n]) for n in range(len(path), 0, -1)] for path in paths]
    for key in fill:
        if not any(key in route for route in routes) and not _is_absent(key, flat):
            places = ", ".join(repr(route[0]) for route in routes[: flat.count])
            raise ValueError(
                f"pad_stack: fill has the key {key!r}, which is no field of "
                f"{flat.name}; its arrays are {places}"
            )
    return [next((fill[key] for key in route if key in fill), 0) for route in routes]


def _is_absent(key: Any, flat: Flat) -> bool:
    """Whether the key is the path of a part that holds no arrays, or leads into one."""
    starts = [dotted(path) + end for path in flat.plan.leafless for end in ".["]
    return isinstance(key, str) and f"{key}.".startswith(tuple(starts))


def _why_not_padded(dimension: Dimension | int) -> str:
    if isinstance(dimension, int):  # records may take other members of a union
        return "a fixed size is never padded, so declare it by a name or as None"
    if keys := " and ".join([repr(each.key) for each in dimension.parts]):
        return f"add {keys} to `dims`"
    return "give it a name in the stub and add that to `dims`, or leave `dims` out"


def window(size: int, padded: int, side: str) -> slice:
    """Where a record's own entries are, along a padded dimension."""
    return slice(padded - size, padded) if side == "left" else slice(size)


def _pad_arrays(
    arrays: list[Any], shapes: Any, largest: TracedShape, scalar: Any, side: str
) -> Any:
    dtype = max([each.dtype for each in (*arrays, scalar)], key=lambda d: d.itemsize)
    batch = np.full((len(arrays), *largest), scalar, dtype)
    for row, array in enumerate(arrays):
        corner: Any = (row, *map(window, shapes[row], largest, repeat(side)))
        batch[corner] = plain_array(array)
    return batch


def _pad_tensors(
    arrays: list[Any], shapes: Any, largest: TracedShape, scalar: Any, side: str
) -> Any:
    """Out of place, so that gradients and transforms pass through."""
    backend, order = backend_of(arrays[0]), -1 if side == "left" else 1
    for axis in range(1, len(largest)):
        for row, shape in enumerate(shapes):
            if missing := largest[axis] - shape[axis]:
                gap = (shape[0], *largest[1:axis], missing, *shape[axis + 1 :])
                filler = backend.broadcast(backend.from_numpy(scalar, arrays[0]), gap)
                arrays[row] = backend.concat([arrays[row], filler][::order], axis)
    # Along the first axis, one join both pads and stacks.
    size, counts = largest[0], np.array([shape[0] for shape in shapes])
    is_gathered = len(arrays) * size <= _MOST_GATHERED
    most = 1 if is_gathered else size - counts.min()
    filler = backend.from_numpy(np.full((most, *largest[1:]), scalar), arrays[0])
    if is_gathered:
        joined = backend.concat([*arrays, filler], 0)
        total = joined.shape[0] - 1
        rows = np.full((len(arrays), size), total)
        rows[np.arange(size)[::order] < counts[:, None]] = np.arange(total)
        return backend.gather(joined, [backend.as_positions(rows, joined)])
    gaps = (size - counts).tolist()
    pairs = zip(*[arrays, [filler[:gap] for gap in gaps]][::order], strict=True)
    joined = backend.concat([piece for pair in pairs for piece in pair], 0)
    return backend.reshape_leading(joined, 1, (len(arrays), size))


def _scalar(fill: object, dtype: np.dtype[Any]) -> Any:
    if dtype.hasobject:
        return np.empty((), dtype)
    if type(fill) is int and fill == 0:
        return np.zeros((), dtype)
    scalar = to_array(fill, DtypeRule(dtype.kind if dtype.kind in "US" else dtype))
    if scalar.ndim:
        raise Refusal("a fill is a scalar")
    return scalar
