"""Imports what `MODULE[:CLASS]` names."""

import importlib
import os
import sys
import traceback
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from extgen.codegen.stubgen.live_classes import kind_of
from extgen.introspect.decorators import unwrap
from extgen.runtime.base.suggestions import nearest

_KINDS = "dataclass, NamedTuple, attrs or ExtensionType class"


class TargetError(Exception):
    """The target cannot be imported, or holds nothing to convert."""


@dataclass(frozen=True)
class Target:
    """The classes that the user asked for."""

    text: str
    module: ModuleType
    classes: tuple[type, ...]
    whole_module: bool


def find_target(text: str) -> Target:
    """Import the target, searching the current directory first, as `python -m` does."""
    module_name, colon, class_path = text.partition(":")
    if not all(part.isidentifier() for part in module_name.split(".")) or (
        module_name.endswith(".py") and os.path.isfile(module_name)
    ):
        raise TargetError(
            f"{module_name!r} is not a module's name; write it as you would import "
            "it, such as pkg.module:Class"
        )
    module = _import(module_name)
    if colon:
        return Target(text, module, (_find_class(module, class_path),), False)
    classes = _classes_of(module)
    if not classes:
        raise TargetError(f"{module_name} defines no {_KINDS}")
    return Target(text, module, classes, True)


def _import(name: str) -> ModuleType:
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if missing and f"{name}.".startswith(f"{missing}."):
            detail = "; run the command from a folder where Python can import it"
        elif isinstance(error, SyntaxError):
            detail = ""
        else:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            detail = f" (at {frame.filename}:{frame.lineno})"
        raise TargetError(
            f"cannot import {name}: {type(error).__name__}: {error}{detail}"
        ) from error


def _find_class(module: ModuleType, path: str) -> type:
    found: Any = module
    for name in path.split("."):
        if not hasattr(found, name):
            names = [cls.__name__ for cls in _classes_of(module)]
            guess = nearest(name, names) or " or ".join(names)
            hint = f"; did you mean {guess}?" if guess else ""
            raise TargetError(f"{module.__name__} has no class {path!r}{hint}")
        found = unwrap(getattr(found, name))[1]
    if kind_of(found) is None:
        raise TargetError(f"{module.__name__}:{path} is not a {_KINDS}")
    assert isinstance(found, type)
    return found


def _classes_of(module: ModuleType) -> tuple[type, ...]:
    """Those that it defines, and for a package those that it takes from its modules."""
    values = [unwrap(value)[1] for value in list(vars(module).values())]
    return tuple(
        dict.fromkeys(
            value
            for value in values
            if kind_of(value)
            and f"{value.__module__}.".startswith(f"{module.__name__}.")
        )
    )
