"""The values of `PerSample` fields: a `Cell` in a record, a `Snapshot` in a structure."""

import math
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import numpy as np

from extgen.runtime.base.display import show
from extgen.runtime.base.errors import wrong_shape
from extgen.runtime.base.on_demand import CELLS
from extgen.runtime.base.shape import shapes_compatible
from extgen.runtime.base.torch_tracing import is_compiling
from extgen.runtime.tree.exact import Exact
from extgen.runtime.tree.paths import field_place

PER_SAMPLE = "per_sample"
"""The form of such a field, and the tag of its structure."""
_LOST_TEXT = "<values that a map parted from their samples>"


class Cell:
    """An object array of the batch shape. Without dimensions, it holds for all samples.

    `torch.compile` passes it on unread, so new values compile nothing. Like the arrays
    beside it, it may be a view that `assign` writes through.
    """

    __slots__ = ("array",)

    def __init__(self, array: np.ndarray[Any, Any]) -> None:
        self.array = array

    def read(self, batch_shape: tuple[Any, ...] = ()) -> Any:
        """What users see: a sample's value itself, or a read-only array."""
        array = self.array
        if not array.ndim and batch_shape and is_known(batch_shape):
            return np.broadcast_to(array, batch_shape)
        if not array.ndim:
            return array.item()
        view = array.view()
        view.flags.writeable = False
        return view

    def __repr__(self) -> str:
        return show(self.read())

    def __reduce__(self) -> tuple[Any, ...]:
        # With no array in the pickle, `torch.load` reads it with its defaults.
        return cell_of, (self.array.ravel().tolist(), self.array.shape)


class Adrift(Cell):
    """A cell after a map, which may have moved rows: readable only if its values agree."""

    __slots__ = ("before",)

    def __init__(self, before: Cell) -> None:
        self.before = before

    @property
    def array(self) -> np.ndarray[Any, Any]:  # type: ignore[override]
        return values_in(self, "")

    def __repr__(self) -> str:
        return _LOST_TEXT if is_lost(self) else super().__repr__()

    def __reduce__(self) -> tuple[Any, ...]:
        return (lost_cell, ()) if is_lost(self) else super().__reduce__()


class Snapshot:
    """A cell's values at one time. It is hashable whatever they are, and `==` is exact."""

    __slots__ = ("cell", "is_loose", "items", "shape", "was_beside")
    __module__ = "extgen"
    are_in_use: ClassVar[bool] = False

    def __init__(self, shape: tuple[int, ...] | None, items: tuple[Any, ...]) -> None:
        self.cell: Cell | None = None
        """Its source, for a record over the same memory: `assign` writes to both."""
        self.shape = shape
        """None if the values are lost."""
        self.items = items
        self.was_beside: Callable[[list[Any]], bool] | None = None
        """Tells whether leaves are the very ones of its record. None trusts any."""
        self.is_loose = False
        """Two loose ones are equal if a map would leave the same of both."""

    def __eq__(self, other: object) -> bool:
        if type(other) is not Snapshot:
            return False
        if self.is_loose and other.is_loose:
            return Exact(self.shared()) == Exact(other.shared())
        return self.shape == other.shape and Exact(self.items) == Exact(other.items)

    def __hash__(self) -> int:
        return hash(Exact(self.shared()))

    def shared(self) -> tuple[Any, ...]:
        """The one value that all samples have, alone in a tuple; else nothing."""
        first = self.items[:1]
        if all(x is first[0] or Exact(x) == Exact(first[0]) for x in self.items):
            return first
        return ()

    def __repr__(self) -> str:
        return (
            _LOST_TEXT if self.shape is None else repr(cell_of(self.items, self.shape))
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, (self.shape, self.items)


def is_known(shape: tuple[Any, ...]) -> bool:
    """Whether no size is hidden by tracing."""
    return all(type(size) is int for size in shape)


def is_object_array(value: Any) -> bool:
    """Whether it is what a batch's field gives."""
    return isinstance(value, np.ndarray) and value.dtype == object


def cell_of(items: Iterable[Any], shape: tuple[int, ...]) -> Cell:
    """A cell of these values, in C order. NumPy looks inside none. Pickles name this."""
    return Cell(np.fromiter(items, object, math.prod(shape)).reshape(shape))


cell_of.__module__ = "extgen"


def lost_cell() -> Cell:
    """The cell of values that a map has parted from their samples. Pickles name this."""
    return _LOST


lost_cell.__module__ = "extgen"
_LOST = Adrift(cell_of([0, 1], (2,)))


def is_lost(cell: Any) -> bool:
    """Whether reading it would raise."""
    return type(cell) is Adrift and not snapshot(cell.before).shared()


def values_in(cell: Cell, place: str) -> np.ndarray[Any, Any]:
    """The cell's array, or the error for the field at `place` if its values are lost."""
    if type(cell) is not Adrift:
        return cell.array
    if shared := snapshot(cell.before).shared():
        return cell_of(shared, ()).array
    raise wrong_shape(
        place,
        "its values differ between samples, and a map or a transform may have moved the "
        "rows that they belong to",
        "use an index, a batch function, extgen.to or extgen.to_framework in place of the "
        "map; or, if it kept the rows in order, give the result the old values with `replace`",
    )


def as_cell(value: Any) -> Cell:
    """A cell as it is; one of an object array's values; else one of this single value."""
    if isinstance(value, Cell):
        return value
    if is_object_array(value):
        return cell_of(value.flat, value.shape)
    array = np.empty((), object)
    array[()] = value
    return Cell(array)


def snapshot(value: Any) -> Any:
    """What stands for a field's cell in a structure."""
    if is_compiling():  # where reading the values would compile them in
        return Adrift(value)
    if is_lost(value):
        return Snapshot(None, ())
    cell = as_cell(value)
    taken = Snapshot(cell.array.shape, tuple(cell.array.ravel().tolist()))
    taken.cell = cell
    return taken


def thawed(value: Any) -> Cell:
    """The inverse of `snapshot`: a cell that shares no memory with the first."""
    if type(value) is Snapshot:
        return _LOST if value.shape is None else cell_of(value.items, value.shape)
    return value  # type: ignore[no-any-return]


def per_sample(record: Any, value: Any) -> Any:
    """What a field's property gives. Inside a custom `__init__` it has no cell yet."""
    if not isinstance(value, Cell):
        return value
    if type(value) is Adrift:
        value = Cell(values_in(value, _place_of(value, record)))
    shape, samples = value.array.shape, record._schema_.batch_shape_of(record)
    if shape and samples is not None and not shapes_compatible(shape, samples):
        raise CELLS().misaligned(_place_of(value, record), shape, samples)
    return value.read(samples or ())


def _place_of(cell: Cell, record: Any) -> str:
    name = next(name for name, each in record._values_().items() if each is cell)
    return field_place(type(record).__name__, name)
