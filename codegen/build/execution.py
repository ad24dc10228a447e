"""Carrying out a planned build, and telling the user about it."""

import sys

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.base.report import print_diagnostics, print_diff, shown
from extgen.codegen.base.terminal import paint
from extgen.codegen.build.outputs import Change, State, read_module
from extgen.codegen.build.plan import Plan, Request
from extgen.codegen.build.writer import apply_change
from extgen.codegen.render import header

DONE, OUT_OF_DATE, ERROR = 0, 1, 2

_NO_STUBS = "no stubs found; write a NAME_stub.py, or run `extgen init`"


def carry_out(plan: Plan, request: Request) -> int:
    """Write, check or show the plan's changes, and return the exit status."""
    for warning in plan.warnings:
        print(paint("warning:", "yellow", sys.stderr), warning, file=sys.stderr)
    if plan.diagnostics:
        print_diagnostics(plan.diagnostics)
        return ERROR
    if not plan.changes and not request.quiet:
        count = len(plan.modules)
        summary = f"{_modules(count)} up to date" if count else _NO_STUBS
        print(summary, file=sys.stderr if request.diff else sys.stdout)
    if request.writes:
        return _write(plan, request)
    if plan.changes:
        _report_out_of_date(plan.changes, request.diff)
    return OUT_OF_DATE if plan.changes else DONE


def _write(plan: Plan, request: Request) -> int:
    lines, diagnostics = [], plan.diagnostics[:]
    for change in plan.changes:
        try:
            apply_change(change, request.force)
        except BuildError as error:
            diagnostics += error.diagnostics
        else:
            verb = paint("wrote" if change.stub else "removed", "green", sys.stdout)
            lines.append(f"{verb} {shown(change.module)}")
    plan.cache.save()
    # Printed last, so that a closed pipe cannot stop the build half-way.
    if lines and not request.quiet:
        print("\n".join(lines), flush=True)
    print_diagnostics(diagnostics)
    if diagnostics:
        return ERROR
    return OUT_OF_DATE if lines and request.fail_on_change else DONE


def _report_out_of_date(changes: list[Change], diff: bool) -> None:
    stream = sys.stderr if diff else sys.stdout  # a diff keeps its stream to itself
    for change in changes if diff else ():
        sides = read_module(change.module), change.content
        old, new = (header.normalise(e or b"").decode(errors="replace") for e in sides)
        print_diff(old, new, *(None if e is None else change.module for e in sides))
    for change in changes:
        state = paint(change.state.value, "yellow", stream)
        print(f"{shown(change.module)}: {state}", file=stream)
    advice = "run `extgen build`"
    states = {change.state for change in changes}
    if states & {State.EDITED, State.FOREIGN}:
        advice += ", with --force to discard what was written by hand"
    print(f"{_modules(len(changes))} out of date: {advice}", file=stream)


def _modules(count: int) -> str:
    return f"{count} module" + "s" * (count != 1)
