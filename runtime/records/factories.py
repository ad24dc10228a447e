"""Defaults that are made for each record."""

import enum
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from extgen.runtime.base.display import describe

FACTORY_ATTRIBUTE = "_factory_"
"""Before a field's name: the static method that makes its default."""


class _Unmade(enum.Enum):  # `torch.compile` traces no ordinary object as a default
    FACTORY = enum.auto()
    DEFAULT = enum.auto()

    def __repr__(self) -> str:
        return f"<{self.name.lower()}>"


FACTORY: Any = _Unmade.FACTORY
"""The default of a parameter whose value the constructor makes."""
DEFAULT: Any = _Unmade.DEFAULT
"""The default of a parameter that follows the batch shape only if it is left out."""
DEFAULT_ATTRIBUTE = "_default_"
"""Before a field's name: the class attribute that holds its converted default."""


class Made:
    """As `FACTORY`, where the factory has run already for a custom `__init__` to read."""

    def __init__(self, value: Any) -> None:
        self.value = value


def factory(path: str, function: Callable[[], object]) -> Any:
    """A field's factory, as the class holds it."""
    if not callable(function):
        raise TypeError(
            f"{path}: Factory takes a function, got {describe(function)}; write "
            "Factory(f) and not Factory(f()), or Factory(lambda: f(x))"
        )
    return staticmethod(function)


class LazyDefaults(Mapping[str, Any]):
    """Defaults by name. A factory runs each time that its key is read, and only then."""

    def __init__(self, declared: dict[str, Any], make: Callable[[str], Any]) -> None:
        self._declared = declared
        self._make = make

    def __getitem__(self, name: str) -> Any:
        value = self._declared[name]
        return self._make(name) if value is FACTORY else value

    def __contains__(self, name: object) -> bool:
        return name in self._declared

    def __iter__(self) -> Iterator[str]:
        return iter(self._declared)

    def __len__(self) -> int:
        return len(self._declared)
