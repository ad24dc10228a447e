"""The type of fields that hold one Python value for each sample."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, ClassVar

import numpy as np

from extgen.runtime.base import tensors
from extgen.runtime.base.display import describe
from extgen.runtime.base.errors import (
    FieldTypeError,
    ShapeError,
    wrong_shape,
    wrong_type,
)
from extgen.runtime.base.shape import shapes_compatible
from extgen.runtime.base.tensors import is_tracer
from extgen.runtime.fields.base import Context, FieldType, Shortcut
from extgen.runtime.tree.cells import (
    PER_SAMPLE,
    Cell,
    Snapshot,
    as_cell,
    cell_of,
    is_known,
    is_object_array,
    misaligned,
    thawed,
    values_in,
)

_NEVER_A_ROW = (str, bytes, int, float, type(None), PurePath)


class PerSampleValues(FieldType):
    """A `PerSample` field. Its value is read last, when the batch shape is known."""

    form = PER_SAMPLE
    is_in_use: ClassVar[bool] = False
    """Whether any class has such a field. Until then, batch functions look for none."""

    def __init__(self, declared: FieldType | None = None) -> None:
        self.declared = declared
        """What its annotation says, if known. It types a column and checks nothing."""
        PerSampleValues.is_in_use = True

    def convert(self, value: Any, path: str, context: Context) -> Any:
        return value

    def in_cell(
        self,
        value: Any,
        batch_shape: tuple[Any, ...],
        path: str,
        context: Context,
    ) -> Cell:
        """What to store."""
        if isinstance(value, Cell) and not context.rechecking:
            return value  # `replace` must pass it on unread
        if type(value) is Snapshot:  # from a twin, where one value may stand for all
            value = thawed(value)
            if type(value) is not Cell:  # lost, which only reading it is to say
                return value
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

    def shortcut(self, value: Any, batchable: bool) -> Shortcut | None:
        if type(value) is Cell:
            return Shortcut()
        return Shortcut(as_cell) if isinstance(value, _NEVER_A_ROW) else None

    def may_take(self, value: Any, context: Context) -> bool:
        return True

    def describe(self) -> str:
        return "a value for each sample"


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
        is_tensor = tensors.framework_of(value) is not None
        array = tensors.to_numpy(value) if is_tensor else np.asarray(value)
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
