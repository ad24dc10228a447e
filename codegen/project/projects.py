"""Which project a folder belongs to, and so which settings its stubs are built with.

The answer depends on the folder alone, never on where the command runs.
"""

import functools
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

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


class _Config(NamedTuple):
    """What could be read of one `pyproject.toml`."""

    pyproject: Pyproject | None = None
    diagnostics: tuple[Diagnostic, ...] = ()


class Projects:
    """Finds projects, reading each `pyproject.toml` once. `flags` override settings."""

    def __init__(self, flags: Mapping[str, object]) -> None:
        self._flags = flags
        self._config_in = functools.cache(_config_in)
        self._by_folder: dict[Path, Project] = {}

    def of(self, folder: Path) -> Project:
        """The nearest project with a `[tool.extgen]` table, or else the nearest."""
        if folder not in self._by_folder:
            self._by_folder[folder] = self._project(_governing(folder, self._config_in))
        return self._by_folder[folder]

    def _project(self, config: _Config) -> Project:
        settings: dict[str, Any] = {}
        if config.pyproject is not None and not config.diagnostics:
            settings = settings_in(config.pyproject)
        for name, value in (settings | dict(self._flags)).items():
            settings[name] = tuple(value) if isinstance(value, list) else value
        settings["frameworks"] = tuple(dict.fromkeys(settings.get("frameworks", ())))
        return Project(config.pyproject, config.diagnostics, **settings)


def project_root(folder: Path) -> Path | None:
    """The root of the project that a folder belongs to, if it belongs to one."""
    pyproject = _governing(folder, _config_in).pyproject
    return None if pyproject is None else pyproject.path.parent


def nearest_root(folder: Path) -> Path | None:
    """The nearest folder with a `pyproject.toml`, whatever that holds."""
    above = folders_upwards(folder)
    return next((root for root in above if os.path.isfile(root / PYPROJECT)), None)


def _governing(folder: Path, config_in: Callable[[Path], _Config | None]) -> _Config:
    nearest = None
    for config in filter(None, map(config_in, folders_upwards(folder))):
        if config.diagnostics:  # it may well be meant to hold the table
            return config
        if config.pyproject and config.pyproject.tool("extgen") is not None:
            return config
        nearest = nearest or config
    return nearest or _Config()


def _config_in(folder: Path) -> _Config | None:
    if not os.path.isfile(folder / PYPROJECT):
        return None
    try:
        pyproject = read_pyproject(folder / PYPROJECT)
    except BuildError as error:
        return _Config(None, error.diagnostics)
    return _Config(pyproject, tuple(table_errors(pyproject)))


def folders_upwards(folder: Path) -> Iterator[Path]:
    """A folder and those above it, as far as the root of its repository."""
    for current in (folder, *folder.parents):
        yield current
        if is_repository(current):
            return


def is_repository(folder: Path) -> bool:
    """Whether a folder is the root of a repository, a worktree or a submodule."""
    return any(os.path.exists(f"{folder}/{name}") for name in (".git", ".hg"))
