"""Copies, compares and searches the values that options hold."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from extgen.runtime.interface import (
    FrozenMapping,
    flatten_node,
    framework_of,
    is_array,
    is_node,
    leaves_equal,
    unflatten_node,
)

_SEQUENCES = (tuple, list)
_MAPPINGS = (dict, FrozenMapping)


class Holder:
    """The part of `Options` that this module needs to know."""

    __slots__ = ()


def options_in(value: Any) -> Iterator[Any]:
    """The outermost options objects in a value."""
    if isinstance(value, Holder):
        yield value
    elif isinstance(value, _SEQUENCES + _MAPPINGS):
        for item in value.values() if isinstance(value, _MAPPINGS) else value:
            yield from options_in(item)


def detached(value: Any) -> Any:
    """The value with its own copy of all options, containers and writable arrays.

    Other objects are shared: a copy of a lock, a logger or a sentinel is another thing.
    """
    kind = type(value)
    if is_node(value):
        leaves, static = flatten_node(value)
        return unflatten_node(kind, static, [detached(leaf) for leaf in leaves])
    if kind in _SEQUENCES:
        return kind([detached(item) for item in value])
    if kind is FrozenMapping:
        return FrozenMapping({key: detached(item) for key, item in value.items()})
    if isinstance(value, dict | list):
        result = copy.copy(value)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if (own := detached(item)) is not item:
                result[key] = own
        return result
    if isinstance(value, Holder | set | bytearray):
        return copy.copy(value)
    if isinstance(value, np.ndarray):
        return value.copy() if value.flags.writeable else value
    return value.clone() if framework_of(value) == "torch" else value


def same_value(a: Any, b: Any) -> bool:
    """`==` as a bool, with arrays compared whole and NaN the same as NaN."""
    if a is b:
        return True
    if is_array(a) or is_array(b):
        return leaves_equal([a], [b]) or _same_bytes(a, b)
    if type(a) is type(b):
        if is_node(a):
            return same_value(flatten_node(a), flatten_node(b))
        if isinstance(a, _SEQUENCES):
            return len(a) == len(b) and all(map(same_value, a, b))
        if isinstance(a, _MAPPINGS):
            return a.keys() == b.keys() and all(same_value(a[k], b[k]) for k in a)
        if isinstance(a, float) and a != a:
            return bool(b != b)
    return bool(a == b)


def _same_bytes(a: Any, b: Any) -> bool:
    return (
        isinstance(a, np.ndarray)
        and isinstance(b, np.ndarray)
        and (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())
    )
