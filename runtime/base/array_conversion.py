"""Converts numbers, lists and array-likes to a field's dtype, or refuses.

It never changes a value silently, as `np.asarray` does when it finds one dtype for a list.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from extgen.runtime.base.casting import NUMBER_RANK, cast
from extgen.runtime.base.display import describe
from extgen.runtime.base.dtypes import DtypeRule, category_of, is_long_double, widened
from extgen.runtime.base.errors import Refusal
from extgen.runtime.base.on_demand import ARRAY_LIKES

Array = np.ndarray[Any, Any]

_MOST_DIMENSIONS = 64
_PYTHON_CATEGORIES = {
    bool: "bool",
    int: "int",
    float: "float",
    complex: "complex",
    str: "str",
    bytes: "bytes",
}
_ANY_DTYPE = DtypeRule(None)


def has_array(value: Any) -> bool:
    """Whether NumPy would ask the value itself for an array."""
    return hasattr(type(value), "__array__") or hasattr(value, "__array_interface__")


def plain_array(value: Any) -> Array:
    """The value as a plain `ndarray`. Refuses to drop a mask, a unit or an attribute."""
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return np.asarray(value)
    return ARRAY_LIKES().read(value)  # type: ignore[no-any-return]


def is_array_like(value: Any) -> bool:
    """Whether conversion is worth trying."""
    return isinstance(value, (*_PYTHON_CATEGORIES, Sequence)) or has_array(value)


def to_array(value: Any, rule: DtypeRule) -> Array:
    """The value as an array that the rule admits."""
    bounds = rule.safe_ranges.get(type(value))
    if bounds is not None and bounds[0] <= value <= bounds[1]:
        return np.array(value, rule.exact)
    if (type(value) is list or type(value) is tuple) and _all_in_range(value, rule):
        return np.array(value, rule.exact)
    if type(value) is str and rule.name == "str_" and not value.endswith("\0"):
        return np.array(value)
    if has_array(value) and not isinstance(value, str | bytes):
        source = plain_array(value)
        if source.dtype.hasobject:
            source = ARRAY_LIKES().without_objects(source, rule)
            return cast(source, rule, f"np.asarray(value, {str(source.dtype)!r})")
        is_numpy = isinstance(value, np.ndarray | np.generic)
        return cast(source, rule, "" if is_numpy else "np.asarray(value)")
    found: set[Any] = set()
    (items,) = _plain_items([value], found, 0)
    categories = {each if type(each) is str else category_of(each) for each in found}
    if len(categories) > 1 and not categories <= NUMBER_RANK.keys():
        raise Refusal(f"it mixes {' and '.join(sorted(categories))} items")
    if len(found) > 1 and any(type(e) is not str and e.isbuiltin == 2 for e in found):
        items = _widened_items(items)  # NumPy would trust a small dtype with the rest
    try:
        source = np.asarray(items)
    except OverflowError:
        raise Refusal("its times have no unit in common that holds them") from None
    except ValueError:
        fix = "pad them, or declare a tuple of arrays"
        raise Refusal("its rows differ in length", fix) from None
    if not categories:  # an empty list has no dtype of its own
        keep = rule.fallback is None or rule.admits(source.dtype)
        return source if keep else np.empty(source.shape, rule.fallback)
    if categories & {"datetime", "timedelta", "void"}:
        _check_promotion(items, source.dtype)
    if categories & {"int", "uint"} and source.dtype.kind in "fcO":
        return _from_mixed_numbers(items, source.shape, categories, rule)
    return cast(source, rule, "np.array(value)")


def _all_in_range(items: Sequence[Any], rule: DtypeRule) -> bool:
    """Whether they are Python numbers that each convert unharmed, and none is a NaN."""
    ranges, cls = rule.safe_ranges, None
    least = most = 0.0
    for item in items:
        if type(item) is not cls:
            cls = type(item)
            if cls not in ranges:
                return False
            least, most = ranges[cls]
        if not least <= item <= most:
            return False
    return cls is not None


def _plain_items(items: Sequence[Any], found: set[Any], depth: int) -> Sequence[Any]:
    """Nested lists of plain values. Adds each one's dtype, or its category, to `found`."""
    if depth > _MOST_DIMENSIONS:
        raise Refusal("it is nested too deeply, or contains itself")
    kinds = set(map(type, items))
    if kinds <= {bool, int, float, complex}:
        found.update(_PYTHON_CATEGORIES[kind] for kind in kinds)
        return items
    plain = []
    for item in items:
        if isinstance(item, str | bytes):
            # NumPy would take an enum by its printed name, and a subclass of bytes as a number.
            item = str.__str__(item) if isinstance(item, str) else bytes.__bytes__(item)
            if item[-1:] in ("\0" if isinstance(item, str) else b"\0",):
                raise Refusal("NumPy would drop the NUL that ends its text")
            found.add(_PYTHON_CATEGORIES[type(item)])
        elif has_array(item):
            try:
                item = plain_array(item)
                is_objects = item.dtype == object  # an empty one has no sort of item
                if item.dtype.hasobject:
                    item = ARRAY_LIKES().without_objects(item, _ANY_DTYPE)
            except Refusal as refusal:
                fix = refusal.fix and f"for each such item, {refusal.fix}"
                raise Refusal(refusal.reason, fix) from refusal.__cause__
            if item.size or not is_objects:
                found.add(item.dtype)
        elif isinstance(item, int | float | complex):
            found.add(
                next(c for k, c in _PYTHON_CATEGORIES.items() if isinstance(item, k))
            )
        elif isinstance(item, Sequence):
            item = _plain_items(item, found, depth + 1)
        else:
            raise Refusal(f"it holds {describe(item)}" if depth else "")
        plain.append(item)
    return plain


def _widened_items(items: Any) -> Any:
    if isinstance(items, np.ndarray):
        return widened(items)
    return [_widened_items(x) for x in items] if isinstance(items, list) else items


def _check_promotion(items: Any, common: np.dtype[Any]) -> None:
    """Refuse items that change on the way to the dtype that NumPy chose for them all."""
    if common.hasobject:
        raise Refusal("its items have no dtype in common")
    if not isinstance(items, np.ndarray):
        for item in items:
            _check_promotion(item, common)
    elif items.dtype != common:
        cast(items, DtypeRule(common), None)


def _from_mixed_numbers(
    items: Any, shape: tuple[int, ...], categories: set[str], rule: DtypeRule
) -> Array:
    """Convert numbers whose integers NumPy would round or hold as objects."""
    numbers = list(_python_numbers(items))
    widest = max(categories, key=NUMBER_RANK.__getitem__)
    wanted = rule.fallback
    if widest in ("float", "complex"):
        natural = np.dtype(widest)
    elif wanted is not None and category_of(wanted) in ("float", "complex"):
        natural = np.dtype(float)
    else:
        natural = np.dtype(np.uint64 if max(numbers, default=0) >= 2**63 else np.int64)
    is_long = not {np.longdouble, np.clongdouble}.isdisjoint(map(type, numbers))
    if is_long or (wanted is not None and is_long_double(wanted)):
        natural = np.promote_types(natural, np.longdouble)
    try:
        if natural.kind == "u" and min(numbers) < 0:  # NumPy 1 would wrap it
            raise OverflowError
        source = np.array(numbers, natural)
    except (OverflowError, ValueError):
        raise Refusal("it holds an integer that is out of range") from None
    result = cast(source, rule, f"np.array(value, np.{natural.type.__name__})")
    for number, stored in zip(numbers, widened(result).tolist(), strict=True):
        # As ints, because a long double would round the int to compare with it.
        if isinstance(number, int) and (
            abs(stored) == np.inf or number != int(stored.real)
        ):
            raise Refusal(f"{number} would become {stored}", "write it as a float")
    return result.reshape(shape)


def _python_numbers(items: Any) -> Iterator[Any]:
    if isinstance(items, np.ndarray):
        yield from items.ravel().tolist()
    elif isinstance(items, Sequence):
        for item in items:
            yield from _python_numbers(item)
    else:
        yield items
