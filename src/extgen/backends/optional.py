"""Loads a module that needs a framework, or says which version to install."""

import importlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from extgen.runtime.interface import if_imported

# The lower bounds of the extras in `pyproject.toml`.
OLDEST_VERSIONS = {
    "jax": "0.4.31",
    "torch": "2.4",
    "tensorflow": "2.16.1",
    "keras": "3.8",
    "optree": "0.12.1",
    "pyarrow": "18",
}
_loaded: dict[str, Any] = {}  # asking importlib again costs more than a conversion


def require_choice(function: str, name: object, choices: Collection[str]) -> None:
    """Refuse a framework's name that the function does not know."""
    if isinstance(name, str) and name in choices:
        return
    error = ValueError if isinstance(name, str) else TypeError
    listed = ", ".join(map(repr, choices))
    raise error(f"{function} takes one of the names {listed}; got {name!r}")


def _packages(framework: str) -> list[str]:
    """What its modules import. Each is also the name of the package that provides it."""
    return [framework, "optree"] if framework == "keras" else [framework]


def load_with(framework: str, module: str) -> Any:
    """A module of the library that imports the framework."""
    name = f"extgen.{module}"
    if name in _loaded:
        return _loaded[name]
    packages = _packages(framework)
    for package in packages:
        try:
            importlib.import_module(package)
        except ModuleNotFoundError as error:
            if error.name != package:
                raise  # it is installed but broken, so its own error is best
            raise ModuleNotFoundError(
                f"{package} is not installed; run `pip install {' '.join(packages)}`",
                name=package,
            ) from None
    with relying_on(framework):
        return _loaded.setdefault(name, importlib.import_module(name))


@contextmanager
def relying_on(framework: str) -> Iterator[None]:
    """Explain the failure of code that uses what this version of a framework lacks."""
    try:
        yield
    except (ImportError, AttributeError, TypeError) as error:
        packages = _packages(framework)
        found = (f"{p} {if_imported(p, '__version__', '?')}" for p in packages)
        wanted = " ".join(f'"{p}>={OLDEST_VERSIONS[p]}"' for p in packages)
        raise ImportError(
            f"extgen cannot work with {' and '.join(found)}: {error}; run `pip install "
            f"{wanted}`, and if that changes nothing, take a newer extgen or an older "
            f"{framework}",
            name=framework,
        ) from error
