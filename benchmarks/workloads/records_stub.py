"""The records that the benchmarks time."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from extgen import RecordStub, Shape


class Pair(RecordStub):
    """Two arrays."""

    values: Annotated[NDArray[np.float32], Shape("n")]
    mask: Annotated[NDArray[np.bool_], Shape("n")]


class Step(RecordStub):
    """Five arrays and two static fields."""

    obs: Annotated[NDArray[np.float32], Shape("d")]
    action: Annotated[NDArray[np.int64], Shape()]
    reward: Annotated[NDArray[np.float32], Shape()]
    next_obs: Annotated[NDArray[np.float32], Shape("d")]
    weights: Annotated[NDArray[np.float32], Shape(None)]
    index: int
    env: str


class Episode(RecordStub):
    """A tuple of records and a mapping of arrays."""

    steps: tuple[Step, ...]
    tables: Mapping[str, Annotated[NDArray[np.float32], Shape(None)]]


class BatchableStep(RecordStub, batchable=True):
    """The fields of `Step`, as one sample or a batch of them."""

    obs: Annotated[NDArray[np.float32], Shape("d")]
    action: Annotated[NDArray[np.int64], Shape()]
    reward: Annotated[NDArray[np.float32], Shape()]
    next_obs: Annotated[NDArray[np.float32], Shape("d")]
    weights: Annotated[NDArray[np.float32], Shape(None)]
    index: int
    env: str
