"""The values of `PerSample` fields: a `Cell` in a record, a `Snapshot` in a structure."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from extgen.runtime.base.display import show
from extgen.runtime.base.errors import ShapeError, wrong_shape
from extgen.runtime.base.torch_tracing import is_compiling
from extgen.runtime.tree.exact import Exact

PER_SAMPLE = "per_sample"
"""The form of such a field, and the tag of its structure."""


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


class Snapshot:
    """A cell's values at one time. It is hashable whatever they are, and `==` is exact."""

    __slots__ = ("items", "shape")
    __module__ = "extgen"

    def __init__(self, shape: tuple[int, ...], items: tuple[Any, ...]) -> None:
        self.shape = shape
        self.items = items

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is Snapshot
            and self.shape == other.shape
            and Exact(self.items) == Exact(other.items)
        )

    def __hash__(self) -> int:
        return hash((self.shape, Exact(self.items)))

    def __repr__(self) -> str:
        return repr(thawed(self))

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


def as_cell(value: Any) -> Cell:
    """A cell as it is; one of an object array's values; else one of this single value."""
    if type(value) is Cell:
        return value
    if is_object_array(value):
        return cell_of(value.flat, value.shape)
    return cell_of([value], ())


def snapshot(value: Any) -> Any:
    """What stands for a field's cell in a structure."""
    if is_compiling():  # where reading the values would compile them in
        return value
    array = as_cell(value).array
    return Snapshot(array.shape, tuple(array.ravel().tolist()))


def thawed(value: Any) -> Cell:
    """The inverse of `snapshot`: a cell that shares no memory with the first."""
    if type(value) is Snapshot:
        return cell_of(value.items, value.shape)
    return value  # type: ignore[no-any-return]


def per_sample(record: Any, value: Any) -> Any:
    """What a field's property gives. Inside a custom `__init__` it has no cell yet."""
    if type(value) is not Cell:
        return value
    return value.read(() if value.array.ndim else record.batch_shape)


def nested_tuples(cell: Cell, batch_shape: tuple[Any, ...], path: str) -> Any:
    """The values as files hold them, and as a constructor takes them."""

    def nested(array: Any) -> Any:
        if array.ndim < 2:
            return tuple(array.tolist()) if array.ndim else array.item()
        return tuple(map(nested, array))

    array = cell.array
    if not array.ndim:
        return nested(
            np.broadcast_to(array, batch_shape if is_known(batch_shape) else ())
        )
    if array.shape != batch_shape:
        raise misaligned(path, array.shape, batch_shape)
    return nested(array)


def misaligned(path: str, shape: tuple[int, ...], batch_shape: Any) -> ShapeError:
    """The error for values that a map or `replace` has left behind."""
    return wrong_shape(
        path,
        f"its values have the shape {shape}, but the batch shape is {batch_shape}",
        "a map changes only arrays, so change a batch by an index or a batch function, "
        "outside vmap and scan, or give the field new values with `replace`",
    )
