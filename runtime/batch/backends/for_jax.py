"""The `Backend` for JAX."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp


def stack(arrays: Sequence[Any], axis: int) -> Any:
    return jnp.stack(list(arrays), axis)


def concat(arrays: Sequence[Any], axis: int) -> Any:
    return jnp.concatenate(list(arrays), axis)


def unstack(array: Any, count: int) -> list[Any]:
    return list(array)


def reshape_leading(array: Any, rank: int, sizes: tuple[Any, ...]) -> Any:
    return array.reshape(sizes + array.shape[rank:])


def broadcast(array: Any, shape: tuple[Any, ...]) -> Any:
    return jnp.broadcast_to(array, shape)


def from_numpy(array: Any, like: Any) -> Any:
    return jnp.asarray(array)  # uncommitted, so it follows the arrays that it meets
