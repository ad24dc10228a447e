"""The names that a function can see, and the name that reaches an object."""

import __future__

import inspect
import itertools
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import ModuleType
from typing import Any


def getnamespace(function: Any) -> dict[str, Any]:
    """A new dict of the function's globals, with its closure variables on top.

    A closure variable that is not yet bound is skipped. A builtin has no namespace,
    which is an AttributeError.
    """
    namespace = dict(function.__globals__)
    cells = function.__closure__ or ()
    for name, cell in zip(function.__code__.co_freevars, cells, strict=True):
        with suppress(ValueError):
            namespace[name] = cell.cell_contents
    return namespace


def getmembers(
    obj: object, predicate: Callable[[Any], object] | None = None
) -> list[tuple[str, Any]]:
    """The attributes of the object itself that satisfy `predicate`, sorted by name."""
    members = inspect.getmembers(obj)
    return [member for member in members if predicate is None or predicate(member[1])]


def getfutureimports(function: object) -> tuple[str, ...]:
    """The `__future__` features that a function's or method's module imports."""
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        return ()
    present = {id(value) for value in getattr(function, "__globals__", {}).values()}
    features = sorted(__future__.all_feature_names)
    return tuple(name for name in features if id(getattr(__future__, name)) in present)


def getqualifiedname(
    namespace: Mapping[str, Any], obj: object, max_depth: int = 5
) -> str | None:
    """A dotted name that evaluates to `obj` in `namespace`, or None.

    It is the shortest through at most `max_depth` modules, beside the object's own
    module, which comes before others. Classes are never looked into.
    """
    home_name = getattr(obj, "__module__", None)
    home = sys.modules.get(home_name) if isinstance(home_name, str) else None
    name_at_home = None
    if home is not None:
        own_name = getattr(obj, "__name__", None)
        has_it = isinstance(own_name, str) and vars(home).get(own_name) is obj
        name_at_home = own_name if has_it else _name_among([("", vars(home))], obj)

    seen: set[int] = set()
    level = [("", namespace)]
    for depth in itertools.count():
        if name := _name_among(level, obj):
            return name
        if name_at_home and (name := _name_among(level, home)):
            return f"{name}.{name_at_home}"
        if depth >= max_depth or not level:
            break
        outer, level = level, []
        for prefix, names in outer:
            for key, value in list(names.items()):
                # `isinstance` would wake up lazy proxies through `__class__`.
                if issubclass(type(value), ModuleType) and id(value) not in seen:
                    seen.add(id(value))
                    level.append((f"{prefix}{key}.", vars(value)))
    return None


def _name_among(level: list[tuple[str, Mapping[str, Any]]], obj: object) -> str | None:
    for prefix, names in level:
        for name, value in list(names.items()):
            if value is obj:
                return f"{prefix}{name}"
    return None
