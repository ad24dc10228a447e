"""The `Backend` for TensorFlow, and the steps from which its indexing is built."""

import functools
from collections.abc import Sequence
from typing import Any

import tensorflow as tf


def stack(arrays: Sequence[Any], axis: int) -> Any:
    return tf.stack(list(arrays), axis)


def concat(arrays: Sequence[Any], axis: int) -> Any:
    return tf.concat(list(arrays), axis)


def unstack(array: Any, count: int) -> list[Any]:
    return list(tf.unstack(array, count))


def reshape_leading(array: Any, rank: int, sizes: tuple[Any, ...]) -> Any:
    declared = [
        tf.shape(array)[axis] if size is None else size
        for axis, size in enumerate(array.shape)
        if axis >= rank
    ]
    return tf.reshape(array, [*sizes, *declared])


def broadcast(array: Any, shape: tuple[Any, ...]) -> Any:
    return tf.fill(shape, array)


def where(mask: Any, a: Any, b: Any) -> Any:
    return tf.where(mask, a, b)


def require_same_leading(arrays: Sequence[Any], rank: int, message: str) -> None:
    """Have the graph compare the first sizes, which tracing hid and `where` broadcasts."""
    first, *others = [tf.shape(array)[:rank] for array in arrays]
    for sizes in others:
        tf.debugging.assert_equal(first, sizes, message)


def cast(array: Any, like: Any) -> Any:
    return tf.cast(array, like.dtype)


def put_rows(array: Any, rows: Any, values: Any, may_repeat: bool) -> Any:
    rows, sizes = as_positions(rows, array), tf.shape(array, tf.int64)
    values = tf.broadcast_to(
        values, tf.concat([tf.shape(rows, tf.int64), sizes[1:]], 0)
    )
    rows = tf.reshape(tf.where(rows < 0, rows + sizes[0], rows), [-1])
    values = tf.reshape(values, tf.concat([tf.shape(rows, tf.int64), sizes[1:]], 0))
    if may_repeat:  # a scatter may keep any write, so all bring the last one's value
        order = tf.argsort(rows, stable=True)
        last = tf.gather(
            order, tf.searchsorted(tf.gather(rows, order), rows, "right") - 1
        )
        wins = tf.reshape(
            last == tf.range(tf.size(rows)), [-1] + [1] * (array.shape.rank - 1)
        )
        values = tf.where(wins, values, tf.stop_gradient(tf.gather(values, last)))
    if 0 in array.shape.as_list():  # which a scatter refuses
        return array
    return tf.tensor_scatter_nd_update(array, rows[:, None], values)


def from_numpy(array: Any, like: Any) -> Any:
    with tf.device(None if like is None else like.device):
        return tf.constant(array)


def slice_basic(array: Any, parts: Sequence[Any]) -> Any:
    """Index with ints, slices and None."""
    return array[tuple(parts)] if parts else array


def transpose(array: Any, order: Sequence[int]) -> Any:
    """Put the axes in this order."""
    return tf.transpose(array, list(order))


def as_positions(index: Any, like: Any) -> Any:
    """Ints of any sort as an int64 tensor."""
    if tf.is_tensor(index):
        return tf.cast(index, tf.int64)
    return tf.constant(index, tf.int64)


def nonzero(mask: Any) -> Sequence[Any]:
    """The positions of a mask's true elements, one tensor an axis."""
    return tf.unstack(tf.where(mask), mask.shape.rank, axis=1)  # type: ignore[no-any-return]


def gather(array: Any, positions: Sequence[Any]) -> Any:
    """Index the first axes with int tensors that broadcast together."""
    sizes = tf.shape(array, tf.int64)
    wrapped = [tf.where(p < 0, p + sizes[i], p) for i, p in enumerate(positions)]
    if len(wrapped) == 1:
        return tf.gather(array, wrapped[0])
    zeros = functools.reduce(tf.add, map(tf.zeros_like, wrapped))
    if 0 in array.shape.as_list():  # which `gather_nd` refuses
        shape = tf.concat([tf.shape(zeros, tf.int64), sizes[len(wrapped) :]], 0)
        return tf.zeros(shape, array.dtype)
    return tf.gather_nd(array, tf.stack([each + zeros for each in wrapped], -1))
