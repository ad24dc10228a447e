"""Turns NumPy arrays into a framework's tensors, for the fields that need those."""

import sys
from typing import Any

import numpy as np

from extgen.runtime.base.casting import NUMBER_RANK
from extgen.runtime.base.dtypes import DtypeRule, category_of
from extgen.runtime.base.errors import Refusal
from extgen.runtime.base.optional import load_with

_NATURAL = {bool: "bool", int: "int64", float: "float64"}


def to_tensor(array: np.ndarray[Any, Any], framework: str) -> Any:
    """A plain array as a tensor. Raises a `Refusal` if the framework cannot hold it."""
    maker = load_with(framework, f"base.to_{framework}")
    if framework == "tensorflow" and array.dtype.kind in "US":
        return sys.modules[framework].constant(array)
    if category_of(array.dtype) not in NUMBER_RANK:
        raise Refusal(f"{framework} has no dtype for {category_of(array.dtype)}")
    native = array.dtype.newbyteorder("=")
    return maker.from_numpy(array if array.dtype.isnative else array.astype(native))


def compiled_tensor(value: Any, rule: DtypeRule) -> Any:
    """As `to_array` and `to_tensor` inside `torch.compile`; None to leave it to those."""
    torch = sys.modules["torch"]
    if type(value) is np.ndarray:  # a default is shared, so it must not be written to
        return torch.from_numpy(value).clone()
    name = rule.name if rule.exact is not None else _NATURAL.get(type(value))
    if name is not None and _is_safe(value, rule):
        return torch.tensor(value, dtype=getattr(torch, name))
    return None


def _is_safe(value: Any, rule: DtypeRule) -> bool:
    if rule.exact is None:
        return type(value) is not int or -(2**63) <= value < 2**63
    if type(value) in (list, tuple):
        return len(value) > 0 and all(_is_safe(item, rule) for item in value)
    bounds = rule.safe_ranges.get(type(value))
    return bounds is not None and bounds[0] <= value <= bounds[1]
