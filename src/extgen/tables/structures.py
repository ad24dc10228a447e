"""Holds a `Dynamic` field to one structure throughout a table."""

from typing import Any

from extgen.runtime.interface import (
    Path,
    Structure,
    children_of,
    class_of,
    format_path,
    split,
    tag_of,
)
from extgen.tables.variants import Tally


class OneStructure:
    """The containers and keys of the first row. Leaves and records' fields may differ."""

    def __init__(self, path: str, tally: Tally) -> None:
        self.path, self.tally = path, tally
        self.first: dict[Path, Any] | None = None

    def require(self, value: Any) -> None:
        """Refuse a value that has another structure."""
        found: dict[Path, Any] = {}
        _outline(split(value, "tree", [], self.path), (), found)
        if self.first is None:
            self.first = found
            self.tally.undo.append(self._forget)
        if found == self.first:
            return
        first = self.first
        steps = next(s for s in (*first, *found) if first.get(s) != found.get(s))
        raise ValueError(
            f"{format_path(self.path, steps)} is {_noun(found.get(steps))} here but "
            f"{_noun(first.get(steps))} in the first row, and a Dynamic field must keep "
            "one structure in a table; give every row the same containers and keys, or "
            "declare the field as an optional, a tuple or a Mapping"
        )

    def _forget(self) -> None:
        self.first = None


def _outline(structure: Structure, steps: Path, found: dict[Path, Any]) -> None:
    tag = tag_of(structure)
    found[steps] = class_of(structure) or ("a leaf" if tag == "leaf" else "None")
    for step, child in () if tag == "node" else children_of(structure):
        _outline(child, (*steps, step), found)


def _noun(found: Any) -> str:
    return f"a {found.__name__}" if isinstance(found, type) else found or "missing"
