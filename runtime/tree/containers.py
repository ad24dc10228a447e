"""How each kind of container is taken apart and put together again."""

import collections
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from extgen.runtime.base.display import describe
from extgen.runtime.base.frozen_mapping import Keys, from_sorted, sort_key, sorted_keys
from extgen.runtime.tree.paths import FieldName, Path


class Container:
    """A kind of container. This base serves any sequence whose class takes its items.

    A container is its class, its children and a hashable *shell*, which is the rest.
    """

    tag = "sequence"
    """Its name in structures, and so in pickles."""

    def split(self, node: Any) -> tuple[Sequence[Any], Any]:
        """The children, in flattening order, and the shell."""
        return list(node), None

    def join(self, cls: Any, shell: Any, children: list[Any]) -> Any:
        """The inverse of `split`. The children may be anything."""
        try:
            result = cls(children)
        except TypeError as error:
            raise cannot_rebuild(cls, "a list of its items") from error
        if len(result) != len(children):
            raise cannot_rebuild(cls, "a list of its items")
        return result

    def names(self, cls: Any, shell: Any) -> Sequence[Any] | None:
        """The key or field name of each child; None if children go by position."""
        return None

    def static_data(self, shell: Any) -> Any:
        """What the container holds besides its children and their names."""
        return None

    def steps(self, cls: Any, shell: Any, count: int) -> Sequence[Any]:
        """The name or else the index of each child."""
        names = self.names(cls, shell)
        return range(count) if names is None else names

    def entries(self, node: Any) -> list[tuple[Path, Any]]:
        """Each child, after the path to it."""
        children, shell = self.split(node)
        steps = self.steps(type(node), shell, len(children))
        return [((step,), child) for step, child in zip(steps, children, strict=True)]


class TupleContainer(Container):
    """A plain tuple."""

    tag = "tuple"

    def split(self, node: Any) -> tuple[Sequence[Any], Any]:
        return node, None


class DequeContainer(Container):
    """A deque with its `maxlen`, which nest drops."""

    tag = "deque"

    def split(self, node: Any) -> tuple[Sequence[Any], Any]:
        return list(node), node.maxlen

    def join(self, cls: Any, shell: Any, children: list[Any]) -> Any:
        return cls(children, shell)


class ViewContainer(Container):
    """A range or a dict's view, which cannot hold other items."""

    tag = "view"

    def join(self, cls: Any, shell: Any, children: list[Any]) -> Any:
        return children


class NamedTupleContainer(Container):
    """A named tuple, or a subclass of one with a constructor of its own."""

    tag = "namedtuple"

    def join(self, cls: Any, shell: Any, children: list[Any]) -> Any:
        return tuple.__new__(cls, children)

    def names(self, cls: Any, shell: Any) -> Sequence[Any]:
        return [FieldName(name) for name in cls._fields]


class AttrsContainer(Container):
    """An instance of an attrs class."""

    tag = "attrs"

    def split(self, node: Any) -> tuple[Sequence[Any], Any]:
        return [getattr(node, field.name) for field in node.__attrs_attrs__], None

    def join(self, cls: Any, shell: Any, children: list[Any]) -> Any:
        pairs = list(zip(cls.__attrs_attrs__, children, strict=True))
        positional = [c for field, c in pairs if field.init and not field.kw_only]
        by_keyword = {
            getattr(field, "alias", field.name.lstrip("_")): child
            for field, child in pairs
            if field.init and field.kw_only
        }
        result = cls(*positional, **by_keyword)
        for field, child in pairs:
            if not field.init:
                object.__setattr__(result, field.name, child)
        return result

    def names(self, cls: Any, shell: Any) -> Sequence[Any]:
        return [FieldName(field.name) for field in cls.__attrs_attrs__]


class Opaque(NamedTuple):
    """Another library's static data, which can be compared but perhaps not hashed."""

    value: Any

    def __hash__(self) -> int:
        return 0


Opaque.__module__ = "extgen"


class TensorFlowContainer(Container):
    """An object with `__tf_flatten__` and `__tf_unflatten__`."""

    tag = "tensorflow"

    def split(self, node: Any) -> tuple[Sequence[Any], Any]:
        metadata, children = node.__tf_flatten__()
        return list(children), Opaque(metadata)

    def join(self, cls: Any, shell: Any, children: list[Any]) -> Any:
        return cls.__tf_unflatten__(shell.value, tuple(children))

    def static_data(self, shell: Any) -> Any:
        return shell.value


class FrozenMappingContainer(Container):
    """What a record stores for a `Mapping` field. Its keys may have mixed types."""

    tag = "mapping"

    def split(self, node: Any) -> tuple[Sequence[Any], Any]:
        keys = sorted_keys(node)
        return [node[key] for key in keys], keys

    def join(self, cls: Any, shell: Any, children: list[Any]) -> Any:
        return from_sorted(shell, children)

    def names(self, cls: Any, shell: Any) -> Sequence[Any]:
        return shell  # type: ignore[no-any-return]


class DictKeys(Keys):
    """The shell of any other mapping. As with `order`, `==` ignores its attributes."""

    __module__ = "extgen"
    factory: Any = None
    attributes: dict[str, Any] | None = None
    has_keys_as_attributes = False


class MappingContainer(Container):
    """Any other mapping. It is filled by sorted key, and keeps its own order."""

    tag = "dict"

    def __init__(self, *, needs_order: bool) -> None:
        self.needs_order = needs_order
        """Keys that cannot be sorted are refused, rather than sorted by type first."""

    def split(self, node: Any) -> tuple[Sequence[Any], Any]:
        order = tuple(node)
        try:
            keys = DictKeys(in_order(order))
        except TypeError:
            if self.needs_order:
                raise
            keys = DictKeys(sorted(order, key=sort_key))
        keys.order = order
        if type(node) is not dict and isinstance(node, dict):
            _note_state(node, keys)
        return [node[key] for key in keys], keys

    def join(self, cls: Any, shell: Any, children: list[Any]) -> Any:
        items = dict.fromkeys(shell.order)
        items.update(zip(shell, children, strict=True))
        if cls is dict:
            return items
        has_factory, failure = issubclass(cls, collections.defaultdict), None
        try:
            result = cls(shell.factory, items) if has_factory else cls(items)
            if len(result) == len(items) and all(key in result for key in items):
                return _with_attributes(result, shell)
        except TypeError as error:
            failure = error
        if issubclass(cls, dict):
            return _with_attributes(_filled(cls, shell, items), shell)
        raise cannot_rebuild(cls, "a dict of its items") from failure

    def static_data(self, shell: Any) -> Any:
        return shell.attributes or None

    def names(self, cls: Any, shell: Any) -> Sequence[Any]:
        return shell  # type: ignore[no-any-return]


def in_order(keys: Any) -> list[Any]:
    """A mapping's keys, sorted. Keys that have no order are a TypeError."""
    result = [*keys]
    try:
        result.sort()  # for a few keys, much faster than `sorted`
        # `sort` leaves keys that are partly ordered, such as sets, in any order.
        if not result or type(result[0]) is str or len(result) == 1:
            return result
        if all(map(operator.lt, result, result[1:])):
            return result
    except (TypeError, ArithmeticError):  # a Decimal NaN refuses to be ordered
        pass
    types = sorted({type(key).__name__ for key in keys})
    raise TypeError(
        f"nest flattens a mapping by sorted key, and the keys {describe(list(keys))} "
        f"({', '.join(types)}) cannot be sorted; use keys of one type that has an order"
    )


def _note_state(node: dict[Any, Any], keys: DictKeys) -> None:
    if isinstance(node, collections.defaultdict):
        keys.factory = node.default_factory
    attributes = getattr(node, "__dict__", None)
    if attributes is node:  # the usual way to read keys as attributes
        keys.has_keys_as_attributes = True
    elif attributes:
        keys.attributes = {
            name: value
            for name, value in attributes.items()
            if not (name in node and node[name] is value)
        }


def _filled(cls: Any, keys: DictKeys, items: dict[Any, Any]) -> Any:
    """For a subclass of dict whose constructor takes something other than its items."""
    result = cls.__new__(cls)
    if isinstance(result, collections.defaultdict):
        result.default_factory = keys.factory
    if keys.has_keys_as_attributes:
        object.__setattr__(result, "__dict__", result)
    base = collections.OrderedDict if issubclass(cls, collections.OrderedDict) else dict
    for key, item in items.items():
        base.__setitem__(result, key, item)
    return result


def _with_attributes(result: Any, keys: DictKeys) -> Any:
    # An object that the constructor made may be an index of the items, so that stays.
    for name, value in (keys.attributes or {}).items():
        if name not in vars(result) or isinstance(value, (str, int, float)):
            vars(result)[name] = value
    return result


def cannot_rebuild(cls: type, argument: str) -> TypeError:
    """The error for a class whose constructor does not take what `argument` says."""
    return TypeError(
        f"nest cannot rebuild a {cls.__name__} from {argument}; convert it to a "
        "plain container first, or give its class to extgen.register_composite"
    )
