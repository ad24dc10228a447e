"""A batchable record taken apart, as every batch function needs it, and put together."""

from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from extgen.batch.lifting import lift, lower
from extgen.runtime.interface import (
    NUMBERS,
    Record,
    Structure,
    backend_of,
    describe,
    field_types,
    has_elements,
    is_traced_number,
    leaf_place,
    numbers_among,
    of_node,
    shape_of,
    shapes_compatible,
    tree_positions,
    wrong_shape,
    wrong_type,
)

if TYPE_CHECKING:
    from extgen.declarations.stubs import RecordStub

AnyRecord = TypeVar("AnyRecord", bound="Record | RecordStub")
TracedShape = tuple[Any, ...]
"""A shape. While a framework traces, a size may be symbolic, or None if unknown."""

_ndarray = np.ndarray


class Flat:
    """A record's leaves, which are known to be arrays that start with its batch shape.

    A Python number in a `Dynamic` field holds for every sample, so it is broadcast.
    After the leaves proper comes an object array for each `PerSample` field.
    """

    __slots__ = ("batch_shape", "cells", "cls", "leaves", "numbers", "shapes", "static")

    def __init__(self, record: Any, action: str, any_class: bool = False) -> None:
        self.cls = type(record)
        batchable = getattr(self.cls, "_batchable_", False)
        if not (batchable or any_class):
            raise not_batchable(record, action)
        if not batchable and not isinstance(record, Record):
            raise TypeError(f"{action} takes records, got {describe(record)}")
        self.cells: Any = ()
        """Those arrays, by the place of their field."""
        if field_types.PerSampleValues.is_in_use:
            record, self.cells = lift(record)
        self.leaves: list[Any]
        self.leaves, self.static = record.flatten()
        if self.cells:
            self.leaves += self.cells.values()
        self.numbers: dict[int, Any] = {}
        """Those numbers, by position."""
        self.batch_shape: TracedShape = record.batch_shape if batchable else ()
        for leaf in self.leaves:
            if type(leaf) in NUMBERS:
                self._broadcast_numbers(self.batch_shape)
                break
        self.shapes: list[TracedShape] = [
            leaf.shape if type(leaf) is _ndarray else self._shape_of_other(position)
            for position, leaf in enumerate(self.leaves)
        ]
        rank = len(self.batch_shape)
        for position, shape in enumerate(self.shapes if rank else ()):
            if shape[:rank] != self.batch_shape:
                self._broadcast_traced_number(position)
                self._merge_batch_shape(position)

    def _broadcast_numbers(self, batch_shape: TracedShape) -> None:
        for position, array in numbers_among(self.leaves, self.structure).items():
            self.numbers[position] = self.leaves[position]
            self.leaves[position] = np.broadcast_to(array, batch_shape)

    def _broadcast_traced_number(self, position: int) -> None:
        leaf = self.leaves[position]
        if is_traced_number(leaf) and position in tree_positions(self.structure):
            self.leaves[position] = backend_of(leaf).broadcast(leaf, self.batch_shape)
            self.shapes[position] = self.batch_shape

    def with_numbers(self, leaves: list[Any]) -> list[Any]:
        """The leaves of some of its samples, with each number as it was."""
        for position, number in self.numbers.items():
            leaves[position] = number
        return leaves

    def _shape_of_other(self, position: int) -> TracedShape:
        leaf = self.leaves[position]
        if not has_elements(leaf):
            raise wrong_type(
                self.path(position),
                f"expected an array, got {describe(leaf)}",
                (
                    "make it an array, or keep it out of the batch"
                    if position in tree_positions(self.structure)
                    else "a record that holds placeholders has no batch dimensions"
                ),
            )
        if isinstance(leaf, _ndarray) and isinstance(leaf, np.ma.MaskedArray):
            raise wrong_type(
                self.path(position),
                "it is a masked array, whose mask would be lost",
                "keep `.data` and `.mask` in two fields",
            )
        shape = shape_of(leaf)
        if shape is None:
            raise wrong_shape(
                self.path(position),
                "its rank is unknown, so its batch dimensions are too",
                "give it one with tf.ensure_shape",
            )
        return shape

    def _merge_batch_shape(self, position: int) -> None:
        """Only `unflatten` can make leaves disagree, and only tracing hides sizes."""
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

    @property
    def structure(self) -> Structure:
        """The record without its leaves."""
        return of_node(self.cls, self.static, self.count)

    @property
    def count(self) -> int:
        """How many leaves proper it has."""
        return len(self.leaves) - len(self.cells)

    def path(self, position: int) -> str:
        """Where a leaf is, for an error message."""
        if position >= self.count:
            return list(self.cells)[position - self.count]  # type: ignore[no-any-return]
        return leaf_place(self.structure, position)

    def require_arrays(self, action: str) -> None:
        """Refuse a record that has nowhere to keep a batch shape."""
        if not self.leaves:
            raise wrong_shape(
                "",
                f"{action}: this {self.cls.__name__} holds no arrays, so it cannot "
                "have batch dimensions",
                "give it at least one array",
            )

    def rebuild(self, leaves: list[Any]) -> Any:
        """A record like this one, around other leaves."""
        if not self.cells:
            return self.cls.unflatten(self.static, leaves)
        record = self.cls.unflatten(self.static, leaves[: self.count])
        return lower(record, dict(zip(self.cells, leaves[self.count :], strict=True)))


def not_batchable(value: Any, action: str) -> TypeError:
    """The error for a value or a class that a batch function cannot take."""
    cls: Any = value if isinstance(value, type) else type(value)
    if hasattr(cls, "_schema_") and not cls._batchable_:
        parents = [
            b.__name__ for b in cls._schema_.cls.__bases__ if "_schema_" in dir(b)
        ]
        header = f"{cls._schema_.cls.__name__}({', '.join(parents) or 'RecordStub'}"
        return TypeError(
            f"{action}: {cls.__name__} is not batchable; write "
            f"`class {header}, batchable=True)` in its stub and run `extgen build`"
        )
    return TypeError(
        f"{action}: expected a record whose stub has `batchable=True`, "
        f"got {describe(value)}"
    )
