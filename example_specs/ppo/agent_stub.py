"""What a PPO agent and its environment keep, and what they hand each other."""

from collections.abc import Callable
from typing import Annotated, Any

import jax
import numpy as np
import optax

from extgen import Dynamic, Factory, RecordStub, Shape, Static, Transient

Scalar = Annotated[jax.Array, np.float32, Shape()]


class CartPole(RecordStub, batchable=True):
    """The state of one environment, or of many."""

    physics: Annotated[jax.Array, np.float32, Shape(4)]
    """The cart's position and speed, then the pole's angle and angular speed."""
    time: Annotated[jax.Array, np.int32, Shape()]
    """The steps taken in this episode."""


class Transition(RecordStub, batchable=True):
    """One step. A rollout is a batch of them, of shape (time, environment)."""

    obs: Annotated[jax.Array, np.float32, Shape("features")]
    action: Annotated[jax.Array, np.int32, Shape()]
    log_prob: Scalar
    value: Scalar
    reward: Scalar
    done: Annotated[jax.Array, np.bool_, Shape()]
    info: Annotated[dict[str, jax.Array], Dynamic]
    """Whatever else the environment reports."""


class Sample(RecordStub, batchable=True):
    """A step, and how well it turned out."""

    transition: Transition
    advantage: Scalar


class TrainState(RecordStub):
    """Everything that an update reads and changes."""

    apply_fn: Annotated[Callable[..., Any], Static, Transient]
    optimizer: Annotated[optax.GradientTransformation, Static, Transient]
    params: Annotated[optax.Params, Dynamic]
    opt_state: Annotated[optax.OptState, Dynamic]
    envs: Annotated[CartPole, Shape("envs")]
    key: Annotated[jax.Array, Shape()]
    step: Annotated[int, Dynamic] = 0
    """The gradient steps taken. It is traced, so counting compiles nothing again."""
    info: Annotated[dict[str, jax.Array], Dynamic] = Factory(dict)
    """The last update's measurements."""
