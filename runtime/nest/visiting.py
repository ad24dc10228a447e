"""The functions that show each part of a structure, nodes too, to a function."""

from collections.abc import Callable
from typing import Any

from extgen.runtime.nest.levels import level_of
from extgen.runtime.nest.outline import IsLeaf
from extgen.runtime.nest.record_containers import EXPANDED, UNEXPANDED
from extgen.runtime.tree.depth import explains_depth
from extgen.runtime.tree.forms import Form
from extgen.runtime.tree.paths import Path, plain_path


class _MapToNone:
    def __repr__(self) -> str:
        return "MAP_TO_NONE"


MAP_TO_NONE: object = _MapToNone()
"""What the function given to `traverse` returns to replace a part with None."""


def traverse(
    fn: Callable[[Any], Any],
    structure: object,
    top_down: bool = True,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> Any:
    """The structure, with each node or leaf replaced by `fn(part)` unless that is None.

    Top down, a replaced part is not entered. Otherwise `fn` sees a node after its
    children, and with their replacements. Records are rebuilt unchecked.
    """
    return traverse_with_path(
        lambda _, part: fn(part), structure, top_down, expand_composites, is_leaf
    )


@explains_depth
def traverse_with_path(
    fn: Callable[[tuple[Any, ...], Any], Any],
    structure: object,
    top_down: bool = True,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> Any:
    """As `traverse`, but `fn` gets each part's path as its first argument."""
    table = EXPANDED if expand_composites else UNEXPANDED

    def visit(part: Any, form: Form, path: Path) -> Any:
        if form == "static":
            return part
        answer = fn(plain_path(path), part) if top_down else None
        if answer is None:
            is_stop = is_leaf is not None and is_leaf(part)
            if not is_stop and (level := level_of(part, form, table)):
                children = []
                for step, child, its_form in level.entries():
                    children.append(visit(child, its_form, (*path, step)))
                part = level.rebuild(children)
            if top_down or (answer := fn(plain_path(path), part)) is None:
                return part
        return None if answer is MAP_TO_NONE else answer

    return visit(structure, "leaf", ())
