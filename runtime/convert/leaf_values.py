"""A leaf as plain bytes with a dtype, which is what packing and saving need, and back."""

import sys
from typing import Any

import numpy as np

from extgen.runtime.base import tensors
from extgen.runtime.base.array_likes import plain_array
from extgen.runtime.base.display import describe
from extgen.runtime.base.errors import FieldTypeError, Refusal, wrong_type
from extgen.runtime.base.random_keys import is_random_key
from extgen.runtime.convert.leaf_conversion import (
    convert_leaves,
    read_tensor,
    to_framework,
)
from extgen.runtime.tree.structure import Structure


def without_tensors(leaves: list[Any], structure: Structure, place: str) -> list[Any]:
    """A flattened value's leaves, with tensors as NumPy arrays of the declared dtypes.

    Typed PRNG keys stay as they are.
    """
    if not any(type(x) is not np.ndarray and tensors.framework_of(x) for x in leaves):
        return leaves
    keys = {index: x for index, x in enumerate(leaves) if is_random_key(x)}
    others = [None if index in keys else x for index, x in enumerate(leaves)]
    arrays = convert_leaves(others, structure, "numpy", place)
    return [keys.get(index, array) for index, array in enumerate(arrays)]


def numpy_values(leaf: Any) -> np.ndarray[Any, Any]:
    """The leaf as a NumPy array. Raises a `Refusal` that says why it has no values."""
    if type(leaf) is not np.ndarray:
        if isinstance(leaf, np.ndarray):
            leaf = plain_array(leaf)
        if not tensors.has_elements(leaf):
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
