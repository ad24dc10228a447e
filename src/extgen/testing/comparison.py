"""Says where two values differ, and by how much."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from extgen.backends.random_keys import is_random_key, key_words
from extgen.convert.leaf_conversion import read_tensor
from extgen.convert.leaf_values import without_tensors
from extgen.convert.packing import Packed, unpack
from extgen.runtime.interface import (
    PER_SAMPLE,
    Exact,
    Path,
    Refusal,
    Structure,
    category_of,
    class_of,
    describe,
    describe_structure,
    differences,
    explains_depth,
    format_path,
    framework_of,
    has_elements,
    is_lost,
    is_node,
    join,
    leaf_paths,
    leaves_equal,
    show,
    split,
    static_value,
    tag_of,
    widened,
    wrong_type,
)

Array = np.ndarray[Any, Any]

_MOST_LINES = 50
_MOST_CHARACTERS = 200
# By the bytes in a float: rtol and atol.
_DEFAULTS = {8: (1e-7, 1e-9), 4: (1e-5, 1e-6), 2: (2e-2, 1e-4)}


class Tolerance(NamedTuple):
    """How far floats may differ. None stands for the default of their dtype."""

    rtol: float | None
    atol: float | None

    def at(self, dtype: np.dtype[Any]) -> tuple[float, float]:
        """Both numbers, for floats of this dtype."""
        width = dtype.itemsize // (2 if category_of(dtype) == "complex" else 1)
        rtol, atol = _DEFAULTS[8 if width >= 8 else 4 if width >= 4 else 2]
        return (
            rtol if self.rtol is None else self.rtol,
            atol if self.atol is None else self.atol,
        )


def assert_close(
    a: object, b: object, *, rtol: float | None = None, atol: float | None = None
) -> None:
    """Raise an AssertionError that lists each path at which two values differ.

    They are records, arrays of any framework, or containers of them. Floats are close if
    `abs(a - b) <= atol + rtol * abs(b)`, with defaults that suit their dtype, and NaN
    matches NaN. All else must be equal: structures, shapes, dtypes, integers and text.
    """
    __tracebackhide__ = True
    for name, limit in (("rtol", rtol), ("atol", atol)):
        if limit is not None and not limit >= 0:
            raise ValueError(f"assert_close: {name} must be 0 or more, got {limit!r}")
    if lines := report(a, b, Tolerance(rtol, atol)):
        raise AssertionError("\n  ".join(["the values are not close:", *lines]))


@explains_depth
def report(a: Any, b: Any, tolerance: Tolerance | None) -> list[str]:
    """A line for each difference. Without a tolerance, for each that fails `==`."""
    if isinstance(a, Packed) and isinstance(b, Packed):
        a, b = unpack(a), unpack(b)
    lines = list(_lines(a, b, type(a).__name__ if is_node(a) else "value", tolerance))
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES:,} more"]
    return lines


def _lines(a: Any, b: Any, root: str, tolerance: Tolerance | None) -> Iterator[str]:
    (ours, our_leaves), (theirs, their_leaves) = (
        _flattened(each, root, tolerance) for each in (a, b)
    )
    for path, x, y in differences(ours, theirs):
        place = format_path(root, path)
        if tag_of(x) == tag_of(y) == PER_SAMPLE:
            yield f"{place}: {_per_sample_difference(x, y)}"
        elif tag_of(x) == tag_of(y) == "static":
            yield from _static_lines(static_value(x), static_value(y), place, tolerance)
        else:
            left, right = _outline(x, our_leaves, path), _outline(y, their_leaves, path)
            is_twin = left == right and class_of(x) is not class_of(y)
            yield f"{place}: {left} != {right}" + ", another class of that name" * is_twin
    for path, leaf in our_leaves.items():
        if path in their_leaves:
            place = format_path(root, path)
            try:
                if found := _leaf_difference(leaf, their_leaves[path], tolerance):
                    yield f"{place}: {found}"
            except Refusal as refusal:
                raise wrong_type(place, refusal.reason, refusal.fix) from None


def _flattened(
    value: Any, root: str, tolerance: Tolerance | None
) -> tuple[Structure, dict[Any, Any]]:
    leaves: list[Any] = []
    structure = split(value, "tree", leaves)
    if tolerance is not None:  # so that what JAX narrowed has its declared dtype
        leaves = without_tensors(leaves, structure, root)
    return structure, dict(zip(leaf_paths(structure), leaves, strict=True))


def _outline(structure: Structure, leaves: dict[Any, Any], path: Path) -> str:
    is_leaf = tag_of(structure) == "leaf"
    return describe(leaves[path]) if is_leaf else _cut(describe_structure(structure))


def _static_lines(
    a: Any, b: Any, place: str, tolerance: Tolerance | None
) -> Iterator[str]:
    if tolerance is None or a is None or b is None:
        yield f"{place}: {_both(a, b)}"
    else:  # for the floats in them
        yield from _lines(a, b, place, tolerance)


def _per_sample_difference(ours: Structure, theirs: Structure) -> str:
    cells = [join(each, iter(())) for each in (ours, theirs)]
    if any(map(is_lost, cells)):
        return _both(*cells)
    a, b = (cell.array for cell in cells)
    if a.shape != b.shape:
        return f"shape {a.shape} != {b.shape}"
    wrong = [i for i in np.ndindex(a.shape) if Exact(a[i]) != Exact(b[i])]
    first = wrong[0]
    return _count(len(wrong), a.shape, "first", first) + _both(a[first], b[first])


def _leaf_difference(a: Any, b: Any, tolerance: Tolerance | None) -> str:
    if tolerance is not None and any(map(np.ma.isMaskedArray, (a, b))):
        return _masked_difference(a, b, tolerance)
    if leaves_equal([a], [b]):
        return ""
    if is_random_key(a) or is_random_key(b):
        if str(getattr(a, "dtype", "")) != str(getattr(b, "dtype", "")):
            return f"{describe(a)} != {describe(b)}"
        a, b = key_words(a), key_words(b)
    if not (has_elements(a) and has_elements(b)):
        if has_elements(a) or has_elements(b):
            return f"{describe(a)} != {describe(b)}"
        types = {type(a), type(b)}
        if not (types & {float, complex} and types <= {int, float, complex}):
            return _both(a, b)
        a, b = np.array([a, b], complex if complex in types else float)
    a, b = _values(a), _values(b)
    is_text = a.dtype.kind in "US" and a.dtype.kind == b.dtype.kind
    found = [f"dtype {a.dtype} != {b.dtype}"] * (a.dtype != b.dtype and not is_text)
    found += [f"shape {a.shape} != {b.shape}"] * (a.shape != b.shape)
    return ", ".join(found) or _element_difference(a, b, tolerance)


def _masked_difference(a: Any, b: Any, tolerance: Tolerance) -> str:
    """The masks must be equal, and what lies under them does not count."""
    if not (has_elements(a) and has_elements(b)):
        return f"{describe(a)} != {describe(b)}"
    a, b = np.ma.asarray(a), np.ma.asarray(b)
    if a.shape == b.shape and a.dtype.names == b.dtype.names:
        masks = np.ma.getmaskarray(a), np.ma.getmaskarray(b)
        if found := _element_difference(*masks, None):
            return f"in the mask, {found}"
    a, b = (np.asarray(each.filled(np.zeros((), each.dtype))) for each in (a, b))
    return _leaf_difference(a, b, tolerance)


def _values(leaf: Any) -> Array:
    framework = framework_of(leaf)
    return read_tensor(leaf, ()) if framework else np.asarray(leaf)


def _element_difference(a: Array, b: Array, tolerance: Tolerance | None) -> str:
    if a.dtype.names:
        found = {n: _element_difference(a[n], b[n], tolerance) for n in a.dtype.names}
        return "; ".join(f"in {name!r}, {text}" for name, text in found.items() if text)
    category = category_of(a.dtype)
    limits = None if tolerance is None else tolerance.at(a.dtype)
    a, b = widened(a), widened(b)
    both_missing = np.asarray((a != a) & (b != b))
    wrong = np.asarray(a != b) & ~(both_missing & (tolerance is not None))
    error = allowed = np.zeros(a.shape)
    with np.errstate(all="ignore"):
        if category in ("int", "uint"):  # as unsigned ones, which cannot overflow
            high, low = np.maximum(a, b), np.minimum(a, b)
            error = np.subtract(high.astype(np.uint64), low.astype(np.uint64))
        elif category in ("float", "complex"):
            wide = b.astype(np.promote_types(b.dtype, np.float64))
            error = np.abs(a.astype(wide.dtype) - wide)
            if limits is not None:
                allowed = np.where(np.isfinite(b), limits[1] + limits[0] * abs(wide), 0)
                wrong = wrong & ~(np.isfinite(error) & (error <= allowed))
        excess = np.where(wrong, error - allowed, -1)  # to `argmax`, NaN is the most
    if not wrong.any():
        return ""
    index = tuple(map(int, np.unravel_index(np.argmax(excess), a.shape)))
    which = "worst" if category in ("int", "uint", "float", "complex") else "first"
    text = _count(int(wrong.sum()), a.shape, which, index)
    text += f"{_element(a[index])} != {_element(b[index])}"
    if both_missing[index]:
        return f"{text}, as it never equals itself; assert_close takes them as equal"
    if 0 < error[index] < math.inf:
        text += f", off by {error[index]:.3g}"
        text += f" where {allowed[index]:.3g} is allowed" if allowed[index] else ""
    return text


def _element(element: Any) -> str:
    is_text = isinstance(element, np.str_ | np.bytes_)
    return _cut(repr(element.item()) if is_text else str(element))


def _count(wrong: int, shape: tuple[int, ...], which: str, index: Any) -> str:
    """What comes before the two elements."""
    if not shape:
        return ""
    total, place = math.prod(shape), f"at {list(index)}"
    if wrong == 1:
        return f"1 of {total:,} differs, {place}: "
    return f"{wrong:,} of {total:,} differ, the {which} {place}: "


def _both(a: Any, b: Any) -> str:
    return f"{_cut(show(a))} != {_cut(show(b))}"


def _cut(text: str) -> str:
    half = _MOST_CHARACTERS // 2
    return text if len(text) <= 2 * half else f"{text[:half]} ... {text[-half:]}"
