"""Records as JAX pytrees."""

import contextlib
from typing import Any

import jax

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
