"""Records, composites and their specs as nodes. Their children are their flat leaves."""

from collections.abc import Sequence
from typing import Any

from extgen.runtime.tree.array_spec import ArraySpec
from extgen.runtime.tree.containers import Kind
from extgen.runtime.tree.record_spec import NodeSpec, make_spec, structure_of
from extgen.runtime.tree.structure import (
    Path,
    Structure,
    flatten_node,
    leaf_paths,
    unflatten_node,
)


class RecordKind(Kind):
    """A record or a composite. Its static values belong to the structure."""

    def split(self, node: Any) -> tuple[list[Any], Structure]:
        """The children and the structure."""
        leaves, static = flatten_node(node)
        return leaves, ("node", len(leaves), type(node), static)

    def children(self, node: Any) -> Sequence[Any]:
        return self.split(node)[0]

    def paths(self, node: Any) -> list[Path]:
        return leaf_paths(self.split(node)[1])

    def rebuild(self, node: Any, children: list[Any]) -> Any:
        return unflatten_node(type(node), flatten_node(node)[1], children)


class SpecKind(RecordKind):
    """The spec of a record or a composite: the same structure, with `ArraySpec` leaves."""

    def split(self, node: NodeSpec[Any]) -> tuple[list[Any], Structure]:
        return node.component_specs, structure_of(node)

    def rebuild(self, node: NodeSpec[Any], children: list[Any]) -> Any:
        if children and all(isinstance(child, ArraySpec) for child in children):
            leaves = tuple([(spec.shape, spec.dtype) for spec in children])
            return make_spec(node._type_, node._static_, leaves)
        return node.from_components(children)
