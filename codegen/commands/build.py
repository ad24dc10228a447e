"""The arguments of `extgen build`."""

import argparse
import atexit
import gc
from contextlib import suppress
from functools import partial
from pathlib import Path

from extgen.codegen.base.diagnostics import CommandError
from extgen.codegen.build.execution import DONE, carry_out
from extgen.codegen.build.parallel import without_blas_threads
from extgen.codegen.build.plan import Request, plan_build
from extgen.codegen.project.configuration import FRAMEWORKS, value_problem


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="a folder or a stub (default: the project's paths, or else this folder)",
    )
    for flag, summary in {
        "--check": "write nothing; list the modules that are out of date",
        "--diff": "write nothing; print what a build would change",
        "--force": "overwrite modules that were edited or written by hand",
        "--watch": "build again whenever a file changes",
        "--fail-on-change": "build, but exit with status 1 if that changed a file",
        "--no-cache": "neither read nor write the cache",
    }.items():
        parser.add_argument(flag, action="store_true", help=summary)
    parser.add_argument(
        "-q", "--quiet", action="store_true", help="print only what is wrong"
    )

    settings = parser.add_argument_group("overrides of [tool.extgen]")
    settings.add_argument(
        "--exclude",
        action="extend",
        type=partial(_checked, "exclude"),
        metavar="PATTERN",
        help="pass over what this .gitignore pattern matches; may be repeated",
    )
    settings.add_argument(
        "--frameworks",
        action="extend",
        type=partial(_checked, "frameworks"),
        metavar="NAME,...",
        help=f"make generated modules enable any of {', '.join(FRAMEWORKS)}",
    )
    settings.add_argument(
        "--line-length",
        type=partial(_checked, "line-length"),
        metavar="N",
        help="the width of generated code",
    )


def run(arguments: argparse.Namespace) -> int:
    """Run the command and return its exit status."""
    options = dict(vars(arguments))
    del options["watch"]
    settings = {n: options.pop(n) for n in ("exclude", "frameworks", "line_length")}
    flags = {name: value for name, value in settings.items() if value is not None}
    request = Request(flags=flags, **options)
    if arguments.watch and not request.writes:
        raise CommandError(
            "--watch writes files, so it cannot go with --check or --diff"
        )

    # Syntax trees are many small objects, which the collector would scan again and again.
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # and once more at the end, for a tenth of a second
    try:
        with without_blas_threads():
            if not arguments.watch:
                return carry_out(plan_build(request), request)
            from extgen.codegen.commands.watch import watch

            with suppress(KeyboardInterrupt):
                watch(request)
            return DONE
    finally:
        gc.set_threshold(*thresholds)


def _checked(setting: str, text: str) -> object:
    """A flag's value, which follows the rules of the setting."""
    value: object = [text]
    if setting == "frameworks":
        value = text.replace(",", " ").split()
    elif setting == "line-length":
        value = int(text) if text.isdecimal() else text
    if problem := value_problem(setting, value):
        is_about_toml = setting == "line-length"  # as the fix is
        raise argparse.ArgumentTypeError(
            problem[0] if is_about_toml else ": ".join(problem)
        )
    return value
