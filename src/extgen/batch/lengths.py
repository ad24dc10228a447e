"""The sizes of named dimensions in records that are to be padded or joined."""

import contextlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extgen.batch.declarations import (
    Declaration,
    NamedDimension,
    declarations,
    int_field,
    with_solved_names,
)
from extgen.batch.flat import Flat
from extgen.runtime.interface import (
    Path,
    Structure,
    as_identifier,
    backend_of,
    children_of,
    class_of,
    describe,
    dtype_of,
    field_types,
    format_path,
    is_tracer,
    leaf_count,
    of_static,
    shell_of,
    static_value,
    tag_of,
    to_numpy,
    with_children,
    wrong_shape,
    wrong_type,
)

Lengths = dict[NamedDimension, list[int]]
"""Each record's size, by dimension."""


def declarations_of(flat: Flat) -> list[Declaration]:
    """One for each leaf. A `PerSample` field has the dimensions of its record's batch."""
    rank, count = len(flat.batch_shape), flat.count
    dtypes = map(dtype_of, flat.leaves[:count])
    types = list(zip(flat.shapes[:count], dtypes, strict=True))
    declared = declarations(flat.structure, types, rank)
    for place, values in flat.cells.items() if flat.cells else ():
        owner = place.rpartition(".")[0] + "."
        beside = next(
            each
            for each in declared
            if format_path(flat.cls.__name__, each.path).startswith(owner)
        )
        dimensions = beside.dimensions[: values.ndim - rank]
        declared.append(Declaration((), dimensions, field_types.Array(), values.dtype))
    return declared


class _ByName(dict[str, NDArray[np.int64]]):
    """Finds a name as the stub spelled it too."""

    def __missing__(self, key: str) -> NDArray[np.int64]:
        if as_identifier(key) not in self:
            raise KeyError(key)
        return self[as_identifier(key)]


def lengths_in(flats: list[Flat], declared: list[Declaration]) -> Lengths:
    """Each record's size for each named dimension that all of them have."""
    places = [
        (dimension, position, axis)
        for position, declaration in enumerate(declared)
        for axis, dimension in enumerate(declaration.dimensions)
        if isinstance(dimension, NamedDimension)
    ]
    inner = [part for d, _, _ in places if d.expression for part in d.parts]
    inner += [each.indexed for each in declared if each.indexed]
    rows = []
    for flat in flats:
        rank, shapes = len(flat.batch_shape), flat.shapes
        sizes: dict[NamedDimension, int] = {}
        # The caller refuses a record that is not like the first.
        if len(shapes) == len(declared):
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


def set_int_fields(flats: list[Flat], sizes: dict[NamedDimension, int]) -> None:
    """Give each `int` field that is named for one of these dimensions its new size."""
    for flat in flats:
        flat.static = shell_of(_with_sizes(flat.structure, (), sizes))


def by_key(lengths: Lengths) -> dict[str, NDArray[np.int64]]:
    """The lengths as users get them."""
    found = {d.key: np.array(sizes, np.int64) for d, sizes in lengths.items()}
    return found if all(map(str.isascii, found)) else _ByName(found)


def named(
    names: Iterable[Any], lengths: Lengths, flat: Flat, action: str
) -> dict[NamedDimension, str]:
    """The dimensions that these names mean: a key, or else that name in nested records."""
    plain = [each for each in lengths if each.expression is None]
    found = {}
    for name in names:
        if not isinstance(name, str):
            raise TypeError(
                f"{action}: a dimension's name is text, got {describe(name)}"
            )
        wanted = as_identifier(name)
        matches = [each for each in plain if each.key in (name, wanted)]
        matches = matches or [each for each in plain if each.name == wanted]
        if not matches:
            keys = ", ".join([repr(each.key) for each in plain]) or "none"
            raise wrong_shape(
                flat.cls.__name__,
                f"{action} finds no dimension {name!r} with a known size in every record",
                f"it finds {keys}",
            )
        found.update(dict.fromkeys(matches, name))
    return found


def shifted(indexes: Any, offset: int, size: int, path: str) -> Any:
    """Indexes into `size` elements, once `offset` others stand before those.

    A negative one stays: it counts from the end, or marks padding.
    """
    if not offset or 0 in tuple(indexes.shape):
        return indexes
    dtype = dtype_of(indexes)
    most = size - 1 if is_tracer(indexes) else int(to_numpy(indexes).max())
    if max(most, 0) + offset > np.iinfo(dtype).max:
        raise wrong_type(
            path,
            f"shifting its indexes by {offset} would overflow {dtype}",
            "declare a wider dtype",
        )
    return backend_of(indexes).where(indexes < 0, indexes, indexes + offset)
