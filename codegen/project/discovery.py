"""Finding the stubs to build, and the generated modules whose stubs are gone."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from extgen.codegen.base.diagnostics import Diagnostic
from extgen.codegen.base.report import shown
from extgen.codegen.base.stub_paths import STUB_ENDINGS, is_stub_path, output_path
from extgen.codegen.project.exclusions import Exclusions
from extgen.codegen.project.projects import (
    Project,
    Projects,
    folders_upwards,
    nearest_root,
)
from extgen.codegen.project.pyproject import PYPROJECT
from extgen.codegen.render import header

NEVER_SOURCE = {"__pycache__", "__pypackages__", "node_modules", "site-packages"}
_SOURCE_ONLY_AS_PACKAGES = {"_build", "buck-out", "build", "dist", "venv"}
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}


class Discovery(NamedTuple):
    """What a search found. Every path is absolute."""

    stubs: dict[Path, Project]
    orphans: set[Path]
    folders: set[Path]
    """Where a new file could change the result."""
    diagnostics: list[Diagnostic]
    warnings: list[str]


def discover(paths: Sequence[Path], projects: Projects) -> Discovery:
    """Search the given paths or, given none, the project around the working folder."""
    search = _Search(projects)
    for path in paths:
        search.take_named(_absolute(path))
    if not paths:
        project = projects.of(Path.cwd())
        root = nearest_root(Path.cwd())
        if root is None or not project.is_configured:
            search.take_named(Path.cwd())
        elif root == project.root:
            search.take_project(project, Exclusions())
        else:  # a member of a workspace shares its settings, but is built alone
            search.take_named(root)
    return search.found


def configured_paths(project: Project) -> dict[str, Path]:
    """The entries of a project's `paths` setting, with what each one names."""
    assert project.root is not None
    # A backslash is read as on Windows, so that one file serves a whole team.
    return {
        entry: _absolute(project.root / entry.replace("\\", "/"))
        for entry in project.paths
    }


class _Search:
    def __init__(self, projects: Projects) -> None:
        self.found = Discovery({}, set(), set(), [], [])
        self._projects = projects
        self._taken_roots: set[Path] = set()

    def take_project(self, project: Project, outer: Exclusions) -> None:
        assert project.pyproject is not None and project.root is not None
        self._taken_roots.add(project.root)
        self.found.folders.add(project.root)
        if project.diagnostics:
            self.found.diagnostics.extend(project.diagnostics)
            return
        for entry, path in configured_paths(project).items():
            if os.path.lexists(path):
                self.take_named(path, outer)
                continue
            message = f"paths names {entry!r}, which does not exist"
            fix = "name a folder or a stub, relative to this file and without wildcards"
            self.found.diagnostics.append(
                project.pyproject.error_at(("tool", "extgen", "paths"), message, fix)
            )

    def take_named(self, path: Path, outer: Exclusions | None = None) -> None:
        """Take a path that the user named, whether or not a pattern covers it."""
        is_folder = os.path.isdir(path)
        folder = path if is_folder else path.parent
        project = self._project_in_use(folder)
        self.found.folders.update(folders_upwards(folder))
        if is_folder:
            outer = outer or Exclusions()
            self._walk(folder, outer.around(folder, project, self.found.warnings))
        elif not os.path.lexists(path):
            self._refuse(path, "no such file or folder", "check the path")
        elif is_stub_path(path) or (os.path.isfile(path) and header.stub_of(path)):
            module = output_path(path) if is_stub_path(path) else path
            if stubs := _stubs_of(module):
                self.found.stubs.update(dict.fromkeys(stubs, project))
            else:
                self.found.orphans.add(path)
        else:
            fix = f"name a folder, or a file called NAME{STUB_ENDINGS[0]}"
            self._refuse(path, "this is not a stub", fix)

    def _refuse(self, path: Path, message: str, fix: str) -> None:
        self.found.diagnostics.append(Diagnostic(path, 0, 0, message, fix))

    def _project_in_use(self, folder: Path) -> Project:
        """Mistakes in a project's settings count only once something is built with them."""
        project = self._projects.of(folder)
        self.found.diagnostics.extend(project.diagnostics)
        return project

    def _walk(self, top: Path, top_rules: Exclusions) -> None:
        pending = [(top, top_rules)]
        while pending:
            folder, rules = pending.pop()
            try:
                with os.scandir(folder) as listing:
                    entries = {entry.name: entry for entry in listing}
            except OSError as error:
                self.found.warnings.append(f"skipped {shown(folder)}: {error.strerror}")
                continue
            if folder != top:
                if not may_hold_source(folder, set(entries)):
                    continue
                if PYPROJECT in entries and self._take_inner_project(folder, rules):
                    continue
                rules = rules.within(folder, entries.keys(), self.found.warnings)
            self.found.folders.add(folder)
            for name, entry in entries.items():
                if name.startswith(".") or name in NEVER_SOURCE:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    if not rules.ignore(entry.path, True):
                        pending.append((folder / name, rules))
                elif name.endswith((".py", ".pyi")):
                    self._consider_file(entry, entries, rules)

    def _take_inner_project(self, folder: Path, rules: Exclusions) -> bool:
        """Hand a folder over to its own settings, if it has any."""
        project = self._projects.of(folder)
        if project.root != folder or not project.is_configured:
            return False
        if folder not in self._taken_roots:
            self.take_project(project, rules)
        return True

    def _consider_file(
        self,
        entry: os.DirEntry[str],
        siblings: dict[str, os.DirEntry[str]],
        rules: Exclusions,
    ) -> None:
        is_regular = entry.is_file(follow_symlinks=False)
        if entry.name.endswith(STUB_ENDINGS):
            path = Path(entry.path)
            is_wanted = is_stub_path(path) and (is_regular or entry.is_symlink())
            if is_wanted and not rules.ignore(entry.path, False):
                self.found.stubs[path] = self._project_in_use(path.parent)
        elif is_regular and entry.name.endswith(".py"):
            if entry.name.removesuffix(".py") + STUB_ENDINGS[0] in siblings:
                return
            path = Path(entry.path)
            is_orphan = header.stub_of(path) and not _stubs_of(path)
            if is_orphan and not rules.ignore(entry.path, False):
                self._project_in_use(path.parent)
                self.found.orphans.add(path)


def may_hold_source(folder: Path, names: set[str]) -> bool:
    """Whether a folder with these entries is no environment, and no build's output."""
    if names & _ENVIRONMENT_MARKS:
        return False
    return folder.name not in _SOURCE_ONLY_AS_PACKAGES or "__init__.py" in names


def _stubs_of(module: Path) -> list[Path]:
    candidates = (module.with_name(module.stem + ending) for ending in STUB_ENDINGS)
    return [stub for stub in candidates if os.path.lexists(stub)]


def _absolute(path: Path) -> Path:
    """One name for each place. A stub that is a link still generates beside itself."""
    if "\0" in str(path):
        return path
    if os.path.isdir(path):
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(path.parent), path.name)
