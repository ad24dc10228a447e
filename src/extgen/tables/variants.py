"""The ways in which a column holds values of one type.

Writing has two steps. `cell` checks and copies one value when its record arrives, and
changes nothing but the tally. `column` later joins many cells, and refuses none.
"""

import dataclasses
import itertools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from extgen.runtime.interface import FieldType, Refusal
from extgen.storage.array_bytes import Array
from extgen.storage.dtype_names import DType
from extgen.tables import elements, images
from extgen.tables.layout import ITEM, Note

if TYPE_CHECKING:
    from extgen.tables.places import Place

SCALAR_TYPES = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    bytes: pa.binary(),
}
LEAF = "a leaf"
_OFFSET = 4
_ANY_VALUE = "to store any value as bytes, mark its field Static"
_ndarray = np.ndarray
Cell = Sequence[Any]
"""A variant, and then what it keeps of one value."""
Joined = tuple[Any, Note]
"""An Arrow array, and what its type does not tell."""
Hidden = list[tuple["ArrayVariant", tuple[int, ...]]]


class Tally:
    """What the places of a table have met in the record that is being added."""

    def __init__(self) -> None:
        self.row = self.size = 0
        """How many unusual records came before, and about how many bytes this one will take."""
        self.hidden: Hidden = []
        """The shapes that its lists will not show."""
        self.undo: list[Callable[[], None]] = []
        """What to call if it is refused. If there is any, it is the first of its kind."""
        self.is_usual = False
        """Whether each value had the type, dtype and rank of one before it, and hides nothing."""


class Variant:
    """One type of value at a place. This base is None's, which needs no column."""

    noun = "None"
    """What it is in the structure of a `Dynamic` field."""
    kinds: Sequence[FieldType] = ()
    """The declared arrays or classes that it stands for."""

    def __init__(self, label: str, note: Note, tally: Tally) -> None:
        """The label is its name among others."""
        self.label, self.note, self.tally = label, note, tally

    def cell(self, value: Any) -> Cell:
        """The value's cell. A `Refusal` says that this type cannot hold it."""
        self.tally.size += 1
        return (None,)

    def column(self, cells: Sequence[Cell]) -> Joined:
        """The cells, joined."""
        raise NotImplementedError


def _text_size(text: str, fix: str) -> int:
    try:
        return len(text.encode())
    except UnicodeEncodeError:
        raise Refusal("its text has a surrogate, which UTF-8 lacks", fix) from None


@dataclasses.dataclass(eq=False)
class ScalarVariant(Variant):
    """Python's bools, ints, floats, text or bytes, and what `stored` makes one of them."""

    label: str
    note: Note
    tally: Tally
    cls: type
    stored: Callable[[Any], Any] | None = None
    noun = LEAF

    def cell(self, value: Any) -> Cell:
        if self.stored is not None:
            value = self.stored(value)
        if self.cls is str:
            size = len(value) if value.isascii() else _text_size(value, _ANY_VALUE)
            self.tally.size += _OFFSET + size
        elif self.cls is int and not -(2**63) <= value < 2**63:
            raise Refusal("it is beyond the range of int64", _ANY_VALUE)
        else:
            self.tally.size += _OFFSET + len(value) if self.cls is bytes else 8
        return self, value

    def column(self, cells: Sequence[Cell]) -> Joined:
        values = [value for _, value in cells]
        if self.note.sort == "image":
            return pa.array([(data, None) for data in values], images.TYPE), self.note
        return pa.array(values, SCALAR_TYPES[self.cls]), self.note


class ArrayVariant(Variant):
    """Arrays of one dtype and rank, as lists in lists. Text may have any width."""

    noun = LEAF

    def __init__(self, dtype: DType, sizes: list[int | None], tally: Tally) -> None:
        name = "".join(c if c.isalnum() else "_" for c in dtype.name).strip("_")
        self.last_open = max([n for n, s in enumerate(sizes) if s is None], default=0)
        note = Note("array", dtype=dtype, hider=self if self.last_open else None)
        super().__init__(f"{name}_{len(sizes)}d", note, tally)
        self.dtype, self.sizes, self.rank = dtype, sizes, len(sizes)
        self.is_text, self.is_time = dtype.kind in "US", elements.is_time(dtype)
        self.overhead = _OFFSET * (None in sizes)
        self.may_refuse = self.is_text or self.is_time
        self.is_plain = not (self.may_refuse or self.last_open)

    def cell(self, value: Array) -> Cell:
        if self.is_plain:
            self.tally.size += len(raw := value.tobytes()) + self.overhead
            return self, raw
        shape, tally = value.shape, self.tally
        if self.last_open == 1 and shape[0] and not self.may_refuse:
            tally.size += value.nbytes + _OFFSET * shape[0] + self.overhead
            return self, value.tobytes(), shape
        if self.is_time:
            elements.require_range(value)
        data: Any = value.ravel().tolist() if self.is_text else value.tobytes()
        size = len(data)
        if self.dtype.kind == "U":
            size = _OFFSET * size + _text_size("".join(data), "store bytes")
        elif self.is_text:
            size = _OFFSET * size + sum(map(len, data))
        if 0 in (outer := shape[: self.last_open]):
            tally.is_usual = False
            tally.hidden.append((self, shape))
        lists = sum(itertools.accumulate(outer, operator.mul))
        tally.size += size + _OFFSET * lists + self.overhead
        return self, data, shape

    def column(self, cells: Sequence[Cell]) -> Joined:
        data = [cell[1] for cell in cells]
        if self.is_text:
            kind = pa.string() if self.dtype.kind == "U" else pa.binary()
            items = pa.array(list(itertools.chain.from_iterable(data)), kind)
        else:
            items = elements.to_elements(np.frombuffer(b"".join(data), self.dtype))
        if not self.sizes and items.null_count:
            self.note = dataclasses.replace(self.note, has_nat=True)
        if self.is_plain:  # only its first size can be open, and its bytes tell that
            step = self.dtype.itemsize * math.prod(filter(None, self.sizes))
            sizes = np.fromiter(map(len, data), np.int64)[:, None] // step
        else:
            shapes = itertools.chain.from_iterable([cell[2] for cell in cells])
            sizes = np.fromiter(shapes, np.int64).reshape(len(cells), self.rank)
        return nested(items, sizes, self.sizes), self.note


def nested(items: Any, shapes: Array, fixed: list[int | None]) -> Any:
    """The elements as arrays of these shapes, with a list for each dimension."""
    for axis, size in reversed(list(enumerate(fixed))):
        if size is None:
            lengths = np.repeat(shapes[:, axis], shapes[:, :axis].prod(axis=1))
            items = _lists(lengths, items)
        else:
            items = pa.FixedSizeListArray.from_arrays(items, size)
    return items


def _lists(lengths: Any, items: Any) -> Any:
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    return pa.ListArray.from_arrays(offsets, items)


@dataclasses.dataclass(eq=False)
class StructVariant(Variant):
    """Values that all have the same parts: records, and some tuples and dicts."""

    label: str
    note: Note
    places: Mapping[str, "Place"]
    parts_of: Callable[[Any], Sequence[Any]]
    """It raises a `Refusal` for a value that has other parts."""
    noun: str

    def __post_init__(self) -> None:
        self.numbered = list(enumerate(self.places.values()))

    def cell(self, value: Any) -> Cell:
        cell: list[Any] = [self]
        parts = self.parts_of(value)
        for number, place in self.numbered:  # quicker than `zip` or `map`
            part, last = parts[number], place.last_array
            if (
                type(part) is _ndarray
                and last is not None
                and part.dtype is last.dtype
                and part.ndim == last.rank
            ):
                cell.append(last.cell(part))
            else:
                cell.append(place.cell(part))
        return cell

    def column(self, cells: Sequence[Cell]) -> Joined:
        joined = {
            name: place.column([cell[at] for cell in cells])
            for at, (name, place) in enumerate(self.places.items(), 1)
        }
        return struct_of(joined, self.note)


def struct_of(parts: dict[str, Joined], note: Note, mask: Any = None) -> Joined:
    """The columns as one, which is null where the mask is true."""
    arrays = [array for array, _ in parts.values()]
    note = dataclasses.replace(note, parts={n: part[1] for n, part in parts.items()})
    return pa.StructArray.from_arrays(arrays, list(parts), mask=mask), note


@dataclasses.dataclass(eq=False)
class ListVariant(Variant):
    """Tuples and lists of any length, and mappings: more tools read entries than maps."""

    label: str
    tally: Tally
    item: "Place | StructVariant"
    noun: str

    def cell(self, value: Any) -> Cell:
        self.tally.size += _OFFSET
        items = value.items() if type(self.item) is StructVariant else value
        return self, [*map(self.item.cell, items)]

    def column(self, cells: Sequence[Cell]) -> Joined:
        items, note = self.item.column([item for _, own in cells for item in own])
        if type(self.item) is not StructVariant:
            note = Note(self.label, parts={ITEM: note})
        return _lists([len(each) for _, each in cells], items), note
