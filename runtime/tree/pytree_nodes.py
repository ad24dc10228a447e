"""Classes that are registered with JAX's or PyTorch's pytrees, as containers.

The shell is what the framework needs to rebuild the node, and the children's steps.
"""

import itertools
import sys
from collections.abc import Sequence
from typing import Any

from extgen.runtime.base.named_tuples import is_named_tuple_class
from extgen.runtime.base.tensors import if_imported
from extgen.runtime.tree.containers import Container, Opaque
from extgen.runtime.tree.paths import FieldName

_TORCH_TREES = "torch.utils._pytree"


class _PytreeNode(Container):
    def names(self, cls: Any, shell: Any) -> Sequence[Any]:
        return shell[1]  # type: ignore[no-any-return]


class JaxNode(_PytreeNode):
    """A node of JAX's pytrees."""

    tag = "jax"

    @staticmethod
    def takes(value: Any) -> bool:
        """Whether JAX is loaded, and was told how to flatten the value."""
        all_leaves = if_imported("jax.tree_util", "all_leaves")
        if all_leaves is None or all_leaves([value]):
            return False
        # JAX knows every named tuple, but only a registered one has static data.
        return not is_named_tuple_class(type(value)) or bool(
            _one_level(value)[1].node_data()[1]
        )

    def split(self, node: Any) -> tuple[Sequence[Any], Any]:
        entries, definition = _one_level(node)
        steps = tuple([_step(path[0]) for path, _ in entries])
        return [child for _, child in entries], (definition, steps)

    def join(self, cls: Any, shell: Any, children: list[Any]) -> Any:
        return shell[0].unflatten(children)

    def static_data(self, shell: Any) -> Any:
        return shell[0].node_data()[1]


def _one_level(node: Any) -> Any:
    calls = itertools.count()  # the first is about the node itself
    trees = sys.modules["jax.tree_util"]
    return trees.tree_flatten_with_path(node, lambda _: next(calls) > 0)


class TorchNode(_PytreeNode):
    """A node of PyTorch's pytrees."""

    tag = "torch"

    @staticmethod
    def takes(value: Any) -> bool:
        """Whether PyTorch is loaded, and was told how to flatten the value."""
        nodes = getattr(sys.modules.get(_TORCH_TREES), "SUPPORTED_NODES", ())
        return type(value) in nodes and not isinstance(value, tuple)

    def split(self, node: Any) -> tuple[Sequence[Any], Any]:
        definition = sys.modules[_TORCH_TREES].SUPPORTED_NODES[type(node)]
        children, context = definition.flatten_fn(node)
        steps = tuple(range(len(children)))
        if getattr(definition, "flatten_with_keys_fn", None) is not None:
            entries = definition.flatten_with_keys_fn(node)[0]
            steps = tuple([_step(key) for key, _ in entries])
        return list(children), (Opaque(context), steps)

    def join(self, cls: Any, shell: Any, children: list[Any]) -> Any:
        definition = sys.modules[_TORCH_TREES].SUPPORTED_NODES[cls]
        return definition.unflatten_fn(children, shell[0].value)

    def static_data(self, shell: Any) -> Any:
        return shell[0].value


def _step(key: Any) -> Any:
    """Both frameworks' keys have one attribute, and name it alike."""
    if hasattr(key, "name"):
        return FieldName(key.name)
    return key.idx if hasattr(key, "idx") else getattr(key, "key", key)
