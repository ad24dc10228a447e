"""optree: its own frozen dataclasses."""

from typing import Any

from optree import tree_flatten as tree_flatten
from optree import tree_map as tree_map
from optree.dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, namespace="bench")
class Pair:
    values: Any
    mask: Any


@dataclass(frozen=True, slots=True, namespace="bench")
class Step:
    obs: Any
    action: Any
    reward: Any
    next_obs: Any
    weights: Any
    index: int = field(pytree_node=False)
    env: str = field(pytree_node=False)


@dataclass(frozen=True, slots=True, namespace="bench")
class Episode:
    steps: tuple[Step, ...]
    tables: dict[str, Any]
