"""Stacks samples whose arrays differ in size."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extgen.runtime.base import tensors
from extgen.runtime.base.array_conversion import to_array
from extgen.runtime.base.array_likes import plain_array
from extgen.runtime.base.display import describe
from extgen.runtime.base.dtypes import DtypeRule
from extgen.runtime.base.errors import (
    Refusal,
    wrong_shape,
    wrong_type,
)
from extgen.runtime.base.names import as_identifier
from extgen.runtime.batch import columns
from extgen.runtime.batch.backends import backend_of
from extgen.runtime.batch.declarations import (
    Declaration,
    NamedDimension,
    computed_size,
    declarations,
    dotted,
    int_field,
    with_solved_names,
)
from extgen.runtime.batch.flat import Flat, TracedShape
from extgen.runtime.batch.record import Batch
from extgen.runtime.tree.depth import explains_depth
from extgen.runtime.tree.paths import Path
from extgen.runtime.tree.structure import (
    Structure,
    children_of,
    class_of,
    leaf_count,
    of_static,
    shell_of,
    static_value,
    tag_of,
    with_children,
)


@explains_depth
def pad_stack(
    records: Iterable[Batch], fill: object = 0
) -> tuple[Batch, dict[str, NDArray[np.int64]]]:
    """Stack records, padding the end of each dimension to its largest size.

    Returns the batch and, for each named dimension, its size in each record. A nested
    record's names come after its path, as in `"target.n"`.

    `fill` is one scalar, or a mapping from field names or paths to scalars. The default,
    0, is every dtype's own zero: False for bools, "" for text.
    """
    flats = columns.flatten_all(columns.listed(records, "pad_stack"), "pad_stack")
    first = flats[0]
    rank = len(first.batch_shape)
    types = list(zip(first.shapes, map(tensors.dtype_of, first.leaves), strict=True))
    declared = declarations(first.structure, types[: first.count], rank)
    lengths = _lengths(flats, declared)
    padded = {dimension: max(sizes) for dimension, sizes in lengths.items()}
    if any(flat.static != first.static for flat in flats):
        for (
            flat
        ) in flats:  # `int` fields that only repeat a dimension's size may differ
            flat.static = shell_of(_with_sizes(flat.structure, (), padded))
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
        largest = [max(sizes) for sizes in zip(*shapes, strict=True)]
        for axis, dimension in enumerate(declaration.dimensions, rank):
            if isinstance(dimension, NamedDimension):
                # "n+m" follows the largest n and m, which two records may have.
                largest[axis] = computed_size(dimension, padded) or largest[axis]
            elif dimension is not None:
                _require_one_size(first, position, shapes, axis)
        arrays = columns.column(flats, position)
        is_key = not isinstance(declaration.dtype, np.dtype)
        if is_key and any(shape != tuple(largest) for shape in shapes):
            raise wrong_type(
                first.path(position),
                "typed random keys cannot be padded",
                "hold jax.random.key_data(key)",
            )
        try:
            leaves.append(
                _pad_and_stack(arrays, shapes, tuple(largest), fills[position])
            )
        except Refusal as refusal:
            raise wrong_type(
                first.path(position),
                f"cannot pad {describe(arrays[0])} with {describe(fills[position])} "
                f"({refusal.reason})",
                "give it a fill of its own, as in "
                f"fill={{{dotted(declaration.path)!r}: {_a_fill(declaration.dtype)}}}",
            ) from None
    for position in range(first.count, len(first.leaves)):  # None pads Python values
        shapes = _shapes(flats, position, len(first.shapes[position]))
        largest = [max(sizes) for sizes in zip(*shapes, strict=True)]
        arrays = columns.column(flats, position)
        leaves.append(_pad_and_stack(arrays, shapes, tuple(largest), None))
    by_key = {
        dimension.key: np.array(sizes, np.int64)
        for dimension, sizes in lengths.items()
        if computed_size(dimension, padded) is None
    }
    if not all(map(str.isascii, by_key)):
        by_key = _ByName(by_key)
    return first.rebuild(leaves), by_key


class _ByName(dict[str, NDArray[np.int64]]):
    """Finds a name as the stub spelled it too."""

    def __missing__(self, key: str) -> NDArray[np.int64]:
        if as_identifier(key) not in self:
            raise KeyError(key)
        return self[as_identifier(key)]


def _lengths(
    flats: list[Flat], declared: list[Declaration]
) -> dict[NamedDimension, list[int]]:
    """Each record's size for each named dimension that all of them have."""
    places = [
        (dimension, position, axis)
        for position, declaration in enumerate(declared)
        for axis, dimension in enumerate(declaration.dimensions)
        if isinstance(dimension, NamedDimension)
    ]
    inner = [part for d, _, _ in places if d.expression for part in d.parts]
    rows = []
    for flat in flats:
        rank, shapes = len(flat.batch_shape), flat.shapes
        sizes: dict[NamedDimension, int] = {}
        # The caller refuses a record that is not like the first.
        if flat.count == len(declared):
            for dimension, position, axis in places:
                for size in shapes[position][rank + axis :][:1]:
                    sizes.setdefault(dimension, size)
        sizes = {d: size for d, size in sizes.items() if size is not None}
        for part in inner:
            with contextlib.suppress(KeyError):
                if (size := int_field(flat.structure, part)) is not None:
                    sizes.setdefault(part, size)
        rows.append(with_solved_names(sizes) if inner else sizes)
    shared = [d for d in rows[0] if all(d in row for row in rows)]
    return {dimension: [row[dimension] for row in rows] for dimension in shared}


def _with_sizes(
    structure: Structure, path: Path, sizes: dict[NamedDimension, int]
) -> Structure:
    """The structure with each `int` field that is named for a dimension set to its size."""
    is_opaque = tag_of(structure) == "node" and not hasattr(
        class_of(structure), "_schema_"
    )
    if is_opaque or tag_of(structure) == "leaf" or not leaf_count(structure):
        return structure
    children = {}
    for step, child in children_of(structure):
        if type(static_value(child)) is int and NamedDimension(path, step) in sizes:
            children[step] = of_static(sizes[NamedDimension(path, step)])
        else:
            children[step] = _with_sizes(child, (*path, step), sizes)
    return with_children(structure, children)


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
            places = ", ".join(repr(dotted(each.path)) for each in declared)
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
    first: Flat, position: int, shapes: list[TracedShape], axis: int
) -> None:
    """Records can differ in a fixed dimension by taking different members of a union."""
    for number, shape in enumerate(shapes):
        if shape[axis] != shapes[0][axis]:
            raise wrong_shape(
                first.path(position),
                f"its shape is {shapes[0]} in record 0 but {shape} in record "
                f"{number}, and a dimension of fixed size is never padded",
                "declare it by a name or as None",
            )


def _pad_and_stack(
    arrays: list[Any], shapes: list[TracedShape], largest: TracedShape, fill: object
) -> Any:
    backend = backend_of(arrays[0])
    if all(shape == largest for shape in shapes):
        return backend.stack(arrays, 0)
    if tensors.framework_of(arrays[0]) is None:
        widest = max([array.dtype for array in arrays], key=lambda d: d.itemsize)
        scalar = _scalar(fill, widest)
        dtype = widest if widest.itemsize >= scalar.itemsize else scalar.dtype
        batch = np.full((len(arrays), *largest), scalar, dtype)
        for row, array in enumerate(arrays):
            corner: Any = (row, *map(slice, array.shape))
            batch[corner] = plain_array(array)
        return batch

    # Out of place, so that gradients and transforms pass through.
    scalar = backend.from_numpy(_scalar(fill, tensors.dtype_of(arrays[0])), arrays[0])
    padded = []
    for array, shape in zip(arrays, shapes, strict=True):
        for axis, size in enumerate(shape):
            if size != largest[axis]:
                gap = (*largest[:axis], largest[axis] - size, *shape[axis + 1 :])
                array = backend.concat([array, backend.broadcast(scalar, gap)], axis)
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
