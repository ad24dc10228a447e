"""nest's tables: the plain containers, and records, composites and specs as well."""

from collections.abc import Sequence
from typing import Any

from extgen.runtime.nest.leafless import leafless_spec
from extgen.runtime.tree import registry
from extgen.runtime.tree.containers import Container
from extgen.runtime.tree.nodes import Node, unflatten_node
from extgen.runtime.tree.paths import Path
from extgen.runtime.tree.record_spec import (
    NodeSpec,
    is_array_spec,
    spec_from_components,
    structure_of,
)
from extgen.runtime.tree.structure import (
    Structure,
    class_of,
    leaf_paths,
    shell_of,
    split_node,
)
from extgen.runtime.tree.table import ContainerTable, container_for


class RecordContainer(Container):
    """A record or a composite. Its children are its flat leaves."""

    tag = "node"

    def split(self, node: Any) -> tuple[Sequence[Any], Structure]:
        return split_node(node)

    def join(self, cls: Any, shell: Structure, children: list[Any]) -> Any:
        return unflatten_node(class_of(shell), shell_of(shell), children)

    def entries(self, node: Any) -> list[tuple[Path, Any]]:
        leaves, structure = self.split(node)
        return list(zip(leaf_paths(structure), leaves, strict=True))


class SpecContainer(RecordContainer):
    """The spec of a record or a composite: the same structure, with `ArraySpec` leaves."""

    def split(self, node: NodeSpec[Any]) -> tuple[Sequence[Any], Structure]:
        return node.component_specs, structure_of(node)

    def join(self, cls: Any, shell: Structure, children: list[Any]) -> Any:
        if not children:
            return leafless_spec(shell)
        if all(map(is_array_spec, children)):
            return spec_from_components(class_of(shell), shell_of(shell), children)
        return super().join(cls, shell, children)


RECORD = RecordContainer()
"""Of records alone, so that hot loops can call their methods directly."""


def _expanded(value: Any) -> Container | None:
    cls = type(value)
    if issubclass(cls, Node):
        return RECORD
    if cls in registry.composites and cls not in registry.built_in:
        return RecordContainer()
    return SpecContainer() if issubclass(cls, NodeSpec) else container_for(cls)


def _unexpanded(value: Any) -> Container | None:
    container = _expanded(value)
    return None if isinstance(container, RecordContainer) else container


EXPANDED = ContainerTable(_expanded)
UNEXPANDED = ContainerTable(_unexpanded)
registry.class_listeners += [EXPANDED.forget, UNEXPANDED.forget]
