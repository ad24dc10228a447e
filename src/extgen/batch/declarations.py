"""The dimensions that a class declares for each leaf of one of its records or specs."""

from typing import Any, NamedTuple

import numpy as np

from extgen.declarations.declared_leaves import Declared
from extgen.runtime.interface import (
    LeafType,
    Path,
    SizeExpression,
    field_types,
    format_path,
    is_variadic,
    names_in,
    shapes_compatible,
    solved,
)

_ANY_ARRAY = field_types.Array()


class Dimension(NamedTuple):
    """A named dimension, or a sum or product of them. Each record has names of its own."""

    owner: Path
    name: str
    is_named: bool = True
    """If not, it belongs to one array, and is called as in `pixels.shape[-1]`."""

    @property
    def key(self) -> str:
        """The name, after the path of its record if that is nested: `target.n`."""
        return f"{dotted(self.owner)}.{self.name}" if self.owner else self.name

    @property
    def expression(self) -> SizeExpression | None:
        """The sum or product, if it is one."""
        is_computed = self.is_named and not self.name.isidentifier()
        return SizeExpression(self.name) if is_computed else None

    @property
    def parts(self) -> list["Dimension"]:
        """The names in it."""
        names = names_in(self.name) if self.is_named else ()
        return [Dimension(self.owner, name) for name in names]

    def size_among(self, sizes: dict["Dimension", int]) -> int | None:
        """Its size. That of a sum or product follows from its names, if each has one."""
        if (expression := self.expression) and all(p in sizes for p in self.parts):
            return expression.value({p.name: sizes[p] for p in self.parts})  # type: ignore[no-any-return]
        return sizes.get(self)


def with_solved_names(sizes: dict[Dimension, int]) -> dict[Dimension, int]:
    """The sizes, and those of the names that follow from their sums and products."""
    result = dict(sizes)
    for owner in {each.owner for each in sizes if each.expression}:
        own = {each: size for each, size in sizes.items() if each.owner == owner}
        equations = [(e, size) for each, size in own.items() if (e := each.expression)]
        found = solved({each.name: size for each, size in own.items()}, equations)
        result |= {Dimension(owner, name): size for name, size in found.items()}
    return result


class Declaration(NamedTuple):
    """One leaf's place, and its dimensions after the outermost batch shape."""

    path: Path
    dimensions: tuple[Dimension | int | None, ...]
    array: field_types.Array = _ANY_ARRAY
    """Its type; in a union, the member that it fits."""
    indexed: Dimension | None = None
    """The dimension that its values index, if it is marked `Indexes`."""


def dotted(path: Path) -> str:
    """A path from a record, without the class: `target.boxes`."""
    return format_path("", path).removeprefix(".")


def own_dimensions(
    kind: field_types.Shaped, owner: Path, rank: int = 0
) -> tuple[Any, ...]:
    """The dimensions that a field declares, with its names tied to their record.

    Where it leaves their number open, unnamed ones make them up to `rank`.
    """
    declared = list((...,) if kind.shape is None else kind.shape.dimensions)
    if gaps := [index for index, each in enumerate(declared) if is_variadic(each)]:
        declared[gaps[0] : gaps[0] + 1] = [None] * (rank + 1 - len(declared))
    return tuple([Dimension(owner, d) if isinstance(d, str) else d for d in declared])


def declaration_of(
    declared: Declared, leaf: LeafType, batch_rank: int, names_all: bool = False
) -> Declaration:
    """What holds for a leaf of this shape and dtype. `names_all` leaves no dimension None."""
    outer = [d for at, kind in declared.enclosing for d in own_dimensions(kind, at)]
    shape, dtype = leaf[0], declared.widened(leaf[1])
    own = None if shape is None else shape[batch_rank + len(outer) :]
    arrays = declared.arrays or [_ANY_ARRAY]
    fitting = (each for each in arrays if len(arrays) == 1 or _fits(each, own, dtype))
    array = next(fitting, arrays[0])
    dimensions = own_dimensions(array, declared.owner, len(own or ()))
    if declared.in_tree:  # a record there may have batch dimensions of its own
        outer = [None] * (len(own or ()) - len(dimensions)) + outer
    indexed = Dimension(declared.owner, array.indexes) if array.indexes else None
    axes = [*outer, *dimensions]
    for axis in range(-len(axes), 0) if names_all else ():
        if axes[axis] is None:
            axes[axis] = Dimension(declared.path, f"shape[{axis}]", is_named=False)
    return Declaration(declared.path, tuple(axes), array, indexed)


def _fits(kind: field_types.Array, shape: tuple[Any, ...] | None, dtype: Any) -> bool:
    dimensions = own_dimensions(kind, (), len(shape or ()))
    sizes = [d if type(d) is int else None for d in dimensions]
    is_key = not isinstance(dtype, np.dtype)  # JAX's, which only an open dtype takes
    admitted = kind.dtype.name == "generic" if is_key else kind.dtype.admits(dtype)
    return admitted and shapes_compatible(shape, sizes)
