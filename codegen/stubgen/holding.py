"""Decides whether a field gets a checked type, or holds its value as it is given."""

import collections.abc as abc
import enum
import sys
import sysconfig
import typing
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from extgen.codegen.stubgen.callers import tree_given_to
from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.live_annotations import (
    MAPPINGS,
    PLAIN,
    SEQUENCES,
    alternatives,
    is_alias,
    is_array_class,
    is_numpy_scalar,
    mentioned,
    resolve,
)
from extgen.codegen.stubgen.live_classes import (
    Kind,
    LiveField,
    fields_of,
    kind_of,
    package_of,
)
from extgen.codegen.stubgen.pytrees import holds_arrays
from extgen.runtime.base.shape import Shape
from extgen.runtime.records.record import Record
from extgen.runtime.tree.registry import composites

_NONE = type(None)
_CONTAINERS = (tuple, *SEQUENCES, *MAPPINGS)
_CONSTRUCTORS = {"__attrs_post_init__", "__init__", "__new__", "__post_init__"}


class Holding(enum.Enum):
    """How the stub declares a field."""

    CHECKED = enum.auto()
    DYNAMIC = "Dynamic"
    STATIC = "Static"


def holding_of(draft: Draft, field: LiveField, annotation: Any) -> Holding:
    """What keeps a leaf a leaf, a static field static, and any value as it was."""
    kinds = mentioned(annotation)
    if field.is_leaf:
        is_exact = _has_only_array_leaves(draft, field, annotation)
        if is_exact and not _is_redeclared(draft, field) and _is_trusted(draft, field):
            return Holding.CHECKED
        return Holding.DYNAMIC
    if field.is_leaf is False:
        # Arrays cannot be static, so those are left to the checked types, and marked.
        is_said = any(map(is_array_class, kinds)) and not _is_tree(annotation)
        is_plain = all(
            k in (*_CONTAINERS, typing.Literal) or _is_scalar(k) for k in kinds
        )
        # A list or a dict has a hash only once it is converted.
        needs_freezing = any(kind in (list, dict, set) for kind in kinds)
        is_checked = (
            is_said or is_plain or (needs_freezing and not any(map(kind_of, kinds)))
        )
        return Holding.CHECKED if is_checked else Holding.STATIC
    if annotation is npt.ArrayLike or kind_of(field.owner) is Kind.EXTENSION_TYPE:
        return Holding.CHECKED
    if _is_tree(annotation):
        return Holding.DYNAMIC
    if foreign := [kind for kind in kinds if _stays_as_it_is(draft, field, kind)]:
        has_arrays = any(holds_arrays(draft, kind) for kind in foreign)
        is_value = not has_arrays and all(kind.__hash__ for kind in foreign)
        return Holding.STATIC if is_value else Holding.DYNAMIC
    # A class with arrays has no hash to lose, and its open fields may hold more.
    if any(map(_is_open, kinds)) and holds_arrays(draft, field.owner):
        return Holding.DYNAMIC
    return Holding.CHECKED


def _is_trusted(draft: Draft, field: LiveField) -> bool:
    """Where one annotation is seen to be wrong, nothing has checked the others either."""
    return not any(
        contradiction(
            draft, each, resolve(draft.source_of(each.owner.__module__), each)
        )
        for each in fields_of(field.owner)
        if each.owner is field.owner
    )


def contradiction(draft: Draft, field: LiveField, annotation: Any) -> str | None:
    """The container that a leaf is given although it is declared as an array, and where."""
    kinds = [typing.get_origin(each) or each for each in alternatives(annotation)]
    is_array = any(map(is_array_class, kinds)) and all(
        kind is _NONE or is_array_class(kind) or is_numpy_scalar(kind) for kind in kinds
    )
    given = tree_given_to(field) if field.is_leaf is not False and is_array else None
    # A converter or a constructor's own code may well make an array of it.
    if not given or field.converts or _has_own_constructor(draft, field.owner):
        return None
    return given


def _has_own_constructor(draft: Draft, cls: type) -> bool:
    for base in filter(kind_of, cls.__mro__):
        source = draft.source_of(base.__module__)
        node = source.class_node(base)
        if node and not _CONSTRUCTORS.isdisjoint(source.names_in(node)):
            return True
    return False


def _has_only_array_leaves(draft: Draft, field: LiveField, annotation: Any) -> bool:
    """Whether a checked type would store the same tree: arrays, records and tuples."""
    members = [each for each in alternatives(annotation) if each is not _NONE]
    kinds = [typing.get_origin(each) or each for each in members]
    if any(map(is_array_class, kinds)):
        return all(is_array_class(kind) or is_numpy_scalar(kind) for kind in kinds)
    if kinds == [tuple] and not is_alias(annotation):  # which may be recursive
        items = [each for each in typing.get_args(members[0]) if each is not ...]
        return bool(items) and all(
            _has_only_array_leaves(draft, field, each) for each in items
        )
    return bool(kinds) and all(_becomes_a_record(draft, field, kind) for kind in kinds)


def _becomes_a_record(draft: Draft, field: LiveField, kind: Any) -> bool:
    """Whether every instance of the class will be a record."""
    if not kind_of(kind):
        return isinstance(kind, type) and issubclass(kind, Record)
    if _stays_as_it_is(draft, field, kind):
        return False
    # chex leaves the class that it was given behind, beside the one that it makes.
    left = {each.__name__ for each in type.__subclasses__(kind)}
    return left <= {each.__name__ for each in draft.classes}


def _stays_as_it_is(draft: Draft, field: LiveField, kind: Any) -> bool:
    """Whether it is a static value's class, or a library goes on making the original."""
    if not kind_of(kind):
        return False
    if package_of(kind) == package_of(field.owner) or kind in draft.lessons.kept:
        return kind in draft.lessons.kept
    file = Path(getattr(sys.modules.get(kind.__module__), "__file__", None) or "")
    return file.is_relative_to(sysconfig.get_path("stdlib")) or any(
        folder in file.parts for folder in ("site-packages", "dist-packages")
    )


def _is_redeclared(draft: Draft, field: LiveField) -> bool:
    """Whether a child gives it another type, as it may only do to a `Dynamic` field."""
    found = [
        resolve(draft.source_of(each.owner.__module__), each)
        for cls in draft.classes
        if field.owner in cls.__mro__
        for each in fields_of(cls)
        if each.name == field.name
    ]
    return any(each != found[0] for each in found)


def _is_tree(annotation: Any, within: tuple[Any, ...] = ()) -> bool:
    """Whether a union in it has an array beside a container, which it would swallow."""
    members = alternatives(annotation)
    kinds = [typing.get_origin(each) or each for each in members]
    containers = [
        member
        for member, kind in zip(members, kinds, strict=True)
        if kind in (*_CONTAINERS, abc.Iterable, abc.Collection)
    ]
    if containers and any(map(is_array_class, kinds)):
        return True
    return any(
        item not in within and _is_tree(item, (*within, item))
        for each in containers
        for item in typing.get_args(each)
    )


def _is_scalar(kind: Any) -> bool:
    return kind in (*PLAIN, _NONE) or (
        isinstance(kind, type) and issubclass(kind, enum.Enum)
    )


def _is_open(kind: Any) -> bool:
    """Whether nothing says that its values are hashable and free of arrays."""
    if not isinstance(kind, type):
        return kind is not typing.Literal and kind is not typing.Self
    if kind in (*_CONTAINERS, _NONE, set, abc.Callable, type, np.dtype, *composites):
        return False
    if kind_of(kind) or is_array_class(kind) or is_numpy_scalar(kind):
        return False
    if issubclass(kind, Record | Shape):
        return False
    return kind.__hash__ in (None, object.__hash__) or hasattr(kind, "shape")
