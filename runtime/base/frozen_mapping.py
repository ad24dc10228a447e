"""The immutable mapping that `Mapping[K, V]` fields store."""

import enum
from collections.abc import Iterable
from typing import Any, TypeVar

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


class FrozenMapping(dict[_K, _V]):
    """A read-only dict, since many libraries enter no other mapping. It can be hashed."""

    __slots__ = ("_keys",)
    __module__ = "extgen"

    def __init__(self, items: Any = None) -> None:
        if items is not None:
            dict.update(self, items)  # quicker than `super().__init__`
            self._keys: Keys | None = None

    def __setitem__(self, key: _K, value: _V) -> None:
        # `tf.nest` rebuilds a dict by filling one that it made with no argument.
        if hasattr(self, "_keys") or key in self:
            self._refuse()
        super().__setitem__(key, value)

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("a record's mapping cannot change; pass a new one to replace()")

    __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenMapping, (dict(self),)


def sorted_keys(mapping: FrozenMapping[Any, Any]) -> Keys:
    """The mapping's keys in flattening order, sorted once."""
    keys = getattr(mapping, "_keys", None)
    if keys is None:
        keys = mapping._keys = Keys.of(mapping)
    return keys


def from_sorted(keys: Keys, values: Iterable[Any]) -> FrozenMapping[Any, Any]:
    """The mapping with these values, given by sorted key, in the keys' own order."""
    items = dict.fromkeys(keys.order)
    items.update(zip(keys, values, strict=True))
    mapping: FrozenMapping[Any, Any] = FrozenMapping(items)
    mapping._keys = keys
    return mapping
