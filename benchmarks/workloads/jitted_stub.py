"""For jitted calls: five arrays, alone and with each kind of static field; a train state."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from extgen import Dynamic, RecordStub, Static


class Arrays(RecordStub):
    obs: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    next_obs: np.ndarray
    done: np.ndarray


class WithText(Arrays):
    env: str = "cartpole"


class WithFloat(Arrays):
    discount: float = 0.99


class WithTuple(Arrays):
    window: tuple[int, ...] = (2, 3)


class WithOptional(Arrays):
    extra: np.ndarray | None = None


class TrainState(RecordStub):
    apply_fn: Annotated[Callable[..., Any], Static]
    optimizer: Annotated[Any, Static]
    params: Annotated[Any, Dynamic]
    opt_state: Annotated[Any, Dynamic]
    step: Annotated[int, Dynamic]
    info: Annotated[dict[str, Any], Dynamic]
