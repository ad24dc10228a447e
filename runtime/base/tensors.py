"""Tells whose tensor a leaf is, importing no framework. Its backend knows the rest."""

import math
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from extgen.runtime.base.on_demand import BACKENDS, TENSOR_CLASSES

if TYPE_CHECKING:
    from extgen.backends.backend import Backend

_NEVER_TENSORS = (np.ndarray, int, float, list)


def if_imported(module: str, path: str, otherwise: Any = None) -> Any:
    """What a dotted path leads to in a module, if that is imported and has it.

    A program may have any version of a framework loaded, without using it with extgen.
    """
    found: Any = sys.modules.get(module)
    for name in path.split("."):
        found = None if found is None else getattr(found, name, None)
    return otherwise if found is None else found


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


def backend_named(framework: str | None) -> "Backend":
    """The backend of a framework, or of NumPy for None."""
    return BACKENDS[framework]()  # type: ignore[no-any-return]


def backend_of(leaf: Any) -> "Backend":
    """The backend of the framework that made this leaf."""
    return BACKENDS[framework_of(leaf)]()  # type: ignore[no-any-return]


def backends_in_use() -> list["Backend"]:
    """Those of the frameworks that the program has imported."""
    return [
        backend_named(name)
        for name, dotted in TENSOR_CLASSES.items()
        if if_imported(name, dotted.partition(".")[2])
    ]


def is_array(value: Any) -> bool:
    """Whether the value is a NumPy array or a framework's tensor."""
    return isinstance(value, np.ndarray) or framework_of(value) is not None


def has_elements(value: Any) -> bool:
    """As `is_array`, or a NumPy scalar, which arithmetic makes of a 0-d array."""
    return isinstance(value, np.generic) or is_array(value)


def is_abstract(value: Any) -> bool:
    """Whether it is what a framework gives for an array's shape and dtype alone."""
    return _describer(value) is not None


def _describer(value: Any) -> "Backend | None":
    backends = backends_in_use() if hasattr(value, "dtype") else []
    return next((each for each in backends if isinstance(value, each.abstract)), None)


def is_tracer(value: Any) -> bool:
    """Whether it is a tensor whose values Python cannot read."""
    framework = framework_of(value)
    return framework is not None and backend_named(framework).is_tracer(value)


def dtype_of(leaf: Any) -> Any:
    """A leaf's NumPy dtype; JAX's own dtype for PRNG keys, which NumPy lacks."""
    if isinstance(leaf.dtype, np.dtype):
        return leaf.dtype
    backend = None if is_array(leaf) else _describer(leaf)
    return (backend or backend_of(leaf)).dtype_of(leaf)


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
    shape = shape_of(leaf) if is_array(leaf) else None
    if shape is None or any(type(size) is not int for size in shape):
        return 0
    return math.prod(shape) * backend_of(leaf).item_size(leaf)


def to_numpy(leaf: Any) -> np.ndarray[Any, Any]:
    """A leaf's values as a NumPy array, shared with it where that is possible."""
    return leaf if type(leaf) is np.ndarray else backend_of(leaf).to_numpy(leaf)
