"""The token by which Dask knows that two records are the same input."""

from typing import Any

import numpy as np
from dask.base import normalize_token

from extgen.runtime.interface import (
    FrozenMapping,
    Snapshot,
    flatten_node,
    framework_of,
    is_node,
    registry,
    sorted_keys,
    to_numpy,
)


def token(value: Any) -> Any:
    """What Dask hashes: the same in every process, and only for the same content.

    Left to itself it hashes a pickle, which varies with memory layout and hash seeds.
    """
    if is_node(value):
        leaves, static = flatten_node(value)
        return token(type(value)), token(static), [_leaf_token(x) for x in leaves]
    if isinstance(value, type) and "<locals>" not in value.__qualname__:
        return "class", registry.default_name(value)
    if isinstance(value, tuple):
        return token(type(value)), [token(item) for item in value]
    if type(value) is FrozenMapping:
        return "mapping", [token((key, value[key])) for key in sorted_keys(value)]
    if type(value) is Snapshot:
        return "per sample", value.shape, token(value.items)
    if type(value) is frozenset:
        return "set", sorted([token(item) for item in value], key=repr)
    return normalize_token(value)


def _leaf_token(leaf: Any) -> Any:
    framework = framework_of(leaf)
    if framework is None and not isinstance(leaf, np.ndarray | np.generic):
        return normalize_token(leaf)
    try:
        array = to_numpy(leaf)
    except (TypeError, RuntimeError):  # a PRNG key, or a tensor without values
        return normalize_token(leaf)
    # Dask hashes memory in the order it lies in, which a square array's transpose shares.
    content = normalize_token(np.ascontiguousarray(array))
    place = framework and (str(leaf.device), getattr(leaf, "requires_grad", False))
    return framework, place, array.shape, content
