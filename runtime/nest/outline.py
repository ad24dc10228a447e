"""A structure, opened as far as `is_leaf` lets it be."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from extgen.runtime.base.display import describe
from extgen.runtime.nest.levels import Level, level_of
from extgen.runtime.tree.depth import refuse_cycle_or_depth
from extgen.runtime.tree.forms import Form
from extgen.runtime.tree.paths import Path
from extgen.runtime.tree.table import ContainerTable

IsLeaf: TypeAlias = Callable[[Any], object] | None


class Part(NamedTuple):
    """A node or a leaf of an outline, or a static value in a record."""

    value: Any
    form: Form
    level: Level | None = None
    parts: Iterable["Part"] = ()
    is_stop: bool = False
    """`is_leaf` took it, so anything may stand in its place in another structure."""


class Outline:
    """Asks `is_leaf` once about each part, parents first, and keeps the answers."""

    def __init__(
        self, structure: Any, table: ContainerTable, is_leaf: IsLeaf = None
    ) -> None:
        if is_leaf is not None and not callable(is_leaf):
            raise TypeError(
                f"is_leaf must be a function of one part, got {describe(is_leaf)}"
            )
        self.table, self.is_leaf = table, is_leaf
        self.paths: list[Path] = []
        self.leaves: list[Any] = []
        try:
            self.root = self._open(structure, "leaf", ())
        except RecursionError:
            refuse_cycle_or_depth(structure)
            raise

    def _open(self, value: Any, form: Form, path: Path) -> Part:
        if form == "static":
            return Part(value, form)
        is_stop = self.is_leaf is not None and bool(self.is_leaf(value))
        level = None if is_stop else level_of(value, form, self.table)
        if level is None:
            self.paths.append(path)
            self.leaves.append(value)
            return Part(value, form, is_stop=is_stop)
        parts = []
        for step, child, its_form in level.entries():
            parts.append(self._open(child, its_form, (*path, step)))
        return Part(value, form, level, parts)

    def rebuild(self, leaves: Iterable[Any]) -> Any:
        """The structure with these leaves, which are as many as its own."""
        try:
            return _filled(self.root, iter([*leaves]))
        except RecursionError:
            refuse_cycle_or_depth(self.root.value)
            raise


def _filled(part: Part, leaves: Iterator[Any]) -> Any:
    if part.level is None:
        return part.value if part.form == "static" else next(leaves)
    children = []
    for each in part.parts:  # no comprehension, so that it goes as deep as `_open`
        children.append(_filled(each, leaves))
    return part.level.rebuild(children)
