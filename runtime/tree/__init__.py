"""Containers, structures, static values and specs."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from extgen.runtime.tree import table as table
else:

    def __getattr__(name: str) -> object:
        # A generated module needs the table only once it meets a tree, not to be imported.
        if name == "table":
            return importlib.import_module(f"{__name__}.table")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
