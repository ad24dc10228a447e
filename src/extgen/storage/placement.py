"""Checks a loaded array against its counterpart in `like`, and puts it where that is."""

import contextlib
import numbers
from typing import Any

import numpy as np

from extgen.backends.backend import Backend
from extgen.backends.random_keys import is_key_dtype
from extgen.runtime.interface import (
    DtypeRule,
    Refusal,
    backend_of,
    backends_in_use,
    dtype_of,
    leaf_type,
    shape_of,
    shapes_compatible,
    to_array,
    to_numpy,
    wrong_shape,
    wrong_type,
)

SAME_AS_SAVED = "build `like` as the saved value was built"


def stands_for_array(like: Any) -> bool:
    """Whether it is an array, or says what one is like."""
    return not isinstance(like, np.generic) and leaf_type(like) is not None


def as_array_for(value: Any, like: Any) -> Any:
    """A number in the dtype of `like`, or a copy of a default's array; else None."""
    with contextlib.suppress(Refusal, TypeError):
        if stands_for_array(value):
            return to_numpy(value).copy()
        if isinstance(value, numbers.Number | np.generic):
            return to_array(value, DtypeRule(_held_as(_backend(like), dtype_of(like))))
    return None


def placed(array: Any, like: Any, path: str, is_declared: bool = False) -> Any:
    """A NumPy array or typed keys, in the framework and on the devices of `like`."""
    backend = _backend(like)
    shape, dtype = shape_of(like), _held_as(backend, dtype_of(like))
    if not shapes_compatible(array.shape, shape):
        reason = f"the file has shape {array.shape}, but `like` has {shape}"
        raise wrong_shape(path, reason, SAME_AS_SAVED)
    held_as = _held_as(backend, array.dtype)
    if is_declared and held_as != array.dtype and held_as == dtype:
        # `save` widened it to the dtype that its field declares.
        with contextlib.suppress(Refusal):
            narrow = to_array(array, DtypeRule(dtype))
            array = narrow if np.array_equal(narrow, array, equal_nan=True) else array
    if not _dtypes_agree(array.dtype, dtype, like):
        fix = "give `like` the file's dtype, and cast after loading"
        if held_as != array.dtype:
            fix += '; JAX needs jax.config.update("jax_enable_x64", True) for it'
        reason = f"the file has {array.dtype}, but `like` has {dtype}"
        raise wrong_type(path, reason, fix)
    try:
        return backend.placed(array, like)
    except Refusal as refusal:
        raise wrong_type(path, refusal.reason, refusal.fix) from None


def _backend(like: Any) -> Backend:
    describers = [each for each in backends_in_use() if isinstance(like, each.abstract)]
    return describers[0] if describers else backend_of(like)


def _held_as(backend: Backend, dtype: Any) -> Any:
    if backend.may_narrow and isinstance(dtype, np.dtype) and dtype.kind in "iufc":
        name = backend.canonical_name(dtype)
        return dtype if name == dtype.name else np.dtype(name)
    return dtype


def _dtypes_agree(saved: Any, given: Any, like: Any) -> bool:
    if is_key_dtype(saved) or is_key_dtype(given):
        return str(saved) == str(given)
    if saved.kind in "US":  # a text's width is no part of it, and a tensor's is bytes
        is_numpy = isinstance(like.dtype, np.dtype)
        return bool(given.kind == (saved.kind if is_numpy else "S"))
    return bool(saved == given)
