"""Copies, compares and searches the values that options hold."""

import copy
from collections import deque
from collections.abc import Iterator
from typing import Any

from extgen.runtime.interface import (
    Exact,
    FrozenMapping,
    backend_of,
    is_array,
    is_named_tuple_class,
    is_node,
    leaves_equal,
    map_leaves,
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
    elif isinstance(value, (tuple, list, deque, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from options_in(item)


def detached(value: Any) -> Any:
    """The value with its own copy of all options, containers and writable arrays.

    Other objects are shared: a copy of a lock, a logger or a sentinel is another thing.
    """
    kind = type(value)
    if kind is tuple or is_named_tuple_class(kind):
        return tuple.__new__(kind, map(detached, value))
    if kind is FrozenMapping:
        return FrozenMapping({key: detached(item) for key, item in value.items()})
    if isinstance(value, dict | list | deque):  # whose constructor may be anything
        result = copy.copy(value)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if (own := detached(item)) is not item:
                result[key] = own
        return result
    if is_node(value):
        return map_leaves(detached, value, "node")
    if isinstance(value, Holder | set | bytearray):
        return copy.copy(value)
    return backend_of(value).unshared(value) if is_array(value) else value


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
