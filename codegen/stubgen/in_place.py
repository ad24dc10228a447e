"""Works out a conversion in place: which classes convert, and each file's new content.

A class is left as it is on any evidence that it would behave otherwise as a record. The
rest is built and imported on trial, and whatever fails is left too, until nothing does.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.base.stub_paths import output_path
from extgen.codegen.parse.sources import Sources
from extgen.codegen.project.projects import Projects
from extgen.codegen.render.pipeline import translate
from extgen.codegen.stubgen.editing import Editor, statements_at
from extgen.codegen.stubgen.holding import Holding, as_given, holding_of
from extgen.codegen.stubgen.live_classes import kind_of
from extgen.codegen.stubgen.loading import Loaded
from extgen.codegen.stubgen.members import new_names
from extgen.codegen.stubgen.module_source import Note, bound_name, source_of
from extgen.codegen.stubgen.obstacles import obstacles
from extgen.codegen.stubgen.replacing import Replacement, check_names, stub_path
from extgen.codegen.stubgen.rewrite import Holdings, Rewrite
from extgen.codegen.stubgen.rewriting import stub_text
from extgen.codegen.stubgen.survey import Survey
from extgen.codegen.stubgen.trial_import import Failure, Names, import_apart

_HOMES_OF_ADDED_NAMES = ("extgen", "numpy", "typing", "collections.abc")


class Outcome(NamedTuple):
    """All that a conversion would do. It has changed no file."""

    replacements: dict[Path, Replacement]
    notes: list[Note]
    """The fields that are not checked, then the classes and files that stay; and why."""


class Planner:
    """Finds what can be converted. Raises `BuildError`."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded
        self._paths = {cls: source_of(cls).path for cls in loaded.asked}
        self._survey = Survey(loaded.project, loaded.classes)
        self._left: dict[type, str] = {}
        self._loosened: dict[tuple[type, str], str] = {}
        """The fields whose checked type the build or the trial refused, and why."""
        for cls in self._paths:
            if reason := next(self._reasons(cls), None):
                self._left[cls] = reason

    def _reasons(self, cls: type) -> Iterator[str]:
        layout = self._survey.layout(cls)
        yield from (each.text for each in obstacles(self._survey, layout))
        for name in new_names(layout):
            yield f"a record cannot have a member called `{name}`"
        if self._paths[cls].stem == "__init__":
            yield "no stub generates an __init__.py; move it to a module"

    def outcome(self) -> Outcome:
        known = None
        while known != self._setbacks:
            self._leave_families()
            self._survey.records = [c for c in self._paths if c not in self._left]
            known = self._setbacks
            holdings, unchecked = self._holdings()
            replacements = self._replacements(holdings)
            if replacements and known == self._setbacks:
                self._try_importing(replacements)
        left = [*self._loaded.passed_over]
        for cls, reason in self._left.items():
            node = source_of(cls).statement_of(cls.__qualname__.partition(".")[0])
            message = f"{cls.__qualname__} stays as it is: {reason}"
            left.append(Note(self._paths[cls], node.lineno if node else 1, message))
        return Outcome(replacements, sorted(unchecked) + sorted(left))

    @property
    def _setbacks(self) -> int:
        return len(self._left) + len(self._loosened)

    def _leave_families(self) -> None:
        """A record extends only records, and only a stub can add fields to one."""
        count = None
        while count != len(self._left):
            count = len(self._left)
            for cls in self._paths:
                children = [c for c in self._loaded.classes if cls in c.__bases__]
                for other in (*filter(kind_of, cls.__bases__), *children):
                    role = "subclass" if other in children else "base"
                    reason = f"its {role} {other.__name__} is not converted"
                    if other in self._left or other not in self._paths:
                        self._leave([cls], reason)

    def _classes_in(self, path: Path) -> list[type]:
        return [cls for cls in self._survey.records if self._paths[cls] == path]

    def _replacements(self, holdings: Holdings) -> dict[Path, Replacement]:
        survey, stubs = self._survey, {}
        for path in dict.fromkeys(self._paths[cls] for cls in survey.records):
            layouts = [survey.layout(cls) for cls in self._classes_in(path)]
            editor = Editor(source := layouts[0].source)
            rewrites = [Rewrite(survey, editor, e, holdings) for e in layouts]
            text = stub_text(rewrites).replace("\n", source.newline)
            stubs[stub_path(path)] = text.encode(source.encoding)
        check_names(stubs)
        sources, projects, found = Sources(stubs), Projects({}), {}
        for stub, content in stubs.items():
            path, project = output_path(stub), projects.of(stub.parent)
            if project.diagnostics:
                raise BuildError(*project.diagnostics)
            built = translate(stub, sources, project.frameworks, project.line_length)
            for error in built.diagnostics:
                self._blame_on_build(error, stub, sources, holdings)
            if not built.diagnostics:
                assert built.code is not None
                names = [cls.__name__ for cls in self._classes_in(path)]
                original = self._loaded.contents[path]
                found[path] = Replacement(original, content, built.code.encode(), names)
        return found

    def _holdings(self) -> tuple[Holdings, list[Note]]:
        holdings, notes = {}, []
        for cls in self._survey.records:
            for each in self._survey.layout(cls).own_fields:
                holding, doubt = holding_of(self._survey, each, is_wary=True)
                if (cls, each.name) in self._loosened:
                    holding, doubt = as_given(each), self._loosened[cls, each.name]
                if doubt and (line := each.written.line):
                    message = f"{cls.__name__}.{each.name} is not checked: {doubt}"
                    notes.append(Note(self._paths[cls], line.lineno, message))
                holdings[cls, each.name] = holding
        return holdings, notes

    def _blame_on_build(
        self, error: Diagnostic, built: Path, sources: Sources, holdings: Holdings
    ) -> None:
        """Loosen the field that the build refuses; or else leave its class, or its file."""
        classes, names = self._classes_in(output_path(error.path)), []
        with suppress(BuildError):  # the stub may not parse
            nodes = statements_at(sources.parse(error.path).tree, error.line)
            names = [bound_name(each) for each in nodes]
        own = [cls for cls in classes if [cls.__name__] == names[:1]]
        if own and holdings.get((own[0], names[-1])) is Holding.CHECKED:
            self._loosened[own[0], names[-1]] = error.message
        else:
            suspects = own or classes or self._classes_in(output_path(built))
            self._leave(suspects, f"the build refuses it: {error.message}")

    def _leave(self, classes: Iterable[type], reason: str) -> None:
        for cls in classes:
            self._left.setdefault(cls, reason)

    def _try_importing(self, replacements: dict[Path, Replacement]) -> None:
        files = {cls.__module__: self._paths[cls] for cls in self._survey.records}
        contents = {name: (p, replacements[p].generated) for name, p in files.items()}
        records = [(cls.__module__, cls.__name__) for cls in self._survey.records]
        failures, names = import_apart(list(self._loaded.names), contents, records)
        failures = failures or list(self._changed_names(names, files))
        # One is blamed at a time, since the later ones may follow from it.
        if failures and not any(map(self._blame_on_import, failures)):
            first, path = failures[0], next(iter(replacements))
            message = f"{first.module} would not import as it did: {first.message}"
            fix = "convert fewer files at a time; no file has changed"
            raise BuildError(Diagnostic(path, 0, 0, message, fix))

    def _changed_names(self, names: Names, files: dict[str, Path]) -> Iterator[Failure]:
        """What a module would lose, or have hidden by a star import of a generated one."""
        for module, old in self._loaded.names.items():
            lines = [(files[module], "")] if module in files else []
            for name, meaning in old.items():
                now = names[module].get(name)
                if now is None and module in files and not name.startswith("__"):
                    yield Failure(module, f"it would lose the name `{name}`", lines)
                elif now and now != meaning and now.startswith(_HOMES_OF_ADDED_NAMES):
                    homes = [each for each in files if names[each].get(name) == now]
                    givers = [(files[each], "") for each in homes]
                    yield Failure(module, f"`{name}` would become {now}", givers)

    def _blame_on_import(self, failure: Failure) -> bool:
        """Loosen the field that an error names; or else leave the classes nearest to it.

        False if it leads to none.
        """
        classes = self._survey.records
        for cls in classes:
            for each in self._survey.layout(cls).fields:
                key = each.owner, each.name
                is_named = re.match(rf"{cls.__name__}\.{each.name}\b", failure.place)
                if is_named and key not in self._loosened:
                    self._loosened[key] = failure.message
                    return True
        reason = f"{failure.module} would not import as it did: {failure.message}"
        for file, code in reversed(failure.lines):
            named = [cls for cls in classes if cls.__name__ in re.findall(r"\w+", code)]
            if suspects := named or self._classes_in(file):
                self._leave(suspects, reason)
                return True
        return False
