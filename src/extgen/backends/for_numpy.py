"""The backend for NumPy."""

import contextlib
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
        if countOf(map(attrgetter("dtype"), arrays), dtype) == count:
            is_small = shape and 0 < first.nbytes <= _MOST_BYTES_JOINED
        elif {array.dtype.kind for array in arrays} in ({"U"}, {"S"}):
            is_small, dtype = False, _common_dtype(arrays)
        else:
            return None
        if (is_small or dtype.hasobject) and not _have_shape(arrays, shape):
            return None
        if dtype.hasobject:  # `array` would look inside the values
            flat = (value for array in arrays for value in array.flat)
            values = flat if shape or dtype.names else map(np.ndarray.item, arrays)
            return np.fromiter(values, object).reshape(count, *shape).astype(dtype)
        if is_small:
            with contextlib.suppress(TypeError):  # one is not contiguous
                return np.ndarray((count, *shape), dtype, b"".join(arrays)).copy()
        try:
            return np.array(arrays, dtype)
        except ValueError:
            return None

    def concat(self, arrays: Sequence[Any], axis: int) -> Any:
        return np.concatenate(arrays, axis, dtype=_common_dtype(arrays))

    def unstack(self, array: Any, count: int) -> list[Any]:
        return [array[row, ...] for row in range(count)]

    def reshape_leading(self, array: Any, rank: int, sizes: tuple[Any, ...]) -> Any:
        return np.asanyarray(array).reshape(sizes + array.shape[rank:])

    def where(self, mask: Any, a: Any, b: Any) -> Any:
        return np.where(mask, a, b).astype(_common_dtype([a, b]), copy=False)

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


def _have_shape(arrays: Sequence[Any], shape: tuple[int, ...]) -> bool:
    count = len(arrays)
    if len(shape) != 1:
        return countOf(map(attrgetter("shape"), arrays), shape) == count
    ranks = countOf(map(attrgetter("ndim"), arrays), 1)  # faster than making shapes
    return ranks == count and countOf(map(len, arrays), shape[0]) == count


def _common_dtype(arrays: Sequence[Any]) -> Any:
    """Only text differs, in width. Left to itself NumPy would drop the byte order."""
    return max([array.dtype for array in arrays], key=lambda dtype: dtype.itemsize)


BACKEND = NumPy()
