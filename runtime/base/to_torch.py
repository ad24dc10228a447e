"""NumPy arrays as PyTorch tensors."""

from typing import Any

import numpy as np
import torch

from extgen.runtime.base.dtypes import cast_first
from extgen.runtime.base.errors import Refusal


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
