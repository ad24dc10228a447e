"""A leaf as plain bytes with a dtype, which is what packing and saving need, and back."""

import sys
from typing import Any

import numpy as np

from extgen.runtime.base import tensors
from extgen.runtime.base.display import describe
from extgen.runtime.base.errors import FieldTypeError, Refusal, wrong_type
from extgen.runtime.convert.leaf_conversion import read_tensor, to_framework
from extgen.runtime.tree.structure import Structure, node_structure


def numpy_structure(node: Any) -> tuple[list[Any], Structure]:
    """A record's or composite's leaves and structure, with tensors in declared dtypes."""
    leaves, structure = node_structure(node)
    if any(type(x) is not np.ndarray and tensors.framework_of(x) for x in leaves):
        return node_structure(to_framework(node, "numpy"))
    return leaves, structure


def numpy_values(leaf: Any) -> np.ndarray[Any, Any]:
    """The leaf as a NumPy array. Raises a `Refusal` that says why it has no values."""
    if type(leaf) is not np.ndarray:
        masked = sys.modules.get("numpy.ma")
        if masked is not None and isinstance(leaf, masked.MaskedArray):
            raise Refusal("its mask would be lost", "keep `.data` and `.mask` apart")
        if not isinstance(leaf, np.generic) and not tensors.is_array(leaf):
            raise Refusal(f"expected an array, got {describe(leaf)}")
        framework = tensors.framework_of(leaf)
        try:
            leaf = read_tensor(leaf, framework, ()) if framework else np.asarray(leaf)
        except Refusal as refusal:
            raise Refusal(
                f"NumPy cannot read {describe(leaf)}: {refusal.reason}", refusal.fix
            ) from refusal.__cause__
    if leaf.dtype.hasobject:
        raise Refusal(
            f"a {leaf.dtype} array holds pointers", "give it a dtype of fixed size"
        )
    return leaf  # type: ignore[no-any-return]


def as_tensor(array: Any, framework: Any, path: str) -> Any:
    """The array for a field that takes only this framework's tensors."""
    is_text = isinstance(array, np.ndarray) and array.dtype.kind in "US"
    if is_text and framework == "tensorflow":
        return sys.modules[framework].constant(array)
    try:
        return to_framework(array, framework)
    except FieldTypeError as error:
        raise wrong_type(path, error.reason, error.fix) from None
