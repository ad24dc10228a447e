"""Records whose arrays share leading dimensions."""

from importlib import import_module
from typing import TYPE_CHECKING

# Every generated module imports this package, so the functions load on first use.
_HOMES = {
    "assign": "assignment",
    "concat": "stacking",
    "pad_stack": "padding",
    "reshape": "reshaping",
    "stack": "stacking",
    "unstack": "reshaping",
    "zeros": "allocation",
}

if TYPE_CHECKING:
    from extgen.runtime.batch.allocation import zeros as zeros
    from extgen.runtime.batch.assignment import assign as assign
    from extgen.runtime.batch.padding import pad_stack as pad_stack
    from extgen.runtime.batch.reshaping import reshape as reshape
    from extgen.runtime.batch.reshaping import unstack as unstack
    from extgen.runtime.batch.stacking import concat as concat
    from extgen.runtime.batch.stacking import stack as stack
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
