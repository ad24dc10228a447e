"""Loads a module that needs a framework, or says how to install the framework."""

import importlib
import sys
from collections.abc import Collection
from typing import Any

# What each framework's modules import. Each is also the name of the package that provides it.
_PACKAGES = {
    "jax": ("jax",),
    "torch": ("torch",),
    "tensorflow": ("tensorflow",),
    "keras": ("keras", "optree"),
    "optree": ("optree",),
}


def require_choice(function: str, name: object, choices: Collection[str]) -> None:
    """Refuse a framework's name that the function does not know."""
    if isinstance(name, str) and name in choices:
        return
    error = ValueError if isinstance(name, str) else TypeError
    listed = ", ".join(map(repr, choices))
    raise error(f"{function} takes one of the names {listed}; got {name!r}")


def load_with(framework: str, module: str) -> Any:
    """A module of the runtime that imports the framework."""
    packages = _PACKAGES[framework]
    try:
        return importlib.import_module(f"extgen.runtime.{module}")
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        if package not in packages or sys.modules.get(package):
            raise  # it is installed but broken, so its own error is best
        raise ModuleNotFoundError(
            f"{package} is not installed; run `pip install {' '.join(packages)}`",
            name=package,
        ) from None
