"""Writes the lines that declare a stub class's fields."""

from collections.abc import Iterator
from dataclasses import MISSING

import libcst as cst

from extgen.codegen.parse.excerpts import code_of, descendants
from extgen.codegen.stubgen.carrying import carry
from extgen.codegen.stubgen.declarations import Declaration
from extgen.codegen.stubgen.defaults import write_field_default
from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.field_types import FieldTypeWriter
from extgen.codegen.stubgen.holding import Holding, contradiction
from extgen.codegen.stubgen.layout import Layout
from extgen.codegen.stubgen.live_annotations import allows_none, mentioned
from extgen.codegen.stubgen.live_classes import Kind, kind_of
from extgen.codegen.stubgen.outside_uses import note_outside_uses
from extgen.codegen.stubgen.pytrees import leaf_names


def has_default(declared: Declaration) -> bool:
    """Whether the field itself keeps a default, rather than `__init__` supplying it."""
    field = declared.field
    # A converter's default is what it takes, not what it gives.
    if field.converts or field.factory_takes_self:
        return False
    return field.default is not MISSING or field.factory is not None


def has_nameless_factory(declared: Declaration) -> bool:
    """Whether its factory is neither in the field's line nor anywhere to import."""
    factory = declared.field.factory
    is_unwritten = factory is not None and declared.factory is None
    return is_unwritten and "<" in getattr(factory, "__qualname__", "<")


def write_fields(draft: Draft, layout: Layout) -> Iterator[cst.BaseStatement]:
    """Each field of the class's own, with its comments and its docstring."""
    is_reordered = layout.in_stub_order != list(layout.fields)
    for declared in layout.in_stub_order:
        if not (layout.declares(declared) and declared.field.stored):
            continue
        field, name = declared.field, layout.name_of(declared)
        text = f"{name}: {_field_type(draft, declared)}"
        if has_default(declared):
            if node := declared.default or declared.factory:
                note_outside_uses(draft, declared.source, node)
            default = write_field_default(draft, declared, layout.cls)
            text += f" = {default}" if default else ""
        if name != field.name:
            declared.note(draft, f"is now {name}, since its name is reserved")
        _note_leaves(draft, declared)
        if field.lost_options:
            declared.note(draft, f"loses its options: {', '.join(field.lost_options)}")

        line = cst.parse_statement(text)
        if declared.line is not None:
            above = declared.line.leading_lines
            line = line.with_changes(
                leading_lines=[e for e in above if e.comment or not is_reordered],
                trailing_whitespace=declared.line.trailing_whitespace,
            )
        yield draft.marked(line)
        if declared.docstring is not None:
            yield declared.docstring


def _note_leaves(draft: Draft, declared: Declaration) -> None:
    if not declared.field.is_leaf:
        return
    if given := contradiction(draft, declared.field, declared.annotation):
        declared.note(
            draft,
            f"is declared as an array but is given {given}, so the class checks no leaf",
        )
    for kind in mentioned(declared.annotation):
        if (
            kind_of(kind) in (Kind.DATACLASS, Kind.ATTRS)
            and kind in draft.classes
            and leaf_names(draft, kind) is None
        ):
            declared.note(
                draft,
                f"held {kind.__name__} as one leaf, and now trees descend into it",
            )


def _field_type(draft: Draft, declared: Declaration) -> str:
    if declared.holding is Holding.CHECKED:
        writer = FieldTypeWriter(draft, declared.source, declared.field, declared.line)
        return writer.write_field(declared.annotation)
    if declared.holding is Holding.STATIC:
        kinds = mentioned(declared.annotation)
        draft.lessons.kept |= set(filter(kind_of, kinds))
        if any(isinstance(kind, type) and kind.__hash__ is None for kind in kinds):
            declared.note(draft, "is static, so its value must now be hashable")
    marker = draft.need("extgen", declared.holding.value)
    given = write_given_type(draft, declared)
    return f"{draft.need('typing', 'Annotated')}[{given}, {marker}]"


def write_given_type(
    draft: Draft, declared: Declaration, *, optional: bool = False
) -> str:
    """The type of a value that is stored as it is given, in the original's words."""
    written, source = declared.written_type, declared.source
    if written is None or not _stands_anywhere(declared, written):
        return draft.need("typing", "Any")
    draft.need_futures(source.future_imports())
    text = code_of(carry(draft, source, written))
    is_optional = optional or declared.field.default is None
    if is_optional and not allows_none(declared.annotation):
        if any(isinstance(each, cst.BaseString) for each in descendants(written)):
            return f"{draft.need('typing', 'Optional')}[{text}]"
        text += " | None"
    return f"({text})" if "\n" in text else text


def _stands_anywhere(declared: Declaration, written: cst.BaseExpression) -> bool:
    """Whether the annotation means the same outside the body that it was written in."""
    if isinstance(declared.annotation, Exception) or not declared.field.stored:
        return False
    own = vars(declared.field.owner)
    return not any(
        isinstance(each, cst.Name)
        and (each.value == "Final" or kind_of(own.get(each.value)))
        for each in descendants(written)
    )
