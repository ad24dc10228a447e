"""What a record's stub declares about each of its leaves."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from extgen.runtime.dtypes import DtypeRule
from extgen.runtime.field_types import containers
from extgen.runtime.field_types.arrays import Array
from extgen.runtime.field_types.base import FieldType
from extgen.runtime.structure import Structure, children_of


class Declared(NamedTuple):
    """The declaration of one leaf."""

    dtypes: Sequence[DtypeRule] = ()
    """One for each member of a union that the leaf may be; none outside a stub."""
    frozen: bool = False
    """Whether a record that holds it has `deep_freeze`."""


def declared_leaves(
    structure: Structure, kinds: Sequence[FieldType] = (), frozen: bool = False
) -> Iterator[Declared]:
    """The declaration of each leaf, in flattening order. `kinds` may describe the value."""
    kinds = [member for kind in kinds for member in _members(kind)]
    if structure[0] == "leaf":
        yield Declared([k.dtype for k in kinds if isinstance(k, Array)], frozen)
        return
    schema = getattr(structure[2], "_schema_", None) if structure[0] == "node" else None
    for step, child in children_of(structure):
        if not child[1]:
            continue
        if schema is None:
            yield from declared_leaves(child, _inside(kinds, structure, step), frozen)
        else:
            own = [schema.fields[step]]
            yield from declared_leaves(child, own, frozen or schema.deep_freeze)


def _members(kind: FieldType) -> list[FieldType]:
    if isinstance(kind, containers.Union):
        return [each for member in kind.members for each in _members(member)]
    return [kind]


def _inside(
    kinds: Sequence[FieldType], structure: Structure, step: int
) -> list[FieldType]:
    """The types that these give to one item of a container."""
    if structure[0] == "mapping":
        return [kind.value for kind in kinds if isinstance(kind, containers.Mapping)]
    if structure[0] != "tuple":
        return []
    length = len(structure[2])
    tuples = (containers.Tuple, containers.Sequence)
    items = [kind.item_types(length) for kind in kinds if isinstance(kind, tuples)]
    return [each[step] for each in items if len(each) == length]
