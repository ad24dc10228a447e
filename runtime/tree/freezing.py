"""Read-only copies of arrays, for `deep_freeze` and for defaults."""

import functools
import weakref
from typing import Any

import numpy as np

from extgen.runtime.tree.cells import PER_SAMPLE
from extgen.runtime.tree.forms import Form, map_leaves, split

_copies: dict[int, Any] = {}
"""Ours, by `id`. Any other read-only array may have an older view that is writable."""


def frozen_copy(value: Any, form: Form) -> Any:
    """The value with a read-only copy of each NumPy array, at any depth."""
    if form == "leaf":
        return _copy(value)
    return value if form == PER_SAMPLE else map_leaves(_copy, value, form)


def refrozen(value: Any, form: Form) -> Any:
    """As `frozen_copy`, but only for arrays that could change. It takes placeholders."""
    leaves: list[Any] = []
    if form != PER_SAMPLE:
        split(value, form, leaves)
    must_copy = any(map(_could_change, leaves))
    return map_leaves(frozen_leaf, value, form) if must_copy else value


def frozen_leaf(leaf: Any, is_new: bool = False) -> Any:
    """The leaf, or a read-only copy if it is an array that could change.

    One that `is_new`, and so has no views, needs no copy.
    """
    if is_new and type(leaf) is np.ndarray and leaf.base is None:
        return _sealed(leaf)
    return _copy(leaf) if _could_change(leaf) else leaf


def _could_change(leaf: Any) -> bool:
    if not isinstance(leaf, np.ndarray):
        return False
    while isinstance(leaf, np.ndarray) and not leaf.flags.writeable:
        if id(leaf) in _copies:
            return False
        leaf = leaf.base
    return type(leaf) is not bytes


def _copy(leaf: Any) -> Any:
    if not isinstance(leaf, np.ndarray):
        return leaf
    return _sealed(np.array(leaf, subok=not isinstance(leaf, np.memmap)))


def _sealed(copy: Any) -> Any:
    copy.setflags(False)
    key = id(copy)  # a `WeakValueDictionary` would take longer than the copy did
    _copies[key] = weakref.ref(copy, functools.partial(_copies.pop, key))
    return copy
