"""A hint for TensorFlow's AutoGraph, given without importing TensorFlow."""

from collections.abc import Callable
from typing import Any, TypeVar

_F = TypeVar("_F", bound=Callable[..., Any])


def unconverted(function: _F) -> _F:
    """Have `tf.function` call a function as it is, which is how it calls a constructor.

    Otherwise it rewrites all of the runtime that the function reaches, which takes
    seconds, and warns about the syntax that it does not know.
    """
    # How `tf.autograph.experimental.do_not_convert` marks its result.
    function.autograph_info__ = None  # type: ignore[attr-defined]
    return function
