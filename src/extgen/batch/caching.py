"""What a record's members cache: never a tracer, and never stale after `assign`."""

import functools
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from extgen.backends.memory import Extent, extent_of
from extgen.runtime.interface import (
    backends_in_use,
    has_elements,
    has_schema,
    is_compiling,
    is_tracer,
    method_cache,
    schema_of,
    split_tree,
)

WATCHED: dict[int, tuple["weakref.ref[Any]", Callable[[], None]]] = {}
"""By `id`, each live record that has cached a value, and what ends the watch on it."""
_pages: dict[tuple[str, int], dict[tuple[int, Extent], None]] = {}
"""Those records' arrays, by each page of a device's memory that they reach into."""
_PAGE_BITS = 20


class _Observed:
    """Another descriptor, whose cache is whatever it adds to a record's `__dict__`."""

    def __init__(self, descriptor: Any) -> None:
        self.__wrapped__ = descriptor
        self.__isabstractmethod__ = getattr(descriptor, "__isabstractmethod__", False)

    def __get__(self, record: Any, owner: type | None = None) -> Any:
        descriptor = self.__wrapped__
        if record is None:
            return descriptor.__get__(None, owner)
        if type(descriptor) is functools.cached_property and is_compiling():
            return descriptor.func(record)
        cache = vars(record)
        before = len(cache)
        is_plain = (
            type(descriptor) is property
        )  # `torch.compile` cannot trace its `__get__`
        value = (
            descriptor.fget(record) if is_plain else descriptor.__get__(record, owner)
        )
        if len(cache) > before:
            added = list(cache)[before:]
            if is_compiling() or _may_be_traced([cache[name] for name in added]):
                for name in added:
                    del cache[name]
            else:
                type(record)._cached_names_.update(added)
                _watch(record)
        return value


class _ObservedData(_Observed):
    """The same for one that, like a property, is asked before the `__dict__` is."""

    def __set__(self, record: Any, value: Any) -> None:
        self.__wrapped__.__set__(record, value)

    def __delete__(self, record: Any) -> None:
        self.__wrapped__.__delete__(record)


def adopt_caches(cls: Any) -> None:
    """Observe each member of the class that may cache, its mixins' too."""
    bases = [b for b in cls.__mro__ if b.__module__.partition(".")[0] != "extgen"]
    found = [pair for base in reversed(bases) for pair in vars(base).items()]
    members, fields = dict(found), schema_of(cls).names if has_schema(cls) else ()
    cls._cached_names_ = set()
    cls._method_caches_ = [c for _, member in found if (c := method_cache(member))]
    if cls._method_caches_ and cls.__hash__ is not None:
        cls.__hash__ = _watching(cls.__hash__)  # which `lru_cache` asks on every call
    # A name counts if any base caches under it, since `super()` may lead there.
    for name in {name for name, member in found if _may_cache(name, member)}:
        member = members[name]
        is_new = _may_cache(name, member) and not isinstance(member, _Observed)
        if is_new and cls.__dictoffset__ and name not in fields:
            observed = _ObservedData if hasattr(member, "__set__") else _Observed
            setattr(cls, name, observed(member))


def _may_cache(name: str, member: Any) -> bool:
    if name.startswith("__") or not hasattr(type(member), "__get__"):
        return False
    if callable(member):  # a method, unless it decorates a descriptor
        inner = getattr(member, "__wrapped__", member)
        return inner is not member and _may_cache(name, inner)
    if isinstance(member, functools.partialmethod | functools.singledispatchmethod):
        return False
    return type(member) is property or type(member).__module__ != "builtins"


def _watching(hash_of: Callable[[Any], int]) -> Callable[[Any], int]:
    def __hash__(record: Any) -> int:
        if not is_compiling() and id(record) not in WATCHED:
            _watch(record)
        return hash_of(record)

    return __hash__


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


def _pages_of(extent: Extent) -> list[tuple[str, int]]:
    device, start, end = extent
    return [(device, n) for n in range(start >> _PAGE_BITS, (end >> _PAGE_BITS) + 1)]


def _watch(record: Any) -> None:
    try:
        leaves = record.flatten()[0]
    except Exception:  # inside a constructor, fields may be unset or unconverted
        return
    key, extents = id(record), filter(None, map(extent_of, leaves))
    entries = [(page, (key, each)) for each in extents for page in _pages_of(each)]

    def forget(_: object = None) -> None:
        WATCHED.pop(key, None)
        for page, entry in entries:
            _pages.get(page, {}).pop(entry, None)

    if earlier := WATCHED.get(key):
        earlier[1]()
    WATCHED[key] = weakref.ref(record, forget), forget
    for page, entry in entries:
        _pages.setdefault(page, {})[entry] = None


def drop_cached_values(written: Iterable[Extent | None]) -> None:
    """Empty the caches of all records that use this memory, through any library."""
    for extent in filter(None, written):
        for page in _pages_of(extent):
            for key, (_, start, end) in list(_pages.get(page, ())):
                if (
                    start < extent[2]
                    and extent[1] < end
                    and (found := WATCHED.get(key))
                ):
                    found[1]()
                    if (record := found[0]()) is not None:
                        empty_cache(record)


def empty_cache(record: Any) -> None:
    """Forget what its members cached, and nothing else in its `__dict__`."""
    if is_compiling():
        return
    for name in tuple(type(record)._cached_names_):
        vars(record).pop(name, None)
    for cache in type(record)._method_caches_:
        cache.cache_clear()
