"""The protocol by which `tf.nest` sees inside a record. It needs no TensorFlow."""

import functools
import itertools
from typing import Any

from extgen.convert.anonymous import AnonymousRecord
from extgen.convert.cells import for_transforms
from extgen.runtime.interface import (
    Exact,
    Form,
    Record,
    Structure,
    children_of,
    class_of,
    has_items,
    has_schema,
    item_forms,
    map_outermost,
    of_node,
    registry,
    schema_of,
    sorted_keys,
)

_serial_numbers = itertools.count()


def flatten(record: Any) -> tuple[Exact, tuple[Any, ...]]:
    """The static part, and the leaves followed by a leafless mark."""
    leaves, static = record.flatten()
    cls: type = type(record)
    exact = Exact(for_transforms(static))
    if registry.built_in and _needs_boxes(cls, exact, len(leaves)):
        leaves, static = _boxed(record).flatten()
        leaves = [leaf.tensor if type(leaf) is _Box else leaf for leaf in leaves]
        exact = Exact(for_transforms(static))
    return exact, (*leaves, _mark(cls, exact))


def unflatten(cls: Any, static: Exact, components: tuple[Any, ...]) -> Any:
    """The inverse of `flatten`."""
    record = cls.unflatten(static.value, components[:-1])
    if registry.built_in and any(
        type(each) in registry.built_in for each in components
    ):
        _mend_forms(record)
    return record


class _Box:
    """Makes a leaf of a ragged or sparse tensor, which only TensorFlow can slice and batch."""

    __slots__ = ("tensor",)

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor


@functools.lru_cache(maxsize=4096)
def _needs_boxes(cls: type, static: Exact, count: int) -> bool:
    return _holds_built_in(of_node(cls, static.value, count))


def _holds_built_in(structure: Structure) -> bool:
    return class_of(structure) in registry.built_in or any(
        _holds_built_in(child) for _, child in children_of(structure)
    )


def _has_fields(value: Any) -> bool:
    return isinstance(value, Record) and (
        has_schema(value) or type(value) is AnonymousRecord
    )


def _boxed(item: Any, place: str = "") -> Any:
    if type(item) in registry.built_in:
        return _Box(item)
    if not _has_fields(item):
        return item
    return item._with_parts_(
        {
            name: value if form == "static" else map_outermost(_boxed, value, place)
            for name, (value, form) in item._parts_().items()
        }
    )


def _mend_forms(item: Any, place: str = "") -> Any:
    """In a new record, note that what came back as a leaf is a composite again."""
    if not _has_fields(item):
        return item
    forms = {}
    for name, (value, form) in item._parts_().items():
        if form != "static":
            map_outermost(_mend_forms, value, place)
        forms[name] = _mended(form, value)
    if type(item) is AnonymousRecord:
        item._forms_ = {name: forms[name] for name in item._forms_}
    else:
        schema = schema_of(item)
        schema.build(type(item), schema.take_apart(item)[0], [*forms.values()], item)
    return item


def _mended(form: Form, value: Any) -> Form:
    if not has_items(value, form):
        return "node" if form == "leaf" and type(value) in registry.built_in else form
    items = value if type(value) is tuple else [value[k] for k in sorted_keys(value)]
    return ("items", *map(_mended, item_forms(form, len(items)), items))


@functools.lru_cache(maxsize=65536)
def _mark(cls: type, static: Exact) -> tuple[Any, ...]:
    """Empty tuples, nested in a way that only this class and these values have.

    TensorFlow compares structures without their static parts, so `tf.cond` would return
    the wrong branch's. `tf.while_loop` ignores dict keys too, but not nesting.
    """
    digits = f"{next(_serial_numbers):b}"
    return tuple([((),) if digit == "1" else () for digit in digits])
