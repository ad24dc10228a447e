"""Records as JAX pytrees, and NumPy arrays as JAX arrays."""

import contextlib
from typing import Any

import jax
import numpy as np

from extgen.runtime.array_conversion import Refusal, to_array
from extgen.runtime.dtypes import DtypeRule
from extgen.runtime.frameworks.layouts import Layout

_KEYS = {
    "attribute": jax.tree_util.GetAttrKey,
    "index": jax.tree_util.SequenceKey,
    "key": jax.tree_util.DictKey,
}


def register(cls: type, layout: Layout) -> None:
    """Make the class a pytree node, unless it is one."""
    key = _KEYS[layout.step_kind]

    def flatten_with_keys(value: Any) -> tuple[list[tuple[Any, Any]], Any]:
        children, static = layout.flatten(value)
        return list(zip(map(key, layout.steps(value)), children, strict=True)), static

    with contextlib.suppress(ValueError):
        jax.tree_util.register_pytree_with_keys(
            cls, flatten_with_keys, layout.unflatten, layout.flatten
        )


def from_numpy(array: np.ndarray[Any, Any]) -> Any:
    """A copy on the default device, in 32 bits if JAX insists and the values fit."""
    if array.dtype.type in (np.longdouble, np.clongdouble):
        raise Refusal(f"JAX has no {array.dtype}; use `.astype` first")
    canonical = jax.dtypes.canonicalize_dtype(array.dtype)
    try:
        narrowed = to_array(array, DtypeRule(canonical))
    except Refusal as refusal:
        raise Refusal(
            f"JAX holds {array.dtype} as {canonical}, where {refusal}, or call "
            'jax.config.update("jax_enable_x64", True)'
        ) from None
    # JAX may share the memory it is given, and its arrays must never change.
    return jax.numpy.asarray(array.copy() if narrowed is array else narrowed)
