"""Between the values that users give a `PerSample` field and the cell that it stores."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from extgen.runtime.interface import (
    Cell,
    Context,
    FieldTypeError,
    ShapeError,
    Snapshot,
    as_cell,
    cell_of,
    describe,
    framework_of,
    is_known,
    is_object_array,
    is_tracer,
    shapes_compatible,
    thawed,
    to_numpy,
    values_in,
    with_snapshots,
    wrong_shape,
    wrong_type,
)


def in_cell(
    value: Any, batch_shape: tuple[Any, ...], path: str, context: Context
) -> Cell:
    """What a `PerSample` field stores, once the batch shape is known."""
    if isinstance(value, Cell) and not context.rechecking:
        return value  # `replace` must pass it on unread
    if type(value) is Snapshot:  # from a twin, where one value may stand for all
        value = thawed(value)
        if type(value) is not Cell:  # lost, which only reading it is to say
            return value  # type: ignore[no-any-return]
        if not value.array.ndim and is_known(batch_shape):
            value = np.broadcast_to(value.array, batch_shape)
    if isinstance(value, Cell) or is_object_array(value):
        cell = as_cell(value)
        if context.specs:
            return cell
        shape = values_in(cell, path).shape
        if shapes_compatible(shape, batch_shape) or (cell is value and not shape):
            return cell
        if cell is value:
            raise misaligned(path, shape, batch_shape)
        raise _wrong_count(path, f"an object array of shape {shape}", batch_shape)
    if context.specs and not is_known(batch_shape):
        return as_cell(value)
    try:
        return _from_nested(value, batch_shape, path)
    except (FieldTypeError, ShapeError):
        if context.specs:  # `spec.batch(n)` keeps a sample's value
            return as_cell(value)
        raise


def _from_nested(value: Any, batch_shape: tuple[Any, ...], path: str) -> Cell:
    """Goes only as deep as the batch does, since a value may be a tuple itself."""
    items, shape = [value], []
    for axis, size in enumerate(batch_shape):
        rows = [_as_row(item, path, batch_shape) for item in items]
        if type(size) is not int:  # tracing hides it
            size = len(rows[0]) if rows else 0
        for row in rows:
            if len(row) != size:
                got = f"{len(row)} along axis {axis}"
                raise _wrong_count(path, got, batch_shape)
        items = [item for row in rows for item in row]
        shape.append(size)
    for item in items:
        if is_tracer(item):
            raise wrong_type(
                path,
                f"expected a Python value, got a traced {describe(item)}",
                "declare the field as an array",
            )
    return cell_of(items, tuple(shape))


def _as_row(value: Any, path: str, batch_shape: tuple[Any, ...]) -> Any:
    if isinstance(value, Sequence) and not isinstance(value, (str, bytes, bytearray)):
        return value
    if hasattr(value, "__array__") and np.ndim(value) and not is_tracer(value):
        is_tensor = framework_of(value) is not None
        array = to_numpy(value) if is_tensor else np.asarray(value)
        # `tolist` gives Python's own numbers and text, but would turn dates into ints.
        is_plain = array.ndim == 1 and array.dtype.kind not in "mMV"
        return array.tolist() if is_plain else list(array.copy())
    raise wrong_type(
        path,
        f"a batch of shape {batch_shape} takes a list with a value for each sample, "
        f"got {describe(value)}",
        "to give them all one value, repeat it: [value] * n",
    )


def _wrong_count(path: str, got: str, batch_shape: tuple[Any, ...]) -> ShapeError:
    return wrong_shape(
        path,
        f"expected values in the batch shape {batch_shape}, got {got}",
        "give one value for each sample",
    )


def nested_tuples(cell: Cell, batch_shape: tuple[Any, ...], path: str) -> Any:
    """The values as files hold them, and as a constructor takes them."""

    def nested(array: Any) -> Any:
        if array.ndim < 2:
            return tuple(array.tolist()) if array.ndim else array.item()
        return tuple(map(nested, array))

    array = values_in(cell, path)
    if not array.ndim:
        return nested(
            np.broadcast_to(array, batch_shape if is_known(batch_shape) else ())
        )
    if array.shape != batch_shape:
        raise misaligned(path, array.shape, batch_shape)
    return nested(array)


def misaligned(path: str, shape: tuple[int, ...], batch_shape: Any) -> ShapeError:
    """The error for values that `replace` has left behind."""
    return wrong_shape(
        path,
        f"its values have the shape {shape}, but the batch shape is {batch_shape}",
        "change a batch by an index or a batch function, or give the field new values "
        "with `replace`",
    )


def for_transforms(static: Any) -> Any:
    """A new static part, in which values that no map would keep tell no trees apart.

    So a record and its gradient match, and new values compile nothing.
    """
    return with_snapshots(static, _loosened)


def _loosened(snapshot: Any) -> Any:
    if type(snapshot) is Snapshot:
        snapshot.is_loose = True
    return snapshot
