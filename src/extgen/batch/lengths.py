"""The sizes of the dimensions of records that are to be padded, joined or cut."""

import functools
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from extgen.batch.columns import Columns
from extgen.batch.declarations import (
    Declaration,
    Dimension,
    declarations,
    declared_in,
    with_solved_names,
)
from extgen.batch.flat import Flat
from extgen.runtime.interface import (
    COMPILER,
    NUMBERS,
    Path,
    Refusal,
    as_identifier,
    backend_named,
    backend_of,
    describe,
    dtype_of,
    explains_depth,
    field_types,
    format_path,
    is_tracer,
    to_numpy,
    wrong_shape,
)

_F = TypeVar("_F", bound=Callable[..., Any])
Lengths = dict[Dimension, list[int]]
"""Each record's size, by dimension."""


def uncompiled(function: _F) -> _F:
    """For a function whose shapes follow from data: one break in a graph, and not many."""
    versions = [explains_depth(function)]

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        # The compiler traces the callees even of a frame that it gave up on.
        if len(versions) == 1 and f"{COMPILER}._dynamo" in sys.modules:
            compiler = backend_named(COMPILER).functions.compiler
            versions.append(compiler.disable(versions[0]))
        return versions[-1](*args, **kwargs)

    return cast(_F, run)


class Dimensions:
    """What records of one batch shape declare for each leaf, and the sizes they have."""

    def __init__(self, columns: Columns) -> None:
        self.first = first = columns.first
        self.rank = len(first.batch_shape)
        # Among a union's members, sizes decide too.
        has_union = any(len(each.arrays) > 1 for each in declared_in(first))
        dtypes = [(type(leaf), getattr(leaf, "dtype", None)) for leaf in first.leaves]
        facts = (
            first.shapes if has_union else [*map(len, first.shapes)],
            self.rank,
            dtypes,
        )
        if (last := first.plan.dimensions) is None or last[0] != facts:
            last = first.plan.dimensions = facts, _declarations_of(first)
        self.declared: list[Declaration] = last[1]
        self.lengths: Lengths = {}
        """Of each dimension whose size is known in all of them."""
        for position, shapes in enumerate(columns.shapes):
            self._read_shapes(position, shapes)
        inner = [
            part for each in self.lengths if each.expression for part in each.parts
        ]
        inner += [each.indexed for each in self.declared if each.indexed]
        for path, part in self.int_fields({part: part for part in inner}).items():
            sizes = list(columns.values[first.plan.statics[path]])
            if all(type(size) is int for size in sizes):
                self.lengths.setdefault(part, sizes)
        if any(each.expression for each in self.lengths):
            rows = [
                with_solved_names(dict(zip(self.lengths, sizes, strict=True)))
                for sizes in zip(*self.lengths.values(), strict=True)
            ]
            shared = [each for each in rows[0] if all(each in row for row in rows)]
            self.lengths = {each: [row[each] for row in rows] for each in shared}

    def _read_shapes(self, position: int, shapes: Sequence[Any]) -> None:
        axes = self.axes(position)
        ranks, rank = list(map(len, shapes)), self.rank + len(axes)
        for wrong in set(ranks) - {rank}:
            raise wrong_shape(
                self.first.path(position),
                f"{self.first.action} needs {rank} dimensions, but record "
                f"{ranks.index(wrong)} has {wrong}",
                "give it the same rank in all records",
            )
        for axis, dimension in axes:
            sizes = list(map(itemgetter(axis), shapes))
            if isinstance(dimension, int) or None in sizes:
                continue
            if (earlier := self.lengths.setdefault(dimension, sizes)) != sizes:
                raise wrong_shape(
                    self.first.path(position),
                    f"its sizes for {dimension.key!r} are {describe(sizes)}, but an "
                    f"earlier array's are {describe(earlier)}",
                    "give all arrays that have the dimension one size for it",
                )

    def axes(self, position: int) -> list[tuple[int, Any]]:
        """Each axis of a leaf after the batch's, with its `Dimension` or its fixed size."""
        return list(enumerate(self.declared[position].dimensions, self.rank))

    def place(self, dimension: Dimension) -> str:
        """The first array that has the dimension, for an error message."""
        paths = (each.path for each in self.declared if dimension in each.dimensions)
        return format_path(self.first.name, next(paths, ()))

    def named(self, names: Iterable[Any]) -> dict[Dimension, str]:
        """The dimensions that these names mean: a key, or else that name in nested records."""
        plain = [each for each in self.lengths if each.is_named and not each.expression]
        found, action = {}, self.first.action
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
                    self.first.name,
                    f"{action} finds no dimension {name!r} with a known size in every record",
                    f"it finds {keys}",
                )
            found.update(dict.fromkeys(matches, name))
        return found

    def int_fields(self, sizes: Mapping[Dimension, Any]) -> dict[Path, Any]:
        """These sizes by the path of the `int` field that is named for each, if one is."""
        statics, values = self.first.plan.statics, self.first.values
        paths = {(*each.owner, each.name): size for each, size in sizes.items()}
        return {
            p: n
            for p, n in paths.items()
            if p in statics and type(values[statics[p]]) is int
        }


def _declarations_of(flat: Flat) -> list[Declaration]:
    """One for each leaf. A `PerSample` field has the dimensions of its record's batch."""
    rank, count = len(flat.batch_shape), flat.count
    dtypes = [
        np.dtype(type(x)) if type(x) in NUMBERS else dtype_of(x)
        for x in flat.leaves[:count]
    ]
    types = list(zip(flat.shapes[:count], dtypes, strict=True))
    declared = declarations(declared_in(flat), types, rank, names_all=True)
    for path, shape in zip(flat.plan.paths[count:], flat.shapes[count:], strict=True):
        beside = next(
            each for each in declared if each.path[: len(path) - 1] == path[:-1]
        )
        dimensions = beside.dimensions[: len(shape) - rank]
        declared.append(
            Declaration(path, dimensions, field_types.Array(), np.dtype(object))
        )
    return declared


class _ByName(dict[str, NDArray[np.int64]]):
    """Finds a name as the stub spelled it too."""

    def __missing__(self, key: str) -> NDArray[np.int64]:
        if as_identifier(key) not in self:
            raise KeyError(key)
        return self[as_identifier(key)]


def by_key(lengths: Lengths) -> dict[str, NDArray[np.int64]]:
    """The lengths as users get them."""
    found = {d.key: np.array(sizes, np.int64) for d, sizes in lengths.items()}
    return found if all(map(str.isascii, found)) else _ByName(found)


def shifted(indexes: Any, offset: int, size: int) -> Any:
    """Indexes into `size` elements, once `offset` more, or fewer, stand before those.

    A negative one stays: it counts from the end, or marks padding.
    """
    if not offset or 0 in tuple(indexes.shape):
        return indexes
    if offset < 0:
        return backend_of(indexes).where(indexes < 0, indexes, indexes - -offset)
    dtype = dtype_of(indexes)
    most = size - 1 if is_tracer(indexes) else int(to_numpy(indexes).max())
    if max(most, 0) + offset > np.iinfo(dtype).max:
        reason = f"shifting its indexes by {offset} would overflow {dtype}"
        raise Refusal(reason, "declare a wider dtype")
    return backend_of(indexes).where(indexes < 0, indexes, indexes + offset)


def stray_index(indexes: Any, start: int, stop: int) -> int | None:
    """One that is not in `range(start, stop)`, if there is one and Python can see it."""
    if is_tracer(indexes) or 0 in tuple(indexes.shape):
        return None
    values = to_numpy(indexes)
    ends = int(values.min()), int(values.max())
    return next((each for each in ends if not start <= each < stop), None)
