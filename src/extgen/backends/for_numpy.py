"""The backend for NumPy."""

from collections.abc import Sequence
from operator import attrgetter, countOf
from typing import Any

import numpy as np

from extgen.backends.backend import Backend
from extgen.backends.random_keys import keys_from_bytes
from extgen.runtime.interface import Refusal

_MOST_BYTES_JOINED = 512


class NumPy(Backend):
    """Arrays of any dtype, and their scalars."""

    def from_bytes(
        self, data: Any, shape: Any, dtype: Any, is_number: bool = False
    ) -> Any:
        if not isinstance(dtype, np.dtype):
            return keys_from_bytes(data, shape, dtype)
        view: Any = np.ndarray(shape, dtype, data)
        return view.item() if is_number else view

    def unshared(self, tensor: Any) -> Any:
        return tensor.copy() if tensor.flags.writeable else tensor

    def repeated(self, tensor: Any, batch_shape: tuple[Any, ...], like: Any) -> Any:
        return np.broadcast_to(tensor, (*batch_shape, *tensor.shape)).copy()

    def stack(self, arrays: Sequence[Any], axis: int) -> Any:
        is_plain = not axis and set(map(type, arrays)) == {np.ndarray}
        if is_plain and (stacked := self.stack_alike(arrays)) is not None:
            return stacked
        return np.stack(arrays, axis, dtype=_common_dtype(arrays))

    def stack_alike(self, arrays: Sequence[Any]) -> Any:
        # With small arrays the time goes into each one's checks, so these loop in C.
        count, first = len(arrays), arrays[0]
        dtype, shape = first.dtype, first.shape
        try:
            if shape and dtype.kind not in "US":
                if countOf(map(len, arrays), shape[0]) != count:
                    return None
                if (stacked := _short_vectors(arrays)) is not None:
                    return stacked
                # `concatenate` compares the dtypes, the ranks and all other sizes.
                stacked = np.empty((count, *shape), dtype)
                rows = stacked.reshape(count * shape[0], *shape[1:])
                np.concatenate(arrays, out=rows, casting="no")
                return stacked
            if countOf(map(attrgetter("dtype"), arrays), dtype) != count:
                if {array.dtype.kind for array in arrays} not in ({"U"}, {"S"}):
                    return None
                dtype = _common_dtype(arrays)
            if not dtype.hasobject:  # `array` would look inside the values
                return np.array(arrays, dtype)
        except (TypeError, ValueError):
            return None
        if dtype.kind == "O" and not any(map(attrgetter("ndim"), arrays)):
            return np.fromiter(map(np.ndarray.item, arrays), object, count)
        return None

    def concat(self, arrays: Sequence[Any], axis: int) -> Any:
        return np.concatenate(arrays, axis, dtype=_common_dtype(arrays))

    def unstack(self, array: Any, count: int) -> list[Any]:
        return [array[row, ...] for row in range(count)]

    def reshape_leading(self, array: Any, rank: int, sizes: tuple[Any, ...]) -> Any:
        return np.asanyarray(array).reshape(sizes + array.shape[rank:])

    def where(self, mask: Any, a: Any, b: Any) -> Any:
        return np.where(mask, a, b).astype(_common_dtype([a, b]), copy=False)

    def slice_basic(self, array: Any, parts: Sequence[Any]) -> Any:
        return array[(*parts, ...)]  # which makes no scalar

    def put_rows(self, array: Any, rows: Any, values: Any, may_repeat: bool) -> Any:
        copy = array.copy()
        copy[rows, ...] = values
        return copy

    def writable(self, array: Any) -> Any:
        if not array.flags.writeable:
            raise Refusal(
                "the array is read-only, as defaults, mapped files and `deep_freeze` "
                "records are",
                "write into a batch from extgen.zeros, of a class without `deep_freeze`",
            )
        return array


def _short_vectors(arrays: Sequence[Any]) -> Any:
    """Arrays of one length, stacked as bytes, which is quicker; None for any others."""
    first, dtype = arrays[0], arrays[0].dtype
    if dtype.kind not in "biuf" or first.nbytes > _MOST_BYTES_JOINED:
        return None
    for array in arrays:
        if array.dtype is not dtype or array.ndim != 1:
            return None
    try:
        return np.ndarray((len(arrays), len(first)), dtype, b"".join(arrays)).copy()
    except TypeError:  # one is not contiguous
        return None


def _common_dtype(arrays: Sequence[Any]) -> Any:
    """Only text differs, in width. Left to itself NumPy would drop the byte order."""
    return max([array.dtype for array in arrays], key=lambda dtype: dtype.itemsize)


BACKEND = NumPy()
