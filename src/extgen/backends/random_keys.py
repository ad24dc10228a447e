"""JAX's typed PRNG keys, which NumPy holds only as an implementation and its words."""

import sys
from typing import Any

import numpy as np

from extgen.runtime.interface import Refusal, framework_of


def is_key_dtype(dtype: Any) -> bool:
    """Whether it is the dtype of typed keys."""
    if isinstance(dtype, np.dtype) or "jax" not in sys.modules:
        return False
    scalar_type = getattr(dtype, "type", None)
    base = sys.modules["jax"].dtypes.prng_key
    return isinstance(scalar_type, type) and issubclass(scalar_type, base)


def can_be_made() -> bool:
    """Whether JAX is imported. Loading a file imports no framework."""
    return "jax" in sys.modules


def is_random_key(leaf: Any) -> bool:
    """Whether it is a typed key, or an array of them."""
    return framework_of(leaf) == "jax" and is_key_dtype(leaf.dtype)


def key_words(key: Any) -> Any:
    """The keys as a JAX array of uint32, with one more dimension."""
    return sys.modules["jax"].random.key_data(key)


def implementation_of(dtype: Any) -> str:
    """The name of the keys' implementation. Raises a `Refusal` if JAX has none for it."""
    jax = sys.modules["jax"]
    key = jax.numpy.zeros((), dtype)
    name = jax.random.key_impl(key)
    if not isinstance(name, str):  # JAX 0.4.31 gives no name even for its own
        own = ("threefry2x32", "rbg", "unsafe_rbg")
        name = next((each for each in own if key_dtype(each) == dtype), None)
    if not isinstance(name, str) or key_words(key).ndim != 1:
        raise Refusal(
            f"{dtype} is not one of JAX's own kinds of key",
            "keep jax.random.key_data(key)",
        )
    return name


def key_dtype(implementation: str) -> Any:
    """The inverse of `implementation_of`."""
    jax = sys.modules["jax"]
    try:
        return jax.eval_shape(lambda: jax.random.key(0, impl=implementation)).dtype
    except ValueError:
        raise Refusal(
            f"this JAX has no random keys named {implementation!r}", "upgrade JAX"
        ) from None


def keys_from_words(words: Any, implementation: str) -> Any:
    """The inverse of `key_words`."""
    jax = sys.modules["jax"]
    count = key_dtype(implementation).itemsize // 4
    if words.shape[-1:] != (count,):
        raise Refusal(f"a {implementation} key has {count} words, got {words.shape}")
    # JAX may share the memory it is given, and its arrays must never change.
    own = words.copy() if isinstance(words, np.ndarray) else words
    return jax.random.wrap_key_data(jax.numpy.asarray(own), impl=implementation)


def keys_from_bytes(data: Any, shape: Any, dtype: Any) -> Any:
    """The keys of this dtype whose words a NumPy or JAX array of `uint8` holds."""
    words = data.view(np.uint32).reshape((*shape, dtype.itemsize // 4))
    return keys_from_words(words, implementation_of(dtype))
