"""Reads other libraries' array-likes, unless a plain array would say less than they do."""

import datetime
import inspect
import types
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from extgen.runtime.interface import (
    DtypeRule,
    Refusal,
    cast,
    describe,
    has_array,
    plain_array,
    to_array,
)

Array = np.ndarray[Any, Any]

_UNIT_NAMES = ("unit", "units")
_NO_UNIT = ("", "dimensionless")
_COLUMN_METHODS = ("items", "itercolumns", "iter_columns")  # pandas, Arrow, Polars
_TIMES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)
_ANY_DTYPE = DtypeRule(None)
_DROP_IT = "pass `np.asarray(value)` to drop it, and keep it in a field of its own"


def read(value: Any) -> Array:
    """`plain_array` for all but NumPy's own arrays and scalars."""
    _refuse_extras(value, hasattr(value, "filled"))
    try:
        array = np.asanyarray(value)
    except Exception as error:
        raise Refusal(f"NumPy cannot read it ({error})") from error
    if array is not value and type(array) is not np.ndarray:
        _refuse_extras(array)
    if array.dtype.kind not in "OTV":  # a table's columns have been given one dtype
        for column in _columns(value):
            cast(plain_array(column), DtypeRule(array.dtype), None)
    return np.asarray(array)


def _refuse_extras(value: Any, can_fill: bool = False) -> None:
    if _declared(value, "mask") is not None:
        values = "`.filled(0)`" if can_fill else "the values alone"
        fix = f"pass {values}, and keep the mask in a field of its own"
        raise Refusal("the mask would be lost", fix)
    if _has_missing_values(value):
        raise Refusal("its missing values would be lost", "fill or drop them first")
    if unit := _unit(value):
        raise Refusal(f"its unit, {unit}, would be lost", _DROP_IT)
    if isinstance(value, np.ndarray):
        for name in _own_attributes(value):
            raise Refusal(f"its attribute {name!r} would be lost", _DROP_IT)
    elif hasattr(value, "chunks"):  # xarray and Dask wrap another library's arrays
        inner = _declared(value, "data" if hasattr(value, "attrs") else "_meta")
        if has_array(inner):
            _refuse_extras(inner)


def _declared(value: Any, name: str) -> Any:
    """An attribute that is data. `getattr` alone would find a table's column too."""
    if inspect.getattr_static(value, name, None) is None:
        return None
    found = getattr(value, name, None)
    return None if inspect.isroutine(found) else found


def _unit(value: Any) -> str:
    if getattr(getattr(value, "dtype", None), "kind", None) in ("M", "m"):
        return ""  # a time's unit is its dtype's
    if hasattr(value, "to_datetime64") or hasattr(value, "to_timedelta64"):
        return ""
    attributes = _declared(value, "attrs")  # where xarray and h5py keep it
    for name in _UNIT_NAMES:
        unit = _declared(value, name)
        if unit is None and isinstance(attributes, Mapping):
            unit = attributes.get(name)
        if unit is not None and str(unit) not in _NO_UNIT:
            return str(unit)
    return ""


def _has_missing_values(value: Any) -> bool:
    """NumPy would be given NaN for each, and with it floats in place of integers."""
    if inspect.getattr_static(value, "null_count", None) is not None:  # Arrow, Polars
        count = value.null_count() if callable(value.null_count) else value.null_count
        return isinstance(count, int) and count > 0
    missing = getattr(getattr(value, "dtype", None), "na_value", np.nan)  # pandas
    if isinstance(missing, float) or getattr(value.dtype, "kind", "O") in "Mm":
        return False
    return hasattr(value, "isna") and bool(value.isna().any())


def _own_attributes(array: Array) -> Iterator[str]:
    """The public data of a subclass. What NumPy's own have is only bookkeeping."""
    classes = [
        cls
        for cls in type(array).__mro__
        if cls.__module__.partition(".")[0] not in ("numpy", "builtins")
    ]
    if not classes and isinstance(array, np.memmap):
        return
    for held in (getattr(array, "__dict__", {}), *map(vars, classes)):
        for name, item in held.items():
            if isinstance(item, types.MemberDescriptorType):
                item = getattr(array, name, None)
            is_code = hasattr(item, "__get__") or isinstance(item, type)
            is_blank = item is None or (isinstance(item, list | dict) and not item)
            if not (name.startswith("_") or is_code or is_blank):
                yield name


def _columns(value: Any) -> list[Any]:
    if inspect.getattr_static(value, "columns", None) is None:
        return []
    for name in _COLUMN_METHODS:
        if method := getattr(type(value), name, None):
            return [each[1] if name == "items" else each for each in method(value)]
    return []


def without_objects(array: Array, rule: DtypeRule) -> Array:
    """The text or the times of an array of objects, in NumPy's own dtypes."""
    if array.dtype.names is not None:
        raise Refusal("it holds Python objects")
    if array.dtype.kind == "T":
        rule = DtypeRule(np.str_)
    items = array.ravel().tolist()
    if items and all(isinstance(item, _TIMES) for item in items):
        items, rule = [_numpy_time(item) for item in items], _ANY_DTYPE
    elif all(isinstance(item, str | bytes) for item in items):
        rule = _ANY_DTYPE if items else rule
    else:
        raise _refusal_of_objects(items)
    return to_array(items, rule).reshape(array.shape)


def _refusal_of_objects(items: list[Any]) -> Refusal:
    if all(isinstance(item, int | float | complex | np.number) for item in items):
        return Refusal("it holds Python objects", "pass `np.asarray(value).tolist()`")
    odd = next((x for x in items if not isinstance(x, (str, bytes, *_TIMES))), items[0])
    return Refusal(
        f"it holds Python objects, such as {describe(odd)}",
        "make them all numbers, all text or all times, with none missing",
    )


def _numpy_time(item: Any) -> Any:
    if getattr(item, "tzinfo", None) is not None:
        fix = "convert the times to UTC, and remove the zone"
        raise Refusal(f"the time zone of {item} would be lost", fix)
    if isinstance(item, np.generic):
        return item
    if hasattr(item, "to_numpy"):  # pandas' subclasses have nanoseconds
        return item.to_numpy()
    if isinstance(item, datetime.date):
        return np.datetime64(item)
    microseconds = item // datetime.timedelta(microseconds=1)
    if abs(microseconds) >= 2**63:
        raise Refusal(f"{item} is too long for NumPy's microseconds")
    return np.timedelta64(microseconds, "us")
