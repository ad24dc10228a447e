"""NumPy arrays as JAX arrays."""

from typing import Any

import jax
import numpy as np

from extgen.runtime.base.array_conversion import to_array
from extgen.runtime.base.dtypes import DtypeRule, cast_first
from extgen.runtime.base.errors import Refusal


def from_numpy(array: np.ndarray[Any, Any]) -> Any:
    """A copy on the default device, in 32 bits if JAX insists and the values fit."""
    if array.dtype.type in (np.longdouble, np.clongdouble):
        raise Refusal(f"JAX has no {array.dtype}", cast_first(array.dtype))
    canonical = jax.dtypes.canonicalize_dtype(array.dtype)
    try:
        narrowed = to_array(array, DtypeRule(canonical))
    except Refusal as refusal:
        raise Refusal(
            f"JAX holds {array.dtype} as {canonical}, where {refusal.reason}",
            f'{refusal.fix}, or call jax.config.update("jax_enable_x64", True)',
        ) from None
    # JAX may share the memory it is given, and its arrays must never change.
    return jax.numpy.asarray(array.copy() if narrowed is array else narrowed)
