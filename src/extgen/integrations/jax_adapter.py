"""Records as JAX pytrees."""

import collections
import contextlib
import sys
from typing import Any

import jax

from extgen.integrations import flax_adapter
from extgen.integrations.layouts import Layout, MixedTuple
from extgen.integrations.static_json import from_json, saved_name, to_json

_KEYS = {
    "attribute": jax.tree_util.GetAttrKey,
    "index": jax.tree_util.SequenceKey,
    "key": jax.tree_util.DictKey,
}
_uses_of_names: collections.Counter[str] = collections.Counter()


def register(cls: type, layout: Layout) -> None:
    """Make the class a pytree node, unless it is one, that `jax.export` and flax can save."""
    key = _KEYS[layout.step_kind]

    def flatten_with_keys(value: Any) -> tuple[list[tuple[Any, Any]], Any]:
        children, static = layout.flatten(value)
        steps = layout.steps(value)
        # Orbax cannot restore a sequence with gaps. Keys print as indices do.
        has_gaps = cls is MixedTuple and list(steps) != list(range(len(steps)))
        for_orbax = has_gaps and "orbax.checkpoint" in sys.modules
        keys = map(_KEYS["key"] if for_orbax else key, steps)
        return list(zip(keys, children, strict=True)), static

    with contextlib.suppress(ValueError):
        jax.tree_util.register_pytree_with_keys(
            cls, flatten_with_keys, layout.unflatten, layout.flatten
        )
        _register_for_export(cls)
        flax_adapter.register(cls, layout)


def _register_for_export(cls: type) -> None:
    # JAX never gives a name up, so a class that is defined again gets a number.
    name = saved_name(cls)
    _uses_of_names[name] += 1
    uses = _uses_of_names[name]
    jax.export.register_pytree_node_serialization(
        cls,
        serialized_name=name if uses == 1 else f"{name}#{uses}",
        serialize_auxdata=lambda static: to_json(static, cls.__name__).encode(),
        deserialize_auxdata=lambda data: from_json(data.decode()),
    )
