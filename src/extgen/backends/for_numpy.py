"""The backend for NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from extgen.backends.backend import Backend
from extgen.backends.random_keys import keys_from_bytes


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
        return np.stack(arrays, axis, dtype=_common_dtype(arrays))

    def concat(self, arrays: Sequence[Any], axis: int) -> Any:
        return np.concatenate(arrays, axis, dtype=_common_dtype(arrays))

    def unstack(self, array: Any, count: int) -> list[Any]:
        return [array[row, ...] for row in range(count)]

    def reshape_leading(self, array: Any, rank: int, sizes: tuple[Any, ...]) -> Any:
        return np.asanyarray(array).reshape(sizes + array.shape[rank:])

    def broadcast(self, array: Any, shape: tuple[Any, ...]) -> Any:
        return np.broadcast_to(array, shape)

    def where(self, mask: Any, a: Any, b: Any) -> Any:
        return np.where(mask, a, b).astype(_common_dtype([a, b]), copy=False)

    def put_rows(self, array: Any, rows: Any, values: Any, may_repeat: bool) -> Any:
        copy = array.copy()
        copy[rows, ...] = values
        return copy

    def as_positions(self, index: Any, like: Any) -> Any:
        """Ints of any sort as an int64 array."""
        return np.asarray(index, np.int64)


def _common_dtype(arrays: Sequence[Any]) -> Any:
    """Only text differs, in width. Left to itself NumPy would drop the byte order."""
    return max([array.dtype for array in arrays], key=lambda dtype: dtype.itemsize)


BACKEND = NumPy()
