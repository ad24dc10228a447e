"""attrs: frozen classes with slots. One hook is faster than a validator a field."""

from typing import Any

from attrs import evolve as evolve
from attrs import frozen

from benchmarks.peers import checks


@frozen
class Pair:
    values: Any
    mask: Any

    __attrs_post_init__ = checks.pair_check()


@frozen
class Step:
    obs: Any
    action: Any
    reward: Any
    next_obs: Any
    weights: Any
    index: int
    env: str

    __attrs_post_init__ = checks.step_check()


@frozen
class Episode:
    steps: tuple[Step, ...]
    tables: dict[str, Any]

    __attrs_post_init__ = checks.episode_check(Step)
