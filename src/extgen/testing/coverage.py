"""A plugin for coverage.py that measures stubs: `plugins = ["extgen.testing.coverage"]`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import FrameType
from typing import Any

import coverage
from coverage.exceptions import ConfigError
from coverage.python import PythonFileReporter

from extgen.codegen.base.stub_paths import is_stub_path, output_path
from extgen.codegen.parse.changed_stub import tree_of
from extgen.codegen.parse.meaning import copies, functions_in, statement_pairs
from extgen.codegen.project.discovery import discover
from extgen.codegen.project.projects import Projects
from extgen.codegen.render.header import stub_of

_SHARED_OPTIONS = (
    "run:relative_files",
    "report:exclude_lines",
    "report:partial_branches",
    "report:partial_branches_always",
)


def coverage_init(registry: Any, options: Any) -> None:
    """coverage.py calls this."""
    plugin = _Plugin()
    registry.add_configurer(plugin)
    registry.add_file_tracer(plugin)


def _is_built(path: Path) -> bool:
    """Whether the file is the stub of a generated module."""
    return is_stub_path(path) and stub_of(output_path(path)) == path


class _Plugin(coverage.CoveragePlugin):
    def configure(self, config: Any) -> None:
        # From Python 3.14 the default core is one that takes no plugins.
        with suppress(ConfigError):  # older versions have no such setting
            config.set_option("run:core", config.get_option("run:core") or "ctrace")
        self._options = {name: config.get_option(name) for name in _SHARED_OPTIONS}
        if config.get_option("run:source"):  # which lists files that never ran too
            stubs = filter(_is_built, discover((), Projects({})).stubs)
            modules = [_as_pattern(str(output_path(each))) for each in stubs]
            config.set_option("run:omit", [*config.get_option("run:omit"), *modules])

    def file_tracer(self, filename: str) -> coverage.FileTracer | None:
        path = Path(filename)
        if _is_built(path):
            return _Tracer(path)
        stub = stub_of(path)
        return _Tracer(stub, path) if stub and stub.exists() else None

    def find_executable_files(self, src_dir: str) -> Iterator[str]:
        for stub in filter(_is_built, Path(src_dir).rglob("*_stub.py*")):
            yield from (str(stub), str(output_path(stub)))

    def file_reporter(self, filename: str) -> coverage.FileReporter:
        return _Reporter(filename, self._settings)

    @cached_property
    def _settings(self) -> coverage.Coverage:
        """What a reporter asks for the user's pragmas."""
        settings = coverage.Coverage(data_file=None, config_file=False)
        for name, value in self._options.items():
            settings.set_option(name, value)
        return settings


def _as_pattern(path: str) -> str:
    return "".join("?" if char in "[]*" else char for char in path)


class _Tracer(coverage.FileTracer):
    """Counts lines for a stub: its own, or those of functions that kept the module's."""

    def __init__(self, stub: Path, module: Path | None = None) -> None:
        self._stub = stub
        self._lines: dict[int, int] | None = None
        if module and (theirs := tree_of(stub)) and (ours := tree_of(module)):
            pairs = [p for each in copies(theirs, ours) for p in statement_pairs(each)]
            self._lines = {here.lineno: there.lineno for here, there in pairs}
        elif module:
            self._lines = {}

    def source_filename(self) -> str:
        return str(self._stub)

    def line_number_range(self, frame: FrameType) -> tuple[int, int]:
        line = frame.f_lineno
        line = line if self._lines is None else self._lines.get(line, -1)
        return line, line


class _Reporter(PythonFileReporter):
    """Of a stub, only the bodies of functions run. A generated module has no lines."""

    @cached_property
    def _bodies(self) -> set[int]:
        tree = tree_of(self.filename) if is_stub_path(Path(self.filename)) else None
        functions = [each for _, each in functions_in(tree)] if tree else []
        return {
            line
            for each in functions
            for line in range(each.body[0].lineno, (each.end_lineno or 0) + 1)
            if line > each.lineno
        }

    def lines(self) -> set[int]:
        return super().lines() & self._bodies

    def excluded_lines(self) -> set[int]:
        return super().excluded_lines() & self._bodies

    def translate_lines(self, lines: Iterable[int]) -> set[int]:
        return super().translate_lines(lines) & self._bodies

    def arcs(self) -> set[tuple[int, int]]:
        return {arc for arc in super().arcs() if not self._bodies.isdisjoint(arc)}

    def exit_counts(self) -> dict[int, int]:
        counts = super().exit_counts()
        return {line: counts[line] for line in counts.keys() & self._bodies}
