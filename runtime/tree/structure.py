"""Splits a field's value into leaves and a hashable structure, and joins them again.

A *form* says where a value keeps its leaves. It comes from the declared type or, for
unions, is remembered at construction, so splitting never looks at a leaf's type:

    "leaf"   "static"   "node"   ("each", form)   ("items", form, ...)

A node is a record or a composite. The last two forms fit tuples and mappings.
Generated modules spell forms out, so these five are fixed for ever.

A *structure* is a value without its leaves. Its second item counts them:

    ("leaf", 1)                  ("tuple", count, children)
    ("static", 0, value)         ("mapping", count, children, Keys)
    ("node", count, cls, static)

A record's `static` has one entry for each field that is not simply an array: the value
of a field that cannot hold leaves, and the structure of any other.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from extgen.runtime.base.frozen_mapping import FrozenMapping, from_sorted, sorted_keys
from extgen.runtime.base.tensors import is_array
from extgen.runtime.tree.registry import composites
from extgen.runtime.tree.statics import statics_equal

Form: TypeAlias = str | tuple[Any, ...]
Structure: TypeAlias = tuple[Any, ...]
Path: TypeAlias = tuple[Any, ...]

LEAF: Structure = ("leaf", 1)


class Node:
    """The part of `Record` that this module needs to know."""

    __slots__ = ()


class Flattened(NamedTuple):
    """Stands in for a node that is already taken apart, as in a spec."""

    cls: type
    leaves: Iterable[Any]
    static: Hashable


class FieldName(str):
    """A step of a path that is a record's field, not a mapping's key."""

    __slots__ = ()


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


def form_of(value: Any, is_leaf: Callable[[Any], bool] = is_array) -> Form:
    """The form of a value that has been checked, so that its leaves are arrays."""
    if value is None:
        return "static"
    if type(value) is tuple or type(value) is FrozenMapping:
        forms = [form_of(item, is_leaf) for item in _items(value)]
        return "static" if all(f == "static" for f in forms) else ("items", *forms)
    if is_leaf(value):
        return "leaf"
    return "node" if is_node(value) or type(value) is Flattened else "static"


def form_in(structure: Structure) -> Form:
    """The form of the value that `join` makes of this structure."""
    if structure[0] in ("tuple", "mapping"):
        return ("items", *[form_in(child) for child in structure[2]])
    return structure[0]  # type: ignore[no-any-return]


def _items(container: Any) -> Any:
    if type(container) is tuple:
        return container
    items = container._items
    return [items[key] for key in sorted_keys(container)]


def split(value: Any, form: Form, leaves: list[Any]) -> Structure:
    """Append the value's leaves to `leaves` and return its structure."""
    if form == "leaf":
        leaves.append(value)
        return LEAF
    if form == "node":
        if type(value) is Flattened:
            cls, own_leaves, static = value
        else:
            cls = type(value)
            own_leaves, static = flatten_node(value)
        start = len(leaves)
        leaves += own_leaves
        return ("node", len(leaves) - start, cls, static)
    if form == "static":
        return ("static", 0, value)

    start = len(leaves)
    items = _items(value)
    if form[0] == "items":
        pairs = zip(items, form[1:], strict=True)
        children = tuple([split(item, each, leaves) for item, each in pairs])
    elif form[1] == "leaf":
        leaves += items
        children = (LEAF,) * len(items)
    else:
        children = tuple([split(item, form[1], leaves) for item in items])
    if type(value) is tuple:
        return ("tuple", len(leaves) - start, children)
    return ("mapping", len(leaves) - start, children, sorted_keys(value))


def join(
    structure: Structure,
    leaves: Iterator[Any],
    make_node: Callable[[Any, Any, list[Any]], Any] = unflatten_node,
) -> Any:
    """The inverse of `split`. It takes exactly as many leaves as the structure has."""
    kind = structure[0]
    if kind == "leaf":
        return next(leaves)
    if kind == "node":
        _, count, cls, static = structure
        return make_node(cls, static, [next(leaves) for _ in range(count)])
    if kind == "static":
        return structure[2]
    items = [join(child, leaves, make_node) for child in structure[2]]
    return tuple(items) if kind == "tuple" else from_sorted(structure[3], items)


def map_leaves(function: Callable[[Any], Any], value: Any, form: Form) -> Any:
    """The value with each of its leaves replaced."""
    leaves: list[Any] = []
    structure = split(value, form, leaves)
    return join(structure, iter([function(leaf) for leaf in leaves]))


def node_structure(value: Any) -> tuple[list[Any], Structure]:
    """A record's or composite's leaves and structure."""
    leaves: list[Any] = []
    return leaves, split(value, "node", leaves)


def children_of(structure: Structure) -> list[tuple[Any, Structure]]:
    """Each step into a structure, in flattening order, with the structure there.

    A step is a `FieldName`, an index or a key. A composite's leaves go by index.
    """
    kind = structure[0]
    if kind == "tuple":
        return list(enumerate(structure[2]))
    if kind == "mapping":
        return list(zip(structure[3], structure[2], strict=True))
    if kind != "node":
        return []
    _, count, cls, static = structure
    if not issubclass(cls, Node):
        return [(index, LEAF) for index in range(count)]
    return [(FieldName(name), part) for name, part in cls._structures_(static).items()]


def leaf_paths(structure: Structure, prefix: Path = ()) -> list[Path]:
    """The path of each leaf, in flattening order."""
    if structure[0] == "leaf":
        return [prefix]
    return [
        path
        for step, child in children_of(structure)
        if child[1]
        for path in leaf_paths(child, (*prefix, step))
    ]


def first_difference(
    a: Structure, b: Structure, prefix: Path = ()
) -> tuple[Path, Structure, Structure] | None:
    """The path of the innermost first place where two structures differ, and both."""
    if statics_equal(a, b):
        return None
    if a[0] == b[0] and (a[0] != "node" or a[2] is b[2]):
        ours, theirs = children_of(a), children_of(b)
        if [step for step, _ in ours] == [step for step, _ in theirs]:
            for (step, x), (_, y) in zip(ours, theirs, strict=True):
                if found := first_difference(x, y, (*prefix, step)):
                    return found
    return prefix, a, b


def describe_structure(structure: Structure) -> str:
    """A structure's outermost level, for an error message."""
    match structure:
        case ("static", _, value):
            return repr(value)
        case ("tuple", _, children):
            return f"a tuple of {len(children)}"
        case ("mapping", _, _, keys):
            return f"a mapping with keys {list(keys)}"
        case ("node", _, cls, static):
            detail = "" if issubclass(cls, Node) else f" with {static!r}"
            return f"a {cls.__name__}{detail}"
    return "an array"


def format_path(root: str, path: Path) -> str:
    """A path as Python would spell it: `ToyStore.toys[1].price`."""
    steps = (f".{s}" if type(s) is FieldName else f"[{s!r}]" for s in path)
    return root + "".join(steps)
