"""Replaces modules by their stubs and what those generate, if nothing would be lost."""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.project.git_files import ask_git
from extgen.codegen.stubgen.transaction import write_all


class Replacement(NamedTuple):
    """What becomes of one module."""

    original: bytes
    stub: bytes
    generated: bytes
    classes: list[str]


def stub_path(module: Path) -> Path:
    """The stub that generates a module."""
    return module.with_name(f"{module.stem}_stub.py")


def check_names(stubs: Iterable[Path]) -> None:
    """Raise `BuildError` if anything stands where a stub must go, or would hide it."""
    names = [stub.with_suffix(end) for stub in stubs for end in (".py", ".pyi", "")]
    message = "a stub needs this name, but it is taken"
    fix = "rename or delete it; no file has changed"
    if taken := list(filter(os.path.lexists, names)):
        raise BuildError(*(Diagnostic(path, 0, 0, message, fix) for path in taken))


def replace_modules(
    replacements: Mapping[Path, Replacement], root: Path, force: bool
) -> None:
    """Write each stub and its module. Raises `BuildError`, with no file changed."""
    errors = []
    for path, each in replacements.items():
        if path.read_bytes() != each.original:
            message = "this file changed while it was being converted"
            errors.append(Diagnostic(path, 0, 0, message, "run the command again"))
        elif not force and (error := _unrecoverable(path)):
            errors.append(error)
    if errors:
        raise BuildError(*errors)
    stubs = {stub_path(path): each.stub for path, each in replacements.items()}
    write_all(
        stubs | {path: each.generated for path, each in replacements.items()}, root
    )
    for path in replacements:
        with suppress(OSError):  # some mounts have no modes
            shutil.copymode(path, stub_path(path))


def _unrecoverable(path: Path) -> Diagnostic | None:
    """The error for a file whose content git could not bring back."""
    # `git status` can be told to overlook a change, and the hashes cannot.
    stored = ask_git(path.parent, "rev-parse", f":./{path.name}")[0]
    for filters in ([], ["--no-filters"]) if stored else ():
        if stored == ask_git(path.parent, "hash-object", *filters, "--", path.name)[0]:
            return None
    state = "has changes that git does not hold" if stored else "is not in git"
    fix = "commit it first, or pass --force"
    return Diagnostic(path, 0, 0, f"this file would be replaced, and {state}", fix)
