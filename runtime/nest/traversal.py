"""The walks over one structure. Plain dicts, lists, tuples and records are inline."""

from collections.abc import Callable, Iterable
from typing import Any

from extgen.runtime.nest.classification import RECORD, Kinds
from extgen.runtime.nest.kinds import unsortable
from extgen.runtime.structure import FieldName, Path


def collect(items: Iterable[Any], found: list[Any], kinds: Kinds) -> None:
    """Append the leaves of each item to `found`."""
    leaves = kinds.leaves
    for item in items:
        cls = type(item)
        if cls in leaves:
            found.append(item)
        elif cls is dict:
            try:
                keys = sorted(item)
            except TypeError as error:
                raise unsortable(item) from error
            for key in keys:
                child = item[key]
                if type(child) in leaves:
                    found.append(child)
                else:
                    collect((child,), found, kinds)
        elif cls is list or cls is tuple:
            collect(item, found, kinds)
        elif (kind := kinds.of(cls)) is None:
            found.append(item)
        else:
            children = item.flatten()[0] if kind is RECORD else kind.children(item)
            collect(children, found, kinds)


def transform(node: Any, function: Callable[[Any], Any], kinds: Kinds) -> Any:
    """The structure with `function(leaf)` for each leaf, called in flattening order."""
    # Loops, not comprehensions: before Python 3.12, each of those costs a call.
    leaves = kinds.leaves
    cls = type(node)
    if cls is dict:
        try:
            keys = sorted(node)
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
