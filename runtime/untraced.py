"""Keeps one-off set-up out of `torch.compile`, without importing PyTorch."""

from collections.abc import Callable
from typing import TypeVar

_F = TypeVar("_F", bound=Callable[..., None])


def untraced(function: _F) -> _F:
    """Have the compiler run a function that fills a cache, in place of tracing it.

    Call it before every read of that cache: code that is compiled after seeing the
    cache empty is thrown away at once.
    """
    # All that `torch.compiler.assume_constant_result` does.
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function
