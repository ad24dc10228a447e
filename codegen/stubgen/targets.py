"""Imports what `MODULE[:CLASS]` names."""

import os
import sys
from types import ModuleType
from typing import Any

from extgen.codegen.base.diagnostics import CommandError
from extgen.codegen.stubgen.live_classes import kind_of
from extgen.codegen.stubgen.module_source import is_at_the_top
from extgen.codegen.stubgen.trial_import import import_all
from extgen.introspect.decorators import unwrap
from extgen.runtime.base.suggestions import nearest

_KINDS = "dataclass, NamedTuple, attrs or ExtensionType class"


def find_target(text: str) -> list[type]:
    """The classes that it names, all of one module. It is imported, as by `python -m`."""
    module_name, colon, class_path = text.partition(":")
    if not all(part.isidentifier() for part in module_name.split(".")) or (
        module_name.endswith(".py") and os.path.isfile(module_name)
    ):
        raise CommandError(
            f"{module_name!r} is not a module's name; write it as you would import "
            "it, such as pkg.module:Class"
        )
    module = _import(module_name)
    found = [_find_class(module, class_path)] if colon else _classes_of(module)
    if not found:
        raise CommandError(f"{module_name} defines no {_KINDS}")
    classes = tuple(filter(is_at_the_top, found))
    homes = sorted({cls.__module__ for cls in classes})
    if not homes:
        raise CommandError(
            f"no statement at the top level of a Python file makes {found[0].__name__}, "
            "and a stub class must stand there; move it"
        )
    if module_name not in homes and len(homes) > 1:
        raise CommandError(
            f"a stub is made from one module, and the classes of {module_name} are in "
            f"{', '.join(homes)}; name one, or convert them all with --in-place"
        )
    home = module_name if module_name in homes else homes[0]
    return [cls for cls in classes if cls.__module__ == home]


def _import(name: str) -> ModuleType:
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    for failure in import_all([name])[0]:
        is_missing = not failure.at and "No module named" in failure.message
        hint = "; run the command from a folder where Python can import it" * is_missing
        raise CommandError(f"cannot import {name}: {failure.message}{failure.at}{hint}")
    return sys.modules[name]


def _find_class(module: ModuleType, path: str) -> type:
    found: Any = module
    for name in path.split("."):
        if not hasattr(found, name):
            names = [cls.__name__ for cls in _classes_of(module)]
            guess = nearest(name, names) or " or ".join(names)
            hint = f"; did you mean {guess}?" if guess else ""
            raise CommandError(f"{module.__name__} has no class {path!r}{hint}")
        found = unwrap(getattr(found, name))[1]
    if kind_of(found) is None:
        raise CommandError(f"{module.__name__}:{path} is not a {_KINDS}")
    assert isinstance(found, type)
    return found


def _classes_of(module: ModuleType) -> list[type]:
    """Those that it defines, and for a package those that it takes from its modules."""
    values = [unwrap(value)[1] for value in list(vars(module).values())]
    classes, package = dict.fromkeys(filter(kind_of, values)), f"{module.__name__}."
    return [cls for cls in classes if f"{cls.__module__}.".startswith(package)]
