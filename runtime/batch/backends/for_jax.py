"""The `Backend` for JAX, and the steps from which its indexing is built."""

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


def where(mask: Any, a: Any, b: Any) -> Any:
    return jnp.where(mask, a, b)


def cast(array: Any, like: Any) -> Any:
    return array.astype(like.dtype)


def put_rows(array: Any, rows: Any, values: Any, may_repeat: bool) -> Any:
    if may_repeat:  # a scatter may keep any write, so the others go out of bounds
        size, flat = len(array), as_positions(rows, array).ravel()
        flat = jnp.where(flat < 0, flat + size, flat)
        order = jnp.argsort(flat, stable=True)
        last = order[jnp.searchsorted(flat[order], flat, side="right") - 1]
        flat = jnp.where((last == jnp.arange(len(flat))) & (flat >= 0), flat, size)
        rows = flat.reshape(rows.shape)
    return array.at[rows].set(values, mode="drop")


def from_numpy(array: Any, like: Any) -> Any:
    return jnp.asarray(array)  # uncommitted, so it follows the arrays that it meets


def slice_basic(array: Any, parts: Sequence[Any]) -> Any:
    """Index with ints, slices and None."""
    changes = any(not isinstance(part, slice) or _has_bounds(part) for part in parts)
    return array[tuple(parts)] if changes else array


def _has_bounds(part: slice) -> bool:
    return any(bound is not None for bound in (part.start, part.stop, part.step))


def transpose(array: Any, order: Sequence[int]) -> Any:
    """Put the axes in this order."""
    return jnp.transpose(array, order)


def as_positions(index: Any, like: Any) -> Any:
    """Ints of any sort, in JAX's own width for them."""
    return jnp.asarray(index, int)


def nonzero(mask: Any) -> Sequence[Any]:
    """Refuse a traced mask: any other arrives as a NumPy array."""
    raise IndexError(
        "JAX cannot select by a traced mask, because the result's size would be "
        "unknown; index with jnp.nonzero(mask, size=n), or use jnp.where on the fields"
    )


def gather(array: Any, positions: Sequence[Any]) -> Any:
    """Index the first axes with int arrays that broadcast together."""
    return array[tuple(positions)]
