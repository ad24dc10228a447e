"""NumPy arrays as JAX arrays, and those on other devices."""

from typing import Any

import jax
import numpy as np

from extgen.runtime.base.array_conversion import to_array
from extgen.runtime.base.dtypes import DtypeRule, cast_first
from extgen.runtime.base.errors import Refusal


def from_numpy(array: np.ndarray[Any, Any]) -> Any:
    """A copy on the default device, in 32 bits if JAX insists and the values fit."""
    if array.dtype.type in (np.longdouble, np.clongdouble):
        raise Refusal(f"JAX has no {array.dtype}", cast_first(array.dtype))
    canonical = jax.dtypes.canonicalize_dtype(array.dtype)
    try:
        narrowed = to_array(array, DtypeRule(canonical))
    except Refusal as refusal:
        raise Refusal(
            f"JAX holds {array.dtype} as {canonical}, where {refusal.reason}",
            f'{refusal.fix}, or call jax.config.update("jax_enable_x64", True)',
        ) from None
    # JAX may share the memory it is given, and its arrays must never change.
    return jax.numpy.asarray(array.copy() if narrowed is array else narrowed)


def moved(array: Any, device: Any, dtype_name: str | None, non_blocking: bool) -> Any:
    """The array on a device or a sharding, and of a dtype. JAX never blocks."""
    if dtype_name is not None:
        if jax.dtypes.canonicalize_dtype(dtype_name).name != dtype_name:
            raise Refusal(
                f"JAX has no {dtype_name} with x64 off",
                'call jax.config.update("jax_enable_x64", True)',
            )
        array = array.astype(dtype_name)
    if isinstance(device, str):
        device = _device_named(device)
    if device is None:
        return array
    if not isinstance(device, (jax.Device, jax.sharding.Sharding)):
        raise Refusal(
            f"{device!r} is no JAX device", 'pass one, a sharding, or a name like "cpu"'
        )
    return jax.device_put(array, device)


def _device_named(name: str) -> Any:
    platform, _, number = name.partition(":")
    devices = jax.local_devices(backend=platform)
    if number and not (number.isdecimal() and int(number) < len(devices)):
        raise Refusal(
            f"JAX has no device {name!r}",
            f"choose from {platform}:0 to {platform}:{len(devices) - 1}",
        )
    return devices[int(number or 0)]
