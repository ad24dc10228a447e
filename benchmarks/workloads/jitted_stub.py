"""Five arrays, alone and with each kind of static field, for calls of jitted functions."""

import numpy as np

from extgen import RecordStub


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
