"""The sizes of the dimensions of records that are to be padded, joined or cut."""

import functools
import sys
from collections.abc import Callable, Container, Iterable, Mapping
from operator import itemgetter
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from extgen.batch.columns import Columns
from extgen.batch.declarations import (
    Declaration,
    Dimension,
    declaration_of,
    with_solved_names,
)
from extgen.batch.flat import Flat
from extgen.declarations.declared_leaves import declared_leaves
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
    format_path,
    is_tracer,
    split_node,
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


class Dimensions(Columns):
    """Records of one batch shape, with the dimensions of each leaf and their sizes."""

    def __init__(
        self, records: Iterable[Any], action: str, any_class: bool = False
    ) -> None:
        super().__init__(records, action, any_class)
        first = self.first
        self.require_same_batch_shapes(
            f"{action} works on declared dimensions only, so use extgen.concat, or hold "
            f'each batch in a field such as `Annotated[{first.name}, Shape("t")]`'
        )
        self.rank = len(first.batch_shape)
        self.declared = _declarations_of(first)
        self.lengths: Lengths = {}
        """Of each dimension whose size is known in all of them."""
        for position in range(len(self.shapes)):
            self._read_shapes(position)
        inner = [part for d in self.lengths if d.expression for part in d.parts]
        inner += [each.indexed for each in self.declared if each.indexed]
        for path, part in self.int_fields({part: part for part in inner}).items():
            sizes = list(self.values[first.plan.statics[path]])
            if all(type(size) is int for size in sizes):
                self.lengths.setdefault(part, sizes)
        if any(each.expression for each in self.lengths):
            rows = [
                with_solved_names(dict(zip(self.lengths, sizes, strict=True)))
                for sizes in zip(*self.lengths.values(), strict=True)
            ]
            shared = [each for each in rows[0] if all(each in row for row in rows)]
            self.lengths = {each: [row[each] for row in rows] for each in shared}

    def _read_shapes(self, position: int) -> None:
        shapes, axes = self.shapes[position], self.axes(position)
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

    def require_same_sizes(
        self, position: int, free: Container[Any], fix_for: Callable[[Any], str]
    ) -> None:
        """Refuse arrays that differ in a dimension, or a fixed size, that is not free."""
        shapes = self.shapes[position]
        for axis, dimension in self.axes(position):
            for number, shape in enumerate(() if dimension in free else shapes):
                if shape[axis] != shapes[0][axis]:
                    both = self.contrast(tuple(shapes[0]), tuple(shape), number)
                    place = self.first.path(position)
                    raise wrong_shape(place, f"its shape is {both}", fix_for(dimension))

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
        ints = {path for path, at in statics.items() if type(values[at]) is int}
        paths = {(*each.owner, each.name): size for each, size in sizes.items()}
        return {path: size for path, size in paths.items() if path in ints}


def _declarations_of(flat: Flat) -> list[Declaration]:
    """One for each leaf. A `PerSample` field has the dimensions of its record's batch."""
    plan, rank, count = flat.plan, len(flat.batch_shape), flat.count
    ranks = [rank, *map(len, flat.shapes)]
    if (kept := plan.declared) and kept[0] == ranks:
        return kept[1]  # type: ignore[no-any-return]
    leaves, declared = list(declared_leaves(split_node(flat.record)[1])), []
    for each, leaf, shape in zip(leaves, flat.leaves, flat.shapes, strict=False):
        dtype = np.dtype(type(leaf)) if type(leaf) in NUMBERS else dtype_of(leaf)
        declared.append(declaration_of(each, (shape, dtype), rank, names_all=True))
    for path, shape in zip(plan.paths[count:], flat.shapes[count:], strict=True):
        beside = next(d for d in declared if d.path[: len(path) - 1] == path[:-1])
        declared.append(Declaration(path, beside.dimensions[: len(shape) - rank]))
    # Among a union's members, sizes and dtypes decide too.
    if all(len(leaf.arrays) <= 1 for leaf in leaves):
        plan.declared = ranks, declared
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
