"""The elements of arrays, from NumPy's dtypes to Arrow's types and back."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from extgen.runtime.interface import (
    DtypeRule,
    FormatError,
    Refusal,
    cast,
    is_long_double,
)
from extgen.storage.array_bytes import Array, array_over, has_valid_text, pieces_of
from extgen.storage.dtype_names import DType, is_swapped
from extgen.tables import buffers

_NUMBERS = {
    pa.from_numpy_dtype(dtype).id: dtype
    for dtype in map(np.dtype, [*"?bBhHiIefd", np.int64, np.uint64])
}
_UNITS = ("s", "ms", "us", "ns")
_TIMES = {
    np.dtype("M8[D]"): pa.date32(),
    **{np.dtype(f"M8[{unit}]"): pa.timestamp(unit) for unit in _UNITS},
    **{np.dtype(f"m8[{unit}]"): pa.duration(unit) for unit in _UNITS},
}
# Parquet has no seconds, so it multiplies them by 1000.
_LATEST = {np.dtype("M8[D]"): 2**31 - 1, np.dtype("M8[s]"): (2**63 - 1) // 1000}
_UTC = (None, "UTC", "utc", "Etc/UTC", "+00:00")
_MOST_BITS_UNPACKED = 1 << 20


def _is_number(dtype: DType) -> bool:
    is_numpy = dtype.type.__module__ == "numpy"
    return dtype.kind in "biuf" and is_numpy and not is_long_double(dtype)


def is_time(dtype: DType) -> bool:
    """Whether Arrow has a type for these times, in which NaT is null."""
    return dtype in _TIMES


def is_opaque(dtype: DType) -> bool:
    """Whether Arrow has no type for it, and so holds only its bytes."""
    return not (_is_number(dtype) or is_time(dtype) or dtype.kind in "US")


def require_range(times: Array) -> None:
    """Raise a `Refusal` for a time that Arrow or Parquet could not hold."""
    if (latest := _LATEST.get(times.dtype)) is not None:
        counts = times[~np.isnat(times)].astype(np.int64)
        if (abs(counts) > latest).any():
            raise Refusal(f"it has a time beyond Arrow's range for {times.dtype}")


def to_elements(flat: Array) -> Any:
    """The Arrow array for a 1-d array that is not text. It may share its memory."""
    dtype = flat.dtype
    if _is_number(dtype):
        return pa.array(flat.astype(dtype.newbyteorder("="), copy=False))
    if is_time(dtype):
        return pa.array(flat, _TIMES[dtype])
    data = pa.py_buffer(b"".join(pieces_of(flat)))
    return pa.Array.from_buffers(pa.binary(dtype.itemsize), len(flat), [None, data])


def are_elements(kind: Any) -> bool:
    """Whether NumPy can hold the values of this Arrow type."""
    is_temporal = pa.types.is_timestamp(kind) or pa.types.is_duration(kind)
    is_binary = buffers.is_text(kind) or buffers.is_bytes(kind)
    is_number = are_numbers(kind) or pa.types.is_decimal(kind)
    return is_number or is_temporal or pa.types.is_date(kind) or is_binary


def are_numbers(kind: Any) -> bool:
    """Whether the Arrow type is that of numbers or bools."""
    return kind.id in _NUMBERS


def from_elements(array: Any, dtype: DType | None) -> Any:
    """A read-only 1-d array or, if that would be costly, what slices as one does.

    `dtype` is what the elements were, or are declared to be. It counts only where the
    Arrow type cannot tell.
    """
    kind = array.type
    if pa.types.is_boolean(kind):
        bits = _Unpacked(array, np.dtype(bool))
        return bits if len(array) > _MOST_BITS_UNPACKED else bits[0 : len(array)]
    if are_numbers(kind):
        own = _NUMBERS[kind.id]
        if dtype is not None and is_swapped(dtype) and dtype.newbyteorder() == own:
            return _over(array, dtype)
        return buffers.values(array, own)
    if buffers.is_text(kind):
        is_foreign = dtype is not None and dtype.kind == "U" and not dtype.isnative
        return _Unpacked(array, np.dtype(">U" if is_foreign else "U"))
    if not buffers.is_bytes(kind):
        return _times(array, dtype)
    if dtype is None or dtype.kind in "SU" or _is_number(dtype):
        return _Unpacked(array, np.dtype("S"))
    try:
        return _over(array.cast(pa.binary(dtype.itemsize)), dtype)
    except pa.ArrowInvalid:
        raise Refusal(f"its bytes are not those of {dtype} elements") from None


def _over(array: Any, dtype: DType) -> Array:
    data = buffers.values(array, np.dtype(f"V{dtype.itemsize}")).view(np.uint8)
    flat = array_over(data, (len(array),), dtype)
    if not has_valid_text(flat):
        raise FormatError("it is damaged: it has characters beyond Unicode")
    return flat


def _times(array: Any, dtype: DType | None) -> Array:
    if getattr(array.type, "tz", None) not in _UTC:
        fix = "convert the column to UTC, or remove the zone"
        raise Refusal(f"its time zone, {array.type.tz}, would be lost", fix)
    times: Array = array.to_numpy(zero_copy_only=False)
    if dtype is not None and dtype.kind == times.dtype.kind:
        # Parquet has no seconds. A row that the cast would change is refused when read.
        with contextlib.suppress(Refusal):
            times = cast(times, DtypeRule(dtype), None)
    times.flags.writeable = False
    return times


def scalars(array: Any) -> Callable[[int], Any]:
    """What gives each entry as Python's own value."""
    kind = array.type
    if buffers.is_text(kind) or buffers.is_bytes(kind):
        return buffers.texts(array)
    if not are_numbers(kind):
        return lambda index: array[index].as_py()
    if pa.types.is_boolean(kind):
        return array.fill_null(False).to_numpy(False).item  # type: ignore[no-any-return]
    item = buffers.values(array, _NUMBERS[kind.id]).item
    if pa.types.is_integer(kind):
        return item
    return lambda index: x if (x := item(index)) == x else math.nan


class _Unpacked:
    """What NumPy holds otherwise than Arrow: bools, and text or bytes of one width."""

    def __init__(self, array: Any, dtype: DType) -> None:
        self.array, self.dtype = array, dtype
        self.text: Any = None if dtype.kind == "b" else buffers.texts(array)

    def __getitem__(self, span: slice) -> Array:
        if self.text is None:
            array: Array = self.array[span].to_numpy(False).astype(bool, copy=False)
        else:
            items = list(map(self.text, range(span.start, span.stop)))
            if any(item[-1:] in ("\0", b"\0") for item in items):
                raise Refusal("NumPy would drop the NUL that ends its text")
            array = np.array(items, self.dtype.kind)
        if not self.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder(">"))
        array.flags.writeable = False
        return array
