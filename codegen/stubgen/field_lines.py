"""Writes the lines that declare a stub class's fields."""

from collections.abc import Iterator
from dataclasses import MISSING

import libcst as cst

from extgen.codegen.stubgen.constructor import is_made_once
from extgen.codegen.stubgen.declarations import Declaration
from extgen.codegen.stubgen.defaults import is_made_each_time, write_default
from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.field_types import FieldTypeWriter
from extgen.codegen.stubgen.layout import Layout
from extgen.codegen.stubgen.outside_uses import note_outside_uses


def has_default(draft: Draft, declared: Declaration) -> bool:
    """Whether the field itself keeps a default, rather than `__init__` supplying it."""
    field = declared.field
    if field.converts:  # the default is what the converter takes, not what it gives
        return False
    if is_made_each_time(draft, declared):
        return is_made_once(declared)
    return field.default is not MISSING or field.factory is not None


def write_fields(draft: Draft, layout: Layout) -> Iterator[cst.BaseStatement]:
    """Each field of the class's own, with its comments and its docstring."""
    for declared in layout.fields:
        if not (layout.declares(declared) and declared.field.stored):
            continue
        field, name = declared.field, layout.name_of(declared)
        writer = FieldTypeWriter(draft, declared.source, field, declared.line)
        text = f"{name}: {writer.write_field(declared.annotation)}"
        if has_default(draft, declared):
            if node := declared.default or declared.factory:
                note_outside_uses(draft, declared.source, node)
            default = write_default(draft, declared, layout.cls)
            text += f" = {default}" if default else ""
            if is_made_each_time(draft, declared):
                declared.note(draft, "now calls its factory once, not for each record")
        if name != field.name:
            declared.note(draft, f"is now {name}, since its name is reserved")
        if field.lost_options:
            declared.note(draft, f"loses its options: {', '.join(field.lost_options)}")

        line = cst.parse_statement(text)
        if declared.line is not None:
            line = line.with_changes(
                leading_lines=declared.line.leading_lines,
                trailing_whitespace=declared.line.trailing_whitespace,
            )
        yield draft.marked(line)
        if declared.docstring is not None:
            yield declared.docstring
