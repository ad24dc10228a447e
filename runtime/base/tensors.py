"""Reads the dtype and shape of any framework's leaves, importing no framework."""

import math
import sys
from typing import Any

import numpy as np

TENSOR_CLASSES = {
    "jax": "jax.Array",
    "torch": "torch.Tensor",
    "tensorflow": "tf.Tensor",
}
_NEVER_TENSORS = (np.ndarray, int, float, list)


def framework_of(value: Any) -> str | None:
    """The framework whose tensor or tracer this is, as a key of `TENSOR_CLASSES`."""
    if type(value) in _NEVER_TENSORS:
        return None
    # A framework that was never imported cannot have made the value.
    modules = sys.modules
    if "torch" in modules and isinstance(
        value, getattr(modules["torch"], "Tensor", ())
    ):
        return "torch"
    if "jax" in modules and isinstance(value, getattr(modules["jax"], "Array", ())):
        return "jax"
    if "tensorflow" in modules:
        tf = modules["tensorflow"]
        if isinstance(value, (getattr(tf, "Tensor", ()), getattr(tf, "Variable", ()))):
            return "tensorflow"
    return None


def framework_of_class(cls: type) -> str | None:
    """As `framework_of`, for a class."""
    for framework, dotted in TENSOR_CLASSES.items():
        base = getattr(sys.modules.get(framework), dotted.partition(".")[2], None)
        if base in cls.__mro__:
            return framework
    return None


def is_array(value: Any) -> bool:
    """Whether the value is a NumPy array or a framework's tensor."""
    return isinstance(value, np.ndarray) or framework_of(value) is not None


def has_elements(value: Any) -> bool:
    """As `is_array`, or a NumPy scalar, which arithmetic makes of a 0-d array."""
    return isinstance(value, np.generic) or is_array(value)


def is_abstract(value: Any) -> bool:
    """Whether it is what a framework gives for an array's shape and dtype alone."""
    jax, tf = sys.modules.get("jax"), sys.modules.get("tensorflow")
    in_jax = getattr(jax, "ShapeDtypeStruct", ())
    return isinstance(value, (in_jax, getattr(tf, "TensorSpec", ())))


def dtype_name(tensor: Any, framework: str) -> str:
    """A tensor's dtype as text, which compilers trace where they cannot trace dtypes."""
    if framework == "torch":
        return str(tensor.dtype).removeprefix("torch.")
    return str(tensor.dtype.name)


def canonical_name(dtype: np.dtype[Any], framework: str) -> str:
    """The name of the dtype that the framework uses in place of this one."""
    if framework == "jax":
        return str(sys.modules["jax"].dtypes.canonicalize_dtype(dtype).name)
    return dtype.name


def dtype_named(name: str) -> np.dtype[Any]:
    """The NumPy dtype of this name, including those that `ml_dtypes` adds."""
    try:
        return np.dtype(name)
    except TypeError:
        try:
            import ml_dtypes
        except ImportError:
            raise TypeError(
                f"NumPy has no dtype {name}; `pip install ml_dtypes` adds bfloat16 "
                "and the float8 types"
            ) from None
        if not hasattr(ml_dtypes, name):
            raise
        added: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
        return added


def dtype_of(leaf: Any) -> Any:
    """A leaf's NumPy dtype; JAX's own dtype for PRNG keys, which NumPy lacks."""
    framework = framework_of(leaf)
    if hasattr(leaf.dtype, "as_numpy_dtype"):  # also of a `tf.TensorSpec`
        framework = "tensorflow"
    if framework is None or framework == "jax":
        return leaf.dtype
    name = dtype_name(leaf, framework)
    return np.dtype(np.bytes_) if name == "string" else dtype_named(name)


def shape_of(leaf: Any) -> tuple[Any, ...] | None:
    """A leaf's shape. While tracing, a size or the rank may be unknown: None."""
    shape = leaf.shape
    if type(shape) is tuple:
        return shape
    if isinstance(shape, tuple):
        return tuple(shape)
    return None if shape is None or shape.rank is None else tuple(shape.as_list())


def byte_count(leaf: Any) -> int:
    """The size of a leaf's elements; 0 for a placeholder, or while it is unknown."""
    if not is_array(leaf):
        return 0
    shape = shape_of(leaf)
    if shape is None or any(type(size) is not int for size in shape):
        return 0
    dtype = leaf.dtype
    width = dtype.size if framework_of(leaf) == "tensorflow" else dtype.itemsize
    return int(math.prod(shape) * width)


def to_numpy(leaf: Any) -> np.ndarray[Any, Any]:
    """A leaf's values as a NumPy array, shared with it where that is possible."""
    framework = framework_of(leaf)
    if framework == "torch":
        tensor = leaf.detach().cpu().resolve_conj().resolve_neg()
        dtype = dtype_of(tensor)
        if dtype.type.__module__ == "numpy":
            return np.asarray(tensor.numpy())
        bits = getattr(sys.modules["torch"], f"int{8 * dtype.itemsize}")
        return np.asarray(tensor.view(bits).numpy().view(dtype))
    if framework == "tensorflow":
        return np.asarray(leaf.numpy(), dtype=dtype_of(leaf))
    return np.asarray(leaf)
