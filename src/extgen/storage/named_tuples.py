"""Named tuples by name, and stand-ins for those whose class is not imported."""

import functools
import operator
import re
from collections.abc import Iterable
from typing import Any, ClassVar, Self

from extgen.runtime.interface import registry, show_call


class StandIn(tuple[Any, ...]):
    """A named tuple that is saved again under the name of the class it stands for."""

    __slots__ = ()
    _fields: ClassVar[tuple[str, ...]]
    _saved_name: ClassVar[str]

    def __new__(cls, *items: Any) -> Self:
        if len(items) != len(cls._fields):
            raise TypeError(f"{cls.__name__} takes {len(cls._fields)} items")
        return super().__new__(cls, items)

    @classmethod
    def _make(cls, items: Iterable[Any]) -> Self:
        return cls(*items)

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def _replace(self, /, **changes: Any) -> Self:
        return self._make({**self._asdict(), **changes}.values())

    def __repr__(self) -> str:
        return show_call(f"namedtuple[{self._saved_name!r}]", self._asdict())

    def __reduce__(self) -> tuple[Any, ...]:
        return stand_in, (self._saved_name, self._fields, tuple(self))


def stand_in(name: str, fields: tuple[str, ...], items: Iterable[Any]) -> StandIn:
    """The stand-in that has these items. Pickles name this function."""
    return _stand_in_class(name, fields)._make(items)


stand_in.__module__ = "extgen"


@functools.cache  # trees of one structure need one class
def _stand_in_class(name: str, fields: tuple[str, ...]) -> type[StandIn]:
    # `collections.namedtuple` would compile the file's text.
    getters = {n: property(operator.itemgetter(i)) for i, n in enumerate(fields)}
    members = {"__slots__": (), "_fields": fields, "_saved_name": name}
    title = last_name(name) if last_name(name).isidentifier() else "tuple"
    return type(title, (StandIn,), getters | members)


def saved_name(cls: type) -> str:
    """The name under which a class that is in no registry is saved."""
    if issubclass(cls, StandIn):
        return cls._saved_name
    return f"{registry.module_name(cls)}:{cls.__qualname__}"


def last_name(name: str) -> str:
    """A saved name without its module and its outer classes, which a move changes."""
    return name.rpartition(":")[2].rpartition(".")[2]


def are_field_names(names: list[Any]) -> bool:
    """Whether `collections.namedtuple` could have made fields of these names."""
    return all(
        type(name) is str
        and name.isidentifier()
        and (name[0] != "_" or re.fullmatch(r"_\d+", name))
        for name in names
    ) and len(set(names)) == len(names)
