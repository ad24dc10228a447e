"""Explains why a walk ran out of stack. Walks pay nothing for it until one does."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from extgen.runtime.tree.structure import Path, format_path
from extgen.runtime.tree.table import Kinds

_DEEPEST_BLAMELESS = 100  # no deeper than this, a user's function used up the stack


def refuse_cycle_or_depth(structures: Iterable[Any], kinds: Kinds) -> None:
    """Raise ValueError if one of the structures contains itself or is very deep."""
    limit = sys.getrecursionlimit()
    for structure in structures:
        try:
            depth = _depth(structure, kinds, limit)
        except RecursionError:  # records flatten the records inside them recursively
            depth = limit
        if depth > _DEEPEST_BLAMELESS:
            raise ValueError(
                f"the structure is nested too deeply for Python's recursion limit of "
                f"{limit}; make it flatter, or call sys.setrecursionlimit"
            ) from None


def _depth(root: Any, kinds: Kinds, limit: int) -> int:
    """The number of levels, counted up to the limit. A cycle is a ValueError."""
    trail: list[tuple[Path, Any]] = []
    levels: dict[int, int] = {}
    pending: list[Iterator[tuple[Path, Any]]] = [iter([((), root)])]
    deepest = 0
    while pending and deepest < limit:
        entry = next(pending[-1], None)
        if entry is None:
            pending.pop()
            if trail:
                del levels[id(trail.pop()[1])]
        elif (kind := kinds.of(type(node := entry[1]))) is not None:
            trail.append(entry)
            if id(node) in levels:
                first = trail[: levels[id(node)]]
                raise ValueError(
                    f"the structure has a cycle: {_place(trail)} is {_place(first)}"
                ) from None
            levels[id(node)] = len(trail)
            deepest = max(deepest, len(trail))
            pending.append(zip(kind.paths(node), kind.children(node), strict=True))
    return deepest


def _place(trail: list[tuple[Path, Any]]) -> str:
    return format_path("structure", tuple([s for steps, _ in trail for s in steps]))
