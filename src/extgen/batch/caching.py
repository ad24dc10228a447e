"""Cached properties of a record: never a tracer, and never stale after `assign`."""

import functools
import weakref
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from extgen.backends.memory import allocation_of
from extgen.runtime.interface import (
    backends_in_use,
    framework_of,
    has_elements,
    is_compiling,
    is_tracer,
    split_tree,
)

_watchers: dict[Hashable, dict[int, "weakref.ref[Any]"]] = {}
"""For each allocation, the live records in it that have cached values."""
_WAYS_TO_STORE = frozenset(["__dict__", "vars", "__setattr__"])
"""What a plain property has to name, to keep a value on an immutable record."""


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


class _Observed:
    """Another descriptor, whose cache is whatever it adds to a record's `__dict__`."""

    def __init__(self, descriptor: Any) -> None:
        self.__wrapped__ = descriptor
        self.__isabstractmethod__ = getattr(descriptor, "__isabstractmethod__", False)

    def __get__(self, record: Any, owner: type | None = None) -> Any:
        if record is None:
            return self.__wrapped__.__get__(None, owner)
        cache = vars(record)
        before = set(cache)
        value = self.__wrapped__.__get__(record, owner)
        added = [name for name in cache if name not in before]
        if added and (is_compiling() or _may_be_traced([cache[n] for n in added])):
            for name in added:
                del cache[name]
        elif added:
            type(record)._cached_names_.update(added)
            _watch(record)
        return value


class _ObservedData(_Observed):
    """The same for one that, like a property, is asked before the `__dict__` is."""

    def __set__(self, record: Any, value: Any) -> None:
        self.__wrapped__.__set__(record, value)

    def __delete__(self, record: Any) -> None:
        self.__wrapped__.__delete__(record)


def adopt_cached_properties(cls: Any) -> None:
    """Give the class our kind in place of each descriptor that caches, its mixins' too."""
    found = [pair for base in reversed(cls.__mro__) for pair in vars(base).items()]
    members = dict(found)
    cls._cached_names_ = set()
    # A name counts if any base caches under it, since `super()` may lead there.
    for name in {name for name, member in found if _may_cache(name, member)}:
        member = members[name]
        if type(member) is functools.cached_property:
            member = _CachedOnRecord(member.func)
            member.__set_name__(cls, name)
            setattr(cls, name, member)
        if isinstance(member, _CachedOnRecord):
            cls._cached_names_.add(name)
        elif isinstance(member, property) or _may_cache(name, member):
            observed = _ObservedData if hasattr(member, "__set__") else _Observed
            if not isinstance(member, _Observed):
                setattr(cls, name, observed(member))


def _may_cache(name: str, member: Any) -> bool:
    if name.startswith("__") or not hasattr(type(member), "__get__"):
        return False
    if type(member) is property:
        code = getattr(member.fget, "__code__", None)
        return code is not None and not _WAYS_TO_STORE.isdisjoint(code.co_names)
    if callable(member):  # a method, unless it decorates a descriptor
        inner = getattr(member, "__wrapped__", member)
        return inner is not member and _may_cache(name, inner)
    if isinstance(member, functools.partialmethod | functools.singledispatchmethod):
        return False
    return type(member).__module__ != "builtins"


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
    return any(map(is_tracer, leaves)) or any(b.is_tracing() for b in backends_in_use())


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
    if cache := vars(record):
        for name in tuple(type(record)._cached_names_):
            cache.pop(name, None)
