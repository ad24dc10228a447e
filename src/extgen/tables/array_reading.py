"""Reads lists in lists as one array for each entry."""

from collections.abc import Callable
from typing import Any

import numpy as np

from extgen.declarations.candidates import Candidates
from extgen.runtime.interface import (
    Refusal,
    field_types,
    names_in,
    schema_of,
    wrong_shape,
    wrong_type,
)
from extgen.tables import buffers, elements, foreign
from extgen.tables.column import Column
from extgen.tables.declared import named_types
from extgen.tables.layout import SHAPES

Getter = Callable[[int], Any]
"""Gives the value of one entry."""


def then(get: Getter, change: Callable[[Any], Any] | None) -> Getter:
    """With a change to each value, if there is one."""
    return get if change is None else lambda index: change(get(index))


def refusing(get: Getter, path: str) -> Getter:
    """With a `Refusal` as an error at this place."""

    def entry(index: int) -> Any:
        try:
            return get(index)
        except Refusal as refusal:
            raise wrong_type(path, refusal.reason, refusal.fix) from refusal.__cause__

    return entry


class Arrays:
    """A column of arrays. `get` is right for each entry that is not null."""

    def __init__(
        self,
        column: Column,
        declared: Candidates,
        path: str,
        shapes: list[list[int]],
        owner: Any,
    ) -> None:
        array, note, kinds = column.array, column.note, declared.only(field_types.Array)
        self.path, self.kinds, self.count = path, kinds, len(array)
        self.is_ours, self.owner = note.sort == "array" or bool(shapes), owner
        self.levels: list[Any] = []
        """For each dimension, its one size or else the offsets of its lists."""
        self.nulls: list[Any] = []
        """For each dimension, which of its items are null, if any is."""
        items, last_open = array, 0
        while buffers.is_list(items.type):
            sizes, items = buffers.level(items)
            items = buffers.plain(items)
            if column.has_lost_nans:
                items = foreign.with_nans(items)
            if type(sizes) is not int:
                last_open, sizes = len(self.levels), _one_size_or(sizes)
            self.levels.append(sizes)
            self.nulls.append(buffers.nulls(items))
        wanted = set() if note.sort == "array" else named_types(declared)
        items = foreign.without_decimals(items, wanted)
        exact = {kind.dtype.exact for kind in kinds}
        dtype = exact.pop() if note.dtype is None and len(exact) == 1 else note.dtype
        self.flat = elements.from_elements(items, dtype)
        self.dtype = self.flat.dtype
        if self.nulls and self.dtype.kind in "mM":  # they have become NaT
            self.nulls[-1] = None
        self.block: Any = None
        """All the entries as one array, if they have one shape."""
        self.get = self._quickest()
        if last_open and (hollow := self._hollow(array, last_open)):
            known: dict[int, Any] = dict.fromkeys(hollow)
            if len(shapes) == len(hollow):
                known = dict(zip(hollow, shapes, strict=True))
            get, filled, self.block = self.get, self._filled_out, None
            self.get = lambda i: filled(get(i), known[i]) if i in known else get(i)
        if convert := foreign.conversion(items.type, wanted):
            self.block, self.get = None, then(self.get, convert)

    def _quickest(self) -> Getter:
        inner, flat = self.levels[1:], self.flat
        is_whole = all(each is None for each in self.nulls) and type(flat) is np.ndarray
        if not is_whole or any(type(size) is not int for size in inner):
            return refusing(self._any_entry, self.path)
        if not self.levels or type(self.levels[0]) is int:
            block = self.block = flat.reshape(self.count, *self.levels)
            return block.__getitem__ if self.levels else lambda i: block[i, ...]
        at = buffers.bounds(self.levels[0], self.count)
        rows = flat.reshape(at[-1], *inner)
        return lambda index: rows[at[index] : at[index + 1]]

    def _any_entry(self, index: int) -> Any:
        start, stop, shape = index, index + 1, []
        for sizes, nulls in zip(self.levels, self.nulls, strict=True):
            if type(sizes) is int:
                start, stop = start * sizes, stop * sizes
                shape.append(sizes)
            else:
                offsets = sizes[start : stop + 1]
                shape.append(int(offsets[1] - offsets[0]) if stop > start else 0)
                if stop - start > 1 and (offsets[1:] - offsets[:-1] != shape[-1]).any():
                    fix = "pad them, or declare a tuple of arrays"
                    raise wrong_shape(self.path, "its lists differ in length", fix)
                start, stop = int(offsets[0]), int(offsets[-1])
            if nulls is not None and nulls[start:stop].any():
                fix = "an array has none, so fill it in or filter the row out"
                raise wrong_type(self.path, "it holds a null", fix)
        return self.flat[start:stop].reshape(shape)

    def _hollow(self, array: Any, last_open: int) -> list[int]:
        """The entries in which an empty list hides the size of the lists inside it."""
        ends = np.arange(self.count + 1)
        for sizes in self.levels[:last_open]:
            ends = ends * sizes if type(sizes) is int else sizes[ends]
        is_hollow = ends[1:] == ends[:-1]
        if (nulls := buffers.nulls(array)) is not None:
            is_hollow &= ~nulls
        return np.flatnonzero(is_hollow).tolist()

    def _filled_out(self, empty: Any, shape: list[int] | None) -> Any:
        shown = list(empty.shape[: empty.shape.index(0) + 1])
        if shape and len(shape) == empty.ndim and shape[: len(shown)] == shown:
            return empty.reshape(shape)
        rules = [kind.shape for kind in self.kinds if kind.has_rank]
        declared = rules[0].dimensions if len(rules) == 1 and rules[0] else ()
        hidden = [*[None] * empty.ndim, *declared][len(shown) - empty.ndim :]
        if all(type(size) is int for size in hidden):
            return empty.reshape(shown + hidden)
        if self.is_ours and not all(map(self._is_given, hidden)):
            raise wrong_shape(
                self.path,
                f"it is empty, and its other sizes were in the column {SHAPES!r}",
                "keep that column, or open the shards with Dataset; to read the sizes "
                "as 0, drop the table's metadata",
            )
        # A constructor gives a list the sizes of the other fields.
        return empty.tolist() if declared else empty

    def _is_given(self, size: Any) -> bool:
        """Whether the class, or another of its fields, has this size."""
        if not isinstance(size, str):
            return size is not None
        fields = schema_of(self.owner).fields
        uses = [{name, *kind.dimension_names()} for name, kind in fields.items()]
        return all(sum(name in each for each in uses) > 1 for name in names_in(size))


def _one_size_or(offsets: Any) -> Any:
    """The length of the lists, if they all have one; else their offsets."""
    if len(offsets) < 2 or int(offsets[-1]) != int(offsets[1]) * (len(offsets) - 1):
        return offsets
    is_even = len(offsets) == 2 or (offsets[1:] - offsets[:-1] == offsets[1]).all()
    return int(offsets[1]) if is_even else offsets
