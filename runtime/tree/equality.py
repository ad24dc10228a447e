"""Compares and hashes the leaves of records."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from extgen.runtime import tree
from extgen.runtime.base.display import describe
from extgen.runtime.base.dtypes import category_of
from extgen.runtime.base.errors import Refusal, wrong_type
from extgen.runtime.base.tensors import (
    backend_of,
    framework_of,
    has_elements,
    if_imported,
    is_tracer,
)
from extgen.runtime.base.torch_tracing import is_compiling
from extgen.runtime.tree.forms import split
from extgen.runtime.tree.statics import statics_equal
from extgen.runtime.tree.structure import leaf_place, split_node

_ndarray = np.ndarray
_MOST_BYTES_COPIED = 4096  # below this, copying to bytes beats a ufunc's overhead


def leaves_equal(ours: list[Any], theirs: list[Any]) -> bool:
    """Whether the leaves have the same shapes, dtypes and elements, pair by pair."""
    if len(ours) != len(theirs):
        return False
    for a, b in zip(ours, theirs):  # noqa: B905 - a keyword doubles the cost of zip
        if type(a) is not _ndarray or type(b) is not _ndarray:
            if not (has_elements(a) and has_elements(b)):
                if not _placeholders_equal(a, b):
                    return False
                continue
            is_foreign = any(backend_of(x).has_own_dtype(x.dtype) for x in (a, b))
            if (is_foreign and str(a.dtype) != str(b.dtype)) or not _same_masks(a, b):
                return False
            has_tensor = framework_of(a) or framework_of(b)
            a, b = _values(a), _values(b)
            if has_tensor:  # whose text is always UTF-8
                a, b = _encoded(a), _encoded(b)
        dtype = a.dtype
        kind = dtype.kind
        # Stacking widens text, so its width is no part of a value.
        if dtype != b.dtype and not (kind in "US" and kind == b.dtype.kind):
            return False
        if a.shape != b.shape:
            return False
        if a.nbytes > _MOST_BYTES_COPIED:
            if not (a == b).all():
                return False
        elif kind in "iu":
            if a.tobytes() != b.tobytes():
                return False
        elif 0 in (a == b).tobytes():
            return False
    return True


def _same_masks(a: Any, b: Any) -> bool:
    """A `Dynamic` field keeps a masked array as it is, and its values alone omit the mask."""
    masked = if_imported("numpy.ma", "MaskedArray", ())
    if not (isinstance(a, masked) or isinstance(b, masked)):
        return True
    return np.ma.getmaskarray(a).tobytes() == np.ma.getmaskarray(b).tobytes()


def _values(leaf: Any) -> np.ndarray[Any, Any]:
    if is_tracer(leaf) and not is_compiling():  # which leaves the graph to compare
        raise Refusal(
            f"traced values cannot be compared, and {describe(leaf)} is one",
            "compare the fields with the framework's own operations",
        )
    return backend_of(leaf).comparable(leaf)


def _encoded(array: Any) -> Any:
    if array.dtype.kind != "U":
        return array
    texts = [text.encode(errors="surrogatepass") for text in array.ravel().tolist()]
    return np.array(texts, np.bytes_).reshape(array.shape)


def _placeholders_equal(a: Any, b: Any) -> bool:
    if has_elements(a) or has_elements(b):
        return False
    # A tree map may leave a container there.
    if type(a) is type(b) and tree.table.TREES.of(a) is not None:
        ours: list[Any] = []
        theirs: list[Any] = []
        same = statics_equal(split(a, "tree", ours), split(b, "tree", theirs))
        return same and leaves_equal(ours, theirs)
    try:
        return a is b or bool(a == b)
    except (TypeError, ValueError, RuntimeError) as error:  # it has arrays inside
        raise Refusal(
            f"`==` on {describe(a)} gives no bool",
            "register its class with extgen.register_composite, or as a pytree",
        ) from error


def incomparable(record: Any, other: Any) -> Exception:
    """The error for two records of one structure for which `leaves_equal` refused."""
    leaves, structure = split_node(record)
    for position, pair in enumerate(zip(leaves, other.flatten()[0], strict=True)):
        try:
            leaves_equal([pair[0]], [pair[1]])
        except Refusal as refusal:
            place = leaf_place(structure, position)
            return wrong_type(place, refusal.reason, refusal.fix)
    return wrong_type(type(record).__name__, "its leaves cannot be compared")


def leaf_hash_key(leaf: Any) -> Hashable:
    """Something hashable that is equal for equal leaves."""
    if not has_elements(leaf):
        return leaf  # type: ignore[no-any-return]
    array = backend_of(leaf).comparable(leaf)
    category = category_of(array.dtype)
    if category in ("str", "bytes", "bool"):
        return array.shape, tuple(_encoded(array).ravel().tolist())
    if category in ("float", "complex"):  # adding zero makes -0.0 the same as 0.0
        with np.errstate(all="ignore"):
            return array.shape, (array.astype(category) + 0).tobytes()
    return array.shape, b"" if category == "void" else array.tobytes()
