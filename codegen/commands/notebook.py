"""The `%%extgen` cell magic: a cell is a stub, and running it defines its classes."""

import ast
import builtins
import dataclasses
import re
import sys
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from IPython.core.error import UsageError

from extgen.codegen.base.diagnostics import Diagnostic
from extgen.codegen.base.missing_tools import missing_tool_message
from extgen.codegen.base.report import format_diagnostic
from extgen.codegen.commands.notebook_names import (
    UNSEEN_MODULE,
    Preamble,
    names_bound_in,
    names_declared_with,
    overwritten_names,
    preamble_of,
)
from extgen.codegen.project.projects import Project, Projects

_cell_numbers = count(1)


def load_ipython_extension(shell: Any) -> None:
    """Register `%%extgen`. IPython calls this for `%load_ext extgen`."""
    # After `%reload_ext`, the classes of earlier cells must still serve as parents.
    if shell.find_cell_magic("extgen") is None:
        shell.register_magic_function(_Notebook(shell).extgen, "cell")


class _Cell:
    """A cell's values as they were when it ran, which later cells may inherit.

    Only the cell's own classes keep it alive, so it goes when the last of them does.
    """

    def __init__(self, defined: dict[str, Any], used: list[Any]) -> None:
        self.defined = defined
        self.used = used
        """What its declarations take from earlier cells."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return tuple, ()  # a class that is pickled by value leaves its cell behind


class _Notebook:
    """Builds each cell as a stub that exists only in memory.

    The stub begins with imports of the notebook's names. What they import from is in
    memory too: source for the build to read, and modules for the result to run against.
    """

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._files: dict[str, bytes] = {}
        self._stub_modules: WeakKeyDictionary[type, str] = WeakKeyDictionary()
        self._cells: WeakValueDictionary[str, _Cell] = WeakValueDictionary()
        self._texts: dict[str, None] = {}

    def extgen(self, line: str, cell: str) -> None:
        """Treat the cell as a stub, and define the classes generated from it.

        `%%extgen --show` also prints the generated code.
        """
        if line.split() not in ([], ["--show"]):
            raise UsageError(f"%%extgen takes only --show, not {line.strip()!r}")
        project = Projects({}).of(Path.cwd())
        _raise_for(project.diagnostics)
        self._forget_unused_cells()
        module = f"_extgen_cell_{next(_cell_numbers)}"
        cell = re.sub(r"\r\n?", "\n", cell)
        try:
            code = self._generate(module, cell, project)
        except ModuleNotFoundError as error:
            if message := missing_tool_message(error):
                raise UsageError(message) from None
            raise
        if line.split():
            print(code, end="")
        self._run(module, cell, code)
        self._texts.pop(cell, None)  # so that the latest comes last
        self._texts[cell] = None

    def _forget_unused_cells(self) -> None:
        for file in list(self._files):
            module = file.rpartition("_")[0]
            if module not in self._cells:
                del self._files[file]
                sys.modules.pop(module, None)
                sys.modules.pop(f"{module}_aliases", None)

    def _generate(self, module: str, cell: str, project: Project) -> str:
        namespace = self._shell.user_ns
        history = [*self._shell.history_manager.input_hist_parsed, *self._texts]
        # Generated code uses built-ins and binds names that the cell does not mention.
        # It keeps clear of the notebook's own once the stub imports them.
        rivals = set(vars(builtins)) - set(self._shell.user_ns_hidden)
        while True:
            preamble = preamble_of(cell, rivals, namespace, history, self._stub_modules)
            code = self._translate(module, cell, preamble, project)
            spoken_for = {*preamble.imports, *preamble.definitions, *rivals}
            clashes = tuple(overwritten_names(code, cell, namespace) - spoken_for)
            if not clashes:
                return code
            rivals |= {name for name in namespace if name.startswith(clashes)}

    def _translate(
        self, module: str, cell: str, preamble: Preamble, project: Project
    ) -> str:
        from extgen.codegen.parse.sources import Sources
        from extgen.codegen.render.pipeline import translate

        imports = list(preamble.imports.values())
        self._files[f"{module}_aliases.py"] = "\n".join(
            [*imports, *preamble.definitions.values(), ""]
        ).encode()
        imports += [
            f"from {module}_aliases import {name}" for name in preamble.definitions
        ]

        lines = cell.split("\n")
        start = _first_ordinary_line(cell)
        text = "\n".join([*lines[:start], *imports, *lines[start:]])
        # The BOM overrides any comment that looks like a coding declaration.
        self._files[f"{module}_stub.py"] = text.encode("utf-8-sig")

        folder = Path.cwd()
        stub = folder / f"{module}_stub.py"
        sources = Sources({folder / name: data for name, data in self._files.items()})
        result = translate(
            stub, sources, project.frameworks, project.line_length, is_file=False
        )

        def in_the_cell(error: Diagnostic) -> Diagnostic:
            if error.path.name not in self._files:
                return error
            if error.path != stub:
                return dataclasses.replace(error, path=Path("<earlier cell>"), line=0)
            line = error.line if error.line <= start else error.line - len(imports)
            # The cell's first line is the magic's own.
            return dataclasses.replace(
                error, path=Path("<cell>"), line=max(line, 0) + 1
            )

        _raise_for(tuple(map(in_the_cell, result.diagnostics)))
        if result.code is None:
            raise UsageError(
                "this cell declares no stub class: derive one from extgen.RecordStub "
                "or extgen.OptionsStub, and import that first"
            )
        return result.code

    def _run(self, module: str, cell: str, code: str) -> None:
        namespace = self._shell.user_ns
        for name in (UNSEEN_MODULE, module, f"{module}_aliases"):
            sys.modules[name] = self._view(name)
        aliases = self._files[f"{module}_aliases.py"].decode()
        used = [namespace.get(name) for name in names_declared_with(cell, aliases)]
        # Under this name, tracebacks and `inspect` can show the generated lines.
        filename = self._shell.compile.cache(code)
        exec(self._shell.compile(code, filename, "exec"), namespace)
        # Later cells may rebind these names, and yet inherit from what they are now.
        defined = {n: namespace[n] for n in names_bound_in(cell) if n in namespace}
        kept = self._cells[module] = _Cell(defined, used)
        for node in ast.parse(code).body:
            if isinstance(node, ast.ClassDef) and isinstance(
                defined.get(node.name), type
            ):
                self._stub_modules[defined[node.name]] = f"{module}_stub"
                type.__setattr__(defined[node.name], "__extgen_cell__", kept)

    def _view(self, name: str) -> ModuleType:
        """A module of a cell's values and the notebook's, which keeps none alive."""

        def look_up(attribute: str) -> object:
            cell = self._cells.get(name)
            for values in (cell.defined if cell else {}, self._shell.user_ns):
                if attribute in values and not attribute.startswith("__"):
                    return values[attribute]
            raise AttributeError(f"the notebook has no name {attribute!r}")

        module = ModuleType(name)
        vars(module)["__getattr__"] = look_up
        return module


def _first_ordinary_line(cell: str) -> int:
    """How many lines must stay ahead of any import: those up to `__future__` ones."""
    futures = re.finditer(r"(?m)^from +__future__ +import *(\([^)]*\))?.*", cell)
    return max((cell.count("\n", 0, found.end()) + 1 for found in futures), default=0)


def _raise_for(diagnostics: tuple[Diagnostic, ...]) -> None:
    if diagnostics:
        errors = (format_diagnostic(e, sys.stderr) for e in sorted(set(diagnostics)))
        # IPython shows this error without a traceback.
        raise UsageError("\n".join(["the cell could not be built", *errors]))
