"""The `extgen stub` command."""

import argparse
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

from extgen.codegen.base.stub_paths import is_stub_path, output_path
from extgen.codegen.stubgen.conversion import Conversion, convert
from extgen.codegen.stubgen.targets import TargetError, find_target
from extgen.storage.atomic_file import atomic_write

_UNSAVED_STUB = "stdout_stub.py"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.description = (
        "Import dataclasses (flax, chex, equinox, tensorclass and ModelOutput ones "
        "too), NamedTuple, attrs or ExtensionType classes "
        "and write their stub. What cannot be carried over is marked TODO(extgen) "
        "and listed on standard error."
    )
    parser.add_argument(
        "target",
        metavar="MODULE[:CLASS]",
        help="such as pkg.module:Point; a module alone stands for all of its classes",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=Path,
        help="write to this NAME_stub.py, not to standard output",
    )
    parser.add_argument(
        "--force", action="store_true", help="overwrite FILE if it exists"
    )


def run(arguments: argparse.Namespace) -> int:
    """Write the stub, and return the exit status."""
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
            conversion = convert(find_target(arguments.target), path)
    except TargetError as error:
        return _fail(str(error))

    if output is None:
        sys.stdout.flush()
        sys.stdout.buffer.write(conversion.text.encode())
    elif output.resolve() in conversion.sources:
        return _fail(f"{arguments.output} is the source of the classes; choose another")
    else:
        try:
            output.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(output) as file:
                file.write(conversion.text.encode())
        except OSError as error:
            return _fail(f"cannot write {arguments.output}: {error.strerror}")
    _report(conversion, output)
    return 0


def _report(conversion: Conversion, output: Path | None) -> None:
    for note in conversion.notes:
        is_unsaved = output is None and note.path.name == _UNSAVED_STUB
        place = "<stdout>" if is_unsaved else _shown(note.path)
        print(f"{place}:{note.line}: warning: {note.message}", file=sys.stderr)
    if output is not None and output_path(output).resolve() in conversion.sources:
        print(
            f"note: this stub generates {_shown(output_path(output))}; move the "
            "original away before you run `extgen build`",
            file=sys.stderr,
        )


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _fail(message: str) -> int:
    print(f"error: {message}", file=sys.stderr)
    return 2
