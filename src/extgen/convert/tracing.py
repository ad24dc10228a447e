"""Tells whether Python can read an array's values."""

from typing import Any

from extgen.runtime.interface import (
    backend_named,
    framework_of,
    has_elements,
    is_compiling,
    is_tracer,
    split,
)


def is_traced(value: object) -> bool:
    """Whether a framework is tracing this array, so that `if` cannot test its values.

    For a record or a container: whether it is tracing any array inside. A tensor that
    a compiled function closes over counts too, since all that is computed from it is
    traced, and so does one on PyTorch's meta device.
    """
    if (framework := framework_of(value)) is not None:
        return is_tracer(value) or backend_named(framework).is_tracing()
    if has_elements(value):
        return is_compiling()
    leaves: list[Any] = []
    split(value, "tree", leaves)
    return any(is_traced(leaf) for leaf in leaves if leaf is not value)
