"""Decides, once for each class, whether its instances are leaves or which kind of node."""

import array
import collections
import enum
from collections.abc import Mapping, MappingView, Sequence

from extgen.runtime.base.frozen_mapping import FrozenMapping
from extgen.runtime.base.shape import Shape
from extgen.runtime.introspect.kinds import isnamedtuple
from extgen.runtime.tree import registry
from extgen.runtime.tree.containers import (
    AttrsKind,
    FrozenMappingKind,
    Kind,
    MappingKind,
    NamedTupleKind,
    TensorFlowKind,
    ViewKind,
)
from extgen.runtime.tree.record_containers import RecordKind, SpecKind
from extgen.runtime.tree.record_spec import NodeSpec
from extgen.runtime.tree.structure import Node

RECORD = RecordKind()
"""Of records alone, so that hot loops can call their methods directly."""

_SEQUENCES_THAT_ARE_LEAVES = (
    str,
    bytes,
    bytearray,
    memoryview,
    array.array,
    collections.UserString,
    enum.Enum,
    Shape,
)
_MOST_CLASSES_REMEMBERED = 4096  # classes made in a loop must not be kept for ever


class Kinds:
    """The classes met so far. Hot loops test `leaves` themselves before calling `of`."""

    __slots__ = ("_expands", "_nodes", "leaves")

    def __init__(self, *, expands: bool) -> None:
        self._expands = expands
        self._nodes: dict[type, Kind] = {}
        self.leaves: set[type] = set()

    def of(self, cls: type) -> Kind | None:
        """The kind of a class's instances, or None if they are leaves."""
        kind = self._nodes.get(cls)
        if kind is not None or cls in self.leaves:
            return kind
        if len(self._nodes) + len(self.leaves) >= _MOST_CLASSES_REMEMBERED:
            self._nodes.clear()
            self.leaves.clear()
        kind = _classify(cls)
        if kind is None or (isinstance(kind, RecordKind) and not self._expands):
            self.leaves.add(cls)
            return None
        self._nodes[cls] = kind
        return kind

    def forget(self, cls: type) -> None:
        """Classify a class again, as it may have become a composite."""
        self._nodes.pop(cls, None)
        self.leaves.discard(cls)


def _classify(cls: type) -> Kind | None:
    if issubclass(cls, Node):
        return RECORD
    if cls in registry.composites:
        return RecordKind()
    if issubclass(cls, NodeSpec):
        return SpecKind()
    if issubclass(cls, _SEQUENCES_THAT_ARE_LEAVES):
        return None
    if issubclass(cls, Mapping):
        return FrozenMappingKind() if cls is FrozenMapping else MappingKind()
    if hasattr(cls, "__attrs_attrs__"):
        return AttrsKind()
    if isnamedtuple(cls):
        return NamedTupleKind()
    if issubclass(cls, range | MappingView):
        return ViewKind()
    if issubclass(cls, Sequence):
        return Kind()
    if hasattr(cls, "__tf_flatten__") and hasattr(cls, "__tf_unflatten__"):
        return TensorFlowKind()
    return None


EXPANDED = Kinds(expands=True)
UNEXPANDED = Kinds(expands=False)
registry.class_listeners += [EXPANDED.forget, UNEXPANDED.forget]
