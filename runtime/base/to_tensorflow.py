"""NumPy arrays as TensorFlow tensors."""

from typing import Any

import numpy as np
import tensorflow as tf

from extgen.runtime.base.dtypes import cast_first
from extgen.runtime.base.errors import Refusal


def from_numpy(array: np.ndarray[Any, Any]) -> Any:
    """A copy on the default device."""
    try:
        dtype = tf.as_dtype(array.dtype)
    except TypeError:
        raise Refusal(
            f"TensorFlow has no {array.dtype}", cast_first(array.dtype)
        ) from None
    # TensorFlow may share the memory it is given, and its tensors must never change.
    return tf.constant(array.copy(), dtype)
