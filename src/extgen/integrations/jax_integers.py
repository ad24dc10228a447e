"""Stops a 64-bit NumPy integer from wrapping on its way into JAX, where x64 is off.

JAX calls nothing of ours when it converts a leaf. So flattening notes an integer that is
out of range, and unflattening raises if it comes back in 32 bits. The note makes the tree
unlike others, or a function that is already compiled would be called with no unflattening.
"""

import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import numpy as np

from extgen.backends.for_jax import BACKEND
from extgen.integrations.layouts import Layout
from extgen.runtime.interface import Exact, FrozenMapping, Record, Refusal, wrong_type

_ARRAYS = (np.ndarray, np.generic, jax.Array, jax.core.Tracer, jax.ShapeDtypeStruct)
_MOST_CONTAINERS = 100_000  # past it, a tree may contain itself, which JAX reports
_tensors: set[type] = set()
"""The classes of JAX's arrays and tracers, for which `isinstance` is slow."""
SETTLED: set[type] = set()
"""The classes of children that need no look: those, and records, which look themselves."""


class _Note(Exact):  # as a subclass of every static part, it is asked first in `==`
    """A static part, with the place and the extremes of each leaf that would wrap, by path.

    With none, the leaves are placeholders, such as Orbax's options, which suit any record.
    """

    __slots__ = ()
    wide: Any = Exact.order

    def __eq__(self, other: object) -> bool:
        is_alike = type(other) is _Note or not self.wide
        return is_alike and bool(self.value == without_note(other))

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        places = " and ".join(place for place, _ in self.wide.values())
        fix = "map with extgen.nest.map_structure, or set jax_enable_x64"
        return repr(self.value) + f" <{places} needs 64 bits: {fix}>" * bool(places)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ((self.value,), 0)


def without_note(static: Any) -> Any:
    """The static part as its layout gave it."""
    return static.value if type(static) is _Note else static


def guarded(layout: Layout) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The layout's `flatten` and `unflatten`, with the check."""

    def flatten(value: Any) -> Any:
        children, static = flattened = layout.flatten(value)
        for child in children:
            if type(child) not in SETTLED:
                return children, noted(layout, value, children, static)
        return flattened

    def unflatten(static: Any, children: Sequence[Any]) -> Any:
        if type(static) is not _Note:
            return layout.unflatten(static, children)
        for path, leaf in _with_paths(children) if static.wide else ():
            if path in static.wide and _is_narrowed(leaf):
                place, extremes = static.wide[path]
                try:
                    BACKEND.to_tensor(extremes)
                except Refusal as refusal:
                    raise wrong_type(place, refusal.reason, refusal.fix) from None
        return layout.unflatten(static.value, children)

    return flatten, unflatten


def noted(layout: Layout, value: Any, children: Sequence[Any], static: Any) -> Any:
    """The static part, with a note if these children call for one."""
    others, has_tensors = _look_through(children)
    if not (has_tensors or any(isinstance(leaf, _ARRAYS) for leaf in others)):
        return _Note(static, {})  # type: ignore[arg-type]
    if not (others and any(map(_would_wrap, others))):
        return static
    steps, step = layout.steps(value), ".{}" if isinstance(value, Record) else "[{}]"
    wide: Any = {}
    for path, leaf in _with_paths(children):
        if _would_wrap(leaf):
            field = type(value).__name__ + step.format(steps[path[0].idx])
            extremes = np.array([leaf.min(), leaf.max()])
            wide[path] = field + jax.tree_util.keystr(path[1:]), extremes
    return _Note(static, wide)


def _look_through(children: Sequence[Any]) -> tuple[list[Any], bool]:
    """The leaves outside records that may not be JAX's tensors, and whether others are.

    JAX would take twice as long, since it sorts keys and builds a definition.
    """
    containers: list[Iterable[Any]] = [children]
    others: list[Any] = []
    has_tensors = False
    for items in itertools.islice(containers, _MOST_CONTAINERS):
        for item in items:
            if (kind := type(item)) in _tensors:
                has_tensors = True
            elif kind is dict or kind is FrozenMapping:
                containers.append(item.values())
            elif issubclass(kind, (tuple, list)):
                containers.append(item)
            elif issubclass(kind, Record):
                SETTLED.add(kind)
            elif issubclass(kind, (jax.Array, jax.core.Tracer)):
                has_tensors = True
                _tensors.add(kind)
                SETTLED.add(kind)
            else:
                others += [item] if kind is np.ndarray else _leaves(item)
    is_whole = len(containers) <= _MOST_CONTAINERS
    return others if is_whole else _leaves(list(children)), has_tensors


def _leaves(tree: Any) -> list[Any]:
    return [*jax.tree_util.tree_leaves(tree, _is_record)]


def _with_paths(children: Sequence[Any]) -> Any:
    return jax.tree_util.tree_leaves_with_path(list(children), _is_record)


def _is_record(child: Any) -> bool:
    return isinstance(child, Record)


def _would_wrap(leaf: Any) -> bool:
    if not isinstance(leaf, np.ndarray | np.integer) or leaf.dtype.kind not in "iu":
        return False
    narrow = jax.dtypes.canonicalize_dtype(leaf.dtype)
    if narrow == leaf.dtype or not leaf.size:
        return False
    return bool(leaf.min() < np.iinfo(narrow).min or leaf.max() > np.iinfo(narrow).max)


def _is_narrowed(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array) and leaf.dtype in (np.int32, np.uint32)
