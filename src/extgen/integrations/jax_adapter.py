"""Records as JAX pytrees."""

import collections
import contextlib
from typing import Any

import jax

from extgen.integrations.jax_integers import guarded, without_note
from extgen.integrations.jax_shortcuts import quickened
from extgen.integrations.layouts import OWN_CLASSES, GeneratedLayout, Layout
from extgen.integrations.static_json import from_json, saved_name, to_json

try:
    from extgen.integrations.flax_adapter import register as _register_with_flax
except Exception:  # no flax, or one that does not go with this JAX

    def _register_with_flax(cls: type, layout: Layout) -> None:
        pass


_KEYS = {
    "attribute": jax.tree_util.GetAttrKey,
    "index": jax.tree_util.SequenceKey,
    "key": jax.tree_util.DictKey,
}
_uses_of_names: collections.Counter[str] = collections.Counter()


def register(cls: type, layout: Layout) -> None:
    """Make the class a pytree node, unless it is one, that `jax.export` and flax can save."""
    if isinstance(layout, GeneratedLayout):
        flatten, unflatten = quickened(layout)
    elif cls in OWN_CLASSES:
        flatten, unflatten = layout.flatten, layout.unflatten
    else:
        flatten, unflatten = guarded(layout)

    def flatten_with_keys(value: Any) -> tuple[list[tuple[Any, Any]], Any]:
        children, static = flatten(value)
        steps, kind = list(layout.steps(value)), layout.step_kind
        if kind == "index" and steps != list(range(len(steps))):
            kind = "key"  # what has gaps is no sequence, and Orbax could not restore it
        return list(zip(map(_KEYS[kind], steps), children, strict=True)), static

    with contextlib.suppress(ValueError):
        jax.tree_util.register_pytree_with_keys(
            cls, flatten_with_keys, unflatten, flatten
        )
        if jax.__version_info__ >= (0, 4, 35):  # before it, JAX exports no custom node
            _register_for_export(cls)
        _register_with_flax(cls, layout)


def _register_for_export(cls: type) -> None:
    # JAX never gives a name up, so a class that is defined again gets a number.
    name = saved_name(cls)
    _uses_of_names[name] += 1
    uses = _uses_of_names[name]
    jax.export.register_pytree_node_serialization(
        cls,
        serialized_name=name if uses == 1 else f"{name}#{uses}",
        serialize_auxdata=lambda s: to_json(without_note(s), cls.__name__).encode(),
        deserialize_auxdata=lambda data: from_json(data.decode()),
    )
