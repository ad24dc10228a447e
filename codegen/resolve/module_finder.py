"""Finds the project's modules on disk, as seen from one stub, without importing any."""

import ast
import os
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from extgen.codegen.base.stub_paths import STUB_ENDINGS, is_stub_path, output_path
from extgen.codegen.model import Symbol
from extgen.codegen.parse.source_file import SourceFile
from extgen.codegen.parse.sources import EXISTS, Sources
from extgen.codegen.resolve.bindings import Bound, bindings_in

_NEVER_IN_THE_PROJECT = sys.stdlib_module_names | {
    "extgen",
    "jax",
    "jaxtyping",
    "ml_dtypes",
    "numpy",
    "tensorflow",
    "torch",
    "typing_extensions",
}
_ROOT_MARKERS = ("pyproject.toml", "setup.py", ".git")


class Module:
    """A module of the project: a file, a stub's output, or a namespace folder."""

    def __init__(
        self, finder: "ModuleFinder", path: Path, name: str, generated: bool
    ) -> None:
        self.finder = finder
        self.path = path
        """What to read: the stub, for a generated module."""
        self.generated = generated
        if generated:
            name = name.removesuffix("_stub")
        self.home = output_path(path) if generated else path
        """What Python imports."""
        self.symbol = Symbol(name, "", self.home)
        self.ancestries: dict[ast.ClassDef, Any] = {}
        self.lineages: dict[ast.ClassDef, Any] = {}
        """What has been worked out about its classes."""
        self.alike_imports: set[tuple[str, int]] = set()
        """The names whose first so many conditional imports proved to be one thing."""
        self.is_namespace = path.suffix not in (".py", ".pyi")

    @property
    def folder(self) -> Path | None:
        """Where its submodules are, if it is a package."""
        if self.is_namespace:
            return self.path
        return self.path.parent if self.path.stem == "__init__" else None

    @cached_property
    def source(self) -> SourceFile:
        """The parsed file. Raises `BuildError`."""
        return self.finder.parse(self.path)

    @cached_property
    def bindings(self) -> dict[str, list[Bound]]:
        """Each top-level name's bindings, in order."""
        return {} if self.is_namespace else bindings_in(self.source.tree.body)

    @property
    def imports(self) -> list[Bound]:
        """The bindings that its imports make."""
        return [b for each in self.bindings.values() for b in each if b.alias]


class ModuleFinder:
    """The modules that one stub can reach, and a record of every path consulted."""

    def __init__(
        self, stub: Path, sources: Sources, declares_stubs: Callable[[Module], bool]
    ) -> None:
        self.inputs: dict[Path, str | None] = {}
        self.borrowed: list[Symbol] = []
        """What `Place.borrow` has noted, until the class that it was for takes it."""
        self.sources = sources
        self._declares_stubs = declares_stubs
        self.stub = Module(self, stub, "", generated=True)
        self._modules: dict[Path, Module] = {stub: self.stub}
        self._absolute: dict[str, Module | None] = {}

    def parse(self, path: Path) -> SourceFile:
        """Parse a file, noting that the result depends on it."""
        try:
            return self.sources.parse(path)
        finally:
            self.inputs[path] = self.sources.fingerprint(path)

    def _exists(self, path: Path) -> bool:
        found = self.sources.exists(path)
        self.inputs.setdefault(path, EXISTS if found else None)
        return found

    def take_borrowed(self, start: int) -> list[Symbol]:
        """Remove and return what has been borrowed since there were so many."""
        taken, self.borrowed[start:] = self.borrowed[start:], []
        return taken

    def find(self, importer: Module, name: str, level: int = 0) -> Module | None:
        """The module that an import names, or None if it is outside the project."""
        if level == 0:
            if name not in self._absolute:
                self._absolute[name] = self._find_absolute(name)
            return self._absolute[name]
        if level > len(importer.path.parents):
            return None
        base = importer.path.parents[level - 1].joinpath(*name.split("."))
        return self._module_at(base, self.rebased(importer, name, level), not name)

    def home_of(self, symbol: Symbol) -> Module | None:
        """The module that defines a symbol which has been resolved."""
        return next((m for m in self._modules.values() if m.home == symbol.home), None)

    def submodule(self, package: Module, name: str) -> Module | None:
        """The module of this name inside a package."""
        if package.folder is None:
            return None
        prefix = package.symbol.module
        dotted = prefix + name if prefix.endswith(".") else f"{prefix}.{name}"
        return self._module_at(package.folder / name, dotted)

    def rebased(self, importer: Module, name: str, level: int) -> str:
        """Another module's import, spelled as the stub would have to spell it."""
        if level == 0:
            return name
        own = importer.symbol.module
        steps = level - (importer.folder is not None)
        if own and not own.startswith(".") and own.count(".") >= steps:
            return f"{own.rsplit('.', steps)[0]}.{name}".rstrip(".")
        folder = importer.path.parents[min(level, len(importer.path.parents)) - 1]
        route = Path(os.path.relpath(folder, self.stub.path.parent)).parts
        down = [part for part in (*route, name) if part not in ("..", "")]
        return "." * (1 + route.count("..")) + ".".join(down)

    def _find_absolute(self, name: str) -> Module | None:
        parts = name.split(".")
        if parts[0] in _NEVER_IN_THE_PROJECT:
            return None
        # A folder above the stub may be a namespace package, which has no marker.
        named = [p.parent for p in self.stub.path.parents if p.name == parts[0]]
        namespace = None
        for root in [self._roots[0], *named, *self._roots[1:]]:
            found = self._module_at(root.joinpath(*parts), name)
            if found is not None and not found.is_namespace:
                return found
            namespace = namespace or found
        return namespace

    @cached_property
    def _roots(self) -> list[Path]:
        """Where absolute imports may start: from the stub's package up to the project."""
        folders = list(self.stub.path.parents)
        while len(folders) > 1 and self._exists(folders[0] / "__init__.py"):
            del folders[0]
        for count, folder in enumerate(folders, 1):
            if any(self._exists(folder / marker) for marker in _ROOT_MARKERS):
                return [*folders[:count], folder / "src"]
        return folders[:1]

    def _module_at(
        self, base: Path, name: str, only_package: bool = False
    ) -> Module | None:
        is_folder = self._exists(base)
        if is_folder and self._exists(base / "__init__.py"):
            return self._module(base / "__init__.py", name)
        if not only_package:
            # The stub comes before its output, which may be stale or not yet written.
            for ending in STUB_ENDINGS:
                path = base.with_name(base.name + ending)
                if self._exists(path):
                    module = self._module(path, name + "_stub")
                    if module.generated:
                        return module
            for ending in (".py", ".pyi"):
                if self._exists(path := base.with_name(base.name + ending)):
                    return self._module(path, name)
        return self._module(base, name) if is_folder else None

    def _module(self, path: Path, name: str) -> Module:
        if path not in self._modules:
            # Stubs may import each other, so one counts as a stub while it is examined.
            module = self._modules[path] = Module(self, path, name, is_stub_path(path))
            if module.generated and not self._declares_stubs(module):
                self._modules[path] = Module(self, path, name, generated=False)
        return self._modules[path]
