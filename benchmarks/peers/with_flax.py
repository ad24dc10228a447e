"""flax: struct dataclasses."""

from typing import Any

from flax.struct import dataclass, field
from jax.tree_util import tree_flatten as tree_flatten
from jax.tree_util import tree_map as tree_map


@dataclass
class Pair:
    values: Any
    mask: Any


@dataclass
class Step:
    obs: Any
    action: Any
    reward: Any
    next_obs: Any
    weights: Any
    index: int = field(pytree_node=False)  # type: ignore[no-untyped-call]
    env: str = field(pytree_node=False)  # type: ignore[no-untyped-call]


@dataclass
class Episode:
    steps: tuple[Step, ...]
    tables: dict[str, Any]
