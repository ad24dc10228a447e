"""`functools.cached_property` on a record: never a tracer, and never stale after `assign`."""

import functools
import weakref
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from extgen.runtime.base.memory import allocation_of
from extgen.runtime.base.tensors import TENSOR_CLASSES, framework_of, has_elements
from extgen.runtime.base.torch_tracing import is_compiling
from extgen.runtime.base.tracers import is_tracer, is_tracing
from extgen.runtime.tree.forms import split_tree

_watchers: dict[Hashable, dict[int, "weakref.ref[Any]"]] = {}
"""For each allocation, the live records in it that have cached values."""


class _CachedOnRecord(functools.cached_property[Any]):
    def __get__(self, record: Any, owner: type | None = None) -> Any:
        if record is None:
            return self
        if is_compiling():
            return self.func(record)
        cache = vars(record)
        if self.attrname in cache:  # as `super()` finds it, from a property
            return cache[self.attrname]
        value = self.func(record)
        if not _may_be_traced(value):
            _watch(record)
            cache[self.attrname] = value  # over what a parent's may have put there
        return value


def adopt_cached_properties(cls: type) -> None:
    """Give the class our kind in place of each `cached_property`, its mixins' too."""
    members = {n: v for base in reversed(cls.__mro__) for n, v in vars(base).items()}
    for name, member in members.items():
        if type(member) is functools.cached_property:
            adopted = _CachedOnRecord(member.func)
            adopted.__set_name__(cls, name)
            setattr(cls, name, adopted)


def _may_be_traced(value: Any) -> bool:
    leaves: list[Any] = []
    try:
        split_tree(value, leaves)
    except (RecursionError, ValueError):  # it contains itself
        leaves = [value]
    plain = (bool, int, float, complex, str, bytes)
    if all(has_elements(leaf) or isinstance(leaf, plain) for leaf in leaves):
        return any(map(is_tracer, leaves))
    # Any other object, such as a distribution, may hide one.
    return any(map(is_tracer, leaves)) or any(map(is_tracing, TENSOR_CLASSES))


def _watch(record: Any) -> None:
    try:
        leaves = record.flatten()[0]
    except Exception:  # inside a constructor, fields may be unset or unconverted
        return
    allocations = {allocation_of(leaf) for leaf in leaves if _can_be_assigned(leaf)}
    key = id(record)

    def forget(_: object) -> None:
        for allocation in allocations:
            records = _watchers.get(allocation, {})
            records.pop(key, None)
            if not records:
                _watchers.pop(allocation, None)

    reference = weakref.ref(record, forget)
    for allocation in allocations:
        _watchers.setdefault(allocation, {})[key] = reference


def _can_be_assigned(leaf: Any) -> bool:
    if framework_of(leaf) == "torch":
        return str(leaf.layout) == "torch.strided" and not is_tracer(leaf)
    return isinstance(leaf, np.ndarray)


def drop_cached_values(written: Iterable[Any]) -> None:
    """Empty the caches of all records that use the memory of these leaves."""
    for leaf in written if _watchers else ():
        for reference in list(_watchers.pop(allocation_of(leaf), {}).values()):
            if (record := reference()) is not None:
                empty_cache(record)


def empty_cache(record: Any) -> None:
    """Forget what its cached properties gave, and nothing else in its `__dict__`."""
    if is_compiling() or not type(record).__dictoffset__:
        return
    for name in list(vars(record)):
        if _is_cached_property(type(record), name):
            vars(record).pop(name, None)


def _is_cached_property(cls: type, name: str) -> bool:
    members = [vars(base).get(name) for base in cls.__mro__]
    return any(isinstance(each, functools.cached_property) for each in members)
