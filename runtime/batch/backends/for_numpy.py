"""The `Backend` for NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def stack(arrays: Sequence[Any], axis: int) -> Any:
    return np.stack(arrays, axis, dtype=_common_dtype(arrays))


def concat(arrays: Sequence[Any], axis: int) -> Any:
    return np.concatenate(arrays, axis, dtype=_common_dtype(arrays))


def _common_dtype(arrays: Sequence[Any]) -> Any:
    """Only text differs, in width. Left to itself NumPy would drop the byte order."""
    return max([array.dtype for array in arrays], key=lambda dtype: dtype.itemsize)


def unstack(array: Any, count: int) -> list[Any]:
    return [array[row, ...] for row in range(count)]


def reshape_leading(array: Any, rank: int, sizes: tuple[Any, ...]) -> Any:
    return np.asanyarray(array).reshape(sizes + array.shape[rank:])


def broadcast(array: Any, shape: tuple[Any, ...]) -> Any:
    return np.broadcast_to(array, shape)


def where(mask: Any, a: Any, b: Any) -> Any:
    return np.where(mask, a, b).astype(_common_dtype([a, b]), copy=False)


def cast(array: Any, like: Any) -> Any:
    return array.astype(like.dtype)


def put_rows(array: Any, rows: Any, values: Any, may_repeat: bool) -> Any:
    copy = array.copy()
    copy[rows, ...] = values
    return copy


def as_positions(index: Any, like: Any) -> Any:
    """Ints of any sort as an int64 array."""
    return np.asarray(index, np.int64)


def from_numpy(array: Any, like: Any) -> Any:
    return array
