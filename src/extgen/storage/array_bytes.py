"""An array's bytes as a file has them: in C order, with no stray padding."""

import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib import Arrayterator

from extgen.runtime.interface import is_long_double
from extgen.storage.checksum import PIECE_SIZE
from extgen.storage.dtype_names import DType, is_swapped

Array = np.ndarray[Any, Any]
_X87_BYTES = 10 if np.finfo(np.longdouble).nmant == 63 else None


def pieces_of(array: Array) -> Iterator[memoryview]:
    """The array's bytes, in small copies.

    Copying keeps a file true to its checksum while another thread writes to the array.
    """
    if not array.nbytes:
        return
    dtype = array.dtype.newbyteorder() if is_swapped(array.dtype) else array.dtype
    may_be_padded = dtype.names is not None or is_long_double(dtype)
    mask = _used_bytes(dtype) if may_be_padded else None
    most = max(PIECE_SIZE // array.itemsize, 1)
    for block in [array] if array.size <= most else Arrayterator(array, most):
        piece = np.array(block, dtype, order="C").reshape(-1).view(np.uint8)
        if mask is not None:
            piece.reshape(-1, dtype.itemsize)[...] &= mask
        yield piece.data


def _used_bytes(dtype: DType) -> Array:
    """255 for each byte of an element that holds its value, and 0 for the others."""
    if dtype.subdtype is not None:
        return np.tile(_used_bytes(dtype.base), math.prod(dtype.shape))
    if dtype.fields is not None:
        mask = np.zeros(dtype.itemsize, np.uint8)
        for inner, offset, *_ in dtype.fields.values():
            mask[offset : offset + inner.itemsize] |= _used_bytes(inner)
        return mask
    mask = np.full(dtype.itemsize, 255, np.uint8)
    if is_long_double(dtype) and _X87_BYTES is not None:
        numbers = mask.reshape(-1, np.dtype(np.longdouble).itemsize)
        (numbers if dtype.isnative else numbers[:, ::-1])[:, _X87_BYTES:] = 0
    return mask


def has_valid_text(array: Array) -> bool:
    """Whether all its characters exist. NumPy takes that on trust, and then fails."""
    dtype = array.dtype
    if dtype.names is not None:
        return all(has_valid_text(array[name]) for name in dtype.names)
    if dtype.kind != "U" or not array.nbytes:
        return True
    code_points = np.dtype((f"{dtype.str[0]}u4", (dtype.itemsize // 4,)))
    return bool(array.view(code_points).max() <= sys.maxunicode)


def array_over(data: Array, shape: tuple[int, ...], dtype: DType) -> Array:
    """The array that has these stored bytes. It shares them if it can."""
    if not is_swapped(dtype):
        return np.ndarray(shape, dtype, data)
    stored: Array = np.ndarray(shape, dtype.newbyteorder(), data)
    array = stored.byteswap(inplace=data.flags.writeable).view(dtype)
    array.flags.writeable = data.flags.writeable
    return array
