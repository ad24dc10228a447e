"""Batchable classes as real programs have them. Those after `Flat` vary one thing each."""

import functools
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from extgen import Dynamic, PerSample, RecordStub, Shape

Scalar = Annotated[NDArray[np.float32], Shape()]
Vector = Annotated[NDArray[np.float32], Shape(None)]


class Observation(RecordStub, batchable=True):
    position: Vector
    velocity: Vector


class Transition(RecordStub, batchable=True):
    obs: Observation
    action: Annotated[NDArray[np.int64], Shape()]
    reward: Scalar | None
    info: Annotated[dict[str, Any], Dynamic]


class Sentence(RecordStub, batchable=True):
    source: Annotated[NDArray[np.int64], Shape("n")]
    target: Annotated[NDArray[np.int64], Shape("m")]
    text: PerSample[str]


class Flat(RecordStub, batchable=True):
    a: Vector
    b: Vector
    c: Scalar
    d: Scalar


class Tuples(RecordStub, batchable=True):
    vectors: tuple[Vector, ...]
    scalars: tuple[Scalar, Scalar]


class Mappings(RecordStub, batchable=True):
    vectors: Mapping[str, Vector]
    c: Scalar
    d: Scalar


class Unions(RecordStub, batchable=True):
    a: Vector | Observation
    b: Vector | None
    c: Scalar | str
    d: Scalar


class Text(RecordStub, batchable=True):
    a: Vector
    b: Vector
    c: Annotated[NDArray[np.str_], Shape()]
    d: PerSample[str]


class Numbers(RecordStub, batchable=True):
    a: Vector
    b: Vector
    info: Annotated[dict[str, Any], Dynamic]


class Frozen(Flat, deep_freeze=True):
    pass


class Validated(Flat):
    def __validate__(self) -> None:
        if (self.c < 0).any():
            raise ValueError("c is negative")


class Cached(Flat):
    @functools.cached_property
    def total(self) -> Any:
        return self.c + self.d


class Wide(RecordStub, batchable=True):
    v00: Vector
    s00: Scalar
    v01: Vector
    s01: Scalar
    v02: Vector
    s02: Scalar
    v03: Vector
    s03: Scalar
    v04: Vector
    s04: Scalar
    v05: Vector
    s05: Scalar
    v06: Vector
    s06: Scalar
    v07: Vector
    s07: Scalar
    v08: Vector
    s08: Scalar
    v09: Vector
    s09: Scalar
    v10: Vector
    s10: Scalar
    v11: Vector
    s11: Scalar
    v12: Vector
    s12: Scalar
    v13: Vector
    s13: Scalar
    v14: Vector
    s14: Scalar
    v15: Vector
    s15: Scalar
    v16: Vector
    s16: Scalar
    v17: Vector
    s17: Scalar
    v18: Vector
    s18: Scalar
    v19: Vector
    s19: Scalar
    v20: Vector
    s20: Scalar
    v21: Vector
    s21: Scalar
    v22: Vector
    s22: Scalar
    v23: Vector
    s23: Scalar
    v24: Vector
    s24: Scalar
