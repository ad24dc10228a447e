"""Moves a value's tensors to a device, and casts its floats."""

from typing import Any, TypeVar

import numpy as np

from extgen.backends.backend import NUMERIC
from extgen.convert.leaf_conversion import beside_converted
from extgen.declarations.declared_leaves import declared_leaves, require_castable
from extgen.runtime.interface import (
    Refusal,
    backend_named,
    backend_of,
    backends_in_use,
    category_named,
    category_of,
    describe,
    explains_depth,
    format_path,
    framework_of,
    is_node,
    join,
    leaf_paths,
    split,
    wrong_type,
)

_T = TypeVar("_T")


@explains_depth
def to(
    value: _T, device: Any = None, dtype: Any = None, *, non_blocking: bool = False
) -> _T:
    """The value with its PyTorch or JAX tensors on `device`, and their floats as `dtype`.

    The value is a record, a tensor, or containers of them. Integers, bools and complex
    numbers keep their dtypes. NumPy arrays, text and Python values stay as they are. A
    cast that a field's declared dtype forbids is a `FieldTypeError`.
    """
    _refuse_a_dtype(device)
    name = None if dtype is None else _float_name(dtype)
    leaves: list[Any] = []
    structure = split(value, "tree", leaves)
    place = type(value).__name__ if is_node(value) else "value"
    frameworks = [framework_of(leaf) for leaf in leaves]
    if not any(frameworks) and any(map(_is_numeric_array, leaves)):
        raise TypeError(
            f"to moves tensors, and this {type(value).__name__} has only NumPy arrays; "
            'call extgen.to_framework(value, "torch") first, or with "jax"'
        )
    casts = [
        name if name and framework and _needs_cast(leaf, name) else None
        for leaf, framework in zip(leaves, frameworks, strict=True)
    ]
    if any(casts):
        for cast, declared in zip(casts, declared_leaves(structure), strict=True):
            if cast:
                require_castable(declared, cast, place)
    moved = list(leaves)
    for position, framework in enumerate(frameworks):
        if framework is not None:
            leaf = leaves[position]
            try:
                move = backend_named(framework).moved
                moved[position] = move(leaf, device, casts[position], non_blocking)
            except Refusal as refusal:
                raise wrong_type(
                    format_path(place, leaf_paths(structure)[position]),
                    f"cannot move or cast {describe(leaf)}: {refusal.reason}",
                    refusal.fix,
                ) from None
    return join(beside_converted(structure, leaves, moved), iter(moved))  # type: ignore[no-any-return]


def record_to(record: Any, device: Any, dtype: Any, non_blocking: bool) -> Any:
    """`record.to`. Trainers move every batch, and pass a dict of NumPy arrays through too."""
    if dtype is None and not any(map(framework_of, record.flatten()[0])):
        _refuse_a_dtype(device)
        return record
    return to(record, device, dtype, non_blocking=non_blocking)


def _refuse_a_dtype(device: Any) -> None:
    if isinstance(device, (np.dtype, type)) or _foreign_name(device):
        raise TypeError(f"to: {device} is no device; pass it as dtype=")


def _foreign_name(dtype: Any) -> str | None:
    return next(filter(None, [b.name_of_dtype(dtype) for b in backends_in_use()]), None)


def _float_name(dtype: Any) -> str:
    if foreign := _foreign_name(dtype):
        name = foreign
    elif isinstance(dtype, str) and dtype.startswith(("bfloat", "float8")):
        name = dtype  # which NumPy may not know
    else:
        name = np.dtype(dtype).name
    if category_named(name) != "float":
        raise TypeError(
            f"to casts only floats, and {name} is no float; cast that one field, and "
            "pass it to replace()"
        )
    return name


def _needs_cast(tensor: Any, target: str) -> bool:
    name = backend_of(tensor).dtype_name(tensor)
    return name != target and category_named(name) == "float"


def _is_numeric_array(leaf: Any) -> bool:
    return isinstance(leaf, np.ndarray) and category_of(leaf.dtype) in NUMERIC
