"""The rows of the datasets that the benchmarks time."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from extgen import Dynamic, RecordStub, Shape


class Sample(RecordStub):
    """Any number of labelled boxes, and a file's name."""

    boxes: Annotated[NDArray[np.float32], Shape("n", 4)]
    labels: Annotated[NDArray[np.int64], Shape("n")]
    file: str


class Boxes(RecordStub, batchable=True):
    """Any number of labelled boxes."""

    boxes: Annotated[NDArray[np.float32], Shape("n", 4)]
    labels: Annotated[NDArray[np.int64], Shape("n")]


class NestedSample(RecordStub, batchable=True):
    """Six arrays: in a record, an optional one and a tree."""

    truth: Boxes
    guess: Boxes | None
    others: Annotated[Any, Dynamic]


class FlatSample(RecordStub, batchable=True):
    """The same arrays, as fields."""

    boxes: Annotated[NDArray[np.float32], Shape("n", 4)]
    labels: Annotated[NDArray[np.int64], Shape("n")]
    guessed_boxes: Annotated[NDArray[np.float32], Shape("m", 4)]
    guessed_labels: Annotated[NDArray[np.int64], Shape("m")]
    other_boxes: Annotated[NDArray[np.float32], Shape("k", 4)]
    other_labels: Annotated[NDArray[np.int64], Shape("k")]
