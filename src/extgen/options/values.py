"""Copies, compares and searches the values that options hold."""

import copy
from collections.abc import Iterator
from typing import Any

from extgen.runtime.interface import (
    Exact,
    FrozenMapping,
    backend_of,
    is_array,
    is_node,
    leaves_equal,
    map_leaves,
    map_outermost,
    split,
    statics_equal,
)


class Holder:
    """The part of `Options` that this module needs to know."""

    __slots__ = ()


def options_in(value: Any) -> Iterator[Any]:
    """The outermost options objects in a value."""
    if isinstance(value, Holder):
        yield value
    elif isinstance(value, (tuple, list, dict, FrozenMapping)):
        for item in value if isinstance(value, (tuple, list)) else value.values():
            yield from options_in(item)


def detached(value: Any) -> Any:
    """The value with its own copy of all options, containers and writable arrays.

    Other objects are shared: a copy of a lock, a logger or a sentinel is another thing.
    """
    return map_outermost(_own_copy, value, "")


def _own_copy(item: Any, _: str) -> Any:
    if is_node(item):
        return map_leaves(detached, item, "node")
    if isinstance(item, Holder | set | bytearray):
        return copy.copy(item)
    return backend_of(item).unshared(item) if is_array(item) else item


def same_value(a: Any, b: Any) -> bool:
    """As `==` between records, except that NaN is the same as NaN."""
    ours: list[Any] = []
    theirs: list[Any] = []
    return a is b or (
        statics_equal(split(a, "tree", ours), split(b, "tree", theirs))
        and all(
            leaves_equal([x], [y]) or Exact(x) == Exact(y)
            for x, y in zip(ours, theirs, strict=True)
        )
    )
