"""equinox: modules with our checks."""

from dataclasses import replace as replace
from typing import Any

from equinox import Module, field
from equinox import tree_equal as tree_equal
from jax.tree_util import tree_flatten as tree_flatten
from jax.tree_util import tree_map as tree_map

from benchmarks.peers import checks


class Pair(Module):
    values: Any
    mask: Any

    __check_init__ = checks.pair_check()


class Step(Module):
    obs: Any
    action: Any
    reward: Any
    next_obs: Any
    weights: Any
    index: int = field(static=True)
    env: str = field(static=True)

    __check_init__ = checks.step_check()


class Episode(Module):
    steps: tuple[Step, ...]
    tables: dict[str, Any]

    __check_init__ = checks.episode_check(Step)
