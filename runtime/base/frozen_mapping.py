"""The immutable mapping that `Mapping[K, V]` fields store."""

import enum
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, TypeVar

from extgen.runtime.base.dataclass_readers import OnlyForParallelTorch

_K = TypeVar("_K")
_V = TypeVar("_V")


class Keys(tuple[Any, ...]):
    """A mapping's keys, sorted. `order` has them as given; `==` and `hash` ignore it."""

    __module__ = "extgen"
    order: tuple[Any, ...]

    @staticmethod
    def of(keys: Iterable[Any]) -> "Keys":
        """Sort the keys, remembering their order."""
        order = tuple(keys)
        plain = all(type(key) is str for key in order)
        result = Keys(sorted(order) if plain else sorted(order, key=sort_key))
        result.order = order
        return result


def sort_key(key: Any) -> tuple[str, Any]:
    """Orders keys of mixed types: by type name, then value; enums by name."""
    kind = type(key).__name__
    if isinstance(key, enum.Enum):
        return kind, key.name or str(key.value)
    if isinstance(key, float):
        return kind, (True, 0.0) if key != key else (False, key)
    if isinstance(key, int | str | bytes):
        return kind, key
    if isinstance(key, tuple):
        return kind, tuple(map(sort_key, key))
    if isinstance(key, frozenset):
        return kind, tuple(sorted(map(sort_key, key)))
    return kind, repr(key)


class FrozenMapping(Mapping[_K, _V]):
    """An immutable mapping that keeps its order, hashable when its values are."""

    __slots__ = ("_items", "_keys")
    __module__ = "extgen"
    __supported_by_tf_nest__ = True  # it can be built from pairs, so spare the warning
    __dataclass_fields__ = OnlyForParallelTorch("_items")  # hence that argument

    def __init__(
        self,
        items: Mapping[_K, _V] | Iterable[tuple[_K, _V]] = (),
        _items: Mapping[_K, _V] | None = None,
    ) -> None:
        self._items: dict[_K, _V] = dict(_items or items)
        self._keys: Keys | None = None

    def __getitem__(self, key: _K) -> _V:
        return self._items[key]

    def __iter__(self) -> Iterator[_K]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __contains__(self, key: object) -> bool:
        return key in self._items

    def keys(self) -> KeysView[_K]:
        return self._items.keys()

    def values(self) -> ValuesView[_V]:
        return self._items.values()

    def items(self) -> ItemsView[_K, _V]:
        return self._items.items()

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        return repr(self._items)

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenMapping, (self._items,)


def sorted_keys(mapping: FrozenMapping[Any, Any]) -> Keys:
    """The mapping's keys in flattening order, sorted once."""
    keys = mapping._keys
    if keys is None:
        keys = mapping._keys = Keys.of(mapping._items)
    return keys


def from_sorted(keys: Keys, values: Iterable[Any]) -> FrozenMapping[Any, Any]:
    """The mapping with these values, given by sorted key, in the keys' own order."""
    mapping: FrozenMapping[Any, Any] = FrozenMapping(dict.fromkeys(keys.order))
    mapping._items.update(zip(keys, values, strict=True))
    mapping._keys = keys
    return mapping
