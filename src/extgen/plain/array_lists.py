"""Arrays as nested lists, wherever those give back every bit.

A bare list leaves the dtype and the shape to the field. Where that would change them they
are spelled out, as `{"$array": [dtype, shape, items]}`; as a last resort the items are bytes.
"""

import contextlib
import math
import re
from typing import Any

import numpy as np

from extgen.plain import json_values
from extgen.runtime.interface import (
    Context,
    DtypeRule,
    Exact,
    FieldTypeError,
    Refusal,
    ShapeError,
    category_of,
    describe,
    field_types,
    is_long_double,
    to_array,
    widened,
    wrong_type,
)
from extgen.static_values import SURROGATE, from_base64, to_base64
from extgen.storage.array_bytes import has_valid_text

NumPyArray = np.ndarray[Any, Any]

# NumPy would also read "now", shift a time that has a zone, and find a year at the start
# of "31-01-24" or in all of "202401".
TIME_TEXT = r"NaT|-?\d{4}(-\d\d(-\d\d([T ]\d\d(:\d\d(:\d\d(\.\d{1,18})?)?)?)?)?)?"
_WIDEST_LISTED = 4096  # bytes an item, or a short list could ask for any memory
_AS_THEY_ARE = {bool, int, float}


def write_array(array: NumPyArray, kind: field_types.Array | None, path: str) -> Any:
    """The plainest form of an array of this declared type; None if only a file has one."""
    items = _write_items(array, path)
    if items is not None and kind is not None and _suffices(items, array, kind):
        return items
    head = [json_values.write_dtype(array.dtype), [*array.shape]]
    if head[0] is None or not array.itemsize:
        return None
    if items is not None and array.itemsize <= _WIDEST_LISTED:
        content = [*head, items if array.ndim else [items]]
        with contextlib.suppress(TypeError, ValueError):
            if Exact(read_array(content, path)) == Exact(array):
                return {"$array": content}
    return {"$array": [*head, to_base64(array.tobytes())]}


def read_array(content: Any, path: str) -> NumPyArray:
    """The array of what follows the tag: a dtype, a shape, and the items or their bytes."""
    try:
        name, shape, items = content
        dtype = json_values.read_dtype(json_values.read_value(name, path))
        if isinstance(items, str):
            array = np.frombuffer(from_base64(items), dtype).reshape(shape).copy()
            if not has_valid_text(array):
                raise ValueError("it has characters beyond Unicode")
            return array
        if (
            type(items) is not list
            or dtype.hasobject
            or dtype.itemsize > _WIDEST_LISTED
        ):
            raise ValueError(
                f"the items of a {dtype} array cannot be {describe(items)}"
            )
        rule = DtypeRule(np.int64 if dtype.kind == "m" else dtype)
        array = to_array(read_items(items, rule, path), rule)
        listed = tuple(shape) or (1,)
        if array.shape != listed and (array.size or math.prod(listed)):
            raise ValueError(f"its items have the shape {array.shape}, not {shape}")
        return (array.astype(dtype) if dtype.kind == "m" else array).reshape(shape)
    except (Refusal, TypeError, ValueError, LookupError, OverflowError) as error:
        raise json_values.damaged("$array", path, error) from None


def read_items(data: Any, rule: DtypeRule, path: str) -> Any:
    """Nested lists, or one item, with the values that tags and times' text stand for."""
    if type(data) is list:
        if set(map(type, data)) <= _AS_THEY_ARE:
            return data
        return [read_items(item, rule, path) for item in data]
    if json_values.json_tag(data) == "$array":
        return read_array(data["$array"], path)
    if not is_time_text(data, rule):
        return json_values.read_value(data, path)
    try:
        return _read_time(data, rule)
    except ValueError as error:
        reason = f"{data!r} is no time that it can hold: {error}"
        raise wrong_type(path, reason) from None


def is_time_text(data: Any, rule: DtypeRule) -> bool:
    """Whether it is ISO 8601 without a zone, for an array of times."""
    is_text = type(data) is str and rule.categories == ("datetime",)
    return is_text and re.fullmatch(TIME_TEXT, data, re.ASCII) is not None


def _read_time(text: str, rule: DtypeRule) -> Any:
    if text == "NaT":
        return np.array(text, rule.exact or "M8[D]")[()]
    time = np.datetime64(text)
    if "." in text and time.astype("M8[s]") != np.datetime64(text.partition(".")[0]):
        raise ValueError("it is out of range with that many digits")  # NumPy wraps it
    return time


def _write_items(array: NumPyArray, path: str) -> Any:
    """Nested lists, if the dtype has such a form. One item is in no list."""
    category = category_of(array.dtype)
    if category == "void" or is_long_double(array.dtype):
        return None
    if category == "str" and SURROGATE.search("".join(array.ravel().tolist())):
        return None
    if category == "datetime":
        return array.astype(array.dtype.newbyteorder("=")).astype(str).tolist()
    if category == "timedelta":
        return array.astype(np.int64).tolist()
    array = widened(array)
    is_finite = category == "float" and np.isfinite(array).all()
    if is_finite or category in ("bool", "int", "uint", "str"):
        return array.tolist()
    return _tagged(array.tolist(), path)


def _tagged(items: Any, path: str) -> Any:
    if type(items) is list:
        return [_tagged(item, path) for item in items]
    if type(items) is float and items != items and math.copysign(1, items) < 0:
        return {"$float": "-nan"}  # which is what 0/0 gives
    return json_values.write_value(items, path)


def _suffices(items: Any, array: NumPyArray, kind: field_types.Array) -> bool:
    """Whether the field would make this very array of the bare items."""
    if array.dtype.kind == "m":  # a count says nothing of its unit
        return False
    try:
        values = read_items(items, kind.dtype, "")
        if array.size:
            return Exact(to_array(values, kind.dtype)) == Exact(array)
        empty = kind.convert(values, "", Context(keeps_numpy=True))
        return Exact(empty) == Exact(array)
    except (Refusal, FieldTypeError, ShapeError):
        return False
