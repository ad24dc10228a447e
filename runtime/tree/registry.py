"""The names under which record classes and composites are saved."""

import enum
import os
import re
import sys
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, TypeVar

from extgen.runtime.base.suggestions import did_you_mean

_T = TypeVar("_T")


class Composite(NamedTuple):
    """How to take a third-party class apart and put it together again."""

    flatten: Callable[[Any], tuple[Iterable[Any], Hashable]]
    unflatten: Callable[[Any, list[Any]], Any]


class _Entry(NamedTuple):
    cls: type
    source_file: str | None


composites: dict[type, Composite] = {}
"""By exact class: a subclass would come back from `unflatten` as its base."""

built_in: dict[type, Composite] = {}
"""The composites that are a framework's tensors, which frameworks and nest take whole."""

class_listeners: list[Callable[[type], None]] = []
"""Called with each new record class, hand-written ones included, and composite."""

_entries: dict[str, _Entry] = {}
_composite_names: dict[type, str] = {}


def is_valid_name(name: str) -> bool:
    """Whether it is words joined by dots."""
    return re.fullmatch(r"[\w-]+(\.[\w-]+)*", name) is not None


def default_name(cls: type) -> str:
    """The name of a class that was not given one."""
    return f"{module_name(cls)}.{cls.__qualname__}"


def module_name(cls: type) -> str:
    """The class's module, by the same name in a spawned worker as in its parent."""
    return "__main__" if cls.__module__ == "__mp_main__" else cls.__module__


def register(cls: type, name: str) -> None:
    """Give the name to the class, unless a different class has it."""
    entry = _Entry(cls, getattr(sys.modules.get(cls.__module__), "__file__", None))
    earlier = _entries.get(name)
    if earlier is not None and earlier.cls is not cls:
        if not _is_redefinition(earlier, entry):
            raise ValueError(
                f"the name {name!r} belongs to {_origin(earlier)}, so "
                f"{_origin(entry)} cannot have it; give one of them another `name=`"
            )
        if entry.source_file is not None:  # rerunning a notebook's cell is routine
            import logging

            logging.getLogger("extgen").warning(
                "%s was defined again; the name %r now means the new class",
                _origin(entry),
                name,
            )
    _entries[name] = entry


def _is_redefinition(earlier: _Entry, later: _Entry) -> bool:
    if earlier.cls.__qualname__ != later.cls.__qualname__:
        return False
    if earlier.source_file is None or later.source_file is None:
        return module_name(earlier.cls) == module_name(later.cls)
    return os.path.realpath(earlier.source_file) == os.path.realpath(later.source_file)


def _origin(entry: _Entry) -> str:
    place = f" ({entry.source_file})" if entry.source_file else ""
    return default_name(entry.cls) + place


def announce(cls: type) -> None:
    """Tell the enabled frameworks about a new class."""
    for listener in class_listeners:
        listener(cls)


def lookup(name: str) -> type[Any]:
    """The record class or composite that is registered under this name."""
    if not isinstance(name, str):
        raise TypeError(f"a registered name is a str, not {type(name).__name__}")
    if name not in _entries:
        fix = did_you_mean(name, _entries, "import its module first")
        raise ValueError(f"no class is registered as {name!r}; {fix}")
    return _entries[name].cls


def find(name: str) -> type[Any] | None:
    """As `lookup`, but None for an unknown name."""
    return _entries[name].cls if name in _entries else None


def name_of(cls: type) -> str:
    """The name under which a record class or composite is saved.

    A hand-written subclass of a generated class has its base's name.
    """
    if not isinstance(cls, type):
        raise TypeError(f"name_of takes a class, not {type(cls).__name__}")
    if cls in _composite_names:
        return _composite_names[cls]
    if not hasattr(cls, "_schema_"):
        raise ValueError(
            f"{cls.__qualname__} is not registered: it is neither a generated record "
            "class nor given to extgen.register_composite"
        )
    return str(cls._schema_.name)


def register_composite(
    cls: type[_T],
    flatten: Callable[[_T], tuple[Iterable[Any], Hashable]],
    unflatten: Callable[[Any, list[Any]], _T],
    *,
    name: str,
) -> None:
    """Let a third-party class be a field, and go through nest, specs and storage.

    `flatten(value)` returns `(leaves, static)`: the arrays and a hashable rest.
    `unflatten(static, leaves)` is its inverse. Files hold the class under `name`.
    """
    if not isinstance(cls, type):
        raise TypeError(f"register_composite takes a class, not {cls!r}")
    if not callable(flatten) or not callable(unflatten):
        raise TypeError("flatten and unflatten must be functions")
    if not isinstance(name, str):
        raise TypeError(f"name must be a str, not {type(name).__name__}")
    if not is_valid_name(name):
        raise ValueError(f"{name!r} is not a name; write words joined by dots")
    is_known = cls.__module__.partition(".")[0] in ("builtins", "numpy", "extgen")
    if is_known or hasattr(cls, "_structures_") or issubclass(cls, enum.Enum):
        raise TypeError(f"extgen handles {cls.__qualname__} itself; wrap it in a class")
    if cls in built_in:
        register(cls, name)
        unflatten = _reading_both(
            built_in.pop(cls), _composite_names.pop(cls), unflatten
        )
        del composites[cls]
    if _composite_names.get(cls, name) != name:
        raise ValueError(
            f"{cls.__qualname__} is already registered as {_composite_names[cls]!r}, "
            f"so it cannot also be {name!r}"
        )
    register(cls, name)
    is_new = cls not in composites
    composites[cls] = Composite(_checked(flatten, cls.__qualname__), unflatten)
    _composite_names[cls] = name
    if is_new:
        announce(cls)


def register_built_in(
    cls: type, flatten: Callable[[Any], Any], unflatten: Callable[..., Any], name: str
) -> None:
    """A composite that `register_composite` may replace. Its static part starts with `name`."""

    def refuse(static: Any, leaves: list[Any]) -> Any:
        raise ValueError(
            f"this {cls.__name__} was taken apart by functions given to "
            "extgen.register_composite; register them first"
        )

    register(cls, name)
    ours = built_in[cls] = Composite(flatten, unflatten)
    composites[cls] = Composite(flatten, _reading_both(ours, name, refuse))
    _composite_names[cls] = name


def _reading_both(ours: Composite, name: str, theirs: Any) -> Callable[..., Any]:
    """An `unflatten` that never hands one registration what the other one wrote."""

    def unflatten(static: Any, leaves: list[Any]) -> Any:
        is_ours = type(static) is tuple and static[:1] == (name,)
        return (ours.unflatten if is_ours else theirs)(static, leaves)

    return unflatten


def _checked(flatten: Callable[[Any], Any], owner: str) -> Callable[[Any], Any]:
    """The function, with its usual mistakes reported at once rather than in a library."""

    def checked_flatten(value: Any) -> tuple[Iterable[Any], Hashable]:
        result = flatten(value)
        is_pair = isinstance(result, tuple | list) and len(result) == 2
        # A lone array would be taken for a list of its rows.
        if not is_pair or hasattr(result[0], "shape"):
            raise TypeError(
                f"the flatten of {owner} must return (leaves, static): "
                "a list of arrays, and a hashable value"
            )
        leaves, static = result
        if type(static).__hash__ is None:
            raise TypeError(
                f"the flatten of {owner} gave a {type(static).__name__}, so its static "
                "part is not hashable; return a tuple"
            )
        return leaves, static

    return checked_flatten
