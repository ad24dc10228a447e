"""Lines several records up, so that each leaf's place gives one column of like arrays."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import repeat
from operator import attrgetter, countOf, is_
from typing import Any

import numpy as np

from extgen.backends.backend import PLAIN_LENGTHS
from extgen.batch.flat import Flat, TracedShape, shared_cell
from extgen.runtime.interface import (
    NUMBERS,
    PER_SAMPLE,
    Cell,
    DtypeRule,
    Path,
    Refusal,
    backend_of,
    describe,
    describe_structure,
    differences,
    dtype_of,
    exactly_equal,
    format_path,
    framework_of,
    is_compiling,
    plain_array,
    shapes_compatible,
    split_node,
    tag_of,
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
        self.flats = [first]
        """Those of all records, unless they `are_plain`."""
        self.values: Any = None
        """For each of the plan's places, what each record has there."""
        self.leaves: list[Sequence[Any]] = []
        self.shapes: list[Sequence[TracedShape]] = []
        self.batch_shapes = [first.batch_shape] * len(self.records)
        are_many = len(self.records) > 2 and not is_compiling()
        self.are_plain = are_many and self._measure_columns()
        if not self.are_plain:
            self._measure_each()

    def _measure_each(self) -> None:
        first, flats = self.first, self.flats
        for number, record in enumerate(self.records[1:], 1):
            if type(record) is not type(first.record):
                raise TypeError(
                    f"{first.action}: {self.name(0)} is a {first.name} but "
                    f"{self.name(number)} is {describe(record)}; a batch holds one class"
                )
            flats.append(Flat(record, first.action, any_class=True))
            if flats[number].plan is not first.plan:
                self._require_same_structure(number)
        self.values = list(zip(*[flat.values for flat in flats], strict=True))
        self.leaves = list(zip(*[flat.leaves for flat in flats], strict=True))
        self.shapes = list(zip(*[flat.shapes for flat in flats], strict=True))
        self.batch_shapes = [flat.batch_shape for flat in flats]

    def _measure_columns(self) -> bool:
        """The same in few steps, if all arrays are plain and of the first's batch shape."""
        first, rank = self.first, len(self.first.batch_shape)
        self.values = first.plan.read_all(self.records)
        if self.values is None:
            return False
        for position, at in enumerate(first.plan.arrays):
            owner, column = first.plan.cells.get(at), self.values[at]
            is_scalar = first.shapes[position] == first.batch_shape
            if is_scalar and at in first.plan.in_trees and are_numbers(column):
                arrays, shapes = column, self.batch_shapes
            elif arrays := plain_column(column, owner is not None):
                shapes = [array.shape for array in arrays]
            else:
                return False
            if set(map(len, shapes)) != {len(first.shapes[position])}:
                return False
            if rank and any(shape[:rank] != first.batch_shape for shape in shapes):
                return False
            if owner and shapes != [each.batch_shape for each in self.values[owner]]:
                return False
            self.leaves.append(arrays)
            self.shapes.append(shapes)
        return True

    def name(self, number: int) -> str:
        """What errors call a record."""
        return f"record {number}"

    def contrast(self, ours: object, theirs: object, number: int) -> str:
        """For an error: what the first record has, and what another has."""
        return f"{ours} in {self.name(0)} but {theirs} in {self.name(number)}"

    def _require_same_structure(self, number: int) -> None:
        first, other = [split_node(self.records[n])[1] for n in (0, number)]
        for path, ours, theirs in differences(first, other, exactly_equal):
            if not tag_of(ours) == tag_of(theirs) in (PER_SAMPLE, "static"):
                both = describe_structure(ours), describe_structure(theirs)
                raise ValueError(
                    f"{format_path(self.first.name, path)} is "
                    f"{self.contrast(*both, number)}; all samples of a batch must hold "
                    "arrays in the same places"
                )

    def require_same_statics(self, sizes: Collection[Path] = ()) -> None:
        """Refuse records that differ in a static value, other than these `int` fields."""
        for path, at in self.first.plan.statics.items():
            if path not in sizes and (number := first_unlike(self.values[at])):
                both = repr(self.values[at][0]), repr(self.values[at][number])
                raise ValueError(
                    f"{format_path(self.first.name, path)} is "
                    f"{self.contrast(*both, number)}; a batch has one value for each "
                    "static field, so make them the same, or declare it as an array "
                    "(NDArray[np.str_] for text)"
                )

    def require_same_batch_shapes(self, fix: str, free_axis: int | None = None) -> None:
        """Refuse records whose batch shapes differ, other than along `free_axis`."""
        ours = self.first.batch_shape
        wanted = tuple([None if n == free_axis else s for n, s in enumerate(ours)])
        for number, shape in enumerate(self.batch_shapes):
            if shape != ours and not shapes_compatible(shape, wanted):
                reason = f"the batch shape is {self.contrast(ours, shape, number)}"
                raise wrong_shape(self.first.path(0), reason, fix)

    def require_same_sample_shapes(self, fix: str, exactly: bool = False) -> None:
        """Refuse records whose declared sizes differ; `exactly`, an unknown one too."""
        ranks = [len(shape) for shape in self.batch_shapes]
        for position, shapes in enumerate(self.shapes):
            ours = shapes[0][ranks[0] :]
            for number, shape in enumerate(shapes):
                theirs = shape[ranks[number] :]
                if ours != theirs and (exactly or not shapes_compatible(ours, theirs)):
                    both = self.contrast(tuple(ours), tuple(theirs), number)
                    reason = f"a sample's shape is {both}"
                    raise wrong_shape(self.first.path(position), reason, fix)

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
        if self.are_plain:
            leaves = list(self.leaves[position])
        else:
            leaves = [flat.spread(position) for flat in self.flats]
        classes = set(map(type, leaves[:1] if self.are_plain else leaves))
        if any(issubclass(cls, Cell) for cls in classes):
            place = self.first.path(position)
            return shared_cell(leaves, place, "batch of unknown size")
        if not classes.isdisjoint(NUMBERS):
            self._numbers_to_arrays(leaves, self.shapes[position])
        if not self.are_plain or len(set(map(attrgetter("dtype"), leaves))) > 1:
            self._reconcile(position, leaves)
        return function(position, leaves)

    def _numbers_to_arrays(
        self, leaves: list[Any], shapes: Sequence[TracedShape]
    ) -> None:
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
            fix = "give all records arrays of one dtype there"
            raise Refusal(reason, fix) from None
        for row, number in enumerate(numbers):
            value, shape = values[row, ...], shapes[number]
            leaves[number] = np.broadcast_to(value, shape) if shape else value

    def _reconcile(self, position: int, leaves: list[Any]) -> None:
        frameworks = [framework_of(leaf) for leaf in leaves]
        lead = next((n for n, name in enumerate(frameworks) if name is not None), 0)
        like, framework = leaves[lead], frameworks[lead]
        for number, leaf in enumerate(leaves):
            if type(leaf) is not _ndarray and isinstance(leaf, _ndarray):
                # One that answers NumPy's functions itself keeps its unit through them.
                hook = type(leaf).__array_function__
                if framework is not None or hook is _ndarray.__array_function__:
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


def plain_column(column: Sequence[Any], are_cells: bool) -> Sequence[Any]:
    """Its arrays, if all are of one class that needs no closer look; else nothing."""
    cls = type(column[0])
    if countOf(map(type, column), cls) != len(column):
        return ()
    if are_cells:
        return [cell.array for cell in column] if cls is Cell else ()
    return column if cls in PLAIN_LENGTHS or issubclass(cls, np.generic) else ()


def are_numbers(column: Sequence[Any]) -> bool:
    """Whether all are Python's own."""
    return set(map(type, column)).issubset(NUMBERS)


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
