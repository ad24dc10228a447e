"""The backend for JAX."""

import sys
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec, Sharding

from extgen.backends import random_keys
from extgen.backends.backend import Array, Backend
from extgen.backends.rare_dtypes import cast_first
from extgen.runtime.interface import DtypeRule, Refusal, is_long_double, to_array

_EXPONENT_SHIFT = 1023 - 127  # between the biases of float64 and float32
_INFINITY, _NAN = 0x7F800000, 0x7FC00000
_PYTHON_DTYPES = (np.int64, np.float64, np.complex128)


class Jax(Backend):
    """With x64 off it holds 64-bit numbers in 32 bits, unless one would wrap or overflow."""

    name = "jax"
    functions = jnp
    abstract = jax.ShapeDtypeStruct
    may_narrow = True
    described_by = ("{}.aval.dtype", "{}.aval.shape")

    def is_narrowing(self) -> bool:
        return not jax.config.jax_enable_x64

    def has_own_dtype(self, dtype: Any) -> bool:
        return random_keys.is_key_dtype(dtype)

    def canonical_name(self, dtype: np.dtype[Any]) -> str:
        return str(jax.dtypes.canonicalize_dtype(dtype).name)

    def is_tracer(self, tensor: Any) -> bool:
        return isinstance(tensor, jax.core.Tracer)

    def is_tracing(self) -> bool:
        # Under `jit` even an operation without inputs gives a tracer.
        return self.is_tracer(jax.lax.iota(np.int32, 0))

    def comparable(self, tensor: Any) -> Array:
        is_key = self.has_own_dtype(tensor.dtype)
        return np.asarray(random_keys.key_words(tensor) if is_key else tensor)

    def from_numpy(self, array: Array, like: Any = None) -> Any:
        narrowed = _narrowed(array)
        # JAX may share the memory it is given, and its arrays must never change. The
        # result is uncommitted, so it follows the arrays that it meets.
        return jnp.asarray(array.copy() if narrowed is array else narrowed)

    def from_number(self, array: Array) -> Any:
        if array.dtype not in _PYTHON_DTYPES:
            return self.to_tensor(array)
        _narrowed(array)
        return jnp.asarray(array.item())  # weakly typed, so that it promotes nothing

    def from_bytes(
        self, data: Any, shape: Any, dtype: Any, is_number: bool = False
    ) -> Any:
        if self.has_own_dtype(dtype):
            return random_keys.keys_from_bytes(data, shape, dtype)
        if self.has_dtype(dtype):
            return data.view(dtype).reshape(shape)
        return _weak_float(data) if is_number and dtype.kind == "f" else None

    def moved(
        self, tensor: Any, device: Any, dtype_name: str | None, non_blocking: bool
    ) -> Any:
        if dtype_name is not None:
            if jax.dtypes.canonicalize_dtype(dtype_name).name != dtype_name:
                raise Refusal(
                    f"JAX has no {dtype_name} with x64 off",
                    'call jax.config.update("jax_enable_x64", True)',
                )
            tensor = tensor.astype(dtype_name)
        if isinstance(device, str):
            device = _device_named(device)
        if device is None:
            return tensor
        if not isinstance(device, (jax.Device, Sharding, PartitionSpec)):
            fix = 'pass one, a sharding, or a name like "cpu"'
            raise Refusal(f"{device!r} is no JAX device", fix)
        return jax.device_put(tensor, device)

    def placed(self, array: Any, like: Any) -> Any:
        if getattr(like, "weak_type", False) and array.shape == ():
            array = array.item()  # it must promote as its counterpart would
        elif isinstance(array, np.ndarray) and not array.flags.writeable:
            array = array.copy()  # JAX may share it, and a mapped file may change
        sharding = like.sharding
        mesh: Any = getattr(sharding, "mesh", None)
        if type(mesh) is getattr(jax.sharding, "AbstractMesh", None):
            sharding = None if mesh.empty else sharding.spec  # of the current mesh
        elif not getattr(like, "committed", True):
            # An array that is not committed to its device may meet sharded ones in `jit`.
            with jax.default_device(next(iter(sharding.device_set))):
                return jax.device_put(array)
        return jax.device_put(array, sharding)

    def fresh(self, tensor: Any) -> Any:
        with jax.ensure_compile_time_eval():  # or inside `jit` it would be a tracer
            return tensor.copy()

    def repeated(self, tensor: Any, batch_shape: tuple[Any, ...], like: Any) -> Any:
        shape = (*batch_shape, *tensor.shape)
        if any(axes := _explicit_axes(like)[: len(batch_shape)]):
            return jnp.broadcast_to(tensor, shape, out_sharding=_split_by(axes, like))
        batch = jnp.broadcast_to(tensor, shape)
        is_placed = not self.is_tracer(like) and getattr(like, "committed", False)
        if is_placed and len(like.devices()) == 1:
            return jax.device_put(batch, *like.devices())
        return batch

    def where(self, mask: Any, a: Any, b: Any) -> Any:
        for like in (a, b):  # JAX splits a mask by itself only while it broadcasts it
            if mask.shape == like.shape and any(axes := _explicit_axes(like)):
                mask = jax.sharding.reshard(mask, _split_by(axes, like))
        return jnp.where(mask, a, b)

    def put_rows(self, array: Any, rows: Any, values: Any, may_repeat: bool) -> Any:
        if may_repeat:  # a scatter may keep any write, so the others go out of bounds
            size, flat = len(array), self.as_positions(rows, array).ravel()
            flat = jnp.where(flat < 0, flat + size, flat)
            order = jnp.argsort(flat, stable=True)
            last = order[jnp.searchsorted(flat[order], flat, side="right") - 1]
            flat = jnp.where((last == jnp.arange(len(flat))) & (flat >= 0), flat, size)
            rows = flat.reshape(rows.shape)
        return array.at[rows].set(values, mode="drop")

    def slice_basic(self, array: Any, parts: Sequence[Any]) -> Any:
        if parts and type(parts[0]) is int and any((axes := _explicit_axes(array))[:1]):
            # JAX has one say how a row is split, although it iterates over rows unasked.
            array = array.at[parts[0]].get(out_sharding=_split_by(axes[1:], array))
            parts = parts[1:]
        return array if all(map(_is_whole, parts)) else array[tuple(parts)]

    def nonzero(self, mask: Any) -> Sequence[Any]:
        # Only a traced mask comes here: any other arrives as a NumPy array.
        raise IndexError(
            "JAX cannot select by a traced mask, because the result's size would be "
            "unknown; index with jnp.nonzero(mask, size=n), or use jnp.where on the fields"
        )


def _is_whole(part: Any) -> bool:
    return isinstance(part, slice) and part.start is part.stop is part.step is None


def _explicit_axes(array: Any) -> tuple[Any, ...]:
    """For each dimension, the mesh's explicit axes that split it, which its type tells."""
    typed = getattr(getattr(array, "aval", None), "sharding", None)
    return () if typed is None else tuple(typed.spec)


def _split_by(axes: tuple[Any, ...], like: Any) -> Any:
    holder = like.aval if isinstance(like, jax.core.Tracer) else like
    return NamedSharding(holder.sharding.mesh, PartitionSpec(*axes))


def _narrowed(array: Array) -> Array:
    if is_long_double(array.dtype):
        raise Refusal(f"JAX has no {array.dtype}", cast_first(array.dtype))
    canonical = jax.dtypes.canonicalize_dtype(array.dtype)
    if canonical == array.dtype:
        return array
    try:
        return to_array(array, DtypeRule(canonical))
    except Refusal as refusal:
        raise Refusal(
            f"JAX holds {array.dtype} as {canonical}, where {refusal.reason}",
            f'{refusal.fix}, or call jax.config.update("jax_enable_x64", True)',
        ) from None


def _device_named(name: str) -> Any:
    platform, _, number = name.partition(":")
    devices = jax.local_devices(backend=platform)
    if number and not (number.isdecimal() and int(number) < len(devices)):
        raise Refusal(
            f"JAX has no device {name!r}",
            f"choose from {platform}:0 to {platform}:{len(devices) - 1}",
        )
    return devices[int(number or 0)]


def _weak_float(own_bytes: Any) -> Any:
    """From a float64's bytes, the weakly typed float32 that `jit` makes of a number."""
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


BACKEND = Jax()
