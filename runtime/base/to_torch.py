"""NumPy arrays as PyTorch tensors."""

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
        tensors.append(torch.from_numpy(leaf))
    return tensors
