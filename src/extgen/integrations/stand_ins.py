"""Stand-ins for containers that a framework would take apart otherwise than extgen does.

One exists only while a tree is taken apart: unflattening gives the container again.
Pickled tree definitions and exported programs name these classes.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from extgen.runtime.interface import (
    BY_TAG,
    TREES,
    Exact,
    FieldName,
    Form,
    FrozenMapping,
    Keys,
    form_contains,
    from_sorted,
    is_node,
    item_forms,
    sorted_keys,
)

StepKind = Literal["attribute", "index", "key"]


class Branch:
    """For None or a container of a `Dynamic` field, whose children go by position."""

    __slots__ = ("container",)
    __module__ = "extgen"
    step_kind: StepKind = "index"

    def __init__(self, container: Any) -> None:
        self.container = container

    def flatten(self) -> tuple[list[Any], Any]:
        container = TREES.of(self.container)
        if container is None:
            return [], None
        children, shell = container.split(self.container)
        cls, order = type(self.container), None
        if cls is dict or cls is FrozenMapping:
            order, shell = shell.order, tuple(shell)  # `torch.export` takes no subclass
        static = Exact((container.tag, cls, shell), order)
        return [_as_branch(child) for child in children], static

    @staticmethod
    def unflatten(static: Any, children: Iterable[Any]) -> Any:
        if static is None:
            return None
        tag, cls, shell = static.value
        if static.order is not None:
            shell = BY_TAG[tag].split(cls(dict.fromkeys(static.order)))[1]
        return BY_TAG[tag].join(cls, shell, [as_value(child) for child in children])

    def steps(self) -> Sequence[Any]:
        container = TREES.of(self.container)
        entries = [] if container is None else container.entries(self.container)
        return [str(s) if type(s) is FieldName else s for (s,), _ in entries]


class KeyedBranch(Branch):
    """One whose children go by key."""

    __module__ = "extgen"
    step_kind = "key"


class NamedBranch(Branch):
    """One whose children are attributes."""

    __module__ = "extgen"
    step_kind = "attribute"


class MixedTuple:
    """For a `tuple[int, np.ndarray]` and the like, so that its static values stay static."""

    __slots__ = ("container", "forms", "keys", "opens_trees")
    __module__ = "extgen"
    step_kind: StepKind = "index"

    def __init__(self, container: Any, form: Form, opens_trees: bool) -> None:
        self.container, self.opens_trees = container, opens_trees
        is_tuple = type(container) is tuple
        self.keys: Any = range(len(container)) if is_tuple else sorted_keys(container)
        self.forms = item_forms(form, len(container))

    def flatten(self) -> tuple[list[Any], Any]:
        children = []
        entries: list[tuple[Any] | None] = []
        for key, form in zip(self.keys, self.forms, strict=True):
            item = self.container[key]
            entries.append((item,) if form == "static" else None)
            if form != "static":
                children.append(as_child(item, form, self.opens_trees))
        order = self.keys.order if self.step_kind == "key" else None
        return children, Exact((tuple(self.keys), tuple(entries)), order)

    @staticmethod
    def unflatten(static: Any, children: Iterable[Any]) -> Any:
        (_, entries), order = static
        rest = iter(children)
        items = [as_value(next(rest)) if e is None else e[0] for e in entries]
        return tuple(items) if order is None else from_sorted(Keys.of(order), items)

    def steps(self) -> Sequence[Any]:
        pairs = zip(self.keys, self.forms, strict=True)
        return [key for key, form in pairs if form != "static"]


class MixedMapping(MixedTuple):
    """Likewise for a `Mapping[str, np.ndarray | None]`."""

    __module__ = "extgen"
    step_kind = "key"


def as_child(value: Any, form: Form, opens_trees: bool) -> Any:
    """A field or an item, as the framework is to see it.

    With `opens_trees`, our table takes `Dynamic` values apart. JAX does that itself.
    """
    if isinstance(form, str):
        return _as_branch(value) if opens_trees and form == "tree" else value
    if form_contains(form, "static") or (opens_trees and form_contains(form, "tree")):
        if type(value) is tuple:
            return MixedTuple(value, form, opens_trees)
        if type(value) is FrozenMapping:
            return MixedMapping(value, form, opens_trees)
    return value


def _as_branch(value: Any) -> Any:
    if value is None:
        return Branch(None)
    container = None if is_node(value) else TREES.of(value)
    if container is None:
        return value
    names = container.names(type(value), container.split(value)[1])
    if not names:
        return Branch(value)
    return NamedBranch(value) if type(names[0]) is FieldName else KeyedBranch(value)


def as_value(child: Any) -> Any:
    """The inverse of `as_child`, for functions that go only one level deep."""
    return child.container if isinstance(child, (MixedTuple, Branch)) else child
