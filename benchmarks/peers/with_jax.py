"""JAX: registered frozen dataclasses, which its C++ code flattens."""

from dataclasses import dataclass, field
from dataclasses import replace as replace
from typing import Any

import numpy as np
from jax.tree_util import register_dataclass, tree_flatten
from jax.tree_util import tree_map as tree_map


@register_dataclass
@dataclass(frozen=True, slots=True)
class Pair:
    values: Any
    mask: Any


@register_dataclass
@dataclass(frozen=True, slots=True)
class Step:
    obs: Any
    action: Any
    reward: Any
    next_obs: Any
    weights: Any
    index: int = field(metadata={"static": True})
    env: str = field(metadata={"static": True})


@register_dataclass
@dataclass(frozen=True, slots=True)
class Episode:
    steps: tuple[Step, ...]
    tables: dict[str, Any]


def signature(record: Any) -> Any:
    """The hashable counterpart of a spec."""
    leaves, treedef = tree_flatten(record)
    return treedef, tuple([(leaf.shape, leaf.dtype) for leaf in leaves])


def equal(first: Any, second: Any) -> bool:
    """Whether structures, static fields and elements agree. It ignores dtypes."""
    ours, our_treedef = tree_flatten(first)
    theirs, their_treedef = tree_flatten(second)
    return our_treedef == their_treedef and all(map(np.array_equal, ours, theirs))
