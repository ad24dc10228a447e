"""Places inside a value."""

import functools
from typing import Any, TypeAlias

from extgen.runtime.base.torch_tracing import is_compiling

Path: TypeAlias = tuple[Any, ...]
"""Its steps are `FieldName`s, indexes and keys."""


class FieldName(str):
    """A step of a path that is an attribute, not a mapping's key."""

    __slots__ = ()
    __module__ = "extgen"


def plain_path(path: Path) -> Path:
    """A path as users get it, with each field name a plain `str`."""
    return tuple([str(step) if type(step) is FieldName else step for step in path])


class _Place(str):
    """Text that remembers its path, for an error to carry."""

    steps: Path


def format_path(root: str, path: Path) -> str:
    """A path as Python would spell it: `ToyStore.toys[1].price`. `root` may be one too."""
    text = root
    for step in path:
        text += f".{step}" if type(step) is FieldName else f"[{step!r}]"
    if is_compiling():
        return text
    place = _Place(text)
    place.steps = getattr(root, "steps", ()) + path
    return place


def field_place(root: str, name: str) -> str:
    """`format_path` for one field of the record at `root`."""
    if is_compiling():
        return f"{root}.{name}"
    return _field_place(root, getattr(root, "steps", ()), name)


@functools.lru_cache(maxsize=4096)
def _field_place(root: str, _steps: Path, name: str) -> str:
    """Equal texts may have other steps, so those are part of the key."""
    return format_path(root, (FieldName(name),))
