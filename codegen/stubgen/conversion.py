"""From the classes that the user asked for to the text of their stub."""

from dataclasses import dataclass
from pathlib import Path

import libcst as cst

from extgen.codegen.parse.excerpts import code_of
from extgen.codegen.render.formatting import blackened
from extgen.codegen.stubgen.carrying import carry
from extgen.codegen.stubgen.draft import Draft, Lessons, Note
from extgen.codegen.stubgen.live_classes import kind_of
from extgen.codegen.stubgen.module_source import ModuleSource, SourceWidened
from extgen.codegen.stubgen.outside_uses import note_outside_uses
from extgen.codegen.stubgen.stub_class import add_class
from extgen.codegen.stubgen.syntax import is_docstring
from extgen.codegen.stubgen.targets import Target
from extgen.codegen.stubgen.trial_build import mark_build_errors

_LINE_LENGTH = 88


@dataclass(frozen=True)
class Conversion:
    """A stub, what it could not carry over, and the files that it was read from."""

    text: str
    notes: tuple[Note, ...]
    sources: frozenset[Path]
    names: dict[type, str]
    """What each converted class is called in the stub."""


def convert(target: Target, path: Path) -> Conversion:
    """Convert the target's classes and those that they refer to, for a stub at `path`."""
    sources: dict[str, ModuleSource] = {}
    draft = _settled_draft(target, sources)
    source = draft.source_of(target.module.__name__)
    docstring = f'"""Records converted from {target.text}."""'
    if target.whole_module:
        _note_what_is_left_behind(draft, source)
        if source.tree.body and is_docstring(source.tree.body[0]):
            docstring = code_of(source.tree.body[0]).strip()
    text = blackened(draft.render(docstring), _LINE_LENGTH)
    text, refusals = mark_build_errors(text, path)
    paths = frozenset(each.path for each in sources.values())
    return Conversion(text, (*sorted(draft.notes), *refusals), paths, draft.classes)


def _settled_draft(target: Target, sources: dict[str, ModuleSource]) -> Draft:
    """Start again until writing the classes adds none, and shows nothing new of any."""
    homes = frozenset(cls.__module__ for cls in target.classes)
    classes, lessons = list(target.classes), Lessons()
    kept: set[type] = set()
    while True:
        draft, known = Draft(classes, homes, sources, lessons), len(lessons)
        try:
            for cls in classes:
                add_class(draft, cls)
            _copy_helpers(draft)
        except SourceWidened:
            continue
        if len(draft.classes) == len(classes) and len(lessons) == known:
            return draft
        classes = list(draft.classes)
        if lessons.kept != kept:
            kept = set(lessons.kept)
            spared = kept if target.whole_module else set()
            classes = [cls for cls in target.classes if cls not in spared]


def _copy_helpers(draft: Draft) -> None:
    copied = set()
    for source, statement in draft.to_copy:  # which grows meanwhile
        if statement not in copied:
            copied.add(statement)
            note_outside_uses(draft, source, statement)
            carried = draft.marked(carry(draft, source, statement))
            draft.add(source, (source.line(statement), 0), carried)


def _note_what_is_left_behind(draft: Draft, source: ModuleSource) -> None:
    left = [
        name
        for name, nodes in source.bindings.items()
        if not isinstance(nodes[0], cst.Import | cst.ImportFrom)
        and not name.startswith("_")
        and name in vars(source.module)
        and (source.name, name) not in draft.used
        and not (kind_of(value := source.namespace[name]) and value in draft.classes)
    ]
    if left:
        names = ", ".join(sorted(left))
        draft.note(
            source, None, f"no class needs these, so they are left behind: {names}"
        )
