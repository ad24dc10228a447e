"""NumPy arrays as PyTorch tensors, and tensors on other devices."""

from typing import Any

import numpy as np
import torch

from extgen.runtime.base.dtypes import cast_first
from extgen.runtime.base.errors import Refusal
from extgen.runtime.base.torch_tracing import is_compiling

_COMMON = frozenset(map(np.dtype, "?BbhilqefdFD"))


def from_numpy(array: np.ndarray[Any, Any]) -> Any:
    """A CPU tensor that shares the array's memory where PyTorch safely can."""
    dtype = getattr(torch, array.dtype.name, None)
    if not isinstance(dtype, torch.dtype):
        raise Refusal(f"PyTorch has no {array.dtype}", cast_first(array.dtype))
    strides_fit = all(s >= 0 and s % array.itemsize == 0 for s in array.strides)
    if not (array.flags.writeable and array.flags.aligned and strides_fit):
        array = array.copy()
    if array.dtype.type is np.ulonglong:  # PyTorch knows uint64 by one C name only
        array = array.view(np.uint64)
    if array.dtype.type.__module__ == "numpy":
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(dtype)


def sharing_all(leaves: list[Any]) -> list[Any] | None:
    """A shortcut for `from_numpy` of each leaf; None unless all are plain arrays."""
    if is_compiling():
        return None
    tensors = []
    for leaf in leaves:
        if (
            type(leaf) is not np.ndarray
            or leaf.dtype not in _COMMON
            or not leaf.flags.carray
        ):
            return None
        try:
            tensors.append(torch.from_numpy(leaf))
        except (TypeError, ValueError):  # an axis of one item may have any stride
            return None
    return tensors


def moved(tensor: Any, device: Any, dtype_name: str | None, non_blocking: bool) -> Any:
    """The tensor on a device and of a dtype, either of which may be None."""
    dtype = None if dtype_name is None else getattr(torch, dtype_name, None)
    if dtype_name is not None and not isinstance(dtype, torch.dtype):
        raise Refusal(f"PyTorch has no {dtype_name}")
    if not (device is None or isinstance(device, (str, int, torch.device))):
        raise Refusal(
            f"{device!r} is no PyTorch device", 'pass one, or a name like "cpu"'
        )
    return tensor.to(device=device, dtype=dtype, non_blocking=non_blocking)
