"""The dtypes that NumPy or a framework may lack."""

from typing import Any

import numpy as np

from extgen.runtime.interface import category_of

_WIDER = {"int": "int8", "uint": "uint8", "float": "float32", "complex": "complex64"}


def cast_first(dtype: np.dtype[Any]) -> str:
    """The fix for an array whose dtype a framework lacks."""
    wide = _WIDER.get(category_of(dtype))
    return f"write `.astype(np.{wide})` first" if wide else ""


def dtype_named(name: str) -> np.dtype[Any]:
    """The NumPy dtype of this name, including those that `ml_dtypes` adds."""
    try:
        return np.dtype(name)
    except TypeError:
        try:
            import ml_dtypes
        except ImportError:
            raise TypeError(
                f"NumPy has no dtype {name}; `pip install ml_dtypes` adds bfloat16 "
                "and the float8 types"
            ) from None
        if not hasattr(ml_dtypes, name):
            raise
        added: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
        return added
