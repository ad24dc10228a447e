"""Finds the files that in-place conversion may change, and those that may use their classes."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.base.stub_paths import is_stub_path, output_path
from extgen.codegen.project.discovery import NEVER_SOURCE, may_hold_source
from extgen.codegen.project.projects import folders_upwards, is_repository
from extgen.codegen.render import header

_TESTS = re.compile(r"tests?|test_.*|.*_tests?|conftest|setup|__main__")


@dataclass
class SourceTree:
    """Every path is absolute."""

    asked: list[Path]
    """The files that were asked for, less stubs, generated modules and a folder's tests."""
    modules: dict[Path, str]
    """The module of each file of their projects. A stub stands for its output."""

    @cached_property
    def _packages(self) -> set[str]:
        return {self.modules[each].split(".")[0] for each in self.asked}

    def importable(self, path: Path) -> bool:
        """Whether it is part of a package that is converted, and no test or script."""
        parts = self.modules[path].split(".")
        is_inside = parts[0] in self._packages and path.parent != import_root(path)
        return is_inside and not any(map(_TESTS.fullmatch, parts[1:]))


def source_tree(paths: Sequence[Path]) -> SourceTree:
    """Raises `BuildError` for a path that is no Python."""
    _is_package.cache_clear()
    asked = []
    around: dict[Path, None] = {}
    for given in paths:
        path = given.resolve()
        is_module = path.suffix == ".py" and path.is_file()
        files = [path] if is_module else _python_files(path)
        if not files:
            problem = "holds no Python" if path.is_dir() else "is not a Python file"
            problem = problem if path.exists() else "does not exist"
            fix = "name a .py file, or the folder of a package"
            raise BuildError(Diagnostic(given, 0, 0, f"this path {problem}", fix))
        for file in files:
            inside = () if is_module else file.relative_to(path).with_suffix("").parts
            is_ours = is_stub_path(file) or header.stub_of(file)
            if not (is_ours or any(map(_TESTS.fullmatch, inside))):
                asked.append(file)
        around[project_of(files[0])] = around[path] = None
    files = [*asked, *(f for root in around for f in _python_files(root))]
    modules = {f: module_name(f) for f in files if not header.stub_of(f)}
    return SourceTree(list(dict.fromkeys(asked)), modules)


def _python_files(top: Path) -> list[Path]:
    found = []
    for folder, folders, names in os.walk(top):
        if Path(folder) == top or may_hold_source(Path(folder), {*folders, *names}):
            found += [Path(folder, name) for name in names if name.endswith(".py")]
            folders[:] = [e for e in folders if e[0] != "." and e not in NEVER_SOURCE]
        else:
            folders.clear()
    return sorted(each for each in found if not each.is_symlink())


def project_of(path: Path) -> Path:
    """The repository or the project around a path; failing those, its package."""
    path = path / "__init__.py" if path.is_dir() else path
    for folder in folders_upwards(path.parent):
        if folder.name in ("site-packages", "dist-packages"):
            break
        if is_repository(folder) or (folder / "pyproject.toml").exists():
            return folder
    return _top_package(path) or path.parent


def import_root(path: Path) -> Path:
    """The folder that must be on `sys.path` to import the file."""
    return (_top_package(path) or path).parent


def module_name(path: Path) -> str:
    """The name under which the file, or a stub's output, is imported."""
    module = output_path(path) if is_stub_path(path) else path
    parts = module.relative_to(import_root(path)).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def _top_package(path: Path) -> Path | None:
    return min(filter(_is_package, folders_upwards(path.parent)), default=None)


@cache
def _is_package(folder: Path) -> bool:
    """A namespace package shows only in how its modules import each other."""
    if not folder.name.isidentifier() or (folder / "pyproject.toml").exists():
        return False
    if (folder / "__init__.py").exists():
        return True
    if (folder / folder.name).exists() or (folder / f"{folder.name}.py").exists():
        return False
    name = re.escape(folder.name)
    pattern = re.compile(rf"^(from \.|from {name}[. ]|import {name}\.)".encode(), re.M)
    files = [each for each in folder.glob("*.py") if os.access(each, os.R_OK)]
    imports_itself = any(pattern.search(each.read_bytes()) for each in files)
    return imports_itself and not is_repository(folder)
