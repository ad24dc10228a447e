"""Short, safe text for values, in reprs and error messages."""

import math
from typing import Any

import numpy as np

from extgen.runtime.base.on_demand import TENSOR_CLASSES
from extgen.runtime.base.tensors import (
    backend_of,
    framework_of,
    shape_of,
)
from extgen.runtime.base.torch_tracing import is_compiling

_MOST_ELEMENTS_SHOWN = 16
_MOST_CHARACTERS_IN_ERRORS = 60


def show(value: Any) -> str:
    """The repr on one line, with large arrays summarised. It never raises."""
    try:
        summary = _summary(value)
        if summary is None:
            return repr(value)
        shape = shape_of(value)
        known = shape is not None and all(type(size) is int for size in shape)
        if known and math.prod(shape or ()) <= _MOST_ELEMENTS_SHOWN:
            return " ".join(line.strip() for line in repr(value).splitlines() if line)
        return f"<{summary}>"
    except Exception:
        return f"<{type(value).__name__} whose repr failed>"


def describe(value: Any) -> str:
    """What came, for an error message: its type, and its value if that is short."""
    if value is None:
        return "None"
    if summary := _summary(value):
        return summary
    kind = type(value).__name__
    if type(value) in (int, float) and is_compiling():  # it may be symbolic
        return kind
    if isinstance(value, list | tuple | dict | set) and len(value) > 8:
        return f"{kind} of {len(value)} items"
    text = show(value)
    if len(text) > _MOST_CHARACTERS_IN_ERRORS:
        return kind
    return text if text.startswith((kind, f"<{kind}", "np.")) else f"{kind} {text}"


def _summary(value: Any) -> str | None:
    if isinstance(value, np.ndarray):
        return f"{value.dtype} array of shape {value.shape}"
    if framework := framework_of(value):
        kind = f"{backend_of(value).dtype_name(value)} {TENSOR_CLASSES[framework]}"
        return f"{kind} of shape {shape_of(value)}"
    return None
