"""Places inside a value."""

from typing import Any, TypeAlias

Path: TypeAlias = tuple[Any, ...]
"""Its steps are `FieldName`s, indexes and keys."""


class FieldName(str):
    """A step of a path that is an attribute, not a mapping's key."""

    __slots__ = ()
    __module__ = "extgen"


def plain_path(path: Path) -> Path:
    """A path as users get it, with each field name a plain `str`."""
    return tuple([str(step) if type(step) is FieldName else step for step in path])


def format_path(root: str, path: Path) -> str:
    """A path as Python would spell it: `ToyStore.toys[1].price`."""
    steps = (f".{s}" if type(s) is FieldName else f"[{s!r}]" for s in path)
    return root + "".join(steps)
