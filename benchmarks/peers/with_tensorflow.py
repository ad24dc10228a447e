"""TensorFlow: extension types, given tensors. `__validate__` has the rest of our checks."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

as_leaf = tf.constant
flatten, pack_sequence_as = tf.nest.flatten, tf.nest.pack_sequence_as
map_structure, spec_of = tf.nest.map_structure, tf.type_spec_from_value

_Base: Any = tf.experimental.ExtensionType
_FLOAT32, _INT64, _BOOL = tf.float32, tf.int64, tf.bool


class Pair(_Base):  # type: ignore[misc]
    values: tf.Tensor
    mask: tf.Tensor

    def __validate__(self) -> None:
        values, mask = self.values, self.mask
        if not (
            values.dtype is _FLOAT32
            and values.ndim == 1
            and mask.dtype is _BOOL
            and mask.shape == values.shape
        ):
            raise ValueError("not a valid Pair")


class Step(_Base):  # type: ignore[misc]
    obs: tf.Tensor
    action: tf.Tensor
    reward: tf.Tensor
    next_obs: tf.Tensor
    weights: tf.Tensor
    index: int
    env: str

    def __validate__(self) -> None:
        obs, action, reward = self.obs, self.action, self.reward
        next_obs, weights = self.next_obs, self.weights
        if not (
            obs.dtype is _FLOAT32
            and obs.ndim == 1
            and action.dtype is _INT64
            and action.ndim == 0
            and reward.dtype is _FLOAT32
            and reward.ndim == 0
            and next_obs.dtype is _FLOAT32
            and next_obs.shape == obs.shape
            and weights.dtype is _FLOAT32
            and weights.ndim == 1
            and type(self.index) is int
        ):
            raise ValueError("not a valid Step")


class Episode(_Base):  # type: ignore[misc]
    steps: tuple[Step, ...]
    tables: Mapping[str, tf.Tensor]

    def __validate__(self) -> None:
        for table in self.tables.values():
            if table.dtype is not _FLOAT32 or table.ndim != 1:
                raise ValueError("not a valid table")
