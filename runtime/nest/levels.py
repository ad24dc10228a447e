"""Opens a value by one level, inside records too, for walks that may stop anywhere."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from extgen.runtime.nest.leafless import as_records
from extgen.runtime.nest.record_containers import RecordContainer, SpecContainer
from extgen.runtime.tree.forms import Form, has_items, item_forms
from extgen.runtime.tree.nodes import Node, flatten_node, is_node, unflatten_node
from extgen.runtime.tree.paths import FieldName
from extgen.runtime.tree.record_spec import (
    NodeSpec,
    RecordSpec,
    is_array_spec,
    open_specs,
    spec_fields,
)
from extgen.runtime.tree.structure import split_node
from extgen.runtime.tree.table import TREES, ContainerTable


class Level(NamedTuple):
    """A node's children. Walks pass over those whose form is "static"."""

    form: Form
    """The node's own: "node" for a record, and "leaf" where nest's table opened it."""
    steps: Sequence[Any]
    children: Sequence[Any]
    forms: Sequence[Form]
    rebuild: Callable[[list[Any]], Any]
    """The node with other children, unchecked."""
    rest: Any
    """What two nodes inside records must share, beside their steps."""

    def entries(self) -> Iterator[tuple[Any, Any, Form]]:
        """Each child, between its step and its form."""
        return zip(self.steps, self.children, self.forms, strict=True)


def level_of(value: Any, form: Form, table: ContainerTable) -> Level | None:
    """The value's children, or None for a leaf.

    `form` is that of its place in a record. Where that is "leaf", as it is outside
    records, or where a placeholder stands, the table decides.
    """
    container = table.of(value)
    if isinstance(container, RecordContainer):
        return _node_level(value) if is_node(value) else _spec_level(value)
    if form == "tree" and value is None:
        return Level(form, (), (), (), lambda _: None, None)
    if (form == "tree" or has_items(value, form)) and (own := TREES.of(value)):
        container = own
    else:
        form = "leaf"
    if container is None:
        return None
    cls, (children, shell) = type(value), container.split(value)
    count = len(children)
    return Level(
        form,
        container.steps(cls, shell, count),
        children,
        [form] * count if isinstance(form, str) else item_forms(form, count),
        functools.partial(container.join, cls, shell),
        (cls, shell),
    )


def _node_level(node: Any) -> Level:
    cls = type(node)
    if not isinstance(node, Node):
        leaves, static = flatten_node(node)
        rebuild = functools.partial(unflatten_node, cls, static)
        count = len(leaves)
        return Level(
            "node", range(count), leaves, ["leaf"] * count, rebuild, (cls, static)
        )
    parts = node._parts_()
    return Level(
        "node",
        [FieldName(name) for name in parts],
        [value for value, _ in parts.values()],
        [form for _, form in parts.values()],
        lambda children: node._with_parts_(dict(zip(parts, children, strict=True))),
        cls,
    )


def _spec_level(spec: NodeSpec[Any]) -> Level:
    level = _node_level(spec.from_components(spec.component_specs))

    def rebuild(children: list[Any]) -> Any:
        leaves, structure = split_node(level.rebuild([*map(open_specs, children)]))
        if all(map(is_array_spec, leaves)):
            return SpecContainer().join(type(spec), structure, leaves)
        return level.rebuild(as_records(children))

    fields = spec_fields(spec) if isinstance(spec, RecordSpec) else {}
    children = [*map(fields.get, level.steps, level.children)]  # records as their specs
    return level._replace(children=children, rebuild=rebuild)
