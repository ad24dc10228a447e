"""Writes a draft: a module's stub with every class that was asked for, and marks on what it lost."""

import ast
import importlib.util
import sys
from pathlib import Path
from typing import NamedTuple

from extgen.codegen.parse.meaning import first_line
from extgen.codegen.parse.source_file import SourceFile
from extgen.codegen.parse.sources import Sources
from extgen.codegen.render.pipeline import translate
from extgen.codegen.stubgen.editing import Editor, mark_lines, statements_at
from extgen.codegen.stubgen.field_lines import can_freeze
from extgen.codegen.stubgen.holding import Holding, as_given, holding_of
from extgen.codegen.stubgen.live_annotations import is_array_class, kinds_of, mentioned
from extgen.codegen.stubgen.live_classes import Kind, kind_of, package_of
from extgen.codegen.stubgen.live_fields import Field
from extgen.codegen.stubgen.members import new_names
from extgen.codegen.stubgen.module_source import Note, is_at_the_top, source_of
from extgen.codegen.stubgen.obstacles import obstacles
from extgen.codegen.stubgen.origins import Project
from extgen.codegen.stubgen.rewrite import Rewrite
from extgen.codegen.stubgen.rewriting import stub_text
from extgen.codegen.stubgen.survey import Survey


class Draft(NamedTuple):
    """A stub, what it could not carry over, and the file that it was made from."""

    text: str
    notes: list[Note]
    source: Path


def draft(classes: list[type], path: Path) -> Draft:
    """Convert a module's classes and their kin, for a stub at `path`."""
    editor, home = Editor(source_of(classes[0])), classes[0].__module__
    known = [*dict.fromkeys(filter(kind_of, vars(sys.modules[home]).values()))]
    survey = Survey(Project(_files_beside(home)), known)
    own = [cls for cls in known if cls.__module__ == home and is_at_the_top(cls)]
    fields = [each for cls in own for each in survey.layout(cls).fields]
    statics = [k for e in fields if e.is_leaf is False for k in survey.held_by(e)]
    asked = [cls for cls in classes if cls not in statics] or [*classes]
    survey.records = _with_kin(survey, asked, own)
    holdings: dict[tuple[type, str], Holding] = {}
    rewrites = []
    for layout in map(survey.layout, survey.records):
        rewrite = Rewrite(survey, editor, layout, holdings, new_names(layout))
        rewrites.append(rewrite)
        _note_losses(rewrite)
        for each in layout.fields:
            holdings[each.owner, each.name], doubt = _holding(survey, each)
            if doubt and each.owner is layout.cls:
                rewrite.note(
                    each.written.line, f"`{each.name}` is not checked: {doubt}"
                )
    _make_imports_absolute(editor)
    text, refusals = _mark_build_errors(stub_text(rewrites), path)
    notes = sorted(editor.notes, key=lambda note: note.line)
    return Draft(text, [*notes, *refusals], editor.source.path)


def _files_beside(home: str) -> dict[Path, str]:
    """The module's file, and those of the loaded modules of its folder."""
    package = sys.modules[home].__package__
    return {
        Path(file).resolve(): name
        for name, module in list(sys.modules.items())
        if (name == home or (package and package in (name, name.rpartition(".")[0])))
        and (file := getattr(module, "__file__", None))
    }


def _with_kin(survey: Survey, classes: list[type], own: list[type]) -> list[type]:
    """With their bases and children, and the classes of their fields that are not static."""
    for cls in classes:
        fields = [e for e in survey.layout(cls).fields if e.is_leaf is not False]
        held = [kind for each in fields for kind in mentioned(each.annotation)]
        for other in own:
            is_kin = other in cls.__mro__ or cls in other.__mro__ or other in held
            classes += [other] * (is_kin and other not in classes)
    return classes


def _holding(survey: Survey, field: Field) -> tuple[Holding, str]:
    """As in place, but checked also where that converts a value."""
    kinds = kinds_of(field.annotation)
    if field.name == "batch_size" and kind_of(field.owner) is Kind.TENSORCLASS:
        return Holding.CHECKED, ""
    is_foreign = field.owner not in survey.records or field.written.annotation is None
    if is_foreign and not isinstance(field.annotation, type):
        return as_given(field), ""
    if kind_of(field.owner) is Kind.EXTENSION_TYPE:  # which converted its values too
        is_value = getattr(kinds[0], "__name__", "") in ("DType", "TensorShape")
        return Holding.STATIC if is_value else Holding.CHECKED, ""
    has_arrays = field.is_leaf is False and any(map(is_array_class, kinds))
    if has_arrays or can_freeze(field, survey.records):
        return Holding.CHECKED, ""
    holding, doubt = holding_of(survey, field, is_wary=False)
    for kind in filter(kind_of, mentioned(field.annotation)):
        is_near = package_of(kind) == package_of(field.owner)
        if is_near and kind.__module__ != field.owner.__module__:
            doubt = (
                f"{kind.__name__} stays in {kind.__module__}; --in-place converts both"
            )
    return holding, doubt


def _note_losses(rewrite: Rewrite) -> None:
    layout = rewrite.layout
    for each in obstacles(rewrite.survey, layout):
        if each.is_lost:
            rewrite.note(each.node, each.text)
    inherited = rewrite.parent and new_names(rewrite.survey.layout(rewrite.parent))
    for old, new in rewrite.renamed.items():
        if old not in (inherited or ()):
            rewrite.note(None, f"`{old}` is now `{new}`, since its name is reserved")


def _make_imports_absolute(editor: Editor) -> None:
    """The stub may be written anywhere."""
    source = editor.source
    for node in ast.walk(source.tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            relative = "." * node.level + (node.module or "")
            name = importlib.util.resolve_name(relative, source.module.__package__)
            start, names = source.span(node)[0], source.span(node.names[0])[0]
            end = source.text.rindex("import", start, names)
            editor.replace_span(start, end, f"from {name} ")


def _mark_build_errors(text: str, path: Path) -> tuple[str, list[Note]]:
    """The stub with a mark over each statement that the build refuses, and their notes."""
    source = SourceFile(path, text)
    problems: dict[int, list[str]] = {}
    for each in translate(path, Sources({path: text.encode()})).diagnostics:
        nodes = statements_at(source.tree, each.line if each.path == path else 1)
        start = first_line(nodes[-1]) if nodes else 1
        message = f"the build will refuse this: {each.message}; {each.fix}"
        problems.setdefault(start, []).append(message)
    marked: list[str] = []
    notes = []
    for number, line in enumerate(source.lines, 1):
        for message in problems.get(number, ()):
            notes.append(Note(path, len(marked) + 1, message))
            indent = line.removesuffix(line.lstrip())
            marked += [indent + comment for comment in mark_lines(message)]
        marked.append(line)
    return "\n".join(marked), notes
