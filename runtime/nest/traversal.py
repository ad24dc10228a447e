"""The walks over one structure. Plain dicts, lists, tuples and records are inline."""

from collections.abc import Callable
from typing import Any

from extgen.runtime.tree.containers import require_total_order, unsortable
from extgen.runtime.tree.structure import FieldName, Path
from extgen.runtime.tree.table import RECORD, Kinds


def collect(node: Any, found: list[Any], kinds: Kinds) -> None:
    """Append the structure's leaves to `found`."""
    leaves = kinds.leaves
    cls = type(node)
    if cls is dict:
        keys = [*node]
        try:
            keys.sort()  # for a small dict, much faster than `sorted`
            if len(keys) > 1 and type(keys[0]) is not str:
                require_total_order(keys)
        except TypeError as error:
            raise unsortable(node) from error
        for key in keys:
            child = node[key]
            if type(child) in leaves:
                found.append(child)
            else:
                collect(child, found, kinds)
        return

    if cls is not list and cls is not tuple:
        kind = kinds.of(cls)
        if kind is None:
            found.append(node)
            return
        node = node.flatten()[0] if kind is RECORD else kind.children(node)
    for child in node:
        if type(child) in leaves:
            found.append(child)
        else:
            collect(child, found, kinds)


def transform(node: Any, function: Callable[[Any], Any], kinds: Kinds) -> Any:
    """The structure with `function(leaf)` for each leaf, called in flattening order."""
    # Loops, not comprehensions: before Python 3.12, each of those costs a call.
    leaves = kinds.leaves
    cls = type(node)
    if cls is dict:
        keys = [*node]
        try:
            keys.sort()
            if len(keys) > 1 and type(keys[0]) is not str:
                require_total_order(keys)
        except TypeError as error:
            raise unsortable(node) from error
        result = node.copy()
        for key in keys:
            child = node[key]
            if type(child) in leaves:
                result[key] = function(child)
            else:
                result[key] = transform(child, function, kinds)
        return result

    if cls is list or cls is tuple:
        kind, children = None, node
    elif (kind := kinds.of(cls)) is RECORD:
        children, static = node.flatten()
    elif kind is None:
        return function(node)
    else:
        children = kind.children(node)
    items = []
    for child in children:
        if type(child) in leaves:
            items.append(function(child))
        else:
            items.append(transform(child, function, kinds))
    if kind is None:
        return items if cls is list else tuple(items)
    return cls.unflatten(static, items) if kind is RECORD else kind.rebuild(node, items)


def collect_with_paths(
    node: Any, path: Path, found: list[tuple[Path, Any]], kinds: Kinds
) -> None:
    """Append each leaf to `found`, after its path from the root."""
    kind = kinds.of(type(node))
    if kind is None:
        found.append((path, node))
        return
    for steps, child in zip(kind.paths(node), kind.children(node), strict=True):
        plain = [str(step) if type(step) is FieldName else step for step in steps]
        collect_with_paths(child, (*path, *plain), found, kinds)
