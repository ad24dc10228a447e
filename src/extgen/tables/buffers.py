"""Arrow's arrays as NumPy views, since asking pyarrow for each row is far too slow."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from extgen.runtime.interface import FormatError
from extgen.storage.array_bytes import Array
from extgen.storage.dtype_names import DType

_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_LARGE = (pa.large_string(), pa.large_binary())


def is_text(kind: Any) -> bool:
    """Whether the Arrow type is any kind of string."""
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_bytes(kind: Any) -> bool:
    """Whether the Arrow type is any kind of binary."""
    is_open = kind in (pa.binary(), pa.large_binary(), pa.binary_view())
    return is_open or pa.types.is_fixed_size_binary(kind)


def is_list(kind: Any) -> bool:
    """Whether the Arrow type is any kind of list, or a map."""
    return hasattr(kind, "value_field") or pa.types.is_map(kind)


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
        return plain(array.storage)
    if pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind):
        lengths = array.value_lengths().fill_null(0).to_numpy()
        offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
        mask = array.is_null()
        return pa.LargeListArray.from_arrays(offsets, array.flatten(), mask=mask)
    return array.cast(_VIEWS[kind]) if kind in _VIEWS else array


def _tensors_as_lists(array: Any) -> Any:
    shape, order = array.type.shape, array.type.permutation
    items = level(array.storage)[1]
    if order:
        positions = np.arange(len(items)).reshape(len(array), *shape)
        items = items.take(positions.transpose(0, *[n + 1 for n in order]).ravel())
        shape = [shape[axis] for axis in order]
    for size in reversed(shape):
        items = pa.FixedSizeListArray.from_arrays(items, size)
    return items.take(pa.array(np.arange(len(array)), mask=nulls(array)))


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
    is_large = array.type in _LARGE or pa.types.is_large_list(array.type)
    offsets = values(array, np.dtype("i8" if is_large else "i4"), len(array) + 1)
    if offsets[0] < 0 or offsets[-1] > end or (offsets[1:] < offsets[:-1]).any():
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
    if not is_text(array.type):
        return lambda index: data[at[index] : at[index + 1]].tobytes()

    def text(index: int) -> str:
        try:
            return str(data[at[index] : at[index + 1]], "utf-8")
        except UnicodeDecodeError:
            raise FormatError("it is damaged: it has text that is not UTF-8") from None

    return text
