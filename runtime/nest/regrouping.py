"""The functions that fold, repeat or rearrange a structure's leaves."""

import functools
from collections.abc import Callable
from typing import Any, Literal, TypeVar, overload

from extgen.runtime.nest.alignment import Alignment
from extgen.runtime.nest.flattening import flatten
from extgen.runtime.nest.outline import IsLeaf, Outline
from extgen.runtime.nest.record_containers import EXPANDED, UNEXPANDED
from extgen.runtime.records.record import Record
from extgen.runtime.tree.paths import Path

_R = TypeVar("_R", bound=Record)
_T = TypeVar("_T")
_NO_INITIAL: Any = object()


@overload
def reduce(
    func: Callable[[Any, Any], Any],
    structure: object,
    *,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> Any: ...
@overload
def reduce(
    func: Callable[[_T, Any], _T],
    structure: object,
    initial: _T,
    *,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> _T: ...
def reduce(
    func: Callable[[Any, Any], Any],
    structure: object,
    initial: Any = _NO_INITIAL,
    *,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> Any:
    """`func(result so far, leaf)` over the leaves, from `initial` or the first leaf."""
    leaves = flatten(structure, expand_composites, is_leaf)
    if initial is not _NO_INITIAL:
        return functools.reduce(func, leaves, initial)
    if not leaves:
        raise TypeError("the structure has no leaves to reduce; pass `initial`")
    return functools.reduce(func, leaves)


@overload
def broadcast(
    prefix: object,
    structure: _R,
    *,
    expand_composites: Literal[True] = True,
    is_leaf: IsLeaf = None,
) -> _R: ...
@overload
def broadcast(
    prefix: object,
    structure: object,
    *,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> Any: ...
def broadcast(
    prefix: object,
    structure: object,
    *,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> Any:
    """The structure, with each leaf replaced by the prefix's leaf that stands over it.

    The prefix is checked as by `flatten_up_to`, and `is_leaf` is about its parts.
    """
    table = EXPANDED if expand_composites else UNEXPANDED
    shallow, whole = Outline(prefix, table, is_leaf), Outline(structure, table)
    alignment = Alignment(table, True, True)
    alignment.run_outline(shallow, structure, ("the prefix", "the structure"))
    over = dict(zip(shallow.paths, shallow.leaves, strict=True))

    def leaf_over(path: Path) -> Any:
        while path and path not in over:
            path = path[:-1]
        return over[path]

    return whole.rebuild(map(leaf_over, whole.paths))


def transpose(
    outer: object,
    inner: object,
    structure: object,
    *,
    check_types: bool = True,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> Any:
    """An `outer` of `inner`s, turned into an `inner` of `outer`s.

    Both are examples, whose leaves are ignored, and `is_leaf` is about their parts.
    What stands at the leaves of `inner` is moved whole.
    """
    table = EXPANDED if expand_composites else UNEXPANDED
    outside, inside = Outline(outer, table, is_leaf), Outline(inner, table, is_leaf)
    alignment = Alignment(table, check_types, True)
    parts = alignment.run_outline(outside, structure, ("`outer`", "the structure"))
    rows = [
        alignment.run_outline(inside, part, ("`inner`", "the structure"), path)
        for path, part in zip(outside.paths, parts, strict=True)
    ]
    return inside.rebuild(
        outside.rebuild([row[index] for row in rows])
        for index in range(len(inside.leaves))
    )
