"""Stand-ins for the containers of a `Dynamic` field, while a framework takes it apart.

Left to itself, a framework would take other things for containers, order their children
otherwise, and perhaps count None as a leaf.
"""

from typing import Any, Literal

from extgen.runtime.interface import TREES, FieldName, is_node


class Branch:
    """One whose children go by position. Unflattening gives the container again."""

    __slots__ = ("container",)
    step_kind: Literal["attribute", "index", "key"] = "index"

    def __init__(self, container: Any) -> None:
        self.container = container


class KeyedBranch(Branch):
    """One whose children go by key."""

    __slots__ = ()
    step_kind = "key"


class NamedBranch(Branch):
    """One whose children are attributes."""

    __slots__ = ()
    step_kind = "attribute"


def as_branch(value: Any) -> Any:
    """The stand-in for a container or None; anything else as it is."""
    if value is None:
        return Branch(None)
    container = None if is_node(value) else TREES.of(value)
    if container is None:
        return value
    names = container.names(type(value), container.split(value)[1])
    if not names:
        return Branch(value)
    return NamedBranch(value) if type(names[0]) is FieldName else KeyedBranch(value)
