"""One batchable record, with its arrays declared in each way that there is."""

from typing import Annotated, Any, Generic

import jax
import numpy as np
import torch
from numpy.typing import NDArray

from extgen import ArrayT, RecordStub, Shape


class NumpyStep(RecordStub, batchable=True):
    obs: Annotated[NDArray[np.float32], Shape("d")]
    action: Annotated[NDArray[np.int64], Shape()]
    reward: Annotated[NDArray[np.float32], Shape()]
    next_obs: Annotated[NDArray[np.float32], Shape("d")]
    weights: Annotated[NDArray[np.float32], Shape(None)]
    index: int
    env: str


class TorchStep(RecordStub, batchable=True):
    obs: Annotated[torch.Tensor, np.float32, Shape("d")]
    action: Annotated[torch.Tensor, np.int64, Shape()]
    reward: Annotated[torch.Tensor, np.float32, Shape()]
    next_obs: Annotated[torch.Tensor, np.float32, Shape("d")]
    weights: Annotated[torch.Tensor, np.float32, Shape(None)]
    index: int
    env: str


class JaxStep(RecordStub, batchable=True):
    obs: Annotated[jax.Array, np.float32, Shape("d")]
    action: Annotated[jax.Array, np.int64, Shape()]
    reward: Annotated[jax.Array, np.float32, Shape()]
    next_obs: Annotated[jax.Array, np.float32, Shape("d")]
    weights: Annotated[jax.Array, np.float32, Shape(None)]
    index: int
    env: str


class GenericStep(RecordStub, Generic[ArrayT], batchable=True):
    obs: Annotated[ArrayT, np.float32, Shape("d")]
    action: Annotated[ArrayT, np.int64, Shape()]
    reward: Annotated[ArrayT, np.float32, Shape()]
    next_obs: Annotated[ArrayT, np.float32, Shape("d")]
    weights: Annotated[ArrayT, np.float32, Shape(None)]
    index: int
    env: str


class Holder(RecordStub, batchable=True):
    step: NumpyStep
    value: Annotated[NDArray[np.float32], Shape()]
    bonus: Annotated[NDArray[np.float32], Shape()] | None = None


class Transition(RecordStub, batchable=True):
    obs: Annotated[NDArray[np.float32], Shape("d")]
    action: Annotated[NDArray[np.int64], Shape()]
    reward: Annotated[NDArray[np.float32], Shape()]
    next_obs: Annotated[NDArray[np.float32], Shape("d")]
    terminated: Annotated[NDArray[np.bool_], Shape()]
    index: int
    env: str


STEPS: dict[str, Any] = {
    "NDArray": NumpyStep,
    "torch.Tensor": TorchStep,
    "jax.Array": JaxStep,
    "ArrayT": GenericStep,
}
