"""Compares static values strictly enough for a cache of traces.

A framework reuses a trace for static values that are `==`, and hands back the ones it
first saw: 1 for True, 0.0 for -0.0. And it never reuses one that saw a NaN.
"""

from typing import Any, NamedTuple

import numpy as np

from extgen.runtime.base.frozen_mapping import FrozenMapping, sort_key
from extgen.runtime.base.tensors import has_elements, to_numpy
from extgen.runtime.tree.nodes import flatten_node, is_node

_PLAIN = (str, int, bool, bytes)


class Exact(NamedTuple):  # a strict `torch.export` can rebuild no other class
    """A static value that equals only one that cannot be told from it."""

    value: Any
    order: tuple[Any, ...] | None = None
    """A mapping's keys as given, which ride along and are not compared."""

    def __eq__(self, other: object) -> bool:
        return type(other) is Exact and _same(self.value, other.value, ())

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return _hash(self.value)

    def __repr__(self) -> str:
        return repr(self.value)


Exact.__module__ = "extgen"


def exactly_equal(a: Any, b: Any) -> bool:
    """`Exact(a) == Exact(b)`, in a form that `torch.compile` traces."""
    if type(a) is tuple and type(b) is tuple:  # it cannot trace their `is`
        return len(a) == len(b) and all(map(exactly_equal, a, b))
    return _same(a, b, ())


def _hash(value: Any) -> int:
    if isinstance(value, tuple):
        return hash(tuple([_hash(item) for item in value]))
    is_number = type(value) is float and value == value
    return hash(value if is_number or type(value) in _PLAIN else type(value))


def _same(a: Any, b: Any, parents: tuple[Any, ...]) -> bool:
    if a is b:
        return True
    kind = type(a)
    if kind is not type(b):
        return False
    if kind in _PLAIN:
        return bool(a == b)
    if isinstance(a, (tuple, list)):
        if len(a) != len(b):
            return False
        # A plain loop: this runs on every call of a jitted function.
        for x, y in zip(a, b):  # noqa: B905, SIM110
            if x is not y and not _same(x, y, parents):
                return False
        return True
    if isinstance(a, (float, complex, np.inexact)):
        return repr(a) == repr(b)
    if kind is FrozenMapping or kind is dict:
        return _same(_sorted_items(a), _sorted_items(b), parents)
    if isinstance(a, (frozenset, set)):
        return _same(sorted(a, key=sort_key), sorted(b, key=sort_key), parents)
    if is_node(a):
        return _same(flatten_node(a), flatten_node(b), parents)
    if has_elements(a) and not isinstance(a, np.generic):  # a `PerSample` value
        return _same_arrays(to_numpy(a), to_numpy(b), parents)
    if kind.__eq__ is object.__eq__:  # type: ignore[comparison-overlap]
        return False
    return any(a is each for each in parents) or _same_objects(a, b, (*parents, a))


def _same_arrays(a: Any, b: Any, parents: tuple[Any, ...]) -> bool:
    if a.shape != b.shape or a.dtype != b.dtype:
        return False
    if a.dtype.hasobject:
        return _same(a.tolist(), b.tolist(), parents)
    return bool(a.tobytes() == b.tobytes())


def _sorted_items(mapping: Any) -> list[tuple[Any, Any]]:
    return [(key, mapping[key]) for key in sorted(mapping, key=sort_key)]


def _same_objects(a: Any, b: Any, parents: tuple[Any, ...]) -> bool:
    """For two instances of a class that has its own `==`."""
    import dataclasses  # which most programs that import a record can do without

    if dataclasses.is_dataclass(a):
        names = [field.name for field in dataclasses.fields(a) if field.compare]
        ours, theirs = ([getattr(each, name) for name in names] for each in (a, b))
        if _same(ours, theirs, parents):  # which `==` denies where there is a NaN
            return True
    if not _equal(a, b):
        return False
    left, right = _attributes(a), _attributes(b)
    if not left:  # written in C, as Decimal and datetime are
        kind: Any = type(a)
        return kind.__repr__ is object.__repr__ or repr(a) == repr(b)
    # Attributes that plainly differ are no part of the value, since `==` held.
    return all(
        _same(left[name], right[name], parents) or not _equal(left[name], right[name])
        for name in left.keys() & right.keys()
    )


def _equal(a: Any, b: Any) -> bool:
    try:
        equal = a == b
    except (TypeError, ValueError):  # arrays inside
        return False
    return isinstance(equal, bool | np.bool_) and bool(equal)


def _attributes(value: Any) -> dict[str, Any]:
    state: Any = object.__getstate__(value)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, None)
    return {**(in_dict or {}), **(in_slots or {})}
