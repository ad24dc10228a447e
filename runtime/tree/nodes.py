"""Nodes are records and composites: values that flatten themselves."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from extgen.runtime.tree.registry import composites


class Node:
    """The part of `Record` that this layer needs to know."""

    __slots__ = ()

    def _values_(self) -> dict[str, Any]:
        """The fields by name, in declared order."""
        raise NotImplementedError

    def _parts_(self) -> dict[str, tuple[Any, Any]]:
        """All that it holds, by name and in flattening order, each with its form."""
        raise NotImplementedError

    def _with_parts_(self, values: dict[str, Any]) -> Any:
        """An unchecked copy, with a value for each of `_parts_` and the same forms."""
        raise NotImplementedError


class Flattened(NamedTuple):
    """Stands in for a node that is already taken apart, as in a spec."""

    cls: type
    leaves: Iterable[Any]
    static: Hashable


def is_node(value: object) -> bool:
    """Whether the value is a record or a composite."""
    return isinstance(value, Node) or type(value) in composites


def flatten_node(value: Any) -> tuple[list[Any], Hashable]:
    """`flatten()` for a record or a composite."""
    if isinstance(value, Node):
        return value.flatten()  # type: ignore[attr-defined, no-any-return]
    leaves, static = composites[type(value)].flatten(value)
    return list(leaves), static


def unflatten_node(cls: Any, static: Hashable, leaves: list[Any]) -> Any:
    """`unflatten()` for a record class or a composite."""
    if issubclass(cls, Node):
        return cls.unflatten(static, leaves)
    return composites[cls].unflatten(static, leaves)
