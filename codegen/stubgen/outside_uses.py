"""Spots doubtful uses of a field through a copy, an argument or the class itself.

What such a name holds is unknown, so the field's name is the only evidence.
"""

from collections.abc import Iterator
from dataclasses import MISSING
from functools import cache

import libcst as cst

from extgen.codegen.parse.excerpts import code_of, descendants
from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.hazards import SETTERS, text_of
from extgen.codegen.stubgen.live_annotations import (
    MAPPINGS,
    SEQUENCES,
    origin_of,
    resolve,
)
from extgen.codegen.stubgen.live_classes import LiveField, fields_of, kind_of
from extgen.codegen.stubgen.module_source import UNKNOWN, ModuleSource
from extgen.codegen.stubgen.syntax import assigned, changed_in_place

_OWN_CLASS = ("cls", "type(self)", "self.__class__")


def note_outside_uses(
    draft: Draft, source: ModuleSource, code: cst.CSTNode, owner: type | None = None
) -> None:
    """Note each such use in a helper, or in a member of the class `owner`."""
    fields = _fields_by_name(tuple(draft.classes))
    for node in descendants(code):
        for holder, name in _assignments(node):
            if name in fields and _may_be_a_record(source, holder):
                text = code_of(holder)
                draft.note(
                    source,
                    node,
                    f"{text}.{name} is assigned, which fails if {text} is a record; "
                    f"use {text}.replace(...)",
                )
        for changed in changed_in_place(node):
            if (
                isinstance(changed, cst.Attribute)
                and _may_be_a_record(source, changed.value)
                and any(
                    _was_mutable(draft, f) for f in fields.get(changed.attr.value, ())
                )
            ):
                draft.note(
                    source,
                    node,
                    f"{code_of(changed)} is changed in place, which fails if "
                    f"{code_of(changed.value)} is a record",
                )
        if _reads_a_default(draft, source, node, fields, owner):
            draft.note(
                source,
                node,
                f"{code_of(node)} is now a property, not the field's default; use a "
                "constant, or extgen.fields",
            )


@cache
def _fields_by_name(classes: tuple[type, ...]) -> dict[str, list[LiveField]]:
    found: dict[str, list[LiveField]] = {}
    for cls in classes:
        for field in fields_of(cls):
            if field.stored:
                found.setdefault(field.name, []).append(field)
    return found


def _assignments(node: cst.CSTNode) -> Iterator[tuple[cst.BaseExpression, str | None]]:
    for target in assigned(node):
        if isinstance(target, cst.Attribute):
            yield target.value, target.attr.value
    match node:
        case cst.Call(func=called, args=[holder, name, _]) if (
            code_of(called) in SETTERS
        ):
            yield holder.value, text_of(name.value)


def _may_be_a_record(source: ModuleSource, holder: cst.BaseExpression) -> bool:
    """Whether it may be a record other than `self`, which `hazards` sees to."""
    if code_of(holder) in ("self", *_OWN_CLASS):
        return False
    value = source.value_of(holder)
    return value is UNKNOWN or kind_of(type(value)) is not None


def _was_mutable(draft: Draft, field: LiveField) -> bool:
    annotation = resolve(draft.source_of(field.owner.__module__), field)
    return origin_of(annotation) in (*SEQUENCES, *MAPPINGS, set)


def _reads_a_default(
    draft: Draft,
    source: ModuleSource,
    node: cst.CSTNode,
    fields: dict[str, list[LiveField]],
    owner: type | None,
) -> bool:
    """Whether the node is like `Config.rate`, which gave the default of that field."""
    if not (isinstance(node, cst.Attribute) and node.attr.value in fields):
        return False
    cls = owner if code_of(node.value) in _OWN_CLASS else source.value_of(node.value)
    if not (kind_of(cls) and cls in draft.classes):
        return False
    return any(
        field.default is not MISSING
        and getattr(cls, field.name, MISSING) is field.default
        for field in fields[node.attr.value]
    )
