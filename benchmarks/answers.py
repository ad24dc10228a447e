"""Reduces any library's result to plain data, so that `==` can compare answers."""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from benchmarks.workloads.values import FIELD_NAMES


class WrongAnswer(Exception):
    """A candidate does not do the job, so its time would mean nothing."""


def require(condition: object, complaint: str) -> None:
    """Like `assert`, but `python -O` cannot turn it off."""
    if not condition:
        raise WrongAnswer(complaint)


def plain(value: Any) -> Any:
    """Records as their fields, and arrays as their dtype, shape and bytes."""
    if value is None or type(value) in (bool, int, float, str, bytes):
        return value
    class_name = type(value).__name__
    if names := FIELD_NAMES.get("Step" if class_name.endswith("Step") else class_name):
        return {f".{name}": plain(getattr(value, name)) for name in names}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [plain(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    array = np.asarray(value)
    require(array.dtype != object, f"cannot compare a {type(value).__name__}")
    return array.dtype.str, array.shape, array.tobytes()


def difference(first: Any, second: Any, path: str = "") -> str:
    """Where and how two plain answers first differ, or nothing."""
    if first == second:
        return ""
    steps: Any = ()
    if isinstance(first, dict) and isinstance(second, dict):
        steps = first if first.keys() == second.keys() else ()
    elif isinstance(first, list | tuple) and type(second) is type(first):
        steps = range(len(first)) if len(first) == len(second) else ()
    for step in steps:
        if found := difference(first[step], second[step], f"{path}[{step!r}]"):
            return found
    return f"{path and ' at '}{path}: {reprlib.repr(first)} and {reprlib.repr(second)}"
