"""The `extgen` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

# Each module offers add_arguments(parser) and run(arguments), and loads only if chosen.
_COMMANDS = {
    "build": ("build_command", "generate a module from each stub"),
    "stub": ("stubgen.command", "write a stub from an existing class"),
    "show": ("show", "describe a file written by extgen.save"),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="extgen")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (module_name, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if name in argv[:1]:
            module = import_module(f"extgen.codegen.{module_name}")
            module.add_arguments(command)
    arguments = parser.parse_args(argv)
    return int(module.run(arguments))
