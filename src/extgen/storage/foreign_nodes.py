"""What a file keeps of the parts of another library's node that it cannot restore.

They come from `like`, so the file holds enough to tell when `like` has other ones.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from extgen.runtime.interface import Exact, FieldTypeError
from extgen.storage.stored import StoredOpaque

MOST_LEVELS = 12
_PLAIN = (type(None), bool, int, float, str)


def function_name(value: Any) -> str | None:
    """The name of a function or a class; None for what may carry state of its own."""
    if type(value) is functools.partial:
        name, keywords = function_name(value.func), sorted(value.keywords.items())
        arguments = (*value.args, *value.keywords.values())
        if name is None or not all(type(each) in _PLAIN for each in arguments):
            return None
        parts = [name, *map(repr, value.args), *[f"{k}={v!r}" for k, v in keywords]]
        return f"partial({', '.join(parts)})"
    name, owner = (getattr(value, each, None) for each in ("__name__", "__self__"))
    is_function = callable(value) and (owner is None or inspect.ismodule(owner))
    return name if is_function and type(name) is str else None


def static_outline(value: Any, encode: Callable[[Any], Any], depth: int = 0) -> Any:
    """The tree for a node's static data, with a name for each part that has none."""

    def inner(item: Any) -> Any:
        return static_outline(item, encode, depth + 1)

    if depth < MOST_LEVELS:
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            fields = [each.name for each in dataclasses.fields(value) if each.compare]
            value = {name: getattr(value, name, None) for name in fields}
        if isinstance(value, Mapping):
            pairs = [["tuple", [inner(k), inner(v)]] for k, v in value.items()]
            return ["tuple", sorted(pairs, key=repr)]
        if isinstance(value, tuple | list):
            return ["tuple", [inner(item) for item in value]]
        try:
            return encode(value)
        except FieldTypeError:
            pass
    return ["opaque", function_name(value) or type(value).__name__]


def innermost_difference(saved: Any, given: Any) -> tuple[Any, Any] | None:
    """The smallest parts in which two decoded outlines differ, each after its key."""
    if Exact(saved) == Exact(given):
        return None
    if type(saved) is StoredOpaque and saved.name == type(given).__name__:
        return None  # an older format had no tree for this type
    if type(saved) is tuple and type(given) is tuple and len(saved) == len(given):
        inner = next(filter(None, map(innermost_difference, saved, given)), None)
        is_entry = len(saved) == 2 and type(saved[0]) is str
        if inner is None or not (is_entry and type(saved[1]) is not tuple):
            return inner
    return saved, given


def opaque(value: Any) -> StoredOpaque | None:
    """How a file holds a function that is a leaf of a node; None for other leaves."""
    name = function_name(value)
    return None if name is None else StoredOpaque(name)
