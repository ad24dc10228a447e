"""The one table of containers: which kind a value is, decided once for each class."""

import collections
import enum
from collections.abc import Callable, Mapping, MappingView, Sequence
from typing import Any

from extgen.runtime.base.frozen_mapping import FrozenMapping
from extgen.runtime.base.named_tuples import is_named_tuple_class
from extgen.runtime.base.shape import Shape
from extgen.runtime.base.tensors import has_elements, if_imported
from extgen.runtime.tree import containers
from extgen.runtime.tree.containers import Container
from extgen.runtime.tree.nodes import is_node
from extgen.runtime.tree.pytree_nodes import JaxNode, TorchNode

_SEQUENCES_THAT_ARE_LEAVES = (
    str,
    bytes,
    bytearray,
    memoryview,
    collections.UserString,
    enum.Enum,
    Shape,
)
_MOST_CLASSES_REMEMBERED = 4096  # classes made in a loop must not pile up


class ContainerTable:
    """The classes met so far. Hot loops look in `leaves` and `containers` before `of`."""

    __slots__ = ("_classify", "_stays_a_leaf", "containers", "leaves")

    def __init__(
        self,
        classify: Callable[[Any], Container | None],
        stays_a_leaf: Callable[[Any], bool] = lambda value: True,
    ) -> None:
        self._classify, self._stays_a_leaf = classify, stays_a_leaf
        self.containers: dict[type, Container] = {}
        self.leaves: set[type] = set()

    def of(self, value: Any) -> Container | None:
        """The kind of container that the value is, or None."""
        cls = type(value)
        container = self.containers.get(cls)
        if container is not None or cls in self.leaves:
            return container
        if len(self.containers) + len(self.leaves) >= _MOST_CLASSES_REMEMBERED:
            self.containers.clear()
            self.leaves.clear()
        container = self._classify(value)
        if any("__class__" in vars(base) for base in cls.__mro__[:-1]):
            # A proxy: each instance of its class may stand for something else.
            wrapped = getattr(value, "__wrapped__", value)
            inside = None if wrapped is value else self.of(wrapped)
            if inside and all(c.tag in BY_TAG for c in (inside, container or inside)):
                return Proxy(self)
        elif container is not None:
            self.containers[cls] = container
        elif self._stays_a_leaf(value):
            self.leaves.add(cls)
        return container

    def forget(self, cls: type) -> None:
        """Classify a class again, as it may have become a composite."""
        self.containers.pop(cls, None)
        self.leaves.discard(cls)


class Proxy(Container):
    """A transparent wrapper, such as wrapt's, around a container."""

    tag = "proxy"

    def __init__(self, table: ContainerTable) -> None:
        self._table = table

    def split(self, node: Any) -> tuple[Sequence[Any], Any]:
        wrapped = node.__wrapped__
        container: Any = self._table.of(wrapped)
        children, shell = container.split(wrapped)
        return children, (container.tag, type(wrapped), shell)

    def join(self, cls: Any, shell: Any, children: list[Any]) -> Any:
        tag, wrapped_class, wrapped_shell = shell
        wrapped = BY_TAG[tag].join(wrapped_class, wrapped_shell, children)
        try:
            result = cls(wrapped)
            if type(result.__wrapped__) is type(wrapped):
                return result
        except TypeError:
            pass
        raise containers.cannot_rebuild(cls, "the container that it wraps")

    def names(self, cls: Any, shell: Any) -> Sequence[Any] | None:
        return BY_TAG[shell[0]].names(*shell[1:])


def container_for(cls: type) -> Container | None:
    """The kind of a class that is neither a node nor a spec, as nest sees it."""
    if cls is tuple or cls is FrozenMapping:
        return BY_TAG["tuple" if cls is tuple else "mapping"]
    if issubclass(cls, (_SEQUENCES_THAT_ARE_LEAVES, if_imported("array", "array", ()))):
        return None
    if issubclass(cls, Mapping):
        return _SORTED_MAPPING
    if hasattr(cls, "__attrs_attrs__"):
        return BY_TAG["attrs"]
    if is_named_tuple_class(cls):
        return BY_TAG["namedtuple"]
    if issubclass(cls, (range, MappingView)):
        return BY_TAG["view"]
    if issubclass(cls, Sequence):
        return BY_TAG["sequence"]
    if hasattr(cls, "__tf_flatten__") and hasattr(cls, "__tf_unflatten__"):
        return BY_TAG["tensorflow"]
    return None


def _container_in_trees(value: Any) -> Container | None:
    if is_node(value) or _stays_a_leaf(value) or value is None:
        return None
    cls = type(value)
    if cls.__module__ not in ("builtins", "collections") and cls is not FrozenMapping:
        for node in (JaxNode, TorchNode):
            if node.takes(value):
                return BY_TAG[node.tag]
    container = BY_TAG["deque"] if cls is collections.deque else container_for(cls)
    if container is BY_TAG["view"]:  # it would come back as a list
        return None
    return BY_TAG["dict"] if container is _SORTED_MAPPING else container


def _stays_a_leaf(value: Any) -> bool:
    """Any other class may yet be registered with a framework."""
    is_scalar = type(value) in (bool, int, float, complex, str, bytes)
    return is_scalar or has_elements(value)


TREES = ContainerTable(_container_in_trees, _stays_a_leaf)
"""For all but nest: nest's containers and the frameworks'. Nodes and None are neither."""

_SORTED_MAPPING = containers.MappingContainer(needs_order=True)
BY_TAG: dict[str, Container] = {
    container.tag: container
    for container in (
        Container(),
        containers.TupleContainer(),
        containers.DequeContainer(),
        containers.ViewContainer(),
        containers.NamedTupleContainer(),
        containers.AttrsContainer(),
        containers.TensorFlowContainer(),
        containers.FrozenMappingContainer(),
        containers.MappingContainer(needs_order=False),
        JaxNode(),
        TorchNode(),
        Proxy(TREES),
    )
}

# `torch.compile` can follow a lookup, but not the classifying of a new class.
_example: object
for _example in ((), [], {}, FrozenMapping({0: 0}), False, 0, 0.0, ""):
    TREES.of(_example)
