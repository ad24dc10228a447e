"""The backend for TensorFlow."""

import copy
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from extgen.backends import ragged_and_sparse
from extgen.backends.backend import Array, Backend
from extgen.backends.rare_dtypes import cast_first, dtype_named
from extgen.runtime.interface import Refusal


class TensorFlow(Backend):
    """It has one dtype for text, and holds all text as UTF-8 bytes."""

    name = "tensorflow"
    functions = tf
    abstract = tf.TensorSpec

    def dtype_of(self, tensor: Any) -> Any:
        name = self.dtype_name(tensor)
        return np.dtype(np.bytes_) if name == "string" else dtype_named(name)

    def item_size(self, tensor: Any) -> int:
        return int(tensor.dtype.size)

    def is_tracer(self, tensor: Any) -> bool:
        if isinstance(tensor, tf.Variable):
            return self.is_tracing()  # a graph must read it on each call
        return bool(tf.is_symbolic_tensor(tensor))

    def is_tracing(self) -> bool:
        return not tf.executing_eagerly()

    def adopt(self, cls: type) -> None:
        ragged_and_sparse.adopt(cls)

    def as_spec(self, spec: Any) -> Any:
        return ragged_and_sparse.from_type_spec(spec)

    def to_numpy(self, tensor: Any) -> Array:
        return np.asarray(tensor.numpy(), dtype=self.dtype_of(tensor))

    def from_numpy(self, array: Array, like: Any = None) -> Any:
        if like is not None:
            with tf.device(like.device):
                return self.from_numpy(array)
        if array.dtype.kind in "US":
            return tf.constant(array)
        try:
            dtype = tf.as_dtype(array.dtype)
        except TypeError:
            fix = cast_first(array.dtype)
            raise Refusal(f"TensorFlow has no {array.dtype}", fix) from None
        # TensorFlow may share the memory it is given, and its tensors must never change.
        return tf.constant(array.copy(), dtype)

    def to_tensor(self, array: Array) -> Any:
        is_text = array.dtype.kind in "US"
        return self.from_numpy(array) if is_text else super().to_tensor(array)

    def from_bytes(
        self, data: Any, shape: Any, dtype: Any, is_number: bool = False
    ) -> Any:
        if not self.has_dtype(dtype):
            return None
        if dtype.kind == "b":  # TensorFlow does not bitcast to bool
            return tf.reshape(data != 0, shape)
        items = tf.reshape(data, (math.prod(shape), dtype.itemsize))
        return tf.reshape(tf.bitcast(items, tf.as_dtype(dtype)), shape)

    def moved(
        self, tensor: Any, device: Any, dtype_name: str | None, non_blocking: bool
    ) -> Any:
        fix = "use tf.device or tf.cast"
        raise Refusal("`to` takes PyTorch's and JAX's tensors", fix)

    def placed(self, array: Any, like: Any) -> Any:
        with tf.device(getattr(like, "device", None)):
            return tf.identity(self.to_tensor(array))

    def fresh(self, tensor: Any) -> Any:
        if not isinstance(tensor, tf.Variable):
            return tensor
        # A graph can make no variable for each call.
        return tf.identity(tensor) if self.is_tracing() else copy.deepcopy(tensor)

    def repeated(self, tensor: Any, batch_shape: tuple[Any, ...], like: Any) -> Any:
        shape = (*batch_shape, *tensor.shape)
        sizes = [tf.shape(like)[i] if n is None else n for i, n in enumerate(shape)]
        return tf.broadcast_to(tensor, sizes)

    def unstack(self, array: Any, count: int) -> list[Any]:
        return list(tf.unstack(array, count))

    def reshape_leading(self, array: Any, rank: int, sizes: tuple[Any, ...]) -> Any:
        declared = [
            tf.shape(array)[axis] if size is None else size
            for axis, size in enumerate(array.shape)
            if axis >= rank
        ]
        return tf.reshape(array, [*sizes, *declared])

    def require_same_leading(
        self, arrays: Sequence[Any], rank: int, message: str
    ) -> None:
        """Have the graph compare the first sizes, which tracing hid and `where` broadcasts."""
        first, *others = [tf.shape(array)[:rank] for array in arrays]
        for sizes in others:
            tf.debugging.assert_equal(first, sizes, message)

    def cast(self, array: Any, like: Any) -> Any:
        return tf.cast(array, like.dtype)

    def put_rows(self, array: Any, rows: Any, values: Any, may_repeat: bool) -> Any:
        rows, sizes = self.as_positions(rows, array), tf.shape(array, tf.int64)
        values = tf.broadcast_to(
            values, tf.concat([tf.shape(rows, tf.int64), sizes[1:]], 0)
        )
        rows = tf.reshape(tf.where(rows < 0, rows + sizes[0], rows), [-1])
        values = tf.reshape(values, tf.concat([tf.shape(rows, tf.int64), sizes[1:]], 0))
        if may_repeat:  # a scatter may keep any write, so all bring the last's value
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

    def as_positions(self, index: Any, like: Any) -> Any:
        if tf.is_tensor(index):
            return tf.cast(index, tf.int64)
        return tf.constant(index, tf.int64)

    def nonzero(self, mask: Any) -> Sequence[Any]:
        return tf.unstack(tf.where(mask), mask.shape.rank, axis=1)  # type: ignore[no-any-return]

    def gather(self, array: Any, positions: Sequence[Any]) -> Any:
        sizes = tf.shape(array, tf.int64)
        wrapped = [tf.where(p < 0, p + sizes[i], p) for i, p in enumerate(positions)]
        if len(wrapped) == 1:
            return tf.gather(array, wrapped[0])
        zeros = functools.reduce(tf.add, map(tf.zeros_like, wrapped))
        if 0 in array.shape.as_list():  # which `gather_nd` refuses
            shape = tf.concat([tf.shape(zeros, tf.int64), sizes[len(wrapped) :]], 0)
            return tf.zeros(shape, array.dtype)
        return tf.gather_nd(array, tf.stack([each + zeros for each in wrapped], -1))


BACKEND = TensorFlow()
