"""The conditions that the generated constructors test, as an expert writes them by hand."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from numpy import ndarray

_FLOAT32, _INT64, _BOOL = np.dtype(np.float32), np.dtype(np.int64), np.dtype(np.bool_)

Check = Callable[[Any], None]


def _pair(self: Any) -> None:
    values, mask = self.values, self.mask
    if not (
        type(values) is ndarray
        and values.dtype == _FLOAT32
        and values.ndim == 1
        and type(mask) is ndarray
        and mask.dtype == _BOOL
        and mask.shape == values.shape
    ):
        raise ValueError("not a valid Pair")


def _step(self: Any) -> None:
    obs, action, reward = self.obs, self.action, self.reward
    next_obs, weights = self.next_obs, self.weights
    if not (
        type(obs) is ndarray
        and obs.dtype == _FLOAT32
        and obs.ndim == 1
        and type(action) is ndarray
        and action.dtype == _INT64
        and action.ndim == 0
        and type(reward) is ndarray
        and reward.dtype == _FLOAT32
        and reward.ndim == 0
        and type(next_obs) is ndarray
        and next_obs.dtype == _FLOAT32
        and next_obs.shape == obs.shape
        and type(weights) is ndarray
        and weights.dtype == _FLOAT32
        and weights.ndim == 1
        and type(self.index) is int
        and type(self.env) is str
    ):
        raise ValueError("not a valid Step")


def pair_check() -> Check:
    """A method that checks a `Pair`."""
    return _own_copy(_pair)


def step_check() -> Check:
    """A method that checks a `Step`."""
    return _own_copy(_step)


def episode_check(step_class: type) -> Check:
    """A method that checks an `Episode`, whose steps have checked themselves."""

    def check(self: Any) -> None:
        steps, tables = self.steps, self.tables
        if type(steps) is not tuple or type(tables) is not dict:
            raise ValueError("not a valid Episode")
        for step in steps:
            if type(step) is not step_class:
                raise ValueError("not a Step")
        for key, table in tables.items():
            if not (
                type(key) is str
                and type(table) is ndarray
                and table.dtype == _FLOAT32
                and table.ndim == 1
            ):
                raise ValueError("not a valid table")

    return _own_copy(check)


def _own_copy(check: Any) -> Check:
    # CPython specialises code for the class that it meets, so shared code would be slower.
    return FunctionType(check.__code__.replace(), globals(), closure=check.__closure__)
