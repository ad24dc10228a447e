"""Splits a field's value into leaves and a structure, and joins them again.

A *form* says where a value keeps its leaves. It comes from the declared type or, for
unions, is remembered at construction, so splitting need not look at a leaf's type:

    "leaf"   "static"   "node"   ("each", form)   ("items", form, ...)   "tree"
    "per_sample"

A node is a record or a composite. "each" and "items" fit tuples and mappings. Only a
"tree" is read as it is, by the table of containers. Generated modules and pickles
spell forms out.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from extgen.runtime import tree
from extgen.runtime.base.frozen_mapping import FrozenMapping, from_sorted, sorted_keys
from extgen.runtime.base.tensors import is_array
from extgen.runtime.tree.cells import PER_SAMPLE, snapshot, thawed
from extgen.runtime.tree.depth import refuse_cycle_or_depth
from extgen.runtime.tree.nodes import (
    Flattened,
    Node,
    flatten_node,
    is_node,
    unflatten_node,
)
from extgen.runtime.tree.paths import Path, format_path
from extgen.runtime.tree.rows import same_rows
from extgen.runtime.tree.structure import LEAF, TREE_LEAF, Structure, of_container

Form: TypeAlias = str | tuple[Any, ...]


def form_of(
    value: Any, is_leaf: Callable[[Any], bool] = is_array, *, trees: bool = False
) -> Form:
    """The form of a value that has been checked, so that its leaves are arrays.

    With `trees` it may be anything, and what could not be static is a "tree".
    """
    if value is None:
        return "static"
    if type(value) is tuple or type(value) is FrozenMapping:
        forms = [form_of(item, is_leaf, trees=trees) for item in _items(value)]
        return "static" if all(f == "static" for f in forms) else ("items", *forms)
    if is_leaf(value):
        return "leaf"
    if is_node(value) or type(value) is Flattened:
        return "node"
    return "tree" if trees and not _can_be_static(value, is_leaf) else "static"


def _can_be_static(value: Any, is_leaf: Callable[[Any], bool]) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    leaves: list[Any] = []
    split(value, "tree", leaves)
    return not any(map(is_leaf, leaves))


def form_in(structure: Structure) -> Form:
    """The form of the value that `join` makes of this structure."""
    tag: str = structure[0]
    if tag in ("tuple", "mapping"):
        return ("items", *[form_in(child) for child in structure[2]])
    return "tree" if tag in tree.table.BY_TAG or structure == TREE_LEAF else tag


def form_contains(form: Form, part: str) -> bool:
    """Whether a form is one of the simple ones, or has it inside."""
    if isinstance(form, str):
        return form == part
    return any(form_contains(each, part) for each in form[1:])


def _items(container: Any) -> Any:
    if type(container) is tuple:
        return container
    return list(map(container.get, sorted_keys(container)))


def split(value: Any, form: Form, leaves: list[Any], place: str = "") -> Structure:
    """Append the value's leaves to `leaves` and return its structure.

    `place` names the value, should it contain itself. A placeholder that an unchecked
    rebuild put in place of a node, a tuple or a mapping is a leaf.
    """
    if form == "leaf":
        leaves.append(value)
        return LEAF
    if form == "static":
        return ("static", 0, value)
    start = len(leaves)
    try:
        if form == "node":
            cls = type(value)
            if cls is Flattened:
                cls, own_leaves, static = value
            elif isinstance(value, Node):
                own_leaves, static = value.flatten()  # type: ignore[attr-defined]
            elif is_node(value):
                own_leaves, static = flatten_node(value)
            else:
                return split(value, "leaf", leaves)
            leaves += own_leaves
            return ("node", len(leaves) - start, cls, static)
        if form == "tree":
            return split_tree(value, leaves)
    except RecursionError:
        refuse_cycle_or_depth(value, place)
        raise
    if form == PER_SAMPLE:
        return (PER_SAMPLE, 0, snapshot(value))
    if not has_items(value, form):
        return split(value, "leaf", leaves)
    items = _items(value)
    if form[0] == "each" and form[1] == "leaf":
        leaves += items
        children = (LEAF,) * len(items)
    elif form == ("each", "node"):
        children = _split_nodes(items, leaves)
    elif place:
        steps = range(len(items)) if type(value) is tuple else sorted_keys(value)
        parts = zip(items, item_forms(form, len(items)), steps, strict=True)
        children = tuple([split(x, f, leaves, f"{place}[{s!r}]") for x, f, s in parts])
    elif form[0] == "items":
        pairs = zip(items, form[1:], strict=True)
        children = tuple([split(item, each, leaves) for item, each in pairs])
    else:
        children = tuple([split(item, form[1], leaves) for item in items])
    if type(value) is tuple:
        return ("tuple", len(leaves) - start, children)
    return ("mapping", len(leaves) - start, children, sorted_keys(value))


def _split_nodes(items: Any, leaves: list[Any]) -> tuple[Structure, ...]:
    """`split` for each item, without a call for each that is a record."""
    children = []
    try:
        for item in items:
            if isinstance(item, Node):
                own, static = item.flatten()  # type: ignore[attr-defined]
                leaves += own
                children.append(("node", len(own), type(item), static))
            else:
                children.append(split(item, "node", leaves))
    except RecursionError:
        refuse_cycle_or_depth(item)
        raise
    return tuple(children)


def has_items(value: Any, form: Form) -> bool:
    """Whether the form is that of a tuple or a mapping, and the value fits it."""
    return (type(value) is tuple or type(value) is FrozenMapping) and (
        form[0] == "each" or (form[0] == "items" and len(value) == len(form) - 1)
    )


def item_forms(form: Form, count: int) -> Any:
    """The form of each item of a tuple or a mapping."""
    return form[1:] * count if form[0] == "each" else form[1:]


def split_tree(value: Any, leaves: list[Any]) -> Structure:
    """`split` for the form "tree", which leaves a RecursionError to its caller."""
    if value is None:
        return ("static", 0, None)
    if is_node(value) or type(value) is Flattened:
        return split(value, "node", leaves)
    container = tree.table.TREES.of(value)
    if container is None:
        leaves.append(value)
        return TREE_LEAF
    children, shell = container.split(value)
    known_leaves, parts = tree.table.TREES.leaves, []
    for child in children:
        if type(child) in known_leaves:
            leaves.append(child)
            parts.append(TREE_LEAF)
        else:
            parts.append(split_tree(child, leaves))
    return of_container(container.tag, type(value), shell, parts)


def join(
    structure: Structure,
    leaves: Iterator[Any],
    make_node: Callable[[Any, Any, list[Any]], Any] = unflatten_node,
) -> Any:
    """The inverse of `split`. It takes exactly as many leaves as the structure has."""
    tag = structure[0]
    if tag == "leaf":
        return next(leaves)
    if tag == "node":
        _, count, cls, static = structure
        return make_node(cls, static, [next(leaves) for _ in range(count)])
    if tag == "static":
        return structure[2]
    if tag == PER_SAMPLE:
        return thawed(structure[2])
    items = []
    for child in structure[2]:  # no comprehension, so that it goes as deep as `split`
        items.append(next(leaves) if child is LEAF else join(child, leaves, make_node))
    if tag == "tuple":
        return tuple(items)
    if tag == "mapping":
        return from_sorted(structure[3], items)
    return tree.table.BY_TAG[tag].join(structure[4], structure[3], items)


def map_leaves(function: Callable[[Any], Any], value: Any, form: Form) -> Any:
    """The value with each of its leaves replaced by one that has the same rows."""
    leaves: list[Any] = []
    structure = split(value, form, leaves)
    return join(same_rows(structure), iter([function(leaf) for leaf in leaves]))


def outermost(value: Any, prefix: Path = ()) -> Iterator[tuple[Path, Any]]:
    """All in a tree that is no container, nodes and None too, each after its path."""
    container = None if is_node(value) else tree.table.TREES.of(value)
    if container is None:
        yield prefix, value
    else:
        for steps, child in container.entries(value):
            yield from outermost(child, (*prefix, *steps))


def map_outermost(function: Callable[[Any, str], Any], value: Any, place: str) -> Any:
    """A tree with `function(item, its place)` for all that is no container, nodes too.

    A container in which nothing changes is kept, or copied if it is a list or a dict.
    """
    container = None if is_node(value) else tree.table.TREES.of(value)
    if container is None:
        return function(value, place)
    children, shell = container.split(value)
    steps = container.steps(type(value), shell, len(children))
    items = []
    for step, child in zip(steps, children, strict=True):
        items.append(map_outermost(function, child, format_path(place, (step,))))
    if all(map(operator.is_, items, children)):
        import copy  # not for every generated module to load

        return copy.copy(value) if isinstance(value, (list, dict)) else value
    return container.join(type(value), shell, items)
