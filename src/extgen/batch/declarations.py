"""The dimensions that a class declares for each leaf of one of its records or specs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from extgen.declarations.declared_leaves import Declared, declared_leaves
from extgen.runtime.interface import (
    LEAF,
    LeafType,
    Path,
    SizeExpression,
    Structure,
    children_of,
    field_types,
    format_path,
    is_expression,
    is_variadic,
    names_in,
    shapes_compatible,
    solved,
    static_value,
)

_ANY_ARRAY = field_types.Array()


class NamedDimension(NamedTuple):
    """A named dimension, or a sum or product of them. Each record has names of its own."""

    owner: Path
    name: str

    @property
    def key(self) -> str:
        """The name, after the path of its record if that is nested: `target.n`."""
        return f"{dotted(self.owner)}.{self.name}" if self.owner else self.name

    @property
    def expression(self) -> SizeExpression | None:
        """The sum or product, if it is one."""
        return SizeExpression(self.name) if is_expression(self.name) else None

    @property
    def parts(self) -> list["NamedDimension"]:
        """The names in it."""
        return [NamedDimension(self.owner, name) for name in names_in(self.name)]


def int_field(structure: Structure, dimension: NamedDimension) -> int | None:
    """The value of the `int` field that has the dimension's name, if there is one."""
    for step in dimension.owner:
        structure = dict(children_of(structure))[step]
    value = static_value(dict(children_of(structure)).get(dimension.name, LEAF))
    return value if type(value) is int else None


def with_solved_names(sizes: dict[NamedDimension, int]) -> dict[NamedDimension, int]:
    """The sizes, and those of the names that follow from their sums and products."""
    result = dict(sizes)
    for owner in {each.owner for each in sizes if is_expression(each.name)}:
        own = {each: size for each, size in sizes.items() if each.owner == owner}
        equations = [(e, size) for each, size in own.items() if (e := each.expression)]
        found = solved({each.name: size for each, size in own.items()}, equations)
        result |= {NamedDimension(owner, name): size for name, size in found.items()}
    return result


def computed_size(
    dimension: NamedDimension, sizes: dict[NamedDimension, int]
) -> int | None:
    """The size of a sum or product, if each of its names has one."""
    if (expression := dimension.expression) is None:
        return None
    known = {part.name: sizes[part] for part in dimension.parts if part in sizes}
    return None if expression.unknown(known) else expression.value(known)


class Declaration(NamedTuple):
    """One leaf's place, and its dimensions after the outermost batch shape."""

    path: Path
    dimensions: tuple[NamedDimension | int | None, ...]
    array: field_types.Array
    """Its type; in a union, the member that it fits."""
    dtype: Any
    """Its own, or the declared one where JAX narrowed that."""
    indexed: NamedDimension | None = None
    """The dimension that its values index, if it is marked `Indexes`."""


def dotted(path: Path) -> str:
    """A path from a record, without the class: `target.boxes`."""
    return format_path("", path).removeprefix(".")


def declarations(
    structure: Structure, leaves: Sequence[LeafType], batch_rank: int
) -> list[Declaration]:
    """The declaration of each leaf of a record, in flattening order."""
    pairs = zip(declared_leaves(structure), leaves, strict=True)
    return [_declaration(declared, leaf, batch_rank) for declared, leaf in pairs]


def own_dimensions(
    kind: field_types.Shaped, owner: Path, rank: int = 0
) -> tuple[Any, ...]:
    """The dimensions that a field declares, with its names tied to their record.

    Where it leaves their number open, unnamed ones make them up to `rank`.
    """
    declared = list((...,) if kind.shape is None else kind.shape.dimensions)
    if gaps := [index for index, each in enumerate(declared) if is_variadic(each)]:
        declared[gaps[0] : gaps[0] + 1] = [None] * (rank + 1 - len(declared))
    return tuple(
        [NamedDimension(owner, d) if isinstance(d, str) else d for d in declared]
    )


def _declaration(declared: Declared, leaf: LeafType, batch_rank: int) -> Declaration:
    outer = [d for at, kind in declared.enclosing for d in own_dimensions(kind, at)]
    shape, dtype = leaf[0], declared.widened(leaf[1])
    own = None if shape is None else shape[batch_rank + len(outer) :]
    arrays = declared.arrays or [_ANY_ARRAY]
    array = next((each for each in arrays if _fits(each, own, dtype)), arrays[0])
    dimensions = own_dimensions(array, declared.owner, len(own or ()))
    if declared.in_tree:  # a record there may have batch dimensions of its own
        outer = [None] * (len(own or ()) - len(dimensions)) + outer
    indexed = NamedDimension(declared.owner, array.indexes) if array.indexes else None
    return Declaration(declared.path, (*outer, *dimensions), array, dtype, indexed)


def _fits(kind: field_types.Array, shape: tuple[Any, ...] | None, dtype: Any) -> bool:
    dimensions = own_dimensions(kind, (), len(shape or ()))
    sizes = [d if type(d) is int else None for d in dimensions]
    is_key = not isinstance(dtype, np.dtype)  # JAX's, which only an open dtype takes
    admitted = kind.dtype.name == "generic" if is_key else kind.dtype.admits(dtype)
    return admitted and shapes_compatible(shape, sizes)
