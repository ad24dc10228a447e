"""How each kind of container is taken apart and put together again."""

import collections
import operator
from collections.abc import Mapping, Sequence
from typing import Any

from extgen.runtime.base.display import describe
from extgen.runtime.base.frozen_mapping import FrozenMapping, from_sorted, sorted_keys
from extgen.runtime.tree.structure import FieldName, Path


class Kind:
    """A kind of node. This base serves any sequence whose class takes its items."""

    def children(self, node: Any) -> Sequence[Any]:
        """What is directly inside the node, in flattening order."""
        return list(node)

    def names(self, node: Any) -> Sequence[Any] | None:
        """The key or field name of each child; None if children go by position."""
        return None

    def paths(self, node: Any) -> list[Path]:
        """The steps from the node to each child."""
        names = self.names(node)
        steps = range(len(self.children(node))) if names is None else names
        return [(step,) for step in steps]

    def rebuild(self, node: Any, children: list[Any]) -> Any:
        """A node like this one, with other children."""
        try:
            result = type(node)(children)
        except TypeError as error:
            raise _cannot_rebuild(node, "a list of its items") from error
        if len(result) != len(children):
            raise _cannot_rebuild(node, "a list of its items")
        return result


class ViewKind(Kind):
    """A range or a dict's view, which cannot hold other items."""

    def rebuild(self, node: Any, children: list[Any]) -> Any:
        return children


class NamedTupleKind(Kind):
    """A named tuple, or a subclass of one with a constructor of its own."""

    def names(self, node: Any) -> Sequence[Any]:
        return [FieldName(name) for name in node._fields]

    def rebuild(self, node: Any, children: list[Any]) -> Any:
        return tuple.__new__(type(node), children)


class AttrsKind(Kind):
    """An instance of an attrs class."""

    def children(self, node: Any) -> Sequence[Any]:
        return [getattr(node, field.name) for field in node.__attrs_attrs__]

    def names(self, node: Any) -> Sequence[Any]:
        return [FieldName(field.name) for field in node.__attrs_attrs__]

    def rebuild(self, node: Any, children: list[Any]) -> Any:
        pairs = list(zip(node.__attrs_attrs__, children, strict=True))
        positional = [c for field, c in pairs if field.init and not field.kw_only]
        by_keyword = {
            getattr(field, "alias", field.name.lstrip("_")): child
            for field, child in pairs
            if field.init and field.kw_only
        }
        result = type(node)(*positional, **by_keyword)
        for field, child in pairs:
            if not field.init:
                object.__setattr__(result, field.name, child)
        return result


class TensorFlowKind(Kind):
    """An object with `__tf_flatten__` and `__tf_unflatten__`."""

    def children(self, node: Any) -> Sequence[Any]:
        return list(node.__tf_flatten__()[1])

    def rebuild(self, node: Any, children: list[Any]) -> Any:
        return node.__tf_unflatten__(node.__tf_flatten__()[0], tuple(children))


class MappingKind(Kind):
    """Any mapping. It is filled in the order of its sorted keys, and keeps its own."""

    def children(self, node: Any) -> Sequence[Any]:
        return [node[key] for key in self.names(node)]

    def names(self, node: Any) -> Sequence[Any]:
        try:
            keys = sorted(node)
            require_total_order(keys)
            return keys
        except TypeError as error:
            raise unsortable(node) from error

    def rebuild(self, node: Any, children: list[Any]) -> Any:
        items = dict.fromkeys(node)
        items.update(zip(self.names(node), children, strict=True))
        cls, failure = type(node), None
        try:
            has_factory = isinstance(node, collections.defaultdict)
            result = cls(node.default_factory, items) if has_factory else cls(items)
            if len(result) == len(items) and all(key in result for key in items):
                return result
        except TypeError as error:
            failure = error
        if isinstance(node, dict):
            return _refilled(node, items)
        raise _cannot_rebuild(node, "a dict of its items") from failure


class FrozenMappingKind(MappingKind):
    """What a record stores for a `Mapping` field. Its keys may have mixed types."""

    def names(self, node: FrozenMapping[Any, Any]) -> Sequence[Any]:
        return sorted_keys(node)

    def rebuild(self, node: FrozenMapping[Any, Any], children: list[Any]) -> Any:
        return from_sorted(sorted_keys(node), children)


def _refilled(node: dict[Any, Any], items: dict[Any, Any]) -> Any:
    """For a subclass of dict whose constructor takes something other than its items."""
    result: Any = type(node).__new__(type(node))
    if isinstance(node, collections.defaultdict):
        result.default_factory = node.default_factory
    attributes = getattr(node, "__dict__", None)
    if attributes is node:  # the usual way to read keys as attributes
        object.__setattr__(result, "__dict__", result)
    elif attributes:
        vars(result).update(attributes)
    base = (
        collections.OrderedDict if isinstance(node, collections.OrderedDict) else dict
    )
    for key, item in items.items():
        base.__setitem__(result, key, item)
    return result


def require_total_order(keys: list[Any]) -> None:
    """Raise TypeError for keys, such as sets, that `sort` leaves in any order."""
    if not all(map(operator.lt, keys, keys[1:])):
        raise TypeError("the keys are only partly ordered")


def unsortable(mapping: Mapping[Any, Any]) -> TypeError:
    """The error for a mapping whose keys have no order."""
    types = sorted({type(key).__name__ for key in mapping})
    return TypeError(
        f"nest flattens a mapping by sorted key, and the keys {describe(list(mapping))} "
        f"({', '.join(types)}) cannot be sorted; use keys of one type that has an order"
    )


def _cannot_rebuild(node: object, argument: str) -> TypeError:
    return TypeError(
        f"nest cannot rebuild a {type(node).__name__} from {argument}; convert it to a "
        "plain container first, or give its class to extgen.register_composite"
    )
