"""`extgen build --watch`."""

import os
import sys
from pathlib import Path
from typing import NoReturn

import watchfiles

from extgen.codegen.build.execution import carry_out
from extgen.codegen.build.plan import Plan, Request, plan_build
from extgen.codegen.project.pyproject import PYPROJECT


def watch(request: Request) -> NoReturn:
    """Build, and build again after every change, until interrupted."""
    plan = plan_build(request)
    carry_out(plan, request)
    # --force answers for the edits that the user knew of, not for later ones.
    request = request._replace(force=False)
    if not request.quiet:
        print("watching for changes; press Ctrl-C to stop", flush=True)
    while True:
        plan = _watch_folders(plan, request)


def _watch_folders(plan: Plan, request: Request) -> Plan:
    """Rebuild on changes until the folders to watch are others."""
    folders = _folders_to_watch(plan)
    # Each folder is watched alone: a whole tree may hold environments and datasets.
    batches = watchfiles.watch(
        *folders,
        watch_filter=lambda _, path: _matters(Path(path), folders),
        recursive=False,
        rust_timeout=200,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    try:
        for number, batch in enumerate(batches):
            # The first round catches what changed before the watcher had started.
            if batch or number == 0:
                plan = _rebuild(plan, request)
                # A folder that was replaced, as by a checkout, needs a new watcher.
                is_replaced = any(Path(path) in folders for _, path in batch)
                if is_replaced or _folders_to_watch(plan) != folders:
                    break
    except FileNotFoundError:  # a folder went away just now
        plan = _rebuild(plan, request)
    return plan


def _rebuild(previous: Plan, request: Request) -> Plan:
    plan = plan_build(request)
    has_news = set(plan.diagnostics) != set(previous.diagnostics)
    if has_news or (plan.changes and not plan.diagnostics):
        carry_out(plan, request)
        sys.stdout.flush()
    elif not plan.diagnostics:
        plan.cache.save()
    return plan


def _folders_to_watch(plan: Plan) -> set[Path]:
    # A file that is a link changes where its target is.
    files = {*plan.inputs, *(str(folder / PYPROJECT) for folder in plan.folders)}
    files |= {os.path.realpath(file) for file in files if os.path.islink(file)}
    folders = {*plan.folders, *(Path(os.path.dirname(file)) for file in files)}
    return set(filter(os.path.isdir, folders))


def _matters(path: Path, folders: set[Path]) -> bool:
    if path.name in (PYPROJECT, ".gitignore"):
        return True
    if path.name.startswith(".") or path.name == "__pycache__":
        return False
    return path.suffix in (".py", ".pyi") or path in folders or os.path.isdir(path)
