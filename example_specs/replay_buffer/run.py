"""Fills a replay buffer from CartPole, samples it, saves it and maps it back."""

import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import gymnasium
import numpy as np
from experience import Transition

import extgen

ENV = "CartPole-v1"


class ReplayBuffer:
    """The latest `capacity` transitions, in arrays that are allocated once."""

    def __init__(self, capacity: int, obs_size: int, env: str) -> None:
        self._rows = extgen.zeros(Transition, (capacity,), d=obs_size, env=env)
        self._added = 0

    def add(self, step: Transition) -> None:
        """Keep a step, in place of the oldest one if the buffer is full."""
        extgen.assign(self._rows, self._added % len(self._rows), step)
        self._added += 1

    @property
    def contents(self) -> Transition:
        """A view of the rows that have been written."""
        return self._rows[: self._added]


def sample(steps: Transition, size: int, rng: np.random.Generator) -> Transition:
    """A random minibatch, copied out of a buffer or a mapped file."""
    return steps[rng.integers(len(steps), size=size)]


def play(seed: int) -> Iterator[Transition]:
    """Steps of a random policy, episode after episode."""
    with gymnasium.make(ENV) as env:
        env.action_space.seed(seed)
        obs, _ = env.reset(seed=seed)
        while True:
            action = env.action_space.sample()
            next_obs, reward, terminated, truncated, _ = env.step(action)
            yield Transition(obs, action, float(reward), next_obs, terminated, ENV)
            obs = env.reset()[0] if terminated or truncated else next_obs


def main() -> None:
    """Collect more steps than fit, then sample from memory and from disk."""
    buffer = ReplayBuffer(capacity=1000, obs_size=4, env=ENV)
    for step in islice(play(seed=0), 1500):
        buffer.add(step)
    steps = buffer.contents
    print(f"kept {len(steps)} steps, {len(steps[steps.terminated])} of them final")

    batch = sample(steps, 32, np.random.default_rng(0))
    targets = batch.td_target(next_value=np.full(len(batch), 10, np.float32))
    print(f"sampled obs {batch.obs.shape}, mean target {targets.mean():.2f}")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "replay.safetensors")
        extgen.save(path, steps)
        mapped = extgen.load(path, Transition, mmap=True)
        from_disk = sample(mapped, 32, np.random.default_rng(0))
        print(f"mapped {len(mapped)} steps of {mapped.env}")
        print(f"the same seed samples the same batch: {from_disk == batch}")
        del mapped  # Windows cannot delete a file that is mapped


if __name__ == "__main__":
    main()
