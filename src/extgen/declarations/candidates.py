"""The types that may apply at one place inside a value."""

import functools
from collections.abc import Iterable
from typing import Any, TypeVar

from extgen.runtime.interface import (
    PER_SAMPLE,
    FieldType,
    Schema,
    Structure,
    children_of,
    registry,
    tag_of,
)

_K = TypeVar("_K", bound=FieldType)


class Candidates:
    """Several types in a union; none outside records, or inside a `Dynamic` field."""

    __slots__ = ("is_tree", "types")

    def __init__(self, types: Iterable[FieldType] = ()) -> None:
        self.types = [each for kind in types for each in kind.alternatives()]
        self.is_tree = bool(self.types) and self.types[0].form in ("tree", PER_SAMPLE)
        """Whether the place is a `Dynamic` field, which is never in a union."""

    def only(self, cls: type[_K]) -> list[_K]:
        """Those of one sort."""
        return [kind for kind in self.types if isinstance(kind, cls)]

    def classes(self) -> list[type]:
        """The classes that they name. `object` stands for a `Static` field."""
        return list(dict.fromkeys(c for kind in self.types for c in kind.classes()))

    def of_items(self, length: int) -> list["Candidates"]:
        """The candidates for each item of a tuple of this length."""
        rows = list(filter(None, [kind.item_types(length) for kind in self.types]))
        return [Candidates([row[index] for row in rows]) for index in range(length)]

    def of_entries(self) -> tuple["Candidates", "Candidates"]:
        """The candidates for the keys and for the values of a mapping."""
        pairs = list(filter(None, [kind.entry_types() for kind in self.types]))
        return Candidates([p[0] for p in pairs]), Candidates([p[1] for p in pairs])

    def of_children(
        self, container: Structure
    ) -> list[tuple[Any, Structure, "Candidates"]]:
        """As `children_of` for a container, with each child's candidates."""
        children = children_of(container)
        if tag_of(container) == "tuple":
            inner = self.of_items(len(children))
        else:
            inner = [self.of_entries()[1]] * len(children)
        return [(*child, own) for child, own in zip(children, inner, strict=True)]


UNDECLARED = Candidates()


@functools.lru_cache(maxsize=1024)
def candidates_of(schema: Schema) -> dict[str, Candidates]:
    """Each field's type, for a walk over a value."""
    return {name: Candidates([kind]) for name, kind in schema.fields.items()}


# A new class may replace one that the cache would keep alive.
registry.class_listeners.append(lambda _: candidates_of.cache_clear())
