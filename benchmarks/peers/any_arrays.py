"""msgspec with a batchable record's checks, written by hand for one framework's arrays."""

from typing import Any

from msgspec import Struct


def checked_step(fields: dict[str, Any]) -> type:
    """A class that takes arrays of the sort and the dtypes that these fields have."""
    array = type(fields["obs"])
    floats, ints = fields["obs"].dtype, fields["action"].dtype

    class Step(Struct, frozen=True, gc=False):
        obs: Any
        action: Any
        reward: Any
        next_obs: Any
        weights: Any
        index: int
        env: str

        def __post_init__(self) -> None:
            obs, action, reward = self.obs, self.action, self.reward
            next_obs, weights = self.next_obs, self.weights
            if not (
                type(action) is array
                and action.dtype == ints
                and type(reward) is array
                and reward.dtype == floats
                and reward.shape == (batch := action.shape)
                and type(obs) is array
                and obs.dtype == floats
                and (shape := obs.shape)
                and shape[:-1] == batch
                and type(next_obs) is array
                and next_obs.dtype == floats
                and next_obs.shape == shape
                and type(weights) is array
                and weights.dtype == floats
                and (shape := weights.shape)
                and shape[:-1] == batch
                and type(self.index) is int
                and type(self.env) is str
            ):
                raise ValueError("not a valid Step")

    return Step


def holder_of(step_class: type, like: Any) -> type:
    """A class that holds a step, a scalar like this one, and perhaps another."""
    array, floats = type(like), like.dtype

    class Holder(Struct, frozen=True, gc=False):
        step: Any
        value: Any
        bonus: Any

        def __post_init__(self) -> None:
            value, bonus = self.value, self.bonus
            if not (
                type(self.step) is step_class
                and type(value) is array
                and value.dtype == floats
                and (batch := value.shape) == self.step.action.shape
                and (
                    bonus is None
                    or (
                        type(bonus) is array
                        and bonus.dtype == floats
                        and bonus.shape == batch
                    )
                )
            ):
                raise ValueError("not a valid Holder")

    return Holder
