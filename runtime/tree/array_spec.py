"""The spec of one array."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, TypeAlias

import numpy as np

from extgen.runtime.base.dtypes import open_family
from extgen.runtime.base.errors import wrong_type
from extgen.runtime.base.shape import (
    PartialShape,
    checked_size,
    common_shape,
    shapes_compatible,
)
from extgen.runtime.base.tensors import (
    backends_in_use,
    dtype_of,
    is_abstract,
    is_array,
    shape_of,
)

LeafType: TypeAlias = tuple[PartialShape, Any]
"""A shape and a dtype: what a record's spec keeps of each leaf."""


class ArraySpec:
    """The dtype of an array, and what is known of its shape.

    `shape` holds ints, with None for an unknown size; None alone is an unknown rank.
    A text dtype without a width, such as `np.str_`, stands for every width.
    """

    __slots__ = ("_dtype", "_shape")
    __module__ = "extgen"

    def __init__(
        self, shape: Sequence[int | None] | int | None, dtype: Any = np.float32
    ) -> None:
        if dtype is None:
            raise wrong_type(
                "", "an ArraySpec needs a dtype, such as np.float32, not None"
            )
        self._shape = _partial_shape(shape)
        backends = () if isinstance(dtype, np.dtype | type | str) else backends_in_use()
        is_foreign = any(backend.has_own_dtype(dtype) for backend in backends)
        self._dtype: np.dtype[Any] = dtype if is_foreign else np.dtype(dtype)

    @property
    def shape(self) -> tuple[int | None, ...] | None:
        """The sizes, with None for an unknown one, or None for an unknown rank."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy dtype."""
        return self._dtype

    def is_compatible_with(self, spec_or_value: object) -> bool:
        """Whether some array could fit both this spec and that spec or array."""
        other = leaf_type(spec_or_value)
        return other is not None and leaves_compatible(
            (self._shape, self._dtype), other
        )

    def is_subtype_of(self, spec: object) -> bool:
        """Whether every array that fits this spec fits that one."""
        if not isinstance(spec, ArraySpec):
            return False
        return spec.most_specific_common_supertype([self]) == spec

    def most_specific_common_supertype(
        self, specs: Iterable[object]
    ) -> "ArraySpec | None":
        """The tightest spec of which this and all those are subtypes, or None."""
        common: LeafType | None = (self._shape, self._dtype)
        for spec in specs:
            if common is None or not isinstance(spec, ArraySpec):
                return None
            common = common_leaf(common, (spec._shape, spec._dtype))
        return None if common is None else array_spec(common)

    def batch(self, size: int | None) -> "ArraySpec":
        """The spec of `size` such arrays, stacked; None is an unknown number."""
        shape = None if self._shape is None else (size, *self._shape)
        return ArraySpec(shape, self._dtype)

    def unbatch(self) -> "ArraySpec":
        """The spec of one row of such an array."""
        if self._shape == ():
            raise ValueError(f"{self!r} is a scalar, so it has no rows to unbatch")
        return ArraySpec(None if self._shape is None else self._shape[1:], self._dtype)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ArraySpec):
            return NotImplemented
        return self._shape == other._shape and self._dtype == other._dtype

    def __hash__(self) -> int:
        return hash((self._shape, self._dtype))

    def __repr__(self) -> str:
        return f"ArraySpec(shape={self._shape}, dtype={str(self._dtype)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return ArraySpec, (self._shape, self._dtype)


def _partial_shape(shape: Any) -> PartialShape:
    if shape is None:
        return None
    if isinstance(shape, str | bytes | bytearray | Set | Mapping):
        raise wrong_type("", f"a spec's shape is a sequence of sizes, not {shape!r}")
    sizes = shape if isinstance(shape, Iterable) else [shape]
    return tuple([s if s is None else checked_size(s, "an int or None") for s in sizes])


def array_spec(leaf: LeafType) -> ArraySpec:
    """The spec of a leaf type, which needs no checking."""
    spec = ArraySpec.__new__(ArraySpec)
    spec._shape, spec._dtype = leaf
    return spec


def leaf_type(value: Any) -> LeafType | None:
    """The shape and dtype of an array, a NumPy scalar or an `ArraySpec`, else None."""
    if isinstance(value, np.ndarray | np.generic | ArraySpec):
        return value.shape, value.dtype
    if not is_array(value) and not is_abstract(value):
        return None
    shape = shape_of(value)
    if shape is not None:  # a symbolic size is an unknown one
        shape = tuple([size if type(size) is int else None for size in shape])
    return shape, dtype_of(value)


def _covers(wide: Any, narrow: Any) -> bool:
    """Whether a dtype is another, or the same but for an open width or unit."""
    if wide == narrow:
        return True
    if not isinstance(wide, np.dtype) or not isinstance(narrow, np.dtype):
        return False
    return wide.kind == narrow.kind and open_family(wide) is not None


def leaves_compatible(a: LeafType, b: LeafType) -> bool:
    """`is_compatible_with` for leaf types."""
    return (_covers(a[1], b[1]) or _covers(b[1], a[1])) and shapes_compatible(
        a[0], b[0]
    )


def common_leaf(a: LeafType, b: LeafType) -> LeafType | None:
    """`most_specific_common_supertype` for leaf types."""
    kind = getattr(a[1], "kind", "V")
    opened = (
        np.dtype({"M": "M8", "m": "m8"}.get(kind, kind)) if kind in "USMm" else a[1]
    )
    for dtype in (a[1], opened):
        if _covers(dtype, b[1]):
            return common_shape(a[0], b[0]), dtype
    return None
