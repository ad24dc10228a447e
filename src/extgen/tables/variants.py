"""The ways in which a column holds values of one type.

Writing has two steps. `cell` checks and copies one value when its record arrives, and
changes nothing but the tally. `column` later joins many cells, and refuses none.
"""

import dataclasses
import enum
import itertools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from extgen.runtime.interface import Refusal
from extgen.storage.array_bytes import Array
from extgen.storage.dtype_names import DType
from extgen.storage.named_tuples import saved_name
from extgen.storage.stored import StoredEnum
from extgen.tables import elements, images
from extgen.tables.encoded import encode
from extgen.tables.layout import ITEM, Note, inside

if TYPE_CHECKING:
    from extgen.tables.places import Place

SCALAR_TYPES = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    bytes: pa.binary(),
}
_OFFSET = 4
_ANY_VALUE = "to store any value as bytes, mark its field Static"
Joined = tuple[Any, Note]
"""An Arrow array, and what its type does not tell."""


class Tally:
    """What the places of a table have met in the record that is being added."""

    def __init__(self) -> None:
        self.size = 0
        """About how many bytes it will take."""
        self.hidden: list[tuple[ArrayVariant, tuple[int, ...]]] = []
        """The shapes that its lists will not show."""
        self.undo: list[Callable[[], None]] = []
        """What to call if it is refused. If there is any, it is the first of its kind."""
        self.may_hide = False
        """Whether the last batch had a column whose lists can hide a size."""


class Variant:
    """One type of value at a place."""

    label: str
    """Its name among others."""

    def cell(self, value: Any) -> Any:
        """What to keep of the value. A `Refusal` says that this type cannot hold it."""
        raise NotImplementedError

    def column(self, cells: Sequence[Any], where: str) -> Joined:
        """The cells, joined. `where` names the place, among a table's shapes."""
        raise NotImplementedError


def _text_size(text: str, fix: str) -> int:
    try:
        return len(text.encode())
    except UnicodeEncodeError:
        raise Refusal("its text has a surrogate, which UTF-8 lacks", fix) from None


class ScalarVariant(Variant):
    """Python's bools, ints, floats, text or bytes."""

    def __init__(self, cls: type, tally: Tally) -> None:
        self.cls, self.tally, self.label = cls, tally, cls.__name__

    def cell(self, value: Any) -> Any:
        if self.cls is str:
            size = len(value) if value.isascii() else _text_size(value, _ANY_VALUE)
            self.tally.size += _OFFSET + size
        elif self.cls is int and not -(2**63) <= value < 2**63:
            raise Refusal("it is beyond the range of int64", _ANY_VALUE)
        else:
            self.tally.size += _OFFSET + len(value) if self.cls is bytes else 8
        return value

    def column(self, cells: Sequence[Any], where: str) -> Joined:
        return pa.array(cells, SCALAR_TYPES[self.cls]), Note("scalar")


class EnumVariant(Variant):
    """Members by name."""

    def __init__(self, cls: type[enum.Enum], tally: Tally) -> None:
        self.cls, self.tally, self.label = cls, tally, cls.__name__

    def cell(self, value: Any) -> Any:
        name = StoredEnum.of(value).name
        self.tally.size += _OFFSET + _text_size(name, "")
        return name

    def column(self, cells: Sequence[Any], where: str) -> Joined:
        sort = "flag" if issubclass(self.cls, enum.Flag) else "enum"
        return pa.array(cells, pa.string()), Note(sort, saved_name(self.cls))


class EncodedVariant(Variant):
    """Anything else that `save` takes."""

    label = "encoded"

    def __init__(self, path: str, is_static: bool, tally: Tally) -> None:
        self.path, self.is_static, self.tally = path, is_static, tally

    def cell(self, value: Any) -> Any:
        is_static = self.is_static or isinstance(value, np.generic)
        data = encode(value, self.path, is_static=is_static)
        self.tally.size += _OFFSET + len(data)
        return data

    def column(self, cells: Sequence[Any], where: str) -> Joined:
        return pa.array(cells, pa.binary()), Note("encoded")


class ArrayVariant(Variant):
    """Arrays of one dtype and rank, as lists in lists. Text may have any width."""

    def __init__(self, dtype: DType, sizes: list[int | None], tally: Tally) -> None:
        self.dtype, self.sizes, self.tally = dtype, sizes, tally
        self.is_text, self.is_time = dtype.kind in "US", elements.is_time(dtype)
        self.last_open = max([n for n, s in enumerate(sizes) if s is None], default=0)
        self.overhead = _OFFSET * (None in sizes)
        self.has_nat = False
        self.where = ""
        name = "".join(c if c.isalnum() else "_" for c in dtype.name).strip("_")
        self.label = f"{name}_{len(sizes)}d"

    def cell(self, value: Array) -> Any:
        shape, tally = value.shape, self.tally
        if self.is_text:
            data: Any = value.ravel().tolist()
            size = _OFFSET * len(data) + sum(map(len, data))
            if self.dtype.kind == "U":
                size = _OFFSET * len(data) + _text_size("".join(data), "store bytes")
        else:
            if self.is_time:
                elements.require_range(value)
            data = value.tobytes()
            size = len(data)
        if self.last_open:
            lists = itertools.accumulate(shape[: self.last_open], operator.mul)
            size += _OFFSET * sum(lists)
            if 0 in shape[: self.last_open]:
                tally.hidden.append((self, shape))
        tally.size += size + self.overhead
        return data, shape

    def column(self, cells: Sequence[Any], where: str) -> Joined:
        data = [each for each, _ in cells]
        if self.is_text:
            kind = pa.string() if self.dtype.kind == "U" else pa.binary()
            items = pa.array(list(itertools.chain.from_iterable(data)), kind)
        else:
            items = elements.to_elements(np.frombuffer(b"".join(data), self.dtype))
        sizes = itertools.chain.from_iterable([shape for _, shape in cells])
        shapes = np.fromiter(sizes, np.int64)
        return self._nested(items, shapes.reshape(len(cells), len(self.sizes)), where)

    def block(self, arrays: Array, where: str) -> Joined:
        """A copy of arrays that are stacked, and are neither empty nor text nor times."""
        shapes = np.broadcast_to(
            np.array(arrays.shape[1:], np.int64), (len(arrays), len(self.sizes))
        )
        return self._nested(elements.to_elements(arrays.flatten()), shapes, where)

    def _nested(self, items: Any, shapes: Array, where: str) -> Joined:
        self.where = where
        self.tally.may_hide |= bool(self.last_open)
        self.has_nat |= not self.sizes and items.null_count > 0
        for axis, size in reversed(list(enumerate(self.sizes))):
            if size is None:
                lengths = np.repeat(shapes[:, axis], shapes[:, :axis].prod(axis=1))
                items = _lists(lengths, items)
            else:
                items = pa.FixedSizeListArray.from_arrays(items, size)
        return items, Note("array", dtype=self.dtype, has_nat=self.has_nat)


class ImageVariant(Variant):
    """Arrays as PNG files."""

    label = "image"

    def __init__(self, note: Note, tally: Tally) -> None:
        self.note, self.tally = note, tally

    def cell(self, value: Array) -> Any:
        data = images.to_png(value)
        self.tally.size += 2 * _OFFSET + len(data)
        return data

    def column(self, cells: Sequence[Any], where: str) -> Joined:
        return pa.array([(data, None) for data in cells], images.TYPE), self.note


def _lists(lengths: Any, items: Any) -> Any:
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    return pa.ListArray.from_arrays(offsets, items)


class StructVariant(Variant):
    """Values that all have the same parts: records, and some tuples and dicts."""

    def __init__(
        self,
        label: str,
        note: Note,
        places: Mapping[str, "Place"],
        parts_of: Callable[[Any], Sequence[Any]],
    ) -> None:
        self.label, self.note = label, note
        self.places, self.parts_of = places, parts_of
        self.makers = [place.cell for place in places.values()]

    def cell(self, value: Any) -> Any:
        return [*map(operator.call, self.makers, self.parts_of(value))]

    def column(self, cells: Sequence[Any], where: str) -> Joined:
        arrays, notes = [], {}
        for index, (name, place) in enumerate(self.places.items()):
            own = [cell[index] for cell in cells]
            array, notes[name] = place.column(own, inside(where, name))
            arrays.append(array)
        note = dataclasses.replace(self.note, parts=notes)
        return pa.StructArray.from_arrays(arrays, list(notes)), note


class ListVariant(Variant):
    """Tuples or lists of any length."""

    def __init__(self, sort: str, item: "Place", tally: Tally) -> None:
        self.label, self.item, self.tally = sort, item, tally

    def cell(self, value: Any) -> Any:
        self.tally.size += _OFFSET
        return [*map(self.item.cell, value)]

    def column(self, cells: Sequence[Any], where: str) -> Joined:
        own = list(itertools.chain.from_iterable(cells))
        items, note = self.item.column(own, inside(where, ITEM))
        return _lists([*map(len, cells)], items), Note(self.label, parts={ITEM: note})


class MappingVariant(Variant):
    """Mappings with any keys, as lists of entries: more tools read those than maps."""

    def __init__(self, sort: str, key: "Place", value: "Place", tally: Tally) -> None:
        self.label, self.tally = sort, tally
        self.entry = StructVariant("", Note(sort), {"key": key, "value": value}, tuple)

    def cell(self, value: Any) -> Any:
        self.tally.size += _OFFSET
        return [(self.entry, self.entry.cell(item)) for item in value.items()]

    def column(self, cells: Sequence[Any], where: str) -> Joined:
        own = [entry for cell in cells for _, entry in cell]
        entries, note = self.entry.column(own, where)
        return _lists([*map(len, cells)], entries), note
