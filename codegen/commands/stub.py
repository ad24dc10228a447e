"""The `extgen stub` command."""

import argparse
import difflib
import os
import sys
from contextlib import chdir, redirect_stdout
from importlib.util import decode_source
from pathlib import Path

from extgen.codegen.base.report import shown
from extgen.codegen.base.stub_paths import is_stub_path, output_path
from extgen.codegen.build.translator import module_content
from extgen.codegen.stubgen import in_place, transaction
from extgen.codegen.stubgen.drafting import Draft, draft
from extgen.codegen.stubgen.loading import load
from extgen.codegen.stubgen.replacing import (
    Replacement,
    replace_modules,
    stub_path,
)
from extgen.codegen.stubgen.source_tree import project_of
from extgen.codegen.stubgen.targets import TargetError, find_target
from extgen.storage.atomic_file import atomic_write

_UNSAVED_STUB = "stdout_stub.py"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.description = (
        "Import dataclasses (flax, chex, equinox, tensorclass and ModelOutput ones "
        "too), NamedTuple, attrs or ExtensionType classes and write their stub. "
        "With --in-place, convert whole files and build them, so that no importer changes."
    )
    parser.add_argument(
        "targets",
        nargs="+",
        metavar="MODULE[:CLASS]",
        help="such as pkg.module:Point; with --in-place, the paths of files or packages",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=Path,
        help="write to this NAME_stub.py, not to standard output",
    )
    for flag, summary in {
        "--in-place": "turn each NAME.py into NAME_stub.py, and generate NAME.py from it",
        "--diff": "with --in-place: write nothing; print how each stub would differ",
        "--force": "overwrite FILE, or replace files that git could not bring back",
    }.items():
        parser.add_argument(flag, action="store_true", help=summary)


def run(arguments: argparse.Namespace) -> int:
    """Write the stubs, and return the exit status."""
    if arguments.in_place:
        if arguments.output:
            return _fail(
                "--in-place writes each stub beside its module, so it takes no -o"
            )
        return _convert_in_place(arguments)
    if arguments.diff or len(arguments.targets) > 1:
        return _fail("--diff, and more than one target, need --in-place")
    # Made absolute first, since the user's module may change the directory.
    output: Path | None = arguments.output and arguments.output.absolute()
    if output is not None:
        if not is_stub_path(output):
            name = f"{output.stem}_stub.py"
            return _fail(f"{arguments.output} is not a stub's name; call it {name}")
        if os.path.lexists(output) and not arguments.force:
            return _fail(f"{arguments.output} exists; pass --force to overwrite it")
    path = output or Path.cwd() / _UNSAVED_STUB
    try:
        with redirect_stdout(sys.stderr):  # what the module prints is not the stub
            result = draft(find_target(arguments.targets[0]), path)
    except TargetError as error:
        return _fail(str(error))

    if output is None:
        sys.stdout.flush()
        sys.stdout.buffer.write(result.text.encode())
    elif output.resolve() == result.source:
        return _fail(f"{arguments.output} is the source of the classes; choose another")
    else:
        try:
            output.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(output) as file:
                file.write(result.text.encode())
        except OSError as error:
            return _fail(f"cannot write {arguments.output}: {error.strerror}")
    _report(result, output)
    return 0


def _convert_in_place(arguments: argparse.Namespace) -> int:
    paths = [*map(Path, arguments.targets)]
    root = project_of(paths[0].resolve())
    if not arguments.diff and transaction.undo(root):
        print(transaction.UNDONE, file=sys.stderr)
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with chdir("."):  # the user's modules may change it
            outcome = in_place.Planner(load(paths), module_content).outcome()
    finally:
        sys.dont_write_bytecode = writes_bytecode
    found = outcome.replacements
    if arguments.diff:
        for path, each in found.items():
            _print_diff(path, each)
    elif found:
        replace_modules(found, root, arguments.force)
    stream = sys.stderr if arguments.diff else sys.stdout
    for note in (*sorted(outcome.unchecked), *sorted(outcome.left)):
        print(f"{shown(note.path)}:{note.line}: {note.message}", file=stream)
    verb = "would convert" if arguments.diff else "converted"
    for path, each in found.items():
        names = ", ".join(each.classes)
        print(f"{verb} {shown(path)} to {stub_path(path).name}: {names}", file=stream)
    if not found:
        print("nothing to convert", file=stream)
    elif not arguments.diff:
        print(
            "Their instances are now immutable, and each field that is not marked Dynamic "
            "or Static is checked.\nRun your tests, and add extgen to your dependencies. "
            "From now on, edit the stubs and run `extgen build`."
        )
    return 0


def _print_diff(path: Path, replacement: Replacement) -> None:
    old, new = (
        decode_source(data).splitlines(keepends=True)
        for data in (replacement.original, replacement.stub)
    )
    names = shown(path), shown(stub_path(path))
    for line in difflib.unified_diff(old, new, *names):
        print(line.removesuffix("\n"))


def _report(result: Draft, output: Path | None) -> None:
    for note in result.notes:
        is_unsaved = output is None and note.path.name == _UNSAVED_STUB
        place = "<stdout>" if is_unsaved else shown(note.path)
        print(f"{place}:{note.line}: warning: {note.message}", file=sys.stderr)
    if output is not None and output_path(output).resolve() == result.source:
        print(
            f"note: this stub generates {shown(output_path(output))}; move the "
            "original away before you run `extgen build`",
            file=sys.stderr,
        )


def _fail(message: str) -> int:
    print(f"error: {message}", file=sys.stderr)
    return 2
