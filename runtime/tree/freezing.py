"""Read-only copies of arrays, for `deep_freeze` and for defaults."""

from typing import Any

import numpy as np

from extgen.runtime.tree.forms import Form, map_leaves


def frozen_copy(value: Any, form: Form) -> Any:
    """The value with a read-only copy of each NumPy array, at any depth."""
    return map_leaves(_copy, value, form)


def refrozen(value: Any, form: Form) -> Any:
    """As `frozen_copy`, but only for the arrays that pickling made writable."""
    return map_leaves(lambda a: _copy(a) if _is_writable(a) else a, value, form)


def _is_writable(leaf: Any) -> bool:
    return isinstance(leaf, np.ndarray) and leaf.flags.writeable


def _copy(leaf: Any) -> Any:
    if not isinstance(leaf, np.ndarray):
        return leaf
    copy = np.array(leaf)
    copy.flags.writeable = False
    return copy
