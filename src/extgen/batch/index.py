"""Reads a NumPy-style index, and checks that it stays within the batch dimensions."""

import operator
from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import Any, Protocol, SupportsIndex, TypeAlias

import numpy as np

from extgen.batch.flat import Flat, TracedShape
from extgen.runtime.interface import (
    COMPILER,
    backend_named,
    backend_of,
    category_named,
    describe,
    framework_of,
    is_compiling,
    is_tracer,
    shape_of,
    shapes_compatible,
    to_numpy,
)


class _AnyArray(Protocol):
    @property
    def shape(self) -> Any: ...
    @property
    def dtype(self) -> Any: ...


_Part: TypeAlias = (
    SupportsIndex
    | slice
    | EllipsisType
    | _AnyArray
    | Sequence[SupportsIndex | np.bool_]
    | list[Any]
    | None
)
Index: TypeAlias = _Part | tuple[_Part, ...]

WHOLE = slice(None)


class BatchIndex:
    """An index as a tuple of ints, slices, None, one Ellipsis and int or bool arrays.

    The Ellipsis stays even where it stands for no dimensions, because it still separates
    the arrays around it, and it makes NumPy return a 0-d array in place of a scalar.
    """

    def __init__(
        self, index: Any, flat: Flat, shape: TracedShape | None = None
    ) -> None:
        self.flat = flat
        self.batch_shape = batch_shape = flat.batch_shape if shape is None else shape
        self.owner = owner = flat.name
        given = index if isinstance(index, tuple) else (index,)
        parts = []
        used = ellipses = 0
        for each in given:
            part = each if type(each) is int else self._read(each)
            parts.append(part)
            used += _dimensions_used(part)
            ellipses += part is ...
        if ellipses > 1:
            raise IndexError(f"{owner}: an index can have only one `...`")
        self.parts: tuple[Any, ...] = tuple(parts) if ellipses else (*parts, ...)
        self.spare = len(batch_shape) - used
        """How many batch dimensions the Ellipsis stands for."""
        if self.spare < 0:
            fix = "index a field" if batch_shape else "make a batch with extgen.stack"
            raise IndexError(
                f"{owner}: too many indices for the batch shape {batch_shape}: got "
                f"{used}, and an index reaches only batch dimensions; {fix}"
            )

    def _read(self, part: Any) -> Any:
        if part is None or part is ... or isinstance(part, slice):
            return part
        if isinstance(part, np.integer):
            return int(part)
        if framework_of(part) is not None:
            backend = backend_of(part)
            name = backend.dtype_name(part)
            is_ambiguous = name == "uint8" and backend.reads_bytes_as_mask
            if is_ambiguous and backend in map(backend_of, self.flat.leaves):
                raise IndexError(
                    f"{self.owner}: a uint8 tensor is ambiguous as an index, a mask to "
                    "PyTorch but positions to NumPy; pass its `.bool()` or its `.long()`"
                )
            if category_named(name) in ("bool", "int", "uint"):
                return part
        elif isinstance(part, (list, tuple, range)) and is_compiling():
            torch = backend_named(COMPILER).functions  # it cannot trace NumPy's dtypes
            return self._read(torch.tensor(part, dtype=None if part else torch.int64))
        elif isinstance(part, (np.ndarray, np.bool_, bool, list, tuple, range)):
            array = np.asarray(part)
            if array.size == 0 and not isinstance(part, np.ndarray):
                return array.astype(np.intp)
            if array.dtype.kind in "biu":
                return array
        elif hasattr(part, "__index__"):
            return operator.index(part)
        elif hasattr(part, "__array__"):
            return self._read(np.asarray(part))
        fix = f"; for a field, write `.{part}`" if isinstance(part, str) else ""
        raise IndexError(
            f"{self.owner}: an index holds ints, slices, None, `...` and arrays of "
            f"ints or bools, got {describe(part)}{fix}"
        )

    def checked_for(self, framework: str | None) -> "BatchIndex":
        """The index with other frameworks' tensors as NumPy arrays, if it is in bounds."""
        index = self
        if any(map(framework_of, self.parts)):
            parts = tuple([self._readable(framework, part) for part in self.parts])
            index = BatchIndex(parts, self.flat, self.batch_shape)
        index._check_bounds()
        return index

    def _readable(self, framework: str | None, part: Any) -> Any:
        source = framework_of(part)
        if source is None or (source == framework and backend_of(part).checks_bounds):
            return part
        if not is_tracer(part):  # a framework's own too, so that bounds are checked
            return to_numpy(part)
        if source == framework:
            return part
        raise TypeError(
            f"{self.owner}: a traced index cannot select from {framework or 'NumPy'} "
            f'arrays; convert the record with extgen.to_framework(record, "{source}")'
        )

    def for_rank(self, rank: int) -> tuple[Any, ...]:
        """The index for a leaf of this rank, which leaves its declared dimensions whole."""
        if self.parts[-1] is ...:
            return self.parts
        return self.parts + (WHOLE,) * (rank - len(self.batch_shape))

    def with_axes(self) -> Iterator[tuple[Any, int]]:
        """Each part, and the first batch dimension that it reaches."""
        axis = 0
        for part in self.parts:
            yield part, axis
            axis += self.spare if part is ... else _dimensions_used(part)

    def _check_bounds(self) -> None:
        """Refuse what NumPy would: JAX clamps, and others' errors name nothing."""
        for part, axis in self.with_axes():
            if is_mask(part):
                sizes = self.batch_shape[axis : axis + len(part.shape)]
                if not shapes_compatible(shape_of(part), sizes):
                    raise IndexError(
                        f"{self.owner}: a mask of shape {shape_of(part)} does "
                        f"not fit the batch shape {self.batch_shape} at axis {axis}; "
                        "pass one bool for each sample"
                    )
            elif type(part) is int:
                self._check_positions(part, part, axis)
            elif isinstance(part, np.ndarray) and part.size:
                self._check_positions(int(part.min()), int(part.max()), axis)

    def _check_positions(self, least: int, most: int, axis: int) -> None:
        size = self.batch_shape[axis]
        if type(size) is int and not -size <= least <= most < size:
            fix = f"use one from {-size} to {size - 1}" if size else "the axis is empty"
            raise IndexError(
                f"{self.owner}: index {most if most >= size else least} is out of "
                f"bounds for axis {axis} of the batch shape {self.batch_shape}; {fix}"
            )


def is_advanced(part: Any) -> bool:
    """Whether a part of a `BatchIndex` is an array."""
    return not (part is None or part is ... or isinstance(part, (int, slice)))


def is_mask(part: Any) -> bool:
    """Whether a part of a `BatchIndex` is an array of bools."""
    if not is_advanced(part):
        return False
    if isinstance(part, np.ndarray):
        return bool(part.dtype.kind == "b")
    return backend_of(part).dtype_name(part) == "bool"


def is_positions(part: Any) -> bool:
    """Whether a part of a `BatchIndex` is an array of ints."""
    return is_advanced(part) and not is_mask(part)


def runs_backwards(part: Any) -> bool:
    """Whether a part of a `BatchIndex` is a slice with a negative step."""
    return isinstance(part, slice) and part.step is not None and part.step < 0


def _dimensions_used(part: Any) -> int:
    """How many dimensions a part of a `BatchIndex` indexes; none for an Ellipsis."""
    if part is None or part is ...:
        return 0
    return len(part.shape) if is_mask(part) else 1
