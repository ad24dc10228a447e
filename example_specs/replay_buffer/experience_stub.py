"""What an agent remembers."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from extgen import RecordStub, Shape


class Transition(RecordStub, name="experience.Transition", batchable=True):
    """One step of experience, or any batch of steps."""

    obs: Annotated[NDArray[np.float32], Shape("d")]
    action: Annotated[NDArray[np.int64], Shape()]
    reward: Annotated[NDArray[np.float32], Shape()]
    next_obs: Annotated[NDArray[np.float32], Shape("d")]
    terminated: Annotated[NDArray[np.bool_], Shape()]
    """Whether the episode reached a final state. Running out of time does not count."""
    env: str

    def td_target(
        self, next_value: NDArray[np.float32], discount: float = 0.99
    ) -> NDArray[np.float32]:
        """The one-step return, given an estimate of the value of `next_obs`."""
        future = np.where(self.terminated, 0, discount * next_value)
        return (self.reward + future).astype(np.float32)
