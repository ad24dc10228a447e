"""Converts array-likes to a field's dtype, or refuses: it never changes a value silently.

`np.asarray(value, dtype)` truncates, wraps, parses text and drops masks, and no casting
mode prevents all of that, so each sort of cast is checked by its result.
"""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from extgen.runtime.base.display import describe
from extgen.runtime.base.dtypes import DtypeRule, category_of
from extgen.runtime.base.errors import Refusal

Array = np.ndarray[Any, Any]

_MOST_DIMENSIONS = 64
_NUMBER_RANK = {"bool": 0, "int": 1, "uint": 1, "float": 2, "complex": 3}
_PYTHON_CATEGORIES = {
    bool: "bool",
    int: "int",
    float: "float",
    complex: "complex",
    str: "str",
    bytes: "bytes",
}


def is_array_like(value: Any) -> bool:
    """Whether conversion is worth trying."""
    return isinstance(value, (*_PYTHON_CATEGORIES, Sequence)) or _has_array(value)


def _has_array(value: Any) -> bool:
    return hasattr(type(value), "__array__") or hasattr(value, "__array_interface__")


def to_array(value: Any, rule: DtypeRule) -> Array:
    """The value as an array that the rule admits."""
    bounds = rule.safe_ranges.get(type(value))
    if bounds is not None and bounds[0] <= value <= bounds[1]:
        return np.array(value, rule.exact)
    if _has_array(value) and not isinstance(value, str | bytes):
        return _cast(_plain_array(value), rule)
    categories: set[str] = set()
    _collect_categories([value], categories, 0)
    if len(categories) > 1 and not categories <= _NUMBER_RANK.keys():
        raise Refusal(f"it mixes {' and '.join(sorted(categories))} items")
    try:
        source = np.asarray(
            _plain_text(value) if categories & {"str", "bytes"} else value
        )
    except OverflowError:
        raise Refusal("its times have no unit in common that holds them") from None
    except ValueError:
        raise Refusal("its rows differ in length", "pad them or use a tuple") from None
    if not categories:  # an empty list has no dtype of its own
        keep = rule.fallback is None or rule.admits(source.dtype)
        return source if keep else np.empty(source.shape, rule.fallback)
    if categories & {"datetime", "timedelta", "void"}:
        _check_promotion(value, source.dtype)
    if categories & {"int", "uint"} and source.dtype.kind in "fcO":
        return _from_mixed_numbers(value, source.shape, categories, rule)
    return _cast(source, rule, "np.array(value)")


def _plain_array(value: Any) -> Array:
    masked = sys.modules.get("numpy.ma")
    if masked is not None and isinstance(value, masked.MaskedArray):
        raise Refusal("the mask would be lost", "pass `.filled(value)` or `.data`")
    try:
        array = np.asarray(value)
    except Exception as error:
        raise Refusal(f"NumPy cannot read it ({error})") from error
    if array.dtype.kind == "T":
        return to_array(array.tolist(), DtypeRule(np.str_)).reshape(array.shape)
    if array.dtype.hasobject:
        raise Refusal("it holds Python objects", "use `.astype(dtype)` or `.tolist()`")
    return array


def _collect_categories(items: Sequence[Any], found: set[str], depth: int) -> None:
    if depth > _MOST_DIMENSIONS:
        raise Refusal("it is nested too deeply, or contains itself")
    kinds = set(map(type, items))
    if kinds <= {bool, int, float, complex}:
        found.update(_PYTHON_CATEGORIES[kind] for kind in kinds)
        return
    for item in items:
        if isinstance(item, str | bytes):
            if item[-1:] in ("\0" if isinstance(item, str) else b"\0",):
                raise Refusal("NumPy would drop the NUL that ends its text")
            found.add("str" if isinstance(item, str) else "bytes")
        elif _has_array(item):
            found.add(category_of(_plain_array(item).dtype))
        elif isinstance(item, int | float | complex):
            found.add(
                next(c for k, c in _PYTHON_CATEGORIES.items() if isinstance(item, k))
            )
        elif isinstance(item, Sequence):
            _collect_categories(item, found, depth + 1)
        else:
            raise Refusal(f"it holds {describe(item)}" if depth else "")


def _plain_text(value: Any) -> Any:
    """NumPy would take an enum by its printed name, and a subclass of bytes as a number."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bytes):
        return bytes.__bytes__(value)
    return value if _has_array(value) else [_plain_text(item) for item in value]


def _check_promotion(value: Any, common: np.dtype[Any]) -> None:
    """Refuse items that change on the way to the dtype that NumPy chose for them all."""
    if common.hasobject:
        raise Refusal("its items have no dtype in common")
    if not _has_array(value):
        for item in value:
            _check_promotion(item, common)
    elif (array := np.asarray(value)).dtype != common:
        _cast(array, DtypeRule(common), "item")


def _from_mixed_numbers(
    value: Any, shape: tuple[int, ...], categories: set[str], rule: DtypeRule
) -> Array:
    """Convert numbers whose integers NumPy would round or hold as objects."""
    numbers = list(_python_numbers(value))
    widest = max(categories, key=_NUMBER_RANK.__getitem__)
    if widest in ("float", "complex"):
        natural = np.dtype(widest)
    elif rule.fallback is not None and category_of(rule.fallback) in (
        "float",
        "complex",
    ):
        natural = np.dtype(float)
    else:
        natural = np.dtype(np.uint64 if max(numbers, default=0) >= 2**63 else np.int64)
    try:
        if natural.kind == "u" and min(numbers) < 0:  # NumPy 1 would wrap it
            raise OverflowError
        source = np.array(numbers, natural)
    except OverflowError:
        raise Refusal("it holds an integer that is out of range") from None
    result = _cast(source, rule, "np.array(value)")
    for number, stored in zip(numbers, result.tolist(), strict=True):
        if isinstance(number, int) and number != stored:
            raise Refusal(f"{number} would become {stored}", "write it as a float")
    return result.reshape(shape)


def _python_numbers(value: Any) -> Iterator[Any]:
    if _has_array(value):
        yield from np.asarray(value).ravel().tolist()
    elif isinstance(value, Sequence):
        for item in value:
            yield from _python_numbers(item)
    else:
        yield value


def _cast(source: Array, rule: DtypeRule, subject: str = "") -> Array:
    """`subject` is what the fix must call `.astype` on, if not the value itself."""
    target = rule.fallback
    if target is None or rule.admits(source.dtype):
        return source
    have, want = category_of(source.dtype), category_of(target)
    if have in _NUMBER_RANK and want in _NUMBER_RANK:
        allowed = _NUMBER_RANK[have] <= _NUMBER_RANK[want]
    else:
        allowed = have == want and (
            have != "void" or np.can_cast(source, target, "equiv")
        )
    if not allowed:
        raise Refusal(f"{have} is never converted to {want}", _fix(subject, target))
    try:
        with np.errstate(all="ignore"):
            result = source.astype(target)
            changed = _changed(source, result, have, want)
    except OverflowError:  # for times, where NumPy before 2.5 wraps around
        raise Refusal(f"a time would become too large for {target}") from None
    if changed is not None and changed.any():
        first = int(np.argmax(changed))
        old, new = (_element(array, first) for array in (source, result))
        raise Refusal(f"{old} would become {new}", _fix(subject, target))
    return result


def _changed(source: Array, result: Array, have: str, want: str) -> Any:
    """Marks the elements that the cast changed by more than a float's rounding."""
    if have in ("bool", "void"):
        return None
    if have in ("str", "bytes"):
        return result != source
    if have in ("datetime", "timedelta"):
        return (result.astype(source.dtype) != source) & ~np.isnat(source)
    if have in ("float", "complex"):
        if result.itemsize == 1:  # such floats may have no inf, and clip or give NaN
            old, new = source.astype(np.float64), result.astype(np.float64)
            clipped = np.abs(old) >= 1.5 * np.maximum(np.abs(new), 1)
            return (
                (clipped & (old != new))
                | (np.isfinite(old) != np.isfinite(new))
                | (np.isnan(old) != np.isnan(new))
            )
        if np.isfinite(result).all():
            return None
        lost = np.isfinite(source.real) & ~np.isfinite(result.real)
        if have == "complex":
            lost |= np.isfinite(source.imag) & ~np.isfinite(result.imag)
        return lost
    if want in ("int", "uint"):
        return (result.astype(source.dtype) != source) | ((result < 0) != (source < 0))
    # An out-of-range float casts back to an arbitrary int, which may be the original.
    wide = result.real if result.real.itemsize >= 8 else result.real.astype(np.float64)
    limit = 2.0 ** (8 * source.itemsize - (have == "int"))
    return ~((wide < limit) & (wide >= -limit)) | (wide.astype(source.dtype) != source)


def _element(array: Array, index: int) -> str:
    element = array.flat[index]
    return str(element) if array.dtype.kind in "Mm" else repr(element.item())


def _fix(subject: str, dtype: np.dtype[Any]) -> str:
    return f"write `{subject}.astype({_spelling(dtype)})` if that is what you mean"


def _spelling(dtype: np.dtype[Any]) -> str:
    if dtype == np.bool_:
        return "bool"
    plain = dtype.kind in "iufc" and dtype.isnative and hasattr(np, dtype.name)
    return f"np.{dtype.name}" if plain else repr(str(dtype))
