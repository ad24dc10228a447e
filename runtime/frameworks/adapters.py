"""Loads a framework's adapter, or says how to install the framework."""

import importlib
from collections.abc import Collection
from typing import Any

# What each adapter imports. Each is also the name of the package that provides it.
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


def load_adapter(framework: str) -> Any:
    """The adapter's module, which imports the framework."""
    packages = _PACKAGES[framework]
    try:
        return importlib.import_module(f"extgen.runtime.frameworks.{framework}_adapter")
    except ModuleNotFoundError as error:
        if error.name not in packages:  # it is installed but broken: its error is best
            raise
        raise ModuleNotFoundError(
            f"{error.name} is not installed; run `pip install {' '.join(packages)}`",
            name=error.name,
        ) from None
