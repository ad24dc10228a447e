"""The floor for a Python class: mutable dataclasses with slots and no checks."""

from dataclasses import dataclass
from dataclasses import replace as replace
from typing import Any


@dataclass(slots=True)
class Pair:
    values: Any
    mask: Any


@dataclass(slots=True)
class Step:
    obs: Any
    action: Any
    reward: Any
    next_obs: Any
    weights: Any
    index: int
    env: str


@dataclass(slots=True)
class Episode:
    steps: tuple[Step, ...]
    tables: dict[str, Any]
