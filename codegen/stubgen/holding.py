"""Decides whether a field gets a checked type, or holds its value as it is given."""

import dataclasses
import enum
import re
import typing
from collections.abc import Iterator
from dataclasses import MISSING
from itertools import chain
from typing import Any

import numpy as np

from extgen.codegen.base.report import shown
from extgen.codegen.resolve import jaxtyping_arrays
from extgen.codegen.stubgen.hooks import hook_of, writer_of_constructor
from extgen.codegen.stubgen.live_annotations import (
    PLAIN,
    AnyArray,
    alternatives,
    framework_of_tensor,
    is_alias,
    is_array_class,
    is_jaxtyping,
    is_numpy_scalar,
    is_scalar,
    is_tree,
    kinds_of,
    mentioned,
)
from extgen.codegen.stubgen.live_classes import kind_of
from extgen.codegen.stubgen.live_fields import Field
from extgen.codegen.stubgen.survey import Survey
from extgen.codegen.stubgen.value_classes import ARRAY_METHODS, Opaque
from extgen.runtime.records.record import Record

MAPS_TREES = {
    *("tree_map", "tree_flatten", "tree_leaves", "tree_map_with_path"),
    *("tree.map", "tree.flatten", "tree.leaves", "tree.map_with_path"),
}
_ADDS_DIMENSIONS = {"vmap", "pmap", "scan", "lax.map", "filter_vmap", *MAPS_TREES}
_OF_ARRAYS = {"shape", "dtype", "ndim", "at", *ARRAY_METHODS}
_NONE = type(None)


class Holding(enum.Enum):
    """How the stub declares a field."""

    CHECKED = enum.auto()
    DYNAMIC = "Dynamic"
    STATIC = "Static"


def as_given(field: Field) -> Holding:
    """What checks nothing, and keeps the field on its side of a tree."""
    return Holding.STATIC if field.is_leaf is False else Holding.DYNAMIC


def holding_of(survey: Survey, field: Field, is_wary: bool) -> tuple[Holding, str]:
    """What keeps every value as it was, and why that is no check if it could be one.

    Unless it `is_wary`, only evidence against an annotation counts, and not a lack of any.
    """
    annotation = field.annotation
    if isinstance(annotation, Exception):
        return as_given(field), ""
    kinds = mentioned(annotation)
    unknowns = _unknowns(survey, field) if is_wary else ()
    doubt = next(chain(_doubts(survey, field), unknowns), "")
    if field.is_leaf is not False and _has_only_array_leaves(survey, annotation):
        return Holding.DYNAMIC if doubt else Holding.CHECKED, doubt
    if _is_a_leaf(survey, field):
        return Holding.DYNAMIC, ""
    given = {cls for each in survey.given.to(field) for cls in each.classes}
    if all(kind in (tuple, typing.Literal) or is_scalar(kind) for kind in kinds):
        if not doubt:
            return Holding.CHECKED, ""
        # A number or a tuple that is computed may be an array or a list; text is text.
        hashable = () if {*kinds} & {int, float, bool, tuple} else (Opaque,)
        is_static = all(is_scalar(cls) or cls in hashable for cls in given)
        is_static &= is_scalar(type(field.default)) or not field.has_default
        is_static &= tuple not in kinds
        return Holding.STATIC if is_static else as_given(field), doubt
    is_static = all(map(_is_value, kinds)) and not doubt
    return Holding.STATIC if is_static else as_given(field), ""


def _is_a_leaf(survey: Survey, field: Field) -> bool:
    """Of its own class, or of a child that is a tree."""
    owner = field.owner
    heirs = [survey.layout(cls) for cls in survey.records if issubclass(cls, owner)]
    return any(field.name in (each.tree.leaves or ()) for each in heirs)


def _doubts(survey: Survey, field: Field) -> Iterator[str]:
    """The evidence that a check would refuse or convert one of the field's values."""
    annotation = field.annotation
    kinds, given = mentioned(annotation), survey.given.to(field)
    hook = hook_of(field.owner)
    if field.converts or writer_of_constructor(field.owner) or (hook and hook.computes):
        return  # it may well make the declared type of what it is given
    default = field.factory if isinstance(field.factory, type) else type(field.default)
    if default is not type(MISSING) and not _fits(default, annotation):
        yield f"its default is {described(default)}"
    for each in alternatives(annotation):
        if typing.get_origin(each) is tuple and len(typing.get_args(each)) == 1:
            yield "a tuple of one item is commonly written for any number"
    for cls in _redeclarations(survey, field):
        yield f"{cls.__name__} declares it again"
    for each in given:
        for cls in each.classes:
            if cls is not Opaque and not _fits(cls, annotation):
                yield f"{each.place} may give it {described(cls)}"
    for kind in filter(is_jaxtyping, kinds):
        if jaxtyping_arrays.dtype_of(kind.dtype.__name__) is None:
            yield f"no dtype is like {kind.dtype.__name__}"
        for word in kind.dim_str.split():
            try:
                jaxtyping_arrays.dimension_of(word)
            except ValueError:
                yield f"a Shape has no dimension like {word!r}"
    if not all(map(is_scalar, kinds)):
        yield from _contradictions(survey, field.owner)


def _unknowns(survey: Survey, field: Field) -> Iterator[str]:
    """Where the project gives the field what is not shown to pass its check unchanged."""
    name, kinds = field.name, {*mentioned(field.annotation)} - {_NONE}
    given = survey.given.to(field)
    dtypes = _dtype_words(kinds, field.annotation)
    files = survey.values.files_naming(field.owner)
    # An array or a record that is so in one place is so in all. A number need not be.
    is_shown = not any(map(is_scalar, kinds)) and (
        any({*each.classes} - {Opaque, _NONE} for each in given)
        or any(f"{name}.{use}" in file.words for file in files for use in _OF_ARRAYS)
    )
    for each in given:
        is_open = typing.Literal in kinds or (Opaque in each.classes and not is_shown)
        if is_open or not all(_fits_an_item(cls, kinds) for cls in each.items):
            yield f"nothing shows that what {each.place} gives it would pass unchanged"
        if dtypes and not any(word in each.text for word in (f".{name}", *dtypes)):
            yield f"{each.place} may give it another dtype"
    items = field.default if type(field.default) is tuple else ()
    if not all(_fits_an_item(type(each), kinds) for each in items):
        yield "an item of its default would be converted"
    for file in files if any(map(is_jaxtyping, kinds)) else ():
        if file.words & _ADDS_DIMENSIONS:
            yield f"{shown(file.path)} may give it batch dimensions"


def _contradictions(survey: Survey, cls: type) -> Iterator[str]:
    """Where a class is used for more than its annotations say, so that none is trusted."""
    for each in survey.layout(cls).fields:
        kinds = kinds_of(each.annotation)
        is_array = any(map(is_array_class, kinds)) and not is_tree(each.annotation)
        if is_array and each.is_leaf is not False and not each.converts:
            for place, classes, _, replaces, _ in survey.given.to(each):
                for kind in classes:
                    is_placeholder = replaces and kind is _NONE and _NONE not in kinds
                    if kind in (tuple, list, dict) or kind_of(kind) or is_placeholder:
                        yield f"{place} gives the array `{each.name}` {described(kind)}"


def _redeclarations(survey: Survey, field: Field) -> Iterator[type]:
    """Its relatives that give it another type, as they may only do to a `Dynamic` field."""
    owner = field.owner
    for cls in survey.records:
        if issubclass(cls, owner) or issubclass(owner, cls):
            theirs = {e.name: e.annotation for e in survey.layout(cls).own_fields}
            if theirs.get(field.name, field.annotation) != field.annotation:
                yield cls


def _fits(cls: type, annotation: Any) -> bool:
    """Whether a check would store an instance of the class as it is."""
    for each, kind in zip(alternatives(annotation), kinds_of(annotation), strict=True):
        kind = kind.array_type if is_jaxtyping(kind) else kind
        if kind is typing.Literal:
            found = cls in map(type, typing.get_args(each))
        elif cls is AnyArray:
            found = is_array_class(kind)
        elif framework := framework_of_tensor(cls):
            found = kind is np.ndarray or framework == framework_of_tensor(kind)
        elif kind in (*PLAIN, tuple, np.ndarray) or not isinstance(kind, type):
            found = cls is kind
        else:
            found = kind in cls.__mro__ and not is_numpy_scalar(kind)
        if found:
            return True
    return False


def _fits_an_item(cls: type, kinds: set[Any]) -> bool:
    """Whether a tuple of those would store it as it is. Beside a float, an int may not be."""
    return any(_fits(cls, k) for k in kinds) and not (cls is int and float in kinds)


def described(cls: type) -> str:
    """An instance of the class, for a message."""
    special = {_NONE: "None", object: "anything", np.generic: "a NumPy scalar"}
    special |= {np.ndarray: "a NumPy array", AnyArray: "an array"}
    article = "an" if cls.__name__[0].lower() in "aeiou" else "a"
    return special.get(cls, f"{article} {cls.__name__}")


def _dtype_words(kinds: set[Any], annotation: Any) -> list[str]:
    """For an array that a check would cast, the words by which code asks for its dtype."""
    opened = repr([annotation, alternatives(annotation)])
    text = opened.lower() if any(map(is_array_class, kinds)) else ""
    dtype = r"u?int\d*|b?float\d+|complex\d*|bool|long"
    return re.findall(rf"(?:(?:dtype|ndarray)\[numpy|jaxtyping|torch)\.({dtype})", text)


def _has_only_array_leaves(survey: Survey, annotation: Any) -> bool:
    """Whether a checked type would store the same tree: arrays, records and tuples."""
    members = [each for each in alternatives(annotation) if each is not _NONE]
    kinds = [typing.get_origin(each) or each for each in members]
    if any(map(is_array_class, kinds)):
        return all(is_array_class(kind) or is_numpy_scalar(kind) for kind in kinds)
    if kinds == [tuple] and not is_alias(annotation):  # which may be recursive
        items = [each for each in typing.get_args(members[0]) if each is not ...]
        return bool(items) and all(_has_only_array_leaves(survey, e) for e in items)
    return bool(kinds) and all(_becomes_a_record(survey, kind) for kind in kinds)


def _becomes_a_record(survey: Survey, kind: Any) -> bool:
    """Whether every instance of the class will be a record."""
    if not kind_of(kind):
        return isinstance(kind, type) and issubclass(kind, Record)
    # chex leaves the class that it was given behind, beside the one that it makes.
    children = {each.__name__ for each in type.__subclasses__(kind)}
    return kind in survey.records and children <= {c.__name__ for c in survey.records}


def _is_value(kind: Any) -> bool:
    """Whether its instances hash by value and hold no arrays, as a Path's do."""
    if not isinstance(kind, type) or kind_of(kind) or hasattr(kind, "shape"):
        return False
    is_abstract = kind.__module__ == "collections.abc" or dataclasses.is_dataclass(kind)
    method: object = kind.__hash__
    return is_scalar(kind) or not (is_abstract or method in (None, object.__hash__))
