"""Graphs, whose arrays differ in size and index each other."""

import numpy as np
import pytest

STUB = """
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from extgen import Dynamic, Indexes, PerSample, RecordStub, Shape


class Graph(RecordStub, batchable=True):
    x: Annotated[NDArray[np.float32], Shape("n", "d")]
    ends: Annotated[NDArray[np.int32], Shape(2, "e"), Indexes("n")]
    e: int


class Bare(RecordStub):
    n: int
    ends: Annotated[NDArray[np.uint8], Shape("e"), Indexes("n")]


class Pair(RecordStub):
    left: Graph
    right: Graph


class Dense(RecordStub):
    links: Annotated[NDArray[np.float32], Shape("n", "n")]


class Frame(RecordStub, batchable=True):
    x: Annotated[NDArray[np.float32], Shape()]
    file: PerSample[str]


class Video(RecordStub, batchable=True):
    frames: Annotated[Frame, Shape("t")]
    title: PerSample[str] = ""


class State(RecordStub):
    params: Annotated[Any, Dynamic]
    step: Annotated[int, Dynamic] = 0
"""


@pytest.fixture(scope="module")
def g(build_once):
    """The module generated from `STUB`."""
    return build_once(STUB)


def graphs(g):
    """Each node's feature is its own, so `x[ends]` shows where the edges point."""
    return [
        g.Graph([[1], [2]], [[0], [1]], 1),
        g.Graph(np.zeros((0, 1)), np.zeros((2, 0), int), 0),
        g.Graph([[3], [4], [5]], [[2, 0], [1, 2]], 2),
    ]
