"""Casts an array to another dtype, or refuses: no value changes but by a float's rounding.

`astype` truncates, wraps, clips and parses text, and no casting mode prevents all of
that, so each sort of cast is checked by its result.
"""

import functools
import warnings
from typing import Any

import numpy as np

from extgen.runtime.base.dtypes import (
    DtypeRule,
    category_of,
    is_long_double,
    open_family,
    widened,
)
from extgen.runtime.base.errors import Refusal

Array = np.ndarray[Any, Any]

NUMBER_RANK = {"bool": 0, "int": 1, "uint": 1, "float": 2, "complex": 3}


def cast(source: Array, rule: DtypeRule, subject: str | None) -> Array:
    """The array in a dtype that the rule admits.

    `subject` is what a fix must call `.astype` on, if not the value; None for no fix.
    """
    target = rule.fallback
    if target is None or rule.admits(source.dtype):
        return source
    have, want = category_of(source.dtype), category_of(target)
    if have in NUMBER_RANK and want in NUMBER_RANK:
        allowed = NUMBER_RANK[have] <= NUMBER_RANK[want]
    elif have == want and have in ("void", "timedelta"):  # a month has no set length
        allowed = np.can_cast(
            source, target, "equiv" if have == "void" else "same_kind"
        )
        have, want = (have, want) if allowed else (str(source.dtype), str(target))
    else:
        allowed = have == want
    if not allowed:
        fix = _fix(source, target, subject)
        raise Refusal(f"{have} is never converted to {want}", fix)
    old = widened(source)
    try:
        with np.errstate(all="ignore"):
            result = old.astype(target)
            changed = _changed(old, result, have, want)
    except OverflowError:  # for times, where NumPy before 2.5 wraps around
        raise Refusal(f"a time would become too large for {target}") from None
    if changed is not None and changed.any():
        first = int(np.argmax(changed))
        before, after = (_element(array, first) for array in (old, widened(result)))
        raise Refusal(f"{before} would become {after}", _fix(source, target, subject))
    return result


def _changed(old: Array, result: Array, have: str, want: str) -> Any:
    """Marks the elements that the cast changed by more than a float's rounding."""
    if have == "void":
        return None
    if have in ("str", "bytes"):
        return result != old
    if have in ("datetime", "timedelta"):
        return (result.astype(old.dtype) != old) & ~np.isnat(old)
    new = widened(result)
    if have == "bool":  # `float8_e8m0fnu` has no 0, and `int1` no 1
        return None if new is result else new != old
    if have in ("float", "complex"):
        if result.itemsize == 1:  # such floats may have no inf, and clip or give NaN
            return (
                (np.isfinite(old) & (np.abs(old) > _overflows_past(result.dtype)))
                | (np.isfinite(old) != np.isfinite(new))
                | (np.isnan(old) != np.isnan(new))
            )
        if np.isfinite(new).all():
            return None
        lost = np.isfinite(old.real) & ~np.isfinite(new.real)
        if have == "complex":
            lost |= np.isfinite(old.imag) & ~np.isfinite(new.imag)
        return lost
    if want in ("int", "uint"):
        return (new.astype(old.dtype) != old) | ((new < 0) != (old < 0))
    # An out-of-range float casts back to an arbitrary int, which may be the original.
    wide = new.real if new.real.itemsize >= 8 else new.real.astype(np.float64)
    limit = 2.0 ** (8 * old.itemsize - (have == "int"))
    return ~((wide < limit) & (wide >= -limit)) | (wide.astype(old.dtype) != old)


@functools.cache
def _overflows_past(dtype: np.dtype[Any]) -> Array:
    """Half a step above the largest value of a float that takes one byte."""
    values = np.arange(256, dtype=np.uint8).view(dtype).astype(np.float64)
    below, largest = np.unique(values[np.isfinite(values)])[-2:]
    return np.array([largest + (largest - below) / 2])  # NumPy 1 would narrow a scalar


def _element(array: Array, index: int) -> str:
    element = array.flat[index]
    is_python = array.dtype.kind not in "Mm" and not is_long_double(array.dtype)
    return repr(element.item()) if is_python else str(element)


def _fix(source: Array, target: np.dtype[Any], subject: str | None) -> str:
    """The cast to write, if there is one that works."""
    # NumPy 1 writes past the end of a short text when it casts a timedelta to one.
    overruns = source.dtype.kind == "m" and target.kind in "US" and target.itemsize
    if subject is None or overruns:
        return ""
    if (
        open_family(target) in ("datetime64", "timedelta64")
        and source.dtype.kind != "U"
    ):
        target = np.dtype(f"{target.kind}8[s]")
    step = ""
    if not np.can_cast(source.dtype, target, "unsafe"):  # between two of `ml_dtypes`
        source = widened(source)
        step = f".astype({_spelling(source.dtype)})"
    try:
        with warnings.catch_warnings(action="ignore"):
            source.astype(target)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        return ""
    return (
        f"write `{subject}{step}.astype({_spelling(target)})` if that is what you mean"
    )


def _spelling(dtype: np.dtype[Any]) -> str:
    if dtype == np.bool_:
        return "bool"
    if dtype.names is not None:
        return str(dtype)
    plain = dtype.kind in "iufc" and dtype.isnative and hasattr(np, dtype.name)
    return f"np.{dtype.name}" if plain else repr(str(dtype))
