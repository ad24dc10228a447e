"""Explains why a walk ran out of stack. Walks pay nothing for it until one does."""

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from extgen.runtime import tree
from extgen.runtime.tree.nodes import Node, flatten_node, is_node
from extgen.runtime.tree.paths import FieldName, Path, format_path

_F = TypeVar("_F", bound=Callable[..., Any])
_DEEPEST_BLAMELESS = 100  # no deeper than this, a user's function used up the stack


def refuse_cycle_or_depth(value: Any, root: str = "") -> None:
    """Raise ValueError if the value, which `root` names, contains itself or is very deep."""
    limit = sys.getrecursionlimit()
    root = root or (type(value).__name__ if is_node(value) else "structure")
    if _depth(value, root, limit) > _DEEPEST_BLAMELESS:
        raise ValueError(
            f"the structure is nested too deeply for Python's recursion limit of "
            f"{limit}; make it flatter, or call sys.setrecursionlimit"
        ) from None


def explains_depth(function: _F) -> _F:
    """For a function that walks its arguments, and is too slow to feel a second call."""

    @functools.wraps(function)
    def explaining(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except RecursionError:
            for value in (*args, *kwargs.values()):
                refuse_cycle_or_depth(value)
            raise

    return cast(_F, explaining)


def _depth(value: Any, root: str, limit: int) -> int:
    """The number of levels, counted up to the limit. A cycle is a ValueError."""
    trail: list[tuple[Path, Any]] = []
    levels: dict[int, int] = {}
    pending: list[Iterator[tuple[Path, Any]]] = [iter([((), value)])]
    deepest = 0
    while pending and deepest < limit:
        entry = next(pending[-1], None)
        if entry is None:
            pending.pop()
            if trail:
                del levels[id(trail.pop()[1])]
        elif entries := _entries(node := entry[1]):
            trail.append(entry)
            if id(node) in levels:
                again, first = (
                    format_path(root, tuple([s for steps, _ in part for s in steps]))
                    for part in (trail, trail[: levels[id(node)]])
                )
                raise ValueError(
                    f"the structure has a cycle: {again} is {first}"
                ) from None
            levels[id(node)] = len(trail)
            deepest = max(deepest, len(trail))
            pending.append(iter(entries))
    return deepest


def _entries(value: Any) -> list[tuple[Path, Any]]:
    if isinstance(value, Node):  # whose `flatten` would itself recurse
        return [((FieldName(name),), v) for name, v in value._values_().items()]
    if is_node(value):
        return [((index,), v) for index, v in enumerate(flatten_node(value)[0])]
    container = tree.table.TREES.of(value)
    return [] if container is None else container.entries(value)
