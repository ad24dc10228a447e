"""The walks over one structure. Plain dicts, lists, tuples and records are inline."""

from collections.abc import Callable
from typing import Any

from extgen.runtime.nest.record_containers import RECORD
from extgen.runtime.tree.containers import in_order
from extgen.runtime.tree.paths import Path, plain_path
from extgen.runtime.tree.table import ContainerTable


def collect(node: Any, found: list[Any], table: ContainerTable) -> None:
    """Append the structure's leaves to `found`."""
    leaves = table.leaves
    cls = type(node)
    if cls is dict:
        for key in in_order(node):
            child = node[key]
            if type(child) in leaves:
                found.append(child)
            else:
                collect(child, found, table)
        return

    if cls is not list and cls is not tuple:
        container = table.containers.get(cls) or table.of(node)
        if container is None:
            found.append(node)
            return
        node = node.flatten()[0] if container is RECORD else container.split(node)[0]
    for child in node:
        if type(child) in leaves:
            found.append(child)
        else:
            collect(child, found, table)


def transform(node: Any, function: Callable[[Any], Any], table: ContainerTable) -> Any:
    """The structure with `function(leaf)` for each leaf, called in flattening order."""
    # Loops, not comprehensions: before Python 3.12, each of those costs a call.
    leaves = table.leaves
    cls = type(node)
    if cls is dict:
        result = node.copy()
        for key in in_order(node):
            child = node[key]
            if type(child) in leaves:
                result[key] = function(child)
            else:
                result[key] = transform(child, function, table)
        return result

    if cls is list or cls is tuple:
        container, children = None, node
    elif (container := table.containers.get(cls) or table.of(node)) is RECORD:
        children, static = node.flatten()
    elif container is None:
        return function(node)
    else:
        children, static = container.split(node)
    items = []
    for child in children:
        if type(child) in leaves:
            items.append(function(child))
        else:
            items.append(transform(child, function, table))
    if container is None:
        return items if cls is list else tuple(items)
    return (
        cls.unflatten(static, items)
        if container is RECORD
        else container.join(cls, static, items)
    )


def collect_with_paths(
    node: Any, path: Path, found: list[tuple[Path, Any]], table: ContainerTable
) -> None:
    """Append each leaf to `found`, after its path from the root."""
    container = table.of(node)
    if container is None:
        found.append((path, node))
        return
    for steps, child in container.entries(node):
        collect_with_paths(child, path + plain_path(steps), found, table)
