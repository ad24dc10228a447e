"""`extgen build`."""

import argparse
import os
import sys
from pathlib import Path

from extgen.codegen import formatting, header
from extgen.codegen.stub_paths import is_stub_path, output_path
from extgen.runtime.atomic_file import atomic_write


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("paths", nargs="*", type=Path, default=[Path()])
    parser.add_argument("--force", action="store_true")


def run(arguments: argparse.Namespace) -> int:
    """Run the command and return its exit status."""
    from extgen.codegen.pipeline import translate
    from extgen.codegen.sources import Sources

    sources, status = Sources(), 0
    for path in arguments.paths:
        found = path.rglob("*_stub.py*") if path.is_dir() else [path]
        for stub in sorted(filter(is_stub_path, found)):
            result = translate(stub.resolve(), sources)
            for error in result.diagnostics:
                status = 2
                print(
                    f"{os.path.relpath(error.path)}:{error.line}:{error.column}: "
                    f"error: {error.message}\n    {error.source_line}\n"
                    f"  fix: {error.fix}",
                    file=sys.stderr,
                )
            if result.code is None:
                continue
            draft = formatting.take_apart(result.code)
            pieces = [formatting.format_piece(piece, 88) for piece in draft.pieces]
            body = formatting.put_together(draft, pieces)
            source = header.source_hash(stub, result.code, 88)
            with atomic_write(output_path(stub)) as file:
                file.write(header.add_header(stub, source, body))
            print(f"wrote {os.path.relpath(output_path(stub))}")
    return status
