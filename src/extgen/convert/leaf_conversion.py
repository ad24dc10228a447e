"""Converts every leaf of a value to one framework's arrays."""

import functools
from collections.abc import Sequence
from typing import Any, Literal, TypeVar, get_args, overload

import numpy as np

from extgen.backends.backend import NUMERIC, Backend
from extgen.backends.memory import extent_of
from extgen.backends.optional import load_with, require_choice
from extgen.declarations.array_variable import ArrayT
from extgen.declarations.declared_leaves import Declared, declared_leaves
from extgen.declarations.generics import erased
from extgen.declarations.installed import members_of
from extgen.runtime.interface import (
    LEAF,
    TENSOR_CLASSES,
    TREES,
    DtypeRule,
    Record,
    Refusal,
    Snapshot,
    Structure,
    backend_named,
    backend_of,
    category_of,
    describe,
    explains_depth,
    format_path,
    framework_of,
    has_elements,
    is_node,
    map_outermost,
    same_rows,
    shell_of,
    split_node,
    to_array,
    to_numpy,
    unflatten_node,
    wrong_type,
)

Framework = Literal["numpy", "jax", "torch", "tensorflow"]
Array = np.ndarray[Any, Any]
_R = TypeVar("_R", bound=Record)
_backends: dict[str, Backend] = {"numpy": backend_named(None)}
"""Those that users have named."""


@overload
def to_framework(value: _R, framework: Framework) -> _R: ...
@overload
def to_framework(value: object, framework: Framework) -> Any: ...
@overload
def to_framework(value: Record, framework: type[_R]) -> _R: ...
@explains_depth
def to_framework(value: Any, framework: Any) -> Any:
    """The value with every array converted to "numpy", "jax", "torch" or "tensorflow".

    The value is a record, an array, or containers of them. A tensor of that framework
    stays as it is, on its device, and so do Python numbers, and arrays of text, dates and
    structured dtypes. A field that JAX narrowed to 32 bits gets its declared dtype
    back. A number that the framework cannot hold is a `FieldTypeError`.

    A generic record's type, such as `Sample[torch.Tensor]`, names a framework too.
    """
    if type(framework) is not str or framework not in _backends:
        framework = _load_backend(framework, value)
    if isinstance(value, Record):
        leaves, static = value.flatten()
        if (tensors := _backends[framework].from_plain_arrays(leaves)) is not None:
            return value.unflatten(beside_converted(static, leaves, tensors), tensors)
    is_tree = isinstance(value, tuple) or TREES.of(value) is not None
    if not (is_node(value) or has_elements(value) or is_tree):
        raise TypeError(
            "to_framework takes a record, an array, or tuples, lists and mappings of "
            f"them; got {describe(value)}"
        )
    place = type(value).__name__ if is_node(value) else "value"
    return map_outermost(functools.partial(_convert, framework), value, place)


def _load_backend(framework: Any, value: Any) -> str:
    """Check what a user gave for a framework, which may not be installed, and name it."""
    cls = erased(framework)
    if isinstance(cls, type) and issubclass(cls, Record):
        framework = _framework_in(framework, cls, value)
    require_choice("to_framework", framework, ("numpy", *TENSOR_CLASSES))
    if framework not in _backends:
        _backends[framework] = load_with(framework, f"backends.for_{framework}").BACKEND
    return framework  # type: ignore[no-any-return]


def _framework_in(target: Any, cls: type, value: Any) -> str:
    """The framework of the array types among a record type's arguments."""
    if not isinstance(value, cls):
        raise TypeError(
            f"to_framework keeps a record's class: {describe(value)} is no {cls.__name__}"
        )
    found = _frameworks_in(target)
    if len(found) != 1:
        raise TypeError(
            f"{target!r} does not name one framework's array type; write it as in "
            f'{cls.__name__}[torch.Tensor] for a class that takes ArrayT, or pass "torch"'
        )
    return found.pop()


def _frameworks_in(annotation: Any) -> set[str]:
    if ArrayT in getattr(annotation, "__parameters__", ()):
        return {"numpy"}  # its default
    arrays = [each for each in members_of(annotation) if each.sort == "array"]
    inner = [] if arrays else map(_frameworks_in, get_args(annotation))
    return {each.framework or "numpy" for each in arrays}.union(*inner)


def _convert(framework: str, value: Any, place: str) -> Any:
    if not is_node(value):
        return convert_leaves([value], LEAF, framework, place)[0]
    leaves, structure = split_node(value)
    converted = convert_leaves(leaves, structure, framework, place)
    static = beside_converted(shell_of(structure), leaves, converted)
    return unflatten_node(type(value), static, converted)


def beside_converted(static: Any, leaves: list[Any], converted: list[Any]) -> Any:
    """A static part or a structure for converted leaves, which may be views of the old."""
    if (
        not Snapshot.are_in_use
    ):  # asking `same_rows` costs a tenth of a small conversion
        return static
    return same_rows(static, lambda: all(map(_is_view, converted, leaves)))


def _is_view(new: Any, old: Any) -> bool:
    if new is old or any(isinstance(x, np.ndarray) and not x.size for x in (new, old)):
        return True
    return (extent := extent_of(new)) is not None and extent == extent_of(old)


def convert_leaves(
    leaves: list[Any], structure: Structure, framework: str, place: str
) -> list[Any]:
    """`to_framework` for a flattened value, which `place` names."""
    converted: list[Any] = []
    for leaf, declared in zip(leaves, declared_leaves(structure), strict=True):
        try:
            converted.append(_convert_leaf(leaf, framework, declared))
        except Refusal as refusal:
            raise wrong_type(
                format_path(place, declared.path),
                f"cannot convert {describe(leaf)} to {framework}: {refusal.reason}",
                refusal.fix,
            ) from refusal.__cause__
    return converted


def _convert_leaf(leaf: Any, framework: str, declared: Declared) -> Any:
    source = framework_of(leaf)
    if source == framework:
        return leaf
    if source is not None:
        array = read_tensor(leaf, declared.dtypes)
    elif isinstance(leaf, np.ndarray | np.generic):
        array = np.asanyarray(leaf)
    else:
        return leaf
    if framework == "numpy" or backend_named(source).may_narrow:
        array = array.astype(declared.widened(array.dtype), copy=False)
    if framework != "numpy" and category_of(array.dtype) in NUMERIC:
        plain = to_array(array, DtypeRule(None))  # which never drops a mask or a unit
        return backend_named(framework).to_tensor(plain)
    return array


def read_tensor(tensor: Any, rules: Sequence[DtypeRule]) -> Array:
    """A tensor's values. The rules say whether TensorFlow's strings are text or bytes."""
    try:
        if backend_of(tensor).dtype_name(tensor) != "string":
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
