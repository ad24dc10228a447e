"""What a class declares about each leaf of one of its records or specs."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from extgen.runtime.array_spec import LeafType
from extgen.runtime.field_types import containers
from extgen.runtime.field_types.arrays import Array, Shaped
from extgen.runtime.field_types.base import FieldType
from extgen.runtime.field_types.instances import Nested
from extgen.runtime.shape import shapes_compatible
from extgen.runtime.structure import Path, Structure, children_of, format_path


class Dimension(NamedTuple):
    """A named dimension. Each nested record has names of its own."""

    owner: Path
    name: str

    @property
    def key(self) -> str:
        """The name, after the path of its record if that is nested: `target.n`."""
        return f"{dotted(self.owner)}.{self.name}" if self.owner else self.name


class Declaration(NamedTuple):
    """One leaf's place, and its dimensions after the outermost batch shape."""

    path: Path
    dimensions: tuple[Dimension | int | None, ...]
    framework: str | None


def dotted(path: Path) -> str:
    """A path from a record, without the class: `target.boxes`."""
    return format_path("", path).removeprefix(".")


def declarations(
    structure: Structure, leaves: Sequence[LeafType], batch_rank: int
) -> list[Declaration]:
    """The declaration of each leaf of a record, in flattening order."""
    return list(_Walk(leaves, batch_rank).record(structure, (), ()))


def members(kind: FieldType) -> list[FieldType]:
    """The types of which a value of this type has one."""
    if isinstance(kind, containers.Union):
        return [each for member in kind.members for each in members(member)]
    return [kind]


def own_dimensions(kind: Shaped, owner: Path) -> tuple[Any, ...]:
    """The dimensions that a field declares, with its names tied to their record."""
    declared = () if kind.shape is None else kind.shape.dimensions
    return tuple([Dimension(owner, d) if isinstance(d, str) else d for d in declared])


class _Walk:
    def __init__(self, leaves: Sequence[LeafType], batch_rank: int) -> None:
        self.leaves = leaves
        self.batch_rank = batch_rank
        self.position = 0

    def record(
        self, structure: Structure, path: Path, outer: tuple[Any, ...]
    ) -> Iterator[Declaration]:
        fields = structure[2]._schema_.fields
        for name, child in children_of(structure):
            yield from self._value([fields[name]], child, (*path, name), path, outer)

    def _value(
        self,
        choices: list[FieldType],
        structure: Structure,
        path: Path,
        owner: Path,
        outer: tuple[Any, ...],
    ) -> Iterator[Declaration]:
        if not structure[1]:
            return
        kinds = [member for kind in choices for member in members(kind)]
        if structure[0] == "leaf":
            arrays = [kind for kind in kinds if isinstance(kind, Array)]
            array = next((a for a in arrays if self._fits(a, len(outer))), arrays[0])
            self.position += 1
            dimensions = outer + own_dimensions(array, owner)
            yield Declaration(path, dimensions, array.framework)
        elif structure[0] == "node":
            nested = next(
                kind
                for kind in kinds
                if isinstance(kind, Nested) and issubclass(structure[2], kind.resolve())
            )
            inner = outer + own_dimensions(nested, owner)
            yield from self.record(structure, path, inner)
        else:
            for step, child in children_of(structure):
                items = [t for k in kinds for t in _item_types(k, structure, step)]
                yield from self._value(items, child, (*path, step), owner, outer)

    def _fits(self, kind: Array, outer_rank: int) -> bool:
        shape, dtype = self.leaves[self.position]
        sizes = [d if type(d) is int else None for d in own_dimensions(kind, ())]
        own = None if shape is None else shape[self.batch_rank + outer_rank :]
        return shapes_compatible(own, sizes) and kind.dtype.admits(dtype)


def _item_types(kind: FieldType, structure: Structure, step: Any) -> list[FieldType]:
    if structure[0] == "mapping":
        return [kind.value] if isinstance(kind, containers.Mapping) else []
    if isinstance(kind, containers.Tuple | containers.Sequence):
        items = kind.item_types(len(structure[2]))
        return [items[step]] if len(items) == len(structure[2]) else []
    return []
