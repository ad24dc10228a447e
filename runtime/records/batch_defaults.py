"""Repeats a default, which is one sample's, for each sample of a batch."""

import contextlib
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from extgen.runtime.base import tensors
from extgen.runtime.base.errors import Refusal
from extgen.runtime.base.torch_tracing import is_compiling
from extgen.runtime.fields.base import FieldType
from extgen.runtime.tree.cells import PER_SAMPLE
from extgen.runtime.tree.forms import form_contains, form_of, join, split


def can_repeat(kind: FieldType) -> bool:
    """Whether a default of this type follows the batch shape. A tree stays as it is."""
    form = kind.form
    return form is None or (form != "static" and not form_contains(form, "tree"))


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
    like = first_tensor(others)
    copies = [_repeated_leaf(leaf, batch_shape, like) for leaf in leaves]
    return join(structure, iter(copies))


def first_tensor(fields: Iterable[tuple[FieldType, Any]]) -> Any:
    """The first framework's tensor in these fields' values, if there is one."""
    for kind, value in fields:
        leaves: list[Any] = []
        if can_repeat(kind) and kind.form != PER_SAMPLE:
            split(value, kind.form or form_of(value), leaves)
        for leaf in leaves:
            if tensors.framework_of(leaf) is not None:
                return leaf
    return None


def _repeated_leaf(leaf: Any, batch_shape: tuple[Any, ...], like: Any) -> Any:
    from extgen.runtime.fields.tensor_making import to_tensor

    if not tensors.has_elements(
        leaf
    ):  # a number in a nested tree holds for all samples
        return leaf
    beside = tensors.framework_of(like)
    if beside is not None and tensors.framework_of(leaf) is None:
        if is_compiling():
            leaf = sys.modules["torch"].from_numpy(leaf)
        elif leaf.dtype.kind not in "US" or None in batch_shape:
            with contextlib.suppress(Refusal):  # dates, for one, stay in NumPy
                leaf = to_tensor(np.asarray(leaf), beside)
    framework = tensors.framework_of(leaf)
    shape = (*batch_shape, *leaf.shape)
    if framework is None:
        return np.broadcast_to(leaf, shape).copy()
    library = sys.modules[framework]
    if framework == "torch":
        leaf = leaf.to(like.device) if beside == "torch" else leaf
        return leaf.expand(shape).clone(memory_format=library.contiguous_format)
    if framework == "jax":
        return library.numpy.broadcast_to(leaf, shape)
    sizes = [library.shape(like)[i] if n is None else n for i, n in enumerate(shape)]
    return library.broadcast_to(leaf, sizes)
