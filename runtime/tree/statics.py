"""Rules for the static part of a flattened record."""

import math
import numbers
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from extgen.runtime.base.frozen_mapping import FrozenMapping, Keys
from extgen.runtime.base.shape import Shape, is_variadic

_NANS: dict[tuple[type, str], Any] = {}


def with_one_nan(value: Any) -> Any:
    """The value with each NaN replaced by the one of its type, as `math.nan` is.

    Tuples compare and hash by identity first, so records that share one NaN object
    have equal static values, as they must to be stacked or to share a trace.
    """
    kind = type(value)
    if kind is float:
        return value if value == value else math.nan
    if kind is tuple:
        return tuple([with_one_nan(item) for item in value])
    if kind is FrozenMapping:
        return FrozenMapping([with_one_nan(item) for item in value.items()])
    if kind is Keys and any(type(key) is not str for key in value):
        return Keys.of(with_one_nan(value.order))
    if kind is str or kind is int or kind is bool or value is None:
        return value
    if kind is frozenset or (isinstance(value, tuple) and hasattr(kind, "_fields")):
        items = [with_one_nan(item) for item in value]
        if all(map(operator.is_, items, value)):
            return value
        return frozenset(items) if kind is frozenset else tuple.__new__(kind, items)
    is_number = isinstance(value, (numbers.Number, np.generic))
    if is_number and kind.__hash__ is not None and _is_nan(value):
        return _NANS.setdefault((kind, repr(value)), value)
    return value


def _is_nan(number: Any) -> bool:
    try:
        return not isinstance(number, np.void) and bool(number != number)
    except ArithmeticError:  # a signalling Decimal
        return False


def statics_equal(a: Any, b: Any) -> bool:
    """`==` for hashable values. Their hashes tell apart what NumPy's `==` confuses,
    such as None and float64, and keep a NumPy scalar from broadcasting over a tuple.
    """
    return hash(a) == hash(b) and (a,) == (b,)


class StaticsDiffer(Exception):
    """Two static values differ in something other than a `Shape`."""


def merge_statics(a: Any, b: Any, merge_shapes: Callable[[Any, Any], Any]) -> Any:
    """Static value `a`, with each `Shape` merged with the one in its place in `b`.

    `merge_shapes` sees and returns partial shapes, and may raise `StaticsDiffer`.
    """
    kind = type(a)
    if kind is type(b):
        if kind is Shape and a != b:
            merged = merge_shapes(*_partial_shapes(a, b))
            return Shape(...) if merged is None else Shape(*merged)
        if kind is tuple and len(a) == len(b):
            pairs = zip(a, b, strict=True)
            return tuple([merge_statics(x, y, merge_shapes) for x, y in pairs])
        if kind is FrozenMapping and a.keys() == b.keys():
            return FrozenMapping(
                {k: merge_statics(a[k], b[k], merge_shapes) for k in a}
            )
    if not statics_equal(a, b):
        raise StaticsDiffer
    return a


def _partial_shapes(a: Shape, b: Shape) -> list[Any]:
    shapes = [None if shape == (...,) else shape for shape in (a, b)]
    if None not in shapes and any(map(is_variadic, (*a, *b))):
        # With `...` among other dimensions, they are as unrelated as two ranks.
        return [(), (0,)]
    return shapes
