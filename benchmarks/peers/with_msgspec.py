"""msgspec: frozen structs, left out of garbage collection, with our checks."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace as replace

from benchmarks.peers import checks


class Pair(Struct, frozen=True, gc=False):
    values: Any
    mask: Any

    __post_init__ = checks.pair_check()  # type: ignore[misc]


class Step(Struct, frozen=True, gc=False):
    obs: Any
    action: Any
    reward: Any
    next_obs: Any
    weights: Any
    index: int
    env: str

    __post_init__ = checks.step_check()  # type: ignore[misc]


class Episode(Struct, frozen=True, gc=False):
    steps: tuple[Step, ...]
    tables: dict[str, Any]

    __post_init__ = checks.episode_check(Step)  # type: ignore[misc]
