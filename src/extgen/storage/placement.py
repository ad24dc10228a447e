"""Checks a loaded array against its counterpart in `like`, and puts it where that is."""

import contextlib
import sys
from typing import Any

import numpy as np

from extgen.backends import random_keys
from extgen.convert.leaf_values import as_tensor
from extgen.runtime.interface import (
    ArraySpec,
    DtypeRule,
    Refusal,
    category_of,
    dtype_of,
    framework_of,
    shape_of,
    shapes_compatible,
    to_array,
    wrong_shape,
    wrong_type,
)

SAME_AS_SAVED = "build `like` as the saved value was built"


def stands_for_array(like: Any) -> bool:
    """Whether it is an array, or says what one is like."""
    return isinstance(like, np.ndarray | ArraySpec) or _framework(like) is not None


def _framework(like: Any) -> str | None:
    struct = getattr(sys.modules.get("jax"), "ShapeDtypeStruct", ())
    return "jax" if isinstance(like, struct) else framework_of(like)


def dtype_for(like: Any) -> Any:
    """The dtype of the array that takes this counterpart's place."""
    if _framework(like) == "jax" and isinstance(like.dtype, np.dtype):
        return sys.modules["jax"].dtypes.canonicalize_dtype(like.dtype)
    return dtype_of(like)


def placed(array: Any, like: Any, path: str, *, is_declared: bool = False) -> Any:
    """A NumPy array or typed keys, in the framework and on the devices of `like`."""
    shape, dtype, framework = shape_of(like), dtype_for(like), _framework(like)
    if not shapes_compatible(array.shape, shape):
        reason = f"the file has shape {array.shape}, but `like` has {shape}"
        raise wrong_shape(path, reason, SAME_AS_SAVED)
    if is_declared and framework == "jax":
        array = _as_jax_held_it(array, dtype)
    if not _dtypes_agree(array.dtype, dtype, framework):
        reason = f"the file has {array.dtype}, but `like` has {dtype}"
        raise wrong_type(path, reason, _dtype_fix(array.dtype, framework))
    if framework is None:
        return array
    if framework == "jax":
        return _in_jax(array, like)
    module = sys.modules[framework]
    if framework == "tensorflow":
        with module.device(like.device):
            return module.identity(as_tensor(array, framework, path))
    tensor = as_tensor(array, framework, path)
    tensor = tensor if like.is_meta else tensor.to(like.device)
    if isinstance(like, module.nn.Parameter):
        return module.nn.Parameter(tensor, like.requires_grad)
    return tensor.requires_grad_(like.requires_grad and like.is_leaf)


def _as_jax_held_it(array: Any, dtype: Any) -> Any:
    """Undoes `save`'s widening of a JAX array to the dtype that its field declares."""
    if array.dtype == dtype or not isinstance(array, np.ndarray):
        return array
    if sys.modules["jax"].dtypes.canonicalize_dtype(array.dtype) == dtype:
        with contextlib.suppress(Refusal):
            narrow = to_array(array, DtypeRule(dtype))
            if np.array_equal(narrow, array, equal_nan=True):
                return narrow
    return array


def _dtypes_agree(saved: Any, given: Any, framework: str | None) -> bool:
    if random_keys.is_key_dtype(saved) or random_keys.is_key_dtype(given):
        return str(saved) == str(given)
    if saved.kind in "US":  # a text's width is no part of its value
        return bool(given.kind == ("S" if framework == "tensorflow" else saved.kind))
    return bool(saved == given)


def _dtype_fix(saved: Any, framework: str | None) -> str:
    fix = "give `like` the file's dtype, and cast after loading"
    if framework == "jax" and category_of(saved) != "void":
        held_as = sys.modules["jax"].dtypes.canonicalize_dtype(saved)
        if held_as != saved:
            return f'{fix}; JAX needs jax.config.update("jax_enable_x64", True) for it'
    return fix


def _in_jax(array: Any, like: Any) -> Any:
    jax = sys.modules["jax"]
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
