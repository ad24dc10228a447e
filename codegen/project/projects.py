"""Which project a folder belongs to, and so which settings its stubs are built with.

The answer depends on the folder alone, never on where the command runs.
"""

import functools
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.project.configuration import settings_in, table_errors
from extgen.codegen.project.pyproject import PYPROJECT, Pyproject, read_pyproject


@dataclass(frozen=True)
class Project:
    """A `pyproject.toml`, or the lack of one, with the settings that follow."""

    pyproject: Pyproject | None
    diagnostics: tuple[Diagnostic, ...]
    """Mistakes in the file. With any, the settings are only the defaults."""
    paths: tuple[str, ...] = (".",)
    """The folders and stubs that `extgen build` takes when it is given none."""
    exclude: tuple[str, ...] = ()
    """What to pass over, as `.gitignore` patterns."""
    frameworks: tuple[str, ...] = ()
    """What generated modules enable when they are imported."""
    line_length: int = 88

    @property
    def root(self) -> Path | None:
        """The folder of the `pyproject.toml`."""
        return None if self.pyproject is None else self.pyproject.path.parent

    @property
    def is_configured(self) -> bool:
        """Whether it has a `[tool.extgen]` table."""
        return self.pyproject is not None and self.pyproject.tool("extgen") is not None


class Projects:
    """Finds projects, reading each `pyproject.toml` once. `flags` override settings."""

    def __init__(self, flags: Mapping[str, object]) -> None:
        self._flags = flags
        self._rooted_at = functools.cache(self._read)
        self.of = functools.cache(self._governing)
        """A folder's project: the nearest with a `[tool.extgen]` table, else the nearest."""

    def _governing(self, folder: Path) -> Project:
        nearest = None
        for project in filter(None, map(self._rooted_at, folders_upwards(folder))):
            # A file with mistakes may well be meant to hold the table.
            if project.is_configured or project.diagnostics:
                return project
            nearest = nearest or project
        return nearest or self._project(None)

    def _read(self, folder: Path) -> Project | None:
        if not os.path.isfile(folder / PYPROJECT):
            return None
        try:
            pyproject = read_pyproject(folder / PYPROJECT)
        except BuildError as error:
            return self._project(None, *error.diagnostics)
        return self._project(pyproject, *table_errors(pyproject))

    def _project(self, pyproject: Pyproject | None, *errors: Diagnostic) -> Project:
        settings: dict[str, Any] = {}
        if pyproject is not None and not errors:
            settings = settings_in(pyproject)
        for name, value in (settings | dict(self._flags)).items():
            settings[name] = tuple(value) if isinstance(value, list) else value
        settings["frameworks"] = tuple(dict.fromkeys(settings.get("frameworks", ())))
        return Project(pyproject, errors, **settings)


def nearest_root(folder: Path) -> Path | None:
    """The nearest folder with a `pyproject.toml`, whatever that holds."""
    above = folders_upwards(folder)
    return next((root for root in above if os.path.isfile(root / PYPROJECT)), None)


def folders_upwards(folder: Path) -> Iterator[Path]:
    """A folder and those above it, as far as the root of its repository."""
    for current in (folder, *folder.parents):
        yield current
        if is_repository(current):
            return


def is_repository(folder: Path) -> bool:
    """Whether a folder is the root of a repository, a worktree or a submodule."""
    return any(os.path.exists(f"{folder}/{name}") for name in (".git", ".hg"))
