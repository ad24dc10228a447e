"""Every field type, under one name: several are named as `typing`'s are."""

from typing import TypeAlias

from extgen.runtime.fields.arrays import Array, Shaped
from extgen.runtime.fields.containers import FrozenSet, Mapping, Sequence, Tuple, Union
from extgen.runtime.fields.dynamic import Dynamic
from extgen.runtime.fields.instances import Nested, OfClass, Unseen
from extgen.runtime.fields.per_sample import PerSampleValues
from extgen.runtime.fields.values import (
    DtypeValue,
    Hashable,
    Literal,
    Scalar,
    ShapeValue,
)

__all__ = [
    "Array",
    "DtypeValue",
    "Dynamic",
    "Each",
    "FrozenSet",
    "Hashable",
    "Literal",
    "Mapping",
    "Nested",
    "OfClass",
    "PerSampleValues",
    "Scalar",
    "Sequence",
    "ShapeValue",
    "Shaped",
    "Tuple",
    "Union",
    "Unseen",
]

Each: TypeAlias = (
    Array
    | DtypeValue
    | Dynamic
    | Hashable
    | Literal
    | Mapping
    | OfClass
    | PerSampleValues
    | Scalar
    | Sequence
    | ShapeValue
    | Tuple
    | Union
)
"""What a switch covers before its `assert_never`."""
