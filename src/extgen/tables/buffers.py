"""Arrow's arrays in plain types and as NumPy views: asking pyarrow for a row is slow."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from extgen.runtime.interface import FormatError
from extgen.storage.array_bytes import Array
from extgen.storage.dtype_names import DType

# By their ids, since hashing or comparing a type costs many times as much.
_TEXTS = {kind.id for kind in (pa.string(), pa.large_string(), pa.string_view())}
_BYTES = {
    k.id for k in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(1))
}
_VIEWS = {
    pa.string_view().id: pa.large_string(),
    pa.binary_view().id: pa.large_binary(),
}
_SMALL = pa.string(), pa.binary(), pa.list_(pa.null()), pa.map_(pa.int8(), pa.int8())
_LARGE = pa.large_string(), pa.large_binary(), pa.large_list(pa.null())
OFFSET_BYTES = {kind.id: 4 + 4 * (kind in _LARGE) for kind in _SMALL + _LARGE}


def is_text(kind: Any) -> bool:
    """Whether the Arrow type is any kind of string."""
    return kind.id in _TEXTS


def is_bytes(kind: Any) -> bool:
    """Whether the Arrow type is any kind of binary."""
    return kind.id in _BYTES


def is_list(kind: Any) -> bool:
    """Whether the Arrow type is any kind of list, or a map."""
    return hasattr(kind, "value_field") or pa.types.is_map(kind)


def list_sizes(kind: Any) -> list[int | None]:
    """For each level of lists in the Arrow type, its fixed size if it has one."""
    if not hasattr(kind, "value_field"):
        return []
    return [getattr(kind, "list_size", None), *list_sizes(kind.value_type)]


def rank_and_inner(kind: Any) -> tuple[int, Any]:
    """How many levels of lists the Arrow type has, and what `plain` finds inside them."""
    kind = getattr(kind, "storage_type", kind)
    if not hasattr(kind, "value_type"):  # as a list, a dictionary and runs have
        return int(pa.types.is_map(kind)), kind
    rank, inner = rank_and_inner(kind.value_type)
    return rank + is_list(kind), inner


def plain(array: Any) -> Any:
    """The same values without a dictionary, runs, views or an extension at the top."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        return plain(array.dictionary).take(array.indices)
    if pa.types.is_run_end_encoded(kind):
        return plain(pc.run_end_decode(array))
    if isinstance(kind, pa.FixedShapeTensorType):
        return _tensors_as_lists(array)
    if isinstance(kind, pa.BaseExtensionType):
        is_bool = kind.extension_name == "arrow.bool8"
        return array.storage.cast(pa.bool_()) if is_bool else plain(array.storage)
    if pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind):
        lengths = array.value_lengths().fill_null(0).to_numpy()
        offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
        mask = array.is_null()
        return pa.LargeListArray.from_arrays(offsets, array.flatten(), mask=mask)
    return array.cast(_VIEWS[kind.id]) if kind.id in _VIEWS else array


def _tensors_as_lists(array: Any) -> Any:
    """In the order of their memory. See `tensor_axes`."""
    items, (first, *others) = level(array.storage)[1], array.type.shape
    for size in reversed(others):
        items = pa.FixedSizeListArray.from_arrays(items, size)
    mask = array.is_null() if array.null_count else None
    return pa.FixedSizeListArray.from_arrays(items, first, mask=mask)


def tensor_axes(kind: Any) -> list[int] | None:
    """How to transpose the tensors that the type holds, counting from the last axis."""
    while hasattr(kind, "value_field"):
        kind = kind.value_type
    order = getattr(kind, "permutation", None)
    return [n - len(order) for n in order] if order and order != sorted(order) else None


def one_batch(table: Any) -> Any:
    """The table's rows, of which there is one at least."""
    with contextlib.suppress(pa.ArrowException, ValueError):
        (batch,) = table.combine_chunks().to_batches()
        return batch
    return enlarged(table).combine_chunks().to_batches()[0]  # it has over 2 GiB of text


def enlarged(table: Any) -> Any:
    """The same values, with 64-bit offsets and no dictionary."""
    return table.cast(pa.schema(map(_enlarged, table.schema), table.schema.metadata))


def _enlarged(field: Any) -> Any:
    kind = field.type
    if pa.types.is_dictionary(kind):
        return _enlarged(field.with_type(kind.value_type))
    if pa.types.is_struct(kind):
        kind = pa.struct(map(_enlarged, kind))
    elif hasattr(kind, "value_field") and not pa.types.is_map(kind):
        kind = pa.large_list(_enlarged(kind.value_field))
    elif is_text(kind):
        kind = pa.large_string()
    elif kind in (pa.binary(), pa.binary_view()):
        kind = pa.large_binary()
    return field.with_type(kind)


def empty_of(schema: Any) -> Any:
    """A batch without rows."""
    columns = [pa.nulls(0, field.type) for field in schema]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def values(array: Any, dtype: DType, count: int | None = None) -> Array:
    """The array's first buffer after that of its nulls, as a read-only view."""
    if not len(array):  # it may have no buffer
        view = np.zeros(count or 0, dtype)
    else:
        start = array.offset * dtype.itemsize
        view = np.frombuffer(array.buffers()[1], dtype, count or len(array), start)
    view.flags.writeable = False
    return view


def nulls(array: Any) -> Array | None:
    """Which entries are null; None if there is none."""
    return array.is_null().to_numpy(False) if array.null_count else None


def _offsets(array: Any, end: int) -> Array:
    offsets = values(array, np.dtype(f"i{OFFSET_BYTES[array.type.id]}"), len(array) + 1)
    is_mixed = len(offsets) > 2 and (offsets[1:] < offsets[:-1]).any()
    if is_mixed or not 0 <= offsets[0] <= offsets[-1] <= end:
        raise FormatError("it is damaged: the offsets of a column are out of order")
    return offsets


def level(array: Any) -> tuple[Any, Any]:
    """A list array's fixed size or its offsets from 0, and the items that it reaches."""
    items = array.values
    if pa.types.is_fixed_size_list(array.type):
        size = array.type.list_size
        return size, items.slice(array.offset * size, len(array) * size)
    offsets = _offsets(array, len(items))
    start, stop = int(offsets[0]), int(offsets[-1])
    return offsets - start if start else offsets, items.slice(start, stop - start)


def bounds(sizes: Any, count: int) -> Any:
    """Where each of so many entries starts, and the last one ends, as Python's ints."""
    if type(sizes) is not int:
        return memoryview(np.require(sizes, requirements="A"))
    return range(0, count * sizes + 1, sizes) if sizes else [0] * (count + 1)


def texts(array: Any) -> Callable[[int], Any]:
    """What gives one entry of a string or a binary array."""
    if pa.types.is_fixed_size_binary(array.type):
        array = array.cast(pa.large_binary())
    data = memoryview(array.buffers()[2] or b"")
    at = bounds(_offsets(array, len(data)), len(array))
    if is_text(array.type):
        return lambda index: str(data[at[index] : at[index + 1]], "utf-8")
    return lambda index: data[at[index] : at[index + 1]].tobytes()
