"""Records as PyTorch pytrees, and NumPy arrays as tensors."""

from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from extgen.runtime import registry
from extgen.runtime.array_conversion import Refusal
from extgen.runtime.frameworks.layouts import Layout
from extgen.runtime.frameworks.static_json import from_json, to_json
from extgen.runtime.torch_tracing import untraced

_KEYS = {
    "attribute": pytree.GetAttrKey,
    "index": pytree.SequenceKey,
    "key": pytree.MappingKey,
}


def register(cls: type, layout: Layout) -> None:
    """Make the class a pytree node, unless it is one."""
    if cls in pytree.SUPPORTED_NODES:
        return
    key = _KEYS[layout.step_kind]

    def flatten(value: Any) -> tuple[list[Any], Any]:
        _prepare(layout)
        return layout.flatten(value)

    def unflatten(children: Any, static: Any) -> Any:
        _prepare(layout)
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
        serialized_type_name=_saved_name(cls),
        to_dumpable_context=lambda static: to_json(static, cls.__name__),
        from_dumpable_context=from_json,
    )


@untraced
def _prepare(layout: Layout) -> None:
    layout.prepare()


def _saved_name(cls: Any) -> str:
    """The name in a saved `torch.export` program. Unlike ours, it is one class's alone."""
    if "_schema_" in vars(cls) or cls in registry.composites:
        return f"extgen:{registry.name_of(cls)}"
    return registry.default_name(cls)


def from_numpy(array: np.ndarray[Any, Any]) -> Any:
    """A CPU tensor that shares the array's memory where PyTorch safely can."""
    dtype = getattr(torch, array.dtype.name, None)
    if not isinstance(dtype, torch.dtype):
        raise Refusal(f"PyTorch has no {array.dtype}; use `.astype` first")
    strides_fit = all(s >= 0 and s % array.itemsize == 0 for s in array.strides)
    if not (array.flags.writeable and array.flags.aligned and strides_fit):
        array = array.copy()
    if array.dtype.type.__module__ == "numpy":
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(dtype)
