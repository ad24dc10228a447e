"""A record taken apart and checked, as the batch functions need it, and put together."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from extgen.backends.backend import PLAIN_LENGTHS
from extgen.batch.plan import planned
from extgen.convert.cells import misaligned
from extgen.runtime.interface import (
    NUMBERS,
    Cell,
    Path,
    Record,
    Refusal,
    as_cell,
    backend_of,
    describe,
    exactly_equal,
    format_path,
    framework_of,
    has_elements,
    has_schema,
    is_compiling,
    is_known,
    is_lost,
    plain_array,
    schema_of,
    shape_of,
    shapes_compatible,
    values_in,
    wrong_shape,
    wrong_type,
)

if TYPE_CHECKING:
    from extgen.declarations.stubs import RecordStub

AnyRecord = TypeVar("AnyRecord", bound="Record | RecordStub")
TracedShape = tuple[Any, ...]
"""A shape. While a framework traces, a size may be symbolic, or None if unknown."""


class Flat:
    """A record's leaves, which are known to be arrays that start with its batch shape.

    After the leaves proper comes an object array for each `PerSample` field.
    """

    def __init__(self, record: Any, action: str, any_class: bool = False) -> None:
        self.record, self.action = record, action
        self.name = type(record).__name__
        batchable = getattr(type(record), "_batchable_", False)
        if not (batchable or any_class):
            raise not_batchable(record, action)
        if not batchable and not isinstance(record, Record):
            raise TypeError(f"{action} takes records, got {describe(record)}")
        self.plan, self.values = planned(record)
        self.count = len(self.plan.leaves)
        """How many leaves proper it has."""
        self.leaves = [self.values[at] for at in self.plan.arrays]
        self.rowless: set[int] = set()
        """The positions of what is the same for any samples: a scalar in a `Dynamic`
        field, or a `Cell` that is lost or has no known shape."""
        self.batch_shape: TracedShape = record.batch_shape if batchable else ()
        plain = () if is_compiling() else PLAIN_LENGTHS
        self.shapes: list[TracedShape] = [
            (type(leaf) in plain and tuple(leaf.shape))
            or self._shape_of(position, leaf)
            for position, leaf in enumerate(self.leaves)
        ]
        rank = len(self.batch_shape)
        for position, shape in enumerate(self.shapes if rank else ()):
            if shape[:rank] != self.batch_shape:
                self._merge_batch_shape(position)

    def _shape_of(self, position: int, leaf: Any) -> TracedShape:
        if position >= self.count:
            return self._open_cell(position, as_cell(leaf))
        in_tree = (at := self.plan.leaves[position]) in self.plan.in_trees
        if in_tree and type(leaf) in NUMBERS:
            self.rowless.add(position)
            return self._samples_beside(at)
        if not has_elements(leaf):
            reason = f"expected an array, got {describe(leaf)}"
            fix = "a record that holds placeholders has no batch dimensions"
            if in_tree:
                fix = "make it an array, or keep it out of the batch"
            raise wrong_type(self.path(position), reason, fix)
        if (shape := shape_of(leaf)) is None:
            raise wrong_shape(
                self.path(position),
                "its rank is unknown, so its batch dimensions are too",
                "give it one with tf.ensure_shape",
            )
        if in_tree and not shape and (shape := self._samples_beside(at)):
            self.rowless.add(position)
        return shape

    def _samples_beside(self, at: int) -> TracedShape:
        """The shape of all the samples for which a scalar in a tree holds."""
        owner = self.plan.in_trees[at]
        inner = self.values[owner].batch_shape if owner else ()
        return inner if len(inner) > len(self.batch_shape) else self.batch_shape

    def _open_cell(self, position: int, cell: Cell) -> TracedShape:
        owner = self.plan.cells[self.plan.arrays[position]]
        shape = self.values[owner].batch_shape if owner else self.batch_shape
        if is_lost(cell) or not ((array := cell.array).ndim or is_known(shape)):
            self.rowless.add(position)
            return tuple(shape)
        if shape and not array.ndim:
            array = np.broadcast_to(array, shape)
        elif array.shape != shape and not shapes_compatible(array.shape, shape):
            raise misaligned(self.path(position), array.shape, shape)
        self.leaves[position] = array
        return tuple(array.shape)

    def _merge_batch_shape(self, position: int) -> None:
        """Maps and resizing can make leaves disagree, and tracing can hide sizes."""
        ours = self.batch_shape
        theirs = self.shapes[position][: len(ours)]
        if not shapes_compatible(ours, theirs):
            raise wrong_shape(
                self.path(position),
                f"its shape {self.shapes[position]} does not start with the "
                f"record's batch shape {ours}",
                "give all arrays the same leading dimensions",
            )
        pairs = zip(ours, theirs, strict=True)
        self.batch_shape = tuple([b if a is None else a for a, b in pairs])

    def spread(self, position: int) -> Any:
        """The leaf, for each sample if it is an array that holds for all."""
        leaf, shape = self.leaves[position], self.shapes[position]
        if position not in self.rowless or position >= self.count:
            return leaf
        if None in shape:
            reason = "a scalar cannot be repeated for a batch of unknown size"
            raise Refusal(reason, "give it the batch shape with tf.broadcast_to")
        if type(leaf) in NUMBERS:
            return leaf
        array = leaf if framework_of(leaf) else plain_array(leaf)
        return backend_of(leaf).broadcast(array, shape)

    def path(self, position: int) -> str:
        """Where a leaf is, for an error message."""
        return format_path(self.name, self.plan.paths[position])

    def require_arrays(self) -> None:
        """Refuse a record that has nowhere to keep a batch shape."""
        if not self.count:
            raise wrong_shape(
                "",
                f"{self.action}: this {self.name} holds no arrays, so it cannot "
                "have batch dimensions",
                "give it at least one array",
            )

    def length(self, axis: int = 0) -> int:
        """The size of a batch dimension, which must be known."""
        return known_length(self.record, self.batch_shape[axis:], self.action)

    def each(self, function: Callable[[int], Any]) -> list[Any]:
        """The function of each position. What it refuses is told with the field's name."""
        results: list[Any] = []
        try:
            for position in range(len(self.leaves)):
                results.append(function(position))
        except Refusal as refusal:
            place = self.path(len(results))
            raise wrong_type(place, refusal.reason, refusal.fix) from None
        except (RuntimeError, IndexError):
            leaf = self.leaves[len(results)]
            if backend_of(leaf).is_dense(leaf):
                raise
            raise wrong_type(
                self.path(len(results)),
                f"it is a sparse or nested tensor, for which {self.action} is not defined",
                "make it an ordinary one first, as `.to_dense()` does",
            ) from None
        return results

    def rebuilt(
        self, leaves: Iterable[Any], sizes: Mapping[Path, int] | None = None
    ) -> Any:
        """A record like this one, around other leaves and with these `int` fields."""
        if is_compiling() and not (sizes or self.plan.cells):  # it cannot trace a plan
            return self.record.unflatten(self.record.flatten()[1], leaves)
        values = self.values.copy()
        for at, leaf in zip(self.plan.arrays, leaves, strict=True):
            if at in self.plan.cells and not isinstance(leaf, Cell):
                leaf = Cell(leaf if leaf.flags.writeable else leaf.copy())
            values[at] = leaf
        for path, size in sizes.items() if sizes else ():
            values[self.plan.statics[path]] = size
        return self.plan.build(values)

    def moved(
        self, move: Callable[[int, Any], Any], sizes: Mapping[Path, int] | None = None
    ) -> Any:
        """The record after `move(position, leaf)` has picked or rearranged its rows."""
        leaves, rowless = self.leaves, self.rowless
        return self.rebuilt(
            self.each(lambda n: leaves[n] if n in rowless else move(n, leaves[n])),
            sizes,
        )


def known_length(record: Any, sizes: TracedShape, action: str) -> int:
    """The first of these sizes of a record's batch dimensions."""
    if not sizes:
        raise TypeError(
            f"{action} needs a batch, but this {type(record).__name__} is one sample; "
            "make a batch with extgen.stack, or for a table use extgen.as_dict(batch) "
            "or extgen.tables"
        )
    if sizes[0] is None:
        raise TypeError(
            f"{action} needs a known size, but this {type(record).__name__} is traced "
            f"with the batch shape {record.batch_shape}; use slices, tf.shape or tf.map_fn"
        )
    return sizes[0]  # type: ignore[no-any-return]


def shared_cell(cells: list[Any], place: str, chooser: str) -> Cell:
    """For all samples of these cells or object arrays, where rows cannot be followed."""
    if all(map(is_lost, cells)):
        return cells[0]  # type: ignore[no-any-return]
    arrays = [values_in(x, place) if isinstance(x, Cell) else x for x in cells]
    values = [value for array in arrays for value in array.flat] or [None]
    if not all(exactly_equal(value, values[0]) for value in values):
        raise wrong_type(
            place,
            f"a traced {chooser} cannot choose among Python values that differ",
            "choose outside the compiled function, or declare the field as an array",
        )
    return Cell(np.fromiter(values, object, 1).reshape(()))


def not_batchable(value: Any, action: str) -> TypeError:
    """The error for a value or a class that a batch function cannot take."""
    cls: Any = value if isinstance(value, type) else type(value)
    if has_schema(cls) and not cls._batchable_:
        generated = schema_of(cls).cls
        parents = [base.__name__ for base in generated.__bases__ if has_schema(base)]
        header = f"{generated.__name__}({', '.join(parents) or 'RecordStub'}"
        return TypeError(
            f"{action}: {cls.__name__} is not batchable; write "
            f"`class {header}, batchable=True)` in its stub and run `extgen build`"
        )
    return TypeError(
        f"{action}: expected a record whose stub has `batchable=True`, "
        f"got {describe(value)}"
    )
