"""Reads a packed Python float in JAX, which by default has no 64-bit types."""

import sys
from typing import Any

import numpy as np

_EXPONENT_SHIFT = 1023 - 127  # between the biases of float64 and float32
_INFINITY, _NAN = 0x7F800000, 0x7FC00000


def number_in_jax(own_bytes: Any) -> Any:
    """From a float64's bytes, the weakly typed float32 that `jit` makes of a number."""
    jnp = sys.modules["jax"].numpy
    low, high = own_bytes.view(np.int32)[:: 1 if sys.byteorder == "little" else -1]
    exponent = ((high >> 20) & 0x7FF) - _EXPONENT_SHIFT
    # The leading one, 23 bits, one to round by, and whether any follows that.
    digits = 1 << 25 | (high & 0xFFFFF) << 5 | (low >> 27) & 0x1F
    digits |= (low & 0x7FFFFFF) != 0
    dropped = 2 + jnp.clip(1 - exponent, 0, 26)  # more of a subnormal
    to_even = (1 << (dropped - 1)) - 1 + ((digits >> dropped) & 1)
    bits = (jnp.clip(exponent - 1, 0, 253) << 23) + ((digits + to_even) >> dropped)
    is_nan = (exponent == 0x7FF - _EXPONENT_SHIFT) & (digits != 1 << 25)
    bits = jnp.where(is_nan, _NAN, jnp.where(exponent >= 255, _INFINITY, bits))
    bits |= high >> 31 << 31
    return jnp.asarray(0.0).at[()].set(bits.view(np.float32))
