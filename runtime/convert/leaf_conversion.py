"""Converts every leaf of a value to one framework's arrays."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar, overload

import numpy as np

from extgen.runtime.base.array_conversion import to_array
from extgen.runtime.base.display import describe
from extgen.runtime.base.dtypes import DtypeRule, category_of
from extgen.runtime.base.errors import FieldTypeError, Refusal, wrong_type
from extgen.runtime.base.optional import load_with, require_choice
from extgen.runtime.base.tensors import dtype_name, framework_of, is_array, to_numpy
from extgen.runtime.fields.declared_leaves import Declared, declared_leaves
from extgen.runtime.records.record import Record
from extgen.runtime.tree.structure import (
    format_path,
    is_node,
    node_structure,
    unflatten_node,
)

Framework = Literal["numpy", "jax", "torch", "tensorflow"]
Array = np.ndarray[Any, Any]
_R = TypeVar("_R", bound=Record)
_NUMBERS = ("bool", "int", "uint", "float", "complex")


@overload
def to_framework(value: _R, framework: Framework) -> _R: ...
@overload
def to_framework(value: object, framework: Framework) -> Any: ...
def to_framework(value: Any, framework: Framework) -> Any:
    """The value with every array converted to "numpy", "jax", "torch" or "tensorflow".

    The value is a record, an array, or tuples, lists and mappings of them. A tensor of
    that framework stays as it is, on its device, and so do arrays of text, dates and
    structured dtypes. A field that JAX narrowed to 32 bits gets its declared dtype
    back. A number that the framework cannot hold is a `FieldTypeError`.
    """
    require_choice("to_framework", framework, ("numpy", "jax", "torch", "tensorflow"))
    if framework != "numpy":
        _converter(framework)
    containers = (tuple, list, Mapping, np.generic)
    if not (is_node(value) or is_array(value) or isinstance(value, containers)):
        raise TypeError(
            "to_framework takes a record, an array, or tuples, lists and mappings of "
            f"them; got {describe(value)}"
        )
    return _convert(value, framework, "")


def _converter(framework: str) -> Any:
    return load_with(framework, f"convert.to_{framework}")


def _convert(value: Any, framework: str, path: str) -> Any:
    if is_node(value):
        return _convert_node(value, framework, path or type(value).__name__)
    path = path or "value"
    if isinstance(value, tuple | list):
        items = [_convert(x, framework, f"{path}[{i}]") for i, x in enumerate(value)]
        if all(new is old for new, old in zip(items, value, strict=True)):
            return copy.copy(value)
        return getattr(type(value), "_make", type(value))(items)
    if isinstance(value, Mapping):
        new = {k: _convert(x, framework, f"{path}[{k!r}]") for k, x in value.items()}
        if isinstance(value, dict):  # a copy keeps a defaultdict's factory
            mapping = copy.copy(value)
            mapping.update(new)
            return mapping
        return type(value)(new)  # type: ignore[call-arg]
    try:
        return _convert_leaf(value, framework, Declared())
    except Refusal as refusal:
        raise _error(path, value, framework, refusal) from refusal.__cause__


def _convert_node(value: Any, framework: str, path: str) -> Any:
    leaves, structure = node_structure(value)
    converted: list[Any] = []
    for leaf, declared in zip(leaves, declared_leaves(structure), strict=True):
        try:
            converted.append(_convert_leaf(leaf, framework, declared))
        except Refusal as refusal:
            place = format_path(path, declared.path)
            raise _error(place, leaf, framework, refusal) from refusal.__cause__
    return unflatten_node(type(value), structure[3], converted)


def _error(path: str, leaf: Any, framework: str, refusal: Refusal) -> FieldTypeError:
    return wrong_type(
        path,
        f"cannot convert {describe(leaf)} to {framework}: {refusal.reason}",
        refusal.fix,
    )


def _convert_leaf(leaf: Any, framework: str, declared: Declared) -> Any:
    source = framework_of(leaf)
    if source == framework:
        return leaf
    if source is not None:
        array = read_tensor(leaf, source, declared.dtypes)
    elif isinstance(leaf, np.ndarray | np.generic):
        array = np.asanyarray(leaf)
    else:
        return leaf
    if framework == "numpy" or source == "jax":
        array = array.astype(declared.widened(array.dtype), copy=False)
    if framework != "numpy" and category_of(array.dtype) in _NUMBERS:
        native = to_array(array, DtypeRule(None))  # which refuses to drop a mask
        if not native.dtype.isnative:
            native = native.astype(native.dtype.newbyteorder("="))
        return _converter(framework).from_numpy(native)
    if declared.frozen and array is not leaf:
        array = array.copy()
        array.flags.writeable = False
    return array


def read_tensor(tensor: Any, framework: str, rules: Sequence[DtypeRule]) -> Array:
    """A tensor's values. The rules say whether TensorFlow's strings are text or bytes."""
    try:
        if dtype_name(tensor, framework) != "string":
            return to_numpy(tensor)
        items = np.asarray(tensor.numpy(), dtype=object)
    except Exception as error:  # each framework has its own for tracers and the like
        reason = str(error).strip().partition("\n")[0]
        raise Refusal(f"its values cannot be read ({reason})") from error
    # TensorFlow holds all text as UTF-8 bytes.
    is_text = bool(rules) and not any("bytes" in rule.categories for rule in rules)
    try:
        texts = [item.decode() if is_text else item for item in items.flat]
    except UnicodeDecodeError as error:
        raise Refusal(
            f"the field holds text, and this is not UTF-8 ({error})"
        ) from None
    rule = DtypeRule(np.str_ if is_text else np.bytes_)
    return to_array(texts, rule).reshape(items.shape)
