"""The names that a function can see, and the name that reaches an object."""

import __future__

import inspect
import sys
from collections.abc import Mapping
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

    A direct name comes first, then one through the object's own module, then the
    shortest through at most `max_depth` modules. Classes are never looked into.
    """
    if (name := _name_in(namespace, obj)) is not None:
        return name

    home_name = getattr(obj, "__module__", None)
    home = sys.modules.get(home_name) if isinstance(home_name, str) else None
    if home is not None and (prefix := _name_in(namespace, home)) is not None:
        own_name = getattr(obj, "__name__", None)
        if isinstance(own_name, str) and vars(home).get(own_name) is obj:
            return f"{prefix}.{own_name}"
        if (name := _name_in(vars(home), obj)) is not None:
            return f"{prefix}.{name}"

    seen: set[int] = set()
    level = [("", namespace)]
    for _ in range(max_depth):
        deeper: list[tuple[str, Mapping[str, Any]]] = []
        for prefix, names in level:
            for key, value in list(names.items()):
                # `isinstance` would wake up lazy proxies through `__class__`.
                if issubclass(type(value), ModuleType) and id(value) not in seen:
                    seen.add(id(value))
                    if (name := _name_in(vars(value), obj)) is not None:
                        return f"{prefix}{key}.{name}"
                    deeper.append((f"{prefix}{key}.", vars(value)))
        level = deeper
    return None


def _name_in(namespace: Mapping[str, Any], obj: object) -> str | None:
    return next((name for name, value in list(namespace.items()) if value is obj), None)
