"""The `extgen stub` command."""

import argparse
import os
import sys
from contextlib import chdir, redirect_stdout
from importlib.util import decode_source
from pathlib import Path

from extgen.codegen.base.diagnostics import CommandError
from extgen.codegen.base.report import print_diff, shown
from extgen.codegen.base.stub_paths import is_stub_path, output_path
from extgen.codegen.stubgen import in_place, transaction
from extgen.codegen.stubgen.drafting import draft
from extgen.codegen.stubgen.loading import load
from extgen.codegen.stubgen.replacing import replace_modules, stub_path
from extgen.codegen.stubgen.source_tree import project_of
from extgen.codegen.stubgen.targets import find_target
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
    if arguments.in_place and arguments.output:
        raise CommandError(
            "--in-place writes each stub beside its module, so it takes no -o"
        )
    if arguments.in_place:
        _convert_in_place(arguments)
    elif arguments.diff or len(arguments.targets) > 1:
        raise CommandError("--diff, and more than one target, need --in-place")
    else:
        _write_draft(arguments)
    return 0


def _write_draft(arguments: argparse.Namespace) -> None:
    given: Path | None = arguments.output
    if given and not is_stub_path(given):
        raise CommandError(
            f"{given} is not a stub's name; call it {given.stem}_stub.py"
        )
    if given and os.path.lexists(given) and not arguments.force:
        raise CommandError(f"{given} exists; pass --force to overwrite it")
    # Made absolute first, since the user's module may change the directory.
    path = (given or Path(_UNSAVED_STUB)).absolute()
    with redirect_stdout(sys.stderr):  # what the module prints is not the stub
        result = draft(find_target(arguments.targets[0]), path)
    if given is None:
        sys.stdout.flush()
        sys.stdout.buffer.write(result.text.encode())
    elif path.resolve() == result.source:
        raise CommandError(f"{given} is the source of the classes; choose another")
    else:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as file:
                file.write(result.text.encode())
        except OSError as error:
            raise CommandError(f"cannot write {given}: {error.strerror}") from None
    for note in result.notes:
        place = "<stdout>" if note.path == path and not given else shown(note.path)
        print(f"{place}:{note.line}: warning: {note.message}", file=sys.stderr)
    if given and output_path(path).resolve() == result.source:
        print(
            f"note: this stub generates {shown(output_path(path))}; move the "
            "original away before you run `extgen build`",
            file=sys.stderr,
        )


def _convert_in_place(arguments: argparse.Namespace) -> None:
    paths = [*map(Path, arguments.targets)]
    root = project_of(paths[0].resolve())
    if not arguments.diff and transaction.undo(root):
        print(transaction.UNDONE, file=sys.stderr)
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with chdir("."):  # the user's modules may change it
            found, notes = in_place.Planner(load(paths)).outcome()
    finally:
        sys.dont_write_bytecode = writes_bytecode
    if arguments.diff:
        for path, each in found.items():
            old, new = decode_source(each.original), decode_source(each.stub)
            print_diff(old, new, path, stub_path(path))
    elif found:
        replace_modules(found, root, arguments.force)
    stream = sys.stderr if arguments.diff else sys.stdout
    for note in notes:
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
