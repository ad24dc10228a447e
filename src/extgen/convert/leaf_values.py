"""A leaf as plain bytes with a dtype, which is what packing and saving need, and back."""

import contextlib
from typing import Any

import numpy as np

from extgen.backends.random_keys import is_random_key
from extgen.convert.leaf_conversion import (
    convert_leaves,
    read_tensor,
    to_framework,
)
from extgen.runtime.interface import (
    FieldTypeError,
    Refusal,
    Structure,
    backend_named,
    describe,
    framework_of,
    has_elements,
    plain_array,
    wrong_type,
)


def without_tensors(leaves: list[Any], structure: Structure, place: str) -> list[Any]:
    """A flattened value's leaves, with tensors as NumPy arrays of the declared dtypes.

    Typed PRNG keys stay as they are.
    """
    if not any(type(x) is not np.ndarray and framework_of(x) for x in leaves):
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
        if not has_elements(leaf):
            raise Refusal(f"expected an array, got {describe(leaf)}")
        framework = framework_of(leaf)
        try:
            leaf = read_tensor(leaf, ()) if framework else np.asarray(leaf)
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
    if is_text:
        with contextlib.suppress(Refusal):  # unless the framework has text, it stays
            return backend_named(framework).to_tensor(array)
    try:
        return to_framework(array, framework)
    except FieldTypeError as error:
        raise wrong_type(path, error.reason, error.fix) from None
