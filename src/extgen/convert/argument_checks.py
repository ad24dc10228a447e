"""Checks a value against specs, and says exactly where it does not fit."""

from collections.abc import Mapping
from typing import Any, NoReturn

from extgen.runtime.interface import (
    ArraySpec,
    FieldTypeError,
    NodeSpec,
    ShapeError,
    describe,
    explained,
    format_path,
    leaf_paths,
    leaf_type,
    structure_of,
    wrong_type,
)

_SPEC_CLASSES = (ArraySpec, NodeSpec)


def require_spec(spec: object) -> None:
    """Refuse all but a spec, None, and tuples, lists and mappings of those."""
    if spec is None or isinstance(spec, _SPEC_CLASSES):
        return
    if type(spec) in (tuple, list) or isinstance(spec, Mapping):
        for item in spec.values() if isinstance(spec, Mapping) else spec:  # type: ignore[attr-defined]
            require_spec(item)
        return
    if isinstance(spec, type) and hasattr(spec, "Spec"):
        fix = f"write {spec.__name__}.Spec(...)"
    elif callable(spec) and not isinstance(spec, type):
        fix = "write @accepts(spec, ...), with parentheses"
    else:
        fix = "write ArraySpec(shape, dtype), or extgen.spec_of(example)"
    raise TypeError(f"accepts takes specs, got {describe(spec)}; {fix}")


def check_argument(place: str, spec: Any, value: Any) -> None:
    """Raise `ShapeError` or `FieldTypeError` unless the value fits."""
    if isinstance(spec, _SPEC_CLASSES):
        # A spec is compatible with specs too, but is no value.
        if isinstance(value, _SPEC_CLASSES) or not spec.is_compatible_with(value):
            _refuse(place, spec, value)
    elif isinstance(spec, Mapping):
        if not isinstance(value, Mapping) or value.keys() != spec.keys():
            got = (
                f"keys {list(value)}" if isinstance(value, Mapping) else describe(value)
            )
            raise wrong_type(
                place, f"expected a mapping with keys {list(spec)}, got {got}"
            )
        for key, item in spec.items():
            check_argument(f"{place}[{key!r}]", item, value[key])
    elif spec is not None:
        if not isinstance(value, tuple | list) or len(value) != len(spec):
            raise wrong_type(
                place, f"expected a tuple or list of {len(spec)}, got {describe(value)}"
            )
        for index, item in enumerate(spec):
            check_argument(f"{place}[{index}]", item, value[index])


def _refuse(place: str, spec: ArraySpec | NodeSpec[Any], value: Any) -> NoReturn:
    error: type[FieldTypeError | ShapeError] = FieldTypeError
    if isinstance(spec, ArraySpec):
        found = None if isinstance(value, ArraySpec) else leaf_type(value)
        if found and ArraySpec(None, spec.dtype).is_compatible_with(value):
            error = ShapeError
        shape = "any shape" if spec.shape is None else f"shape {spec.shape}"
        expected = f"{spec.dtype} array of {shape}"
    else:
        expected = spec.value_type.__qualname__
        if type(value) is spec.value_type:
            _check_fields(place, spec, value)
        elif isinstance(value, spec.value_type):
            expected = f"exactly {expected}, not a subclass"
    raise explained(error, place, f"expected {expected}, got {describe(value)}")


def _check_fields(place: str, spec: NodeSpec[Any], value: Any) -> None:
    try:
        leaves = spec.to_components(value)
    except ValueError as difference:
        raise wrong_type(place, f"{difference}") from None
    paths = leaf_paths(structure_of(spec))
    for path, leaf_spec, leaf in zip(paths, spec.component_specs, leaves, strict=True):
        check_argument(format_path(place, path), leaf_spec, leaf)
