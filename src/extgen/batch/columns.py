"""Lines several records up, so that each leaf's place gives one column of like arrays."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import repeat
from operator import attrgetter, is_
from typing import Any

import numpy as np

from extgen.backends.backend import PLAIN_LENGTHS
from extgen.batch.flat import Flat, TracedShape, shared_cell
from extgen.runtime.interface import (
    NUMBERS,
    Cell,
    DtypeRule,
    Path,
    Refusal,
    backend_of,
    describe,
    dtype_of,
    exactly_equal,
    framework_of,
    is_compiling,
    plain_array,
    shapes_compatible,
    to_array,
    wrong_shape,
    wrong_type,
)

_ndarray = np.ndarray
_ONE_DTYPE = "batching never changes a dtype, so cast one of them"


class Columns:
    """Records of one class and one structure. Each is checked as `Flat` does."""

    def __init__(
        self, records: Iterable[Any], action: str, any_class: bool = False
    ) -> None:
        if not isinstance(records, (list, Iterable)):
            raise TypeError(
                f"{action} takes a list of records, got {describe(records)}"
            )
        self.records = list(records)
        if not self.records:
            raise ValueError(
                f"{action} needs at least one record; for an empty batch, "
                "write extgen.zeros(cls, (0,))"
            )
        self.first = first = Flat(self.records[0], action, any_class)
        if not any_class:
            first.require_arrays()
        self.values: Any = None if is_compiling() else first.plan.read_all(self.records)
        """For each of the plan's places, what each record has there."""
        self.leaves: list[Sequence[Any]] = []
        self.shapes: list[Sequence[TracedShape]] = []
        self.batch_shapes = [first.batch_shape] * len(self.records)
        if self.values is None or not self._measure_columns():
            self._measure_each()

    def _measure_each(self) -> None:
        first, flats = self.first, [self.first]
        for number, record in enumerate(self.records[1:], 1):
            if type(record) is not type(first.record):
                raise TypeError(
                    f"{first.action}: record 0 is a {first.name} but record {number} "
                    f"is {describe(record)}; a batch holds one class"
                )
            flats.append(flat := Flat(record, first.action, True))
            if flat.plan is not first.plan:
                sizes = [
                    p
                    for p, at in first.plan.statics.items()
                    if type(first.values[at]) is int
                ]
                first.require_like(flat, "record 0", f"record {number}", sizes)
        self.values = list(zip(*[flat.values for flat in flats], strict=True))
        self.leaves = list(zip(*[flat.leaves for flat in flats], strict=True))
        self.shapes = list(zip(*[flat.shapes for flat in flats], strict=True))
        self.batch_shapes = [flat.batch_shape for flat in flats]

    def _measure_columns(self) -> bool:
        """The same in few steps, if all arrays are plain and of the first's batch shape."""
        first, rank = self.first, len(self.first.batch_shape)
        for position, at in enumerate(first.plan.arrays):
            column, owner = self.values[at], first.plan.cells.get(at)
            if owner is not None and set(map(type, column)) == {Cell}:
                column = [cell.array for cell in column]
            elif owner is not None or not set(map(type, column)).issubset(
                PLAIN_LENGTHS
            ):
                return False
            shapes = [leaf.shape for leaf in column]
            if set(map(len, shapes)) != {len(first.shapes[position])}:
                return False
            if rank and any(shape[:rank] != first.batch_shape for shape in shapes):
                return False
            if owner and shapes != [each.batch_shape for each in self.values[owner]]:
                return False
            self.leaves.append(column)
            self.shapes.append(shapes)
        return True

    def require_same_statics(self, sizes: Collection[Path] = ()) -> None:
        """Refuse records that differ in a static value, other than these `int` fields."""
        first = self.first
        for path, at in first.plan.statics.items():
            if path not in sizes and (number := first_unlike(self.values[at])):
                other = Flat(self.records[number], first.action, True)
                first.require_like(other, "record 0", f"record {number}", sizes)

    def require_same_batch_shapes(self, fix: str, free_axis: int | None = None) -> None:
        """Refuse records whose batch shapes differ, other than along `free_axis`."""
        ours = self.first.batch_shape
        wanted = tuple([None if n == free_axis else s for n, s in enumerate(ours)])
        for number, shape in enumerate(self.batch_shapes):
            if shape != ours and not shapes_compatible(shape, wanted):
                raise wrong_shape(
                    self.first.path(0),
                    f"the batch shape is {ours} in record 0 but {shape} in record {number}",
                    fix,
                )

    def require_same_sample_shapes(self, fix: str) -> None:
        """Refuse records whose declared dimensions differ."""
        ranks = [len(shape) for shape in self.batch_shapes]
        for position, shapes in enumerate(self.shapes):
            ours = shapes[0][ranks[0] :]
            for number, shape in enumerate(shapes):
                theirs = shape[ranks[number] :]
                if ours != theirs and not shapes_compatible(ours, theirs):
                    raise wrong_shape(
                        self.first.path(position),
                        f"a sample's shape is {tuple(ours)} in record 0 but "
                        f"{tuple(theirs)} in record {number}",
                        fix,
                    )

    def joined(
        self,
        function: Callable[[int, list[Any]], Any],
        sizes: Mapping[Path, int] | None = None,
    ) -> Any:
        """A record like the first, of what `join` gives at each position."""
        leaves = self.first.each(lambda position: self.join(position, function))
        return self.first.rebuilt(leaves, sizes)

    def join(self, position: int, function: Callable[[int, list[Any]], Any]) -> Any:
        """The function of a position and the arrays there, in one framework and one dtype.

        Text may differ in width. NumPy arrays among a framework's tensors, such as a
        field's default, become tensors, and Python numbers arrays.
        """
        leaves = list(self.leaves[position])
        classes = set(map(type, leaves))
        if any(issubclass(cls, Cell) for cls in classes):
            return shared_cell(
                leaves, self.first.path(position), "batch of unknown size"
            )
        if any(cls in NUMBERS for cls in classes):
            self._numbers_to_arrays(leaves)
        is_plain = (
            not is_compiling() and len(classes) == 1 and classes <= PLAIN_LENGTHS.keys()
        )
        if not is_plain or len(set(map(attrgetter("dtype"), leaves))) > 1:
            self._reconcile(position, leaves)
        return function(position, leaves)

    def _numbers_to_arrays(self, leaves: list[Any]) -> None:
        """Python numbers take the dtype of the arrays beside them, or else a common one."""
        numbers = {n: leaf for n, leaf in enumerate(leaves) if type(leaf) in NUMBERS}
        like = next((leaf for leaf in leaves if type(leaf) not in NUMBERS), None)
        dtype = None if like is None else dtype_of(like)
        try:
            rule = DtypeRule(dtype if isinstance(dtype, np.dtype) else None)
            values = to_array(list(numbers.values()), rule)
        except Refusal as refusal:
            wanted = "each other" if like is None else describe(like)
            reason = f"its Python numbers do not go with {wanted}: {refusal.reason}"
            raise Refusal(
                reason, "give all records arrays of one dtype there"
            ) from None
        for number, value in zip(numbers, values, strict=True):
            leaves[number] = np.broadcast_to(value, self.batch_shapes[number])

    def _reconcile(self, position: int, leaves: list[Any]) -> None:
        frameworks = [framework_of(leaf) for leaf in leaves]
        lead = next((n for n, name in enumerate(frameworks) if name is not None), 0)
        like, framework = leaves[lead], frameworks[lead]
        for number, leaf in enumerate(leaves):
            if type(leaf) is not _ndarray and isinstance(leaf, _ndarray):
                # One that answers NumPy's functions itself keeps its unit through them.
                answers = (
                    type(leaf).__array_function__ is not _ndarray.__array_function__
                )
                if framework is not None or not answers:
                    plain_array(leaf)
            if frameworks[number] == framework:
                if leaf.dtype == like.dtype or _differ_in_width(leaf.dtype, like.dtype):
                    continue
                fix = _ONE_DTYPE
            elif frameworks[number] is None:
                try:
                    leaves[number] = _as_tensor(leaf, like)
                    continue
                except Refusal as refusal:
                    fix = str(refusal)
            else:
                fix = "convert the records to one framework with extgen.to_framework"
            raise wrong_type(
                self.first.path(position),
                f"is {describe(like)} in record {lead} "
                f"but {describe(leaf)} in record {number}",
                fix,
                joint=" ",
            )


def first_unlike(values: Sequence[Any]) -> int:
    """Where the first static value is that differs from the one at 0; else 0."""
    if not is_compiling() and all(map(is_, values, repeat(values[0]))):
        return 0
    unlike = [n for n, each in enumerate(values) if not exactly_equal(each, values[0])]
    return unlike[0] if unlike else 0


def _differ_in_width(a: Any, b: Any) -> bool:
    return isinstance(a, np.dtype) and a.kind in "US" and a.kind == b.kind


def _as_tensor(array: Any, like: Any) -> Any:
    backend = backend_of(like)
    name = backend.dtype_name(like)
    if name == "string" and array.dtype.kind in "US":
        return backend.from_numpy(array, like)
    if name not in (array.dtype.name, backend.canonical_name(array.dtype)):
        raise Refusal(_ONE_DTYPE)
    return backend.from_numpy(to_array(array, DtypeRule(dtype_of(like))), like)
