"""Records as optree's pytrees."""

import contextlib
from typing import Any

import optree

from extgen.integrations.layouts import Layout

_ENTRIES = {
    "attribute": optree.GetAttrEntry,
    "index": optree.GetItemEntry,
    "key": optree.GetItemEntry,
}


def register(cls: type, layout: Layout, namespace: str = "extgen") -> None:
    """Make the class a pytree node, unless it is one. optree insists on a namespace."""

    def flatten(value: Any) -> Any:
        return *layout.flatten(value), tuple(layout.steps(value))

    with contextlib.suppress(ValueError):
        optree.register_pytree_node(
            cls,
            flatten,
            layout.unflatten,
            path_entry_type=_ENTRIES[layout.step_kind],
            namespace=namespace,
        )
