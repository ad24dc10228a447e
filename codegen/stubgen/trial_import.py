"""Imports modules in a process of its own, with some files' text replaced."""

import importlib
import pickle
import subprocess
import sys
import traceback
import typing
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FunctionType, ModuleType
from typing import NamedTuple

from extgen import FieldTypeError, ShapeError, fields
from extgen.codegen.stubgen.overlay import Overlay

Names = dict[str, dict[str, str]]
"""For each module, what each of its globals is."""


class Failure(NamedTuple):
    """Why a module did not import."""

    module: str
    message: str
    lines: list[tuple[Path, str]]
    """The file and the code of each step of its traceback, the innermost last."""
    place: str = ""
    """The class and the field, as in `Tree.value`, if a check refused a value."""
    at: str = ""
    """Where it was raised, to end the message with."""


def import_all(
    modules: Sequence[str], records: Sequence[tuple[str, str]] = ()
) -> tuple[list[Failure], Names]:
    """Import them in this process, and describe those that did import.

    `records` are modules and their classes, whose fields are only judged on first use.
    """
    failures = []
    for name, record in [*((each, "") for each in modules), *records]:
        try:
            with redirect_stdout(sys.stderr):  # what a module prints is no result
                module = importlib.import_module(name)
            if record:
                fields(getattr(module, record))
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # such as SystemExit, or pytest's skip
            message = " ".join(f"{type(error).__name__}: {error}".split())
            frames = traceback.extract_tb(error.__traceback__)
            lines = [(Path(each.filename), each.line or "") for each in frames]
            lines += [(Path(), record)] if record and name in sys.modules else []
            place = error.path if isinstance(error, FieldTypeError | ShapeError) else ""
            at = f" (at {frames[-1].filename}:{frames[-1].lineno})"
            at *= "<frozen" not in at
            failures.append(Failure(name, message, lines, str(place), at))
    failed = {each.module for each in failures}
    loaded = [name for name in modules if is_loaded(name) and name not in failed]
    return failures, {
        module: {name: _meaning(v) for name, v in vars(sys.modules[module]).items()}
        for module in loaded
    }


def is_loaded(module: str) -> bool:
    """A package that fails leaves behind the modules that it had imported by then."""
    package = module.rpartition(".")[0]
    return module in sys.modules and (not package or is_loaded(package))


def _meaning(value: object) -> str:
    if type(value).__module__ == "typing":  # its `Iterable` stands for the real one
        value = typing.get_origin(value) or value
    if issubclass(type(value), type | FunctionType):
        return f"{value.__module__}.{getattr(value, '__name__', '')}"
    return getattr(value, "__name__", "") if type(value) is ModuleType else ""


def import_apart(
    modules: Sequence[str],
    contents: Mapping[str, tuple[Path, bytes]],
    records: Sequence[tuple[str, str]],
) -> tuple[list[Failure], Names]:
    """As `import_all`, in a new process that sees other contents in some modules' files."""
    with TemporaryDirectory() as folder:
        exchange = Path(folder, "exchange")
        overlay = Overlay(contents, Path(folder))
        exchange.write_bytes(pickle.dumps((sys.path, overlay, modules, records)))
        code = f"import sys, {__name__} as trial; trial.serve(sys.argv.pop())"
        command = [sys.executable, "-BP", "-c", code, str(exchange)]
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
        if done.returncode:
            reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            message = f"Python ended with status {done.returncode}. {reason}"
            return [Failure(modules[0], message, [])], {}
        return pickle.loads(exchange.read_bytes())  # type: ignore[no-any-return]


def serve(exchange: str) -> None:
    """The other process's half of `import_apart`."""
    sys.path[:], overlay, modules, records = pickle.loads(Path(exchange).read_bytes())
    overlay.install()
    failures, names = import_all(modules, records)
    for each in failures:
        each.lines[:] = [(overlay.originals.get(p, p), code) for p, code in each.lines]
    Path(exchange).write_bytes(pickle.dumps((failures, names)))
