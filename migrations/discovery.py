"""Finds a package's public record classes that hold arrays, by the documented rule."""

import dataclasses
import importlib
import inspect
import re
import sys
import typing
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from extgen.codegen.stubgen.live_annotations import is_array_class, mentioned
from extgen.runtime.tree.pytree_nodes import JaxNode

_NOT_PUBLIC = re.compile(r"_.*|tests?|test_.*|.*_test|conftest")
_ARRAY_WORDS = re.compile(r"Array|Tensor|ndarray|PyTree")


class Census(NamedTuple):
    classes: list[type]
    unimportable: list[str]
    """The modules that need something that is not installed."""


def census(package: str, every: int) -> Census:
    """The classes that every so many of the package's public modules offer."""
    classes: dict[type, None] = {}
    unimportable = []
    for name in _public_modules(importlib.import_module(package))[::every]:
        try:
            module = importlib.import_module(name)
        except (Exception, SystemExit):
            unimportable.append(name)
            continue
        for key, value in list(vars(module).items()):
            if (
                not key.startswith("_")
                and is_record_class(value)
                and value.__module__.partition(".")[0] == package
                and holds_arrays(value)
            ):
                classes[value] = None
    return Census(list(classes), unimportable)


def _public_modules(package: ModuleType) -> list[str]:
    root = Path(package.__path__[0])
    names = []
    for path in sorted(root.rglob("*.py")):
        parts = path.relative_to(root.parent).with_suffix("").parts
        parts = parts[:-1] if parts[-1] == "__init__" else parts
        if not any(map(_NOT_PUBLIC.fullmatch, parts)):
            names.append(".".join(parts))
    return names


def is_record_class(value: Any) -> bool:
    """Whether it is a dataclass, a named tuple or an attrs class, whoever made it."""
    return issubclass(type(value), type) and (
        dataclasses.is_dataclass(value)
        or hasattr(value, "__attrs_attrs__")
        or (issubclass(value, tuple) and hasattr(value, "_fields"))
    )


def field_types(cls: Any) -> dict[str, Any]:
    """Each field's annotation, or its text if that does not evaluate."""
    if dataclasses.is_dataclass(cls):
        names = [field.name for field in dataclasses.fields(cls)]
    else:
        names = getattr(cls, "_fields", None) or [
            field.name for field in getattr(cls, "__attrs_attrs__", ())
        ]
    types = dict.fromkeys(names, Any)
    for base in reversed(cls.__mro__):
        namespace = vars(sys.modules.get(base.__module__, sys))
        for name, annotation in inspect.get_annotations(base).items():
            if name in types:
                holder = type("Holder", (), {"__annotations__": {name: annotation}})
                try:
                    types[name] = typing.get_type_hints(holder, namespace)[name]
                except Exception:
                    is_alias = typing.get_origin(annotation) is not None
                    types[name] = annotation if is_alias else str(annotation)
    return types


def holds_arrays(cls: type, within: tuple[type, ...] = ()) -> bool:
    """Whether a field names an array or such a class, or JAX may trace an open one."""
    for annotation in field_types(cls).values():
        for kind in mentioned(annotation):
            if isinstance(kind, str):
                found = _ARRAY_WORDS.search(kind) is not None
            elif is_record_class(kind):
                found = kind not in within and holds_arrays(kind, (*within, cls))
            else:
                is_open = kind in (Any, int, float) or isinstance(kind, typing.TypeVar)
                found = is_array_class(kind) or (is_open and _is_jax_tree(cls))
            if found:
                return True
    return False


def uses_jax(cls: type) -> bool:
    """Whether the module that defines it does."""
    return not {"jax", "jnp", "chex"}.isdisjoint(vars(sys.modules[cls.__module__]))


def _is_jax_tree(cls: type) -> bool:
    if issubclass(cls, tuple):
        return uses_jax(cls)
    try:
        return JaxNode.takes(object.__new__(cls))
    except AttributeError:  # JAX began to flatten it, and found it blank
        return True
    except TypeError:  # abstract, or derived from a builtin
        return False
