"""Stacks samples whose arrays differ in size."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from extgen.batch import columns
from extgen.batch.declarations import (
    Declaration,
    NamedDimension,
    computed_size,
    dotted,
)
from extgen.batch.flat import Flat, TracedShape
from extgen.batch.lengths import (
    by_key,
    declarations_of,
    lengths_in,
    named,
    set_int_fields,
    shifted,
)
from extgen.batch.record import Batch
from extgen.runtime.interface import (
    DtypeRule,
    Path,
    Refusal,
    Structure,
    as_identifier,
    backend_of,
    children_of,
    class_of,
    describe,
    dtype_of,
    explains_depth,
    framework_of,
    leaf_count,
    plain_array,
    to_array,
    wrong_shape,
    wrong_type,
)


@explains_depth
def pad_stack(
    records: Iterable[Batch],
    fill: object = 0,
    *,
    dims: str | Iterable[str] | None = None,
    side: Literal["left", "right"] = "right",
    multiple_of: int = 1,
) -> tuple[Batch, dict[str, NDArray[np.int64]]]:
    """Stack records, padding each dimension to its largest size.

    Returns the batch and, for each named dimension, its size in each record. A nested
    record's names come after its path, as in `"target.n"`.

    `fill` is one scalar, or a mapping from field names or paths to scalars. The default,
    0, is every dtype's own zero: False for bools, "" for text.

    With `dims`, only those names are padded, and any other difference is an error. The
    padding goes on `side`, and padded sizes are rounded up to a multiple of `multiple_of`.
    """
    _check_options(side, multiple_of)
    flats = columns.flatten_all(columns.listed(records, "pad_stack"), "pad_stack")
    first = flats[0]
    rank = len(first.batch_shape)
    declared = declarations_of(first)
    if any(len(flat.leaves) != len(declared) for flat in flats):
        columns.require_same_statics(flats)
    lengths = lengths_in(flats, declared)
    names = [dims] if isinstance(dims, str) else dims
    chosen = None if names is None else named(names, lengths, first, "pad_stack")
    padded = {
        dimension: _rounded_up(
            max(sizes), multiple_of if _is_padded(dimension, chosen) else 1
        )
        for dimension, sizes in lengths.items()
    }
    padded |= {d: size for d in padded if (size := computed_size(d, padded))}
    if multiple_of > 1 or any(flat.static != first.static for flat in flats):
        set_int_fields(
            flats, {d: n for d, n in padded.items() if _is_padded(d, chosen)}
        )
    columns.require_same_statics(flats)
    columns.require_same_batch_shapes(
        flats,
        "pad_stack pads declared dimensions only, so hold each batch in a field "
        f'such as `Annotated[{first.cls.__name__}, Shape("t")]`',
    )
    fills = _fills(fill, declared, first.structure)

    leaves = []
    for position, declaration in enumerate(declared):
        shapes = _shapes(flats, position, rank + len(declaration.dimensions))
        largest = list(shapes[0][:rank])
        for axis, dimension in enumerate(declaration.dimensions, rank):
            most = max([shape[axis] for shape in shapes])
            if not _is_padded(dimension, chosen):
                _require_one_size(first, position, shapes, axis, dimension)
            elif isinstance(dimension, NamedDimension):
                # "n+m" follows the largest n and m, which two records may have.
                most = max(most, padded.get(dimension, 0))
            else:
                most = _rounded_up(most, multiple_of)
            largest.append(most)
        arrays = columns.column(flats, position)
        if side == "left" and (indexed := declaration.indexed) in lengths:
            arrays = [
                shifted(array, padded[indexed] - size, size, first.path(position))
                for array, size in zip(arrays, lengths[indexed], strict=True)
            ]
        is_key = not isinstance(declaration.dtype, np.dtype)
        if is_key and any(shape != tuple(largest) for shape in shapes):
            raise wrong_type(
                first.path(position),
                "typed random keys cannot be padded",
                "hold jax.random.key_data(key)",
            )
        try:
            leaves.append(
                _pad_and_stack(arrays, shapes, tuple(largest), fills[position], side)
            )
        except Refusal as refusal:
            raise wrong_type(
                first.path(position),
                f"cannot pad {describe(arrays[0])} with {describe(fills[position])} "
                f"({refusal.reason})",
                "give it a fill of its own, as in "
                f"fill={{{dotted(declaration.path)!r}: {_a_fill(declaration.dtype)}}}",
            ) from None
    given = {d: n for d, n in lengths.items() if computed_size(d, padded) is None}
    return first.rebuild(leaves), by_key(given)


def _check_options(side: Any, multiple_of: Any) -> None:
    if side not in ("left", "right"):
        raise ValueError(f'pad_stack: side is "left" or "right", got {describe(side)}')
    if type(multiple_of) is not int or multiple_of < 1:
        raise ValueError(
            f"pad_stack: multiple_of is a positive int, got {describe(multiple_of)}"
        )


def _is_padded(dimension: Any, chosen: Mapping[NamedDimension, str] | None) -> bool:
    if isinstance(dimension, NamedDimension):
        return chosen is None or any(part in chosen for part in dimension.parts)
    return dimension is None and chosen is None


def _rounded_up(size: int, multiple_of: int) -> int:
    return size + -size % multiple_of


def _a_fill(dtype: Any) -> str:
    """The code for a fill that arrays of this dtype take."""
    by_kind = {
        "b": "False",
        "U": "''",
        "S": "b''",
        "M": f"np.array('NaT', '{dtype}')",
        "m": f"np.array('NaT', '{dtype}')",
    }
    return by_kind.get(getattr(dtype, "kind", ""), "0")


def _fills(
    fill: object, declared: list[Declaration], structure: Structure
) -> list[object]:
    """Each leaf's fill: that of the longest path that leads to it."""
    if not isinstance(fill, Mapping):
        return [fill] * len(declared)
    fill = {
        as_identifier(k) if isinstance(k, str) and "[" not in k else k: v
        for k, v in fill.items()
    }
    for key in fill:
        if not (isinstance(key, str) and _is_place(key, structure, ())):
            places = ", ".join(
                repr(dotted(each.path)) for each in declared if each.path
            )
            raise ValueError(
                f"pad_stack: fill has the key {key!r}, which is no field of "
                f"{class_of(structure).__name__}; its arrays are {places}"
            )
    routes = [
        [dotted(each.path[:length]) for length in range(len(each.path), 0, -1)]
        for each in declared
    ]
    return [next((fill[key] for key in route if key in fill), 0) for route in routes]


def _is_place(key: str, structure: Structure, path: Path) -> bool:
    """Whether the key is a path into the structure, or into a part that is absent."""
    for step, child in children_of(structure):
        here = dotted((*path, step))
        if key == here:
            return True
        if key.startswith((f"{here}.", f"{here}[")):
            return not leaf_count(child) or _is_place(key, child, (*path, step))
    return False


def _shapes(flats: list[Flat], position: int, rank: int) -> list[TracedShape]:
    shapes = [flat.shapes[position] for flat in flats]
    for number, shape in enumerate(shapes):
        if len(shape) != rank or None in shape:
            raise wrong_shape(
                flats[0].path(position),
                f"padding needs {rank} dimensions of known size, but record {number} "
                f"has the shape {shape}",
            )
    return shapes


def _require_one_size(
    first: Flat, position: int, shapes: list[TracedShape], axis: int, dimension: Any
) -> None:
    """Records can differ in a fixed dimension by taking different members of a union."""
    why = "`dims` does not name that dimension"
    if isinstance(dimension, NamedDimension):
        fix = f"add {' and '.join([repr(d.key) for d in dimension.parts])} to `dims`"
    elif dimension is None:
        fix = "give it a name in the stub and add that, or leave `dims` out"
    else:
        why = "a dimension of fixed size is never padded"
        fix = "declare it by a name or as None"
    for number, shape in enumerate(shapes):
        if shape[axis] != shapes[0][axis]:
            raise wrong_shape(
                first.path(position),
                f"its shape is {shapes[0]} in record 0 but {shape} in record "
                f"{number}, and {why}",
                fix,
            )


def _pad_and_stack(
    arrays: list[Any],
    shapes: list[TracedShape],
    largest: TracedShape,
    fill: object,
    side: str,
) -> Any:
    backend = backend_of(arrays[0])
    if all(shape == largest for shape in shapes):
        return backend.stack(arrays, 0)
    if framework_of(arrays[0]) is None:
        widest = max([array.dtype for array in arrays], key=lambda d: d.itemsize)
        scalar = _scalar(fill, widest)
        dtype = widest if widest.itemsize >= scalar.itemsize else scalar.dtype
        batch = np.full((len(arrays), *largest), scalar, dtype)
        for row, array in enumerate(arrays):
            starts = [
                n - size if side == "left" else 0
                for n, size in zip(largest, array.shape, strict=True)
            ]
            corner: Any = (
                row,
                *map(slice, starts, map(operator.add, starts, array.shape)),
            )
            batch[corner] = plain_array(array)
        return batch

    # Out of place, so that gradients and transforms pass through.
    scalar = backend.from_numpy(_scalar(fill, dtype_of(arrays[0])), arrays[0])
    padded = []
    for array, shape in zip(arrays, shapes, strict=True):
        for axis, size in enumerate(shape):
            if size != largest[axis]:
                gap = (*largest[:axis], largest[axis] - size, *shape[axis + 1 :])
                parts = [array, backend.broadcast(scalar, gap)]
                array = backend.concat(parts[::-1] if side == "left" else parts, axis)
        padded.append(array)
    return backend.stack(padded, 0)


def _scalar(fill: object, dtype: np.dtype[Any]) -> Any:
    if dtype.hasobject:
        return np.empty((), dtype)
    if type(fill) is int and fill == 0:
        return np.zeros((), dtype)
    scalar = to_array(fill, DtypeRule(dtype.kind if dtype.kind in "US" else dtype))
    if scalar.ndim:
        raise Refusal("a fill is a scalar")
    return scalar
