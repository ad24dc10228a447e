"""The base classes of batchable records and of their specs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np

from extgen.batch.flat import known_length
from extgen.batch.index import Index
from extgen.batch.plan import Plan
from extgen.batch.selection import select
from extgen.runtime.interface import (
    Record,
    RecordSpec,
    checked_size,
    make_spec,
    schema_of,
    spec_fields,
    structure_of,
    tree_positions,
    wrong_shape,
)

if TYPE_CHECKING:
    from extgen.declarations.stubs import RecordStub

_V = TypeVar("_V", covariant=True)
# A stub's methods call the batch functions too, and checkers cannot see `batchable=True`.
Batch = TypeVar("Batch", bound="BatchRecord | RecordStub")


_INSTEAD_OF_NUMPY = {
    name: instead
    for names, instead in {
        "append block concat concatenate hstack insert vstack": "extgen.concat",
        "column_stack dstack stack": "extgen.stack",
        "broadcast_to expand_dims ravel reshape resize squeeze": "extgen.reshape",
        "array_split hsplit split unstack vsplit": "extgen.split, or extgen.unstack",
        "compress delete flip repeat roll take tile": "an index, as in batch[rows]",
        "copy moveaxis pad swapaxes transpose": "extgen.nest.map_structure",
        "select where": "extgen.where",
        "place put put_along_axis putmask": "extgen.assign, or extgen.set_at",
        "empty_like full_like ones_like zeros_like": "extgen.zeros(extgen.spec_of(batch))",
    }.items()
    for name in names.split()
}


class BatchRecord(Record):
    """A record that is one sample or a batch of them."""

    __slots__ = ()
    _batchable_: ClassVar[bool] = True

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The leading dimensions that all arrays share; `()` for one sample."""
        return schema_of(self).batch_shape_of(self) or ()

    def __len__(self) -> int:
        """The size of the first batch dimension."""
        return known_length(self, self.batch_shape, "len()")

    def __iter__(self) -> Iterator[Self]:
        """The rows along the first batch dimension."""
        count = known_length(self, self.batch_shape, "iteration")
        return map(self.__getitem__, range(count))

    if TYPE_CHECKING:

        def __getitem__(self, index: Index) -> Self: ...
        def _select_(self, index: Index) -> Self: ...

    else:  # with no call between. A generated `__getitem__` falls back on `_select_`.
        __getitem__ = _select_ = select

    def __array_function__(
        self, function: Any, types: Any, args: Any, kwargs: Any
    ) -> Any:
        """Refuse what would take a batch for a list of rows, and give an array of objects."""
        instead = _INSTEAD_OF_NUMPY.get(function.__name__)
        if instead is not None and not hasattr(self, "__array__"):
            raise TypeError(
                f"np.{function.__name__} takes arrays, and a {type(self).__name__} is a "
                f"record; use {instead}"
            )
        return np.empty(0).__array_function__(function, (np.ndarray,), args, kwargs)

    def __bool__(self) -> bool:
        """Always true, so that `if record:` never depends on the batch shape."""
        return True


class BatchSpec(RecordSpec[_V]):
    """The spec of a batchable record."""

    __slots__ = ()

    def batch(self, size: int | None) -> Self:
        """The spec of `size` such records, stacked; None is an unknown number."""
        if size is not None:
            size = checked_size(size, "an int or None")
        shapes = _stacked_shapes(self)
        return self._with_shapes_([s if s is None else (size, *s) for s in shapes])

    def unbatch(self) -> Self:
        """The spec of one row of such a batch."""
        batch_shape = schema_of(self._type_).batch_shape(spec_fields(self))
        if batch_shape == ():
            raise wrong_shape(
                "",
                f"this spec describes one {self._type_.__name__}, so it has no "
                "batch dimension to drop",
                "`batch(n)` adds one",
            )
        return self._with_shapes_([s if s is None else s[1:] for s, _ in self._leaves_])

    def _with_shapes_(self, shapes: list[Any]) -> Self:
        pairs = zip(shapes, self._leaves_, strict=True)
        leaves = tuple([(shape, dtype) for shape, (_, dtype) in pairs])
        return make_spec(self._type_, self._static_, leaves)  # type: ignore[no-any-return]


def _stacked_shapes(spec: BatchSpec[Any]) -> list[Any]:
    """Each leaf's shape as `stack` takes it: a scalar in a tree is one for each sample."""
    shapes = [shape for shape, _ in spec._leaves_]
    if scalars := [n for n in tree_positions(structure_of(spec)) if shapes[n] == ()]:
        values = [spec._type_.unflatten(spec._static_, spec.component_specs)]
        plan = Plan(values)
        for position in scalars:
            shapes[position] = values[plan.in_trees[plan.leaves[position]]].batch_shape
    return shapes
