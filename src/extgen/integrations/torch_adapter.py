"""Records as PyTorch pytrees."""

from typing import Any

from torch.utils import _pytree as pytree

from extgen.integrations import torch_loading
from extgen.integrations.dataclass_view import caller
from extgen.integrations.layouts import Layout
from extgen.integrations.static_json import from_json, saved_name, to_json
from extgen.runtime.interface import Exact, Snapshot, same_rows, untraced

_DDP = "torch.nn.parallel.distributed."
_KEYS = {
    "attribute": pytree.GetAttrKey,
    "index": pytree.SequenceKey,
    "key": pytree.MappingKey,
}


def register(cls: type, layout: Layout) -> None:
    """Make the class a pytree node, unless it is one, and known to the loaders."""
    torch_loading.register(cls)
    if cls in pytree.SUPPORTED_NODES:
        return
    key = _KEYS[layout.step_kind]

    def flatten(value: Any) -> Any:
        _prepare(layout)
        return layout.flatten(value)

    def unflatten(children: Any, static: Any) -> Any:
        _prepare(layout)
        # To find unused parameters, DDP copies a model's outputs, and says so in no way.
        if Snapshot.are_in_use and type(static) is Exact and caller() == _DDP:
            static = Exact(same_rows(static.value), static.order)
        return layout.unflatten(static, children)

    def flatten_with_keys(value: Any) -> tuple[list[tuple[Any, Any]], Any]:
        children, static = flatten(value)
        keys = [key(step) for step in layout.steps(value)]
        return list(zip(keys, children, strict=True)), static

    pytree.register_pytree_node(
        cls,
        flatten,
        unflatten,
        flatten_with_keys_fn=flatten_with_keys,
        serialized_type_name=saved_name(cls),
        to_dumpable_context=lambda static: to_json(static, cls.__name__),
        from_dumpable_context=from_json,
    )


@untraced
def _prepare(layout: Layout) -> None:
    layout.prepare()
