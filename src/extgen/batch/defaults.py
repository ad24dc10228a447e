"""Repeats a default, which is one sample's, for each sample of a batch."""

import contextlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from extgen.runtime.interface import (
    PER_SAMPLE,
    FieldType,
    Refusal,
    backend_of,
    form_of,
    framework_of,
    has_elements,
    is_compiling,
    join,
    split,
)


def repeated(
    kind: FieldType,
    default: Any,
    batch_shape: tuple[Any, ...] | None,
    others: Iterable[tuple[FieldType, Any]],
) -> Any:
    """The converted default for a batch, in new arrays that lie with the other fields'."""
    if not batch_shape or kind.batch_shape(default):  # a factory may make a whole batch
        return default
    leaves: list[Any] = []
    structure = split(default, kind.form or form_of(default), leaves)
    if not leaves:
        return default
    like = _first_tensor(others)
    copies = [_repeated_leaf(leaf, batch_shape, like) for leaf in leaves]
    return join(structure, iter(copies))


def _first_tensor(fields: Iterable[tuple[FieldType, Any]]) -> Any:
    """The first framework's tensor in these fields' values, if there is one."""
    for kind, value in fields:
        leaves: list[Any] = []
        if kind.can_repeat() and kind.form != PER_SAMPLE:
            split(value, kind.form or form_of(value), leaves)
        for leaf in leaves:
            if framework_of(leaf) is not None:
                return leaf
    return None


def _repeated_leaf(leaf: Any, batch_shape: tuple[Any, ...], like: Any) -> Any:
    if not has_elements(leaf):  # a number in a tree holds for all samples
        return leaf
    # Text stays in NumPy, unless only a tensor can have the batch shape.
    if (
        like is not None
        and framework_of(leaf) is None
        and (is_compiling() or leaf.dtype.kind not in "US" or None in batch_shape)
    ):
        with contextlib.suppress(Refusal):  # so do dates
            leaf = backend_of(like).to_tensor(np.asarray(leaf))
    return backend_of(leaf).repeated(leaf, batch_shape, like)
