"""Hints that let `torch.compile` trace records, given without importing PyTorch."""

import sys
import types
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

_F = TypeVar("_F", bound=Callable[..., None])
COMPILER = "torch"
"""The framework whose compiler traces Python code, and NumPy arrays as its own tensors."""
_modules = sys.modules
_LITERALS = (type(None), bool, int, float, str, bytes)


def is_compiling() -> bool:
    """Whether `torch.compile` is tracing the caller's Python code."""
    if "torch._dynamo" not in _modules:  # far cheaper to ask than PyTorch is
        return False
    try:  # `if_imported` would slow the indexing of every batch
        if not _modules["torch.compiler"].is_dynamo_compiling():
            return False
    except (AttributeError, KeyError):
        return False
    _warn_of_an_old_compiler()
    return True


def untraced(function: _F) -> _F:
    """Have the compiler run a function that fills a cache, in place of tracing it.

    Call it before every read of that cache: code that is compiled after seeing the
    cache empty is thrown away at once.
    """
    # All that `torch.compiler.assume_constant_result` does.
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


def traced_as(stand_in: Callable[..., Any], function: Any) -> Any:
    """Have the compiler trace the stand-in, which does the same, in the function's place.

    Unlike `is_compiling` it costs other calls nothing. It is only a hint: a function
    that the compiler meets after a break in its graph is traced as it is.
    """
    function._torchdynamo_inline = stand_in
    return function


@untraced
def _warn_of_an_old_compiler() -> None:
    """It may manage, and where it does not, its own error says nothing of versions."""
    version = sys.modules["torch"].__version__
    if version < "2.13":
        warnings.warn(
            f"PyTorch {version} cannot compile or export all that records do; if this "
            'fails, run `pip install "torch>=2.13"`',
            stacklevel=1,
        )


def expose_defaults(schema: Any) -> None:
    """Let the compiler read a constructor's defaults that are objects, such as mappings.

    It reads them only from a function that it can name a path to, which the `__init__`
    of a new object is not. So it is sent to a twin that it reaches through the class.
    """
    init = schema.initialize
    defaults = [*(init.__defaults__ or ()), *(init.__kwdefaults__ or {}).values()]
    if not defaults or all(type(value) in _LITERALS for value in defaults):
        return
    twin = types.FunctionType(
        init.__code__, init.__globals__, None, init.__defaults__, init.__closure__
    )
    twin.__kwdefaults__ = init.__kwdefaults__
    schema.traced_initialize = twin
    traced_as(_initialize_through_class, init)


def _initialize_through_class(record: Any, /, *args: Any, **kwargs: Any) -> None:
    type(record)._schema_.traced_initialize(record, *args, **kwargs)
