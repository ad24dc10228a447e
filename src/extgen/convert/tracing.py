"""Tells whether Python can read an array's values."""

from typing import Any

import numpy as np

from extgen.runtime.interface import (
    TREES,
    backend_named,
    flatten_node,
    framework_of,
    is_compiling,
    is_node,
    is_tracer,
    refuse_cycle_or_depth,
)


def is_traced(value: object) -> bool:
    """Whether a framework is tracing this array, so that `if` cannot test its values.

    For a record or a container: whether it is tracing any array inside. A tensor that
    a compiled function closes over counts too, since all that is computed from it is
    traced, and so does one on PyTorch's meta device.
    """
    try:
        return _is_traced(value)
    except RecursionError:
        refuse_cycle_or_depth(value)
        raise


def _is_traced(value: Any) -> bool:
    framework = framework_of(value)
    if framework is not None:
        return is_tracer(value) or backend_named(framework).is_tracing()
    if isinstance(value, (np.ndarray, np.generic)):
        return is_compiling()
    if is_node(value):
        children = flatten_node(value)[0]
    elif (container := TREES.of(value)) is not None:
        children = list(container.split(value)[0])
    else:
        return False
    return any(_is_traced(child) for child in children)
