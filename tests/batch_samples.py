"""Batchable records, values for them and indexes into them."""

import math

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

STUB = """
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from extgen import ArraySpec, RecordStub, Shape, Static

Scalar = Annotated[NDArray[np.float32], Shape()]
Vector = Annotated[NDArray[np.float32], Shape("d")]
VALIDATED = []


class Step(RecordStub, batchable=True):
    obs: Vector
    action: Annotated[NDArray[np.int64], Shape()]
    done: Annotated[NDArray[np.bool_], Shape()]
    next_obs: Vector
    env: str = "cartpole"

    def __validate__(self) -> None:
        VALIDATED.append(self)


class Point(RecordStub, batchable=True):
    xy: Annotated[NDArray[np.float32], Shape(2)]
    unit: str = "m"


class Tree(RecordStub, batchable=True):
    absent: Scalar | None
    point: Point
    track: Annotated[Point, Shape("t")]
    pair: tuple[Scalar, Annotated[NDArray[np.int32], Shape("t", 3)]]
    many: tuple[Vector, ...]
    named: Mapping[str, Scalar]
    present: Vector | None
    grid: Shape = Shape(7)


class Boxes(RecordStub, batchable=True):
    boxes: Annotated[NDArray[np.float32], Shape("n", 4)]
    labels: Annotated[NDArray[np.int64], Shape("n")]
    crowd: Annotated[NDArray[np.bool_], Shape("n")]


class Picture(RecordStub, batchable=True):
    pixels: Annotated[NDArray[np.uint8], Shape("n", None)]
    target: Boxes | None


class Episode(RecordStub, batchable=True):
    steps: Annotated[Step, Shape("t")]


class Counted(RecordStub, batchable=True):
    values: Annotated[NDArray[np.float32], Shape("n")]
    n: int = 2


class Open(RecordStub, batchable=True):
    value: Annotated[NDArray[Any], Shape()]
    row: Annotated[NDArray[Any], Shape("n")]


class Tagged(RecordStub, batchable=True):
    value: Scalar
    tag: Annotated[Any, Static]


class Holder(RecordStub, batchable=True):
    inner: Tagged
    extra: Scalar | None = None


class Frozen(RecordStub, batchable=True, deep_freeze=True):
    values: Vector


class HalfFrozen(RecordStub, batchable=True):
    loose: Scalar
    frozen: Frozen


class Optionals(RecordStub, batchable=True):
    required: Scalar | None
    defaulted: Scalar | None = None


class Composed(RecordStub, batchable=True):
    episode: Episode
    ends: tuple[Point, Scalar]
    unit: str = "s"


class Pinned(RecordStub, batchable=True):
    part: Annotated[Counted, Counted.Spec(ArraySpec([3]), 3)]


class Chain(RecordStub, batchable=True):
    value: Scalar
    rest: "Chain | None"


class Single(RecordStub):
    values: Vector
"""


@pytest.fixture(scope="module")
def m(build_once):
    """The module generated from `STUB`."""
    return build_once(STUB)


def counting(shape, start=0, dtype=np.float32):
    """An array whose elements all differ."""
    return np.arange(start, start + math.prod(shape)).astype(dtype).reshape(shape)


def step(m, batch=(), start=0, d=3, **changes):
    action = counting(batch, start, np.int64)
    fields = {
        "obs": counting((*batch, d), start),
        "action": action,
        "done": action % 2 == 1,
        "next_obs": counting((*batch, d), start + 1000),
    }
    return m.Step(**{**fields, **changes})


def tree(m, batch=(), start=0):
    def leaf(number, *shape, dtype=np.float32):
        return counting(batch + shape, start + 1000 * number, dtype)

    return m.Tree(
        absent=None,
        point=m.Point(leaf(0, 2)),
        track=m.Point(leaf(1, 4, 2), "km"),
        pair=(leaf(2), leaf(3, 4, 3, dtype=np.int32)),
        many=(leaf(4, 2), leaf(5, 2)),
        named={"z": leaf(6), "a": leaf(7)},
        present=leaf(8, 2),
    )


def boxes(m, count, start=1):
    labels = counting((count,), start, np.int64)
    return m.Boxes(counting((count, 4), start), labels, np.ones(count, bool))


def leaves(record):
    return record.flatten()[0]


def with_leaves(record, function):
    """The record with each leaf replaced, unchecked."""
    found, static = record.flatten()
    return type(record).unflatten(static, [function(leaf) for leaf in found])


def assert_leaves(record, like, expected):
    """The record has the class and static values of `like`, and exactly these arrays."""
    assert type(record) is type(like)
    assert record.flatten()[1] == like.flatten()[1]
    for actual, wanted in zip(leaves(record), expected, strict=True):
        assert type(actual) is np.ndarray
        np.testing.assert_array_equal(actual, wanted, strict=True)


def numbered_rows(leaf, batch_shape):
    """A leaf with its batch dimensions as one."""
    return leaf.reshape(math.prod(batch_shape), *leaf.shape[len(batch_shape) :])


def expected_selection(record, index):
    """NumPy numbers the samples that the index takes; those rows are the answer."""
    shape = record.batch_shape
    numbers = counting(shape, dtype=np.intp)[index]
    return [np.asarray(numbered_rows(x, shape)[numbers]) for x in leaves(record)]


def expected_assignment(batch, index, record):
    """The batch's leaves after the record is written, row by row, at the index."""
    shape = batch.batch_shape
    numbers = np.asarray(counting(shape, dtype=np.intp)[index])
    results = [leaf.copy() for leaf in leaves(batch)]
    for result, value in zip(results, leaves(record), strict=True):
        values = np.broadcast_to(value, numbers.shape + result.shape[len(shape) :])
        for place in np.ndindex(numbers.shape):
            numbered_rows(result, shape)[numbers[place]] = values[place]
    return results


batch_shapes = arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3) | (
    arrays.array_shapes(min_dims=2, max_dims=4, min_side=2, max_side=3)
)


@st.composite
def indexes(draw, shape):
    """Any mix of index parts that fits the rank. Its arrays may fail to broadcast."""
    parts, axis = [], 0
    common = draw(st.sampled_from([(2,), (1,), (), (2, 2), (0,)]))
    kinds = ["int", "slice", "slice", "array", "array", "list", "mask"]
    for _ in range(draw(st.integers(0, 5))):
        extras = ["none", "bool"] + ["ellipsis"] * all(p is not ... for p in parts)
        kind = draw(st.sampled_from((kinds if axis < len(shape) else []) + extras))
        if kind == "none":
            parts.append(None)
        elif kind == "bool":
            parts.append(draw(st.sampled_from([True, True, np.True_, False])))
        elif kind == "ellipsis":
            parts.append(...)
            axis = draw(st.integers(axis, len(shape)))
        elif kind == "mask":
            end = draw(st.integers(axis + 1, len(shape)))
            parts.append(draw(arrays.arrays(bool, shape[axis:end])))
            axis = end
        else:
            size = shape[axis]
            axis += 1
            if kind == "slice" or size == 0:
                parts.append(draw(st.slices(size)))
                continue
            positions = st.integers(-size, size - 1)
            if kind == "int":
                parts.append(draw(positions | positions.map(np.int64)))
                continue
            own = common[draw(st.integers(0, 1)) :]
            array = draw(arrays.arrays(np.int64, own, elements=positions))
            parts.append(array.tolist() if kind == "list" else array)
    if any(part is ... for part in parts):  # what follows it counts from the end
        parts += [slice(None)] * (len(shape) - axis)
    return parts[0] if len(parts) == 1 and draw(st.booleans()) else tuple(parts)


@st.composite
def shapes_and_indexes(draw):
    """A batch shape and an index that NumPy accepts for it."""
    shape = draw(batch_shapes)

    def accepted(index):
        try:
            np.empty(shape)[index]
        except IndexError:
            return False
        return True

    return shape, draw(indexes(shape).filter(accepted))
