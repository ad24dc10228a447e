"""The `extgen` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from extgen.codegen.base.diagnostics import BuildError, CommandError
from extgen.codegen.base.missing_tools import missing_tool_message
from extgen.codegen.base.report import print_diagnostics

# Each is a module here that offers add_arguments(parser) and run(arguments).
# Only the chosen one loads.
_COMMANDS = {
    "build": "generate a module from each stub",
    "init": "add settings and a first stub to a project",
    "stub": "convert existing classes to stubs",
    "show": "describe a file written by extgen.save, or a dataset",
}
_ERROR, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a name may not fit the locale
            stream.reconfigure(errors="backslashreplace")
    argv = sys.argv[1:] if argv is None else argv
    try:
        status = _dispatch(argv)
        sys.stdout.flush()
        return status
    except BuildError as error:
        print_diagnostics(error.diagnostics)
        return _ERROR
    except CommandError as error:
        print(f"extgen {argv[0]}: error: {error}", file=sys.stderr)
        return _ERROR
    except ModuleNotFoundError as error:
        if (message := missing_tool_message(error)) is None:
            raise
        print(f"extgen: error: {message}", file=sys.stderr)
        return _ERROR
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more at exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except OSError as error:
        print(f"extgen: error: {error}", file=sys.stderr)
        return _ERROR


def _dispatch(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="extgen",
        description="Generate typed record classes for arrays from annotated stubs.",
        epilog="Exit status: 0 done or up to date, 1 out of date, 2 error.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(metavar="COMMAND")
    chosen = argv[0] if argv else None
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            allow_abbrev=False,
        )
        if name == chosen:
            module = import_module(f"extgen.codegen.commands.{name}")
            module.add_arguments(command)
            # Intermixed, so that paths may stand on both sides of a flag.
            return int(module.run(command.parse_intermixed_args(argv[1:])))
    if parser.parse_args(argv).version:
        from importlib.metadata import version

        print(f"extgen {version('extgen')}")
        return 0
    parser.print_help(sys.stderr)
    return _ERROR
