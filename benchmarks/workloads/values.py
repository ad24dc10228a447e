"""Field values for the three workloads. The arrays are small, so the time is overhead."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Fields = dict[str, Any]


def pair(seed: int = 0, size: int = 8) -> Fields:
    """The fields of a `Pair`."""
    values = np.random.default_rng(seed).random(size, np.float32)
    return {"values": values, "mask": values > 0.5}


def step(seed: int = 0, size: int = 8) -> Fields:
    """The fields of a `Step`."""
    random = np.random.default_rng(seed).random
    return {
        "obs": random(size, np.float32),
        "action": np.array(seed + 1, np.int64),
        "reward": random((), np.float32),
        "next_obs": random(size, np.float32),
        "weights": random(4, np.float32),
        "index": 7,
        "env": "cartpole",
    }


def episode(seed: int = 0, size: int = 8, steps: int = 32) -> Fields:
    """The fields of an `Episode`, with each step as its fields."""
    random = np.random.default_rng(seed).random
    return {
        "steps": tuple(step(seed + number, size) for number in range(steps)),
        "tables": {f"t{key:02}": random(size, np.float32) for key in range(steps // 2)},
    }


def identity(leaf: Any, other: Any = None) -> Any:
    """What timed maps apply, so that the time is the map's own."""
    return leaf


@dataclass(frozen=True)
class Workload:
    """A class, with values for it. `faults` are changes that its checks must refuse."""

    label: str
    class_name: str
    fields: Callable[..., Fields]
    replaced: str
    faults: list[Fields]


_MATRIX = np.zeros((8, 1), np.float32)
_SHORT = np.zeros(3, np.float32)
_COMPLEX = np.zeros(8, np.complex64)

TWO = Workload(
    "two arrays",
    "Pair",
    pair,
    "values",
    [{"values": _COMPLEX}, {"values": _MATRIX}, {"values": _SHORT}, {"mask": None}],
)
FIVE = Workload(
    "five arrays",
    "Step",
    step,
    "reward",
    [
        *({name: _COMPLEX} for name in ("obs", "next_obs", "weights")),
        *({name: _MATRIX} for name in ("obs", "next_obs", "weights")),
        *({name: np.zeros((), np.complex64)} for name in ("action", "reward")),
        {"action": np.zeros(3, np.int64)},
        {"reward": _SHORT},
        {"next_obs": _SHORT},
        {"obs": None},
        {"index": True},
        {"env": 1},
    ],
)
NESTED = Workload(
    "nested",
    "Episode",
    episode,
    "steps",
    [
        {"steps": (1,)},
        {"tables": {"t": _COMPLEX}},
        {"tables": {"t": _MATRIX}},
        {"tables": {1: _SHORT}},
    ],
)
WORKLOADS = (TWO, FIVE, NESTED)
FIELD_NAMES = {each.class_name: tuple(each.fields()) for each in WORKLOADS}


def containers(leaves: int) -> list[Any]:
    """Plain containers, four for every five leaves, around the numbers from 0."""
    return [
        {"a": n, "b": (n + 1, n + 2), "c": [n + 3, {"d": n + 4}]}
        for n in range(0, leaves, 5)
    ]
