"""Which project a folder belongs to, and so which settings its stubs are built with.

The answer depends on the folder alone, never on where the command runs.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from extgen.codegen.configuration import merged_settings
from extgen.codegen.diagnostics import BuildError, Diagnostic
from extgen.codegen.pyproject import PYPROJECT, Pyproject, read_pyproject


class Project(NamedTuple):
    """A `pyproject.toml`, or the lack of one, with the settings that follow."""

    pyproject: Pyproject | None
    paths: tuple[str, ...]
    exclude: tuple[str, ...]
    frameworks: tuple[str, ...]
    line_length: int
    diagnostics: tuple[Diagnostic, ...]
    """Mistakes in the file. With any, the settings are only the defaults."""

    @property
    def root(self) -> Path | None:
        """The folder of the `pyproject.toml`."""
        return None if self.pyproject is None else self.pyproject.path.parent

    @property
    def is_configured(self) -> bool:
        """Whether it has a `[tool.extgen]` table."""
        return self.pyproject is not None and self.pyproject.tool("extgen") is not None


class Projects:
    """Finds projects, reading each `pyproject.toml` once."""

    def __init__(self, flags: Mapping[str, object]) -> None:
        self._flags = flags
        self._by_folder: dict[Path, Project] = {}
        self._by_root: dict[Path | None, Project] = {}

    def of(self, folder: Path) -> Project:
        """The nearest project with a `[tool.extgen]` table, or else the nearest."""
        if folder not in self._by_folder:
            self._by_folder[folder] = self._search(folder)
        return self._by_folder[folder]

    def _search(self, folder: Path) -> Project:
        nearest = None
        for root in folders_upwards(folder):
            if os.path.isfile(root / PYPROJECT):
                project = self._at(root)
                if project.is_configured or project.diagnostics:  # it may hold a table
                    return project
                nearest = nearest or project
        return nearest or self._at(None)

    def _at(self, root: Path | None) -> Project:
        if root not in self._by_root:
            self._by_root[root] = self._load(root)
        return self._by_root[root]

    def _load(self, root: Path | None) -> Project:
        pyproject = None
        diagnostics: tuple[Diagnostic, ...] = ()
        try:
            pyproject = None if root is None else read_pyproject(root / PYPROJECT)
            settings = merged_settings(pyproject, self._flags)
        except BuildError as error:
            diagnostics = error.diagnostics
            settings = merged_settings(None, self._flags)
        return Project(
            pyproject,
            tuple(settings.paths),
            tuple(settings.exclude),
            tuple(dict.fromkeys(settings.frameworks)),
            settings.line_length,
            diagnostics,
        )


def folders_upwards(folder: Path) -> Iterator[Path]:
    """A folder and those above it, as far as the root of its repository."""
    for current in (folder, *folder.parents):
        yield current
        if is_repository(current):
            return


def is_repository(folder: Path) -> bool:
    """Whether a folder is the root of a repository, a worktree or a submodule."""
    return any(os.path.exists(f"{folder}/{name}") for name in (".git", ".hg"))
