"""Working out everything that a build must change, before anything is changed."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.base.report import shown
from extgen.codegen.base.stub_paths import output_path
from extgen.codegen.base.terminal import with_progress
from extgen.codegen.build.cache import Cache
from extgen.codegen.build.lost_classes import lost_classes
from extgen.codegen.build.outputs import Change, refusal, state_of
from extgen.codegen.build.parallel import map_on_cores
from extgen.codegen.build.translator import Outcome, Translator
from extgen.codegen.project.discovery import discover
from extgen.codegen.project.projects import Project, Projects
from extgen.codegen.render import header


class Request(NamedTuple):
    """What the user asked a build for."""

    paths: Sequence[Path] = ()
    flags: Mapping[str, object] = {}
    """Settings that override those of every `pyproject.toml`."""
    check: bool = False
    diff: bool = False
    force: bool = False
    fail_on_change: bool = False
    no_cache: bool = False
    quiet: bool = False
    spare_orphans: bool = False

    @property
    def writes(self) -> bool:
        """Whether files are to be changed."""
        return not (self.check or self.diff)


class Plan(NamedTuple):
    """What a build found. With any diagnostics, nothing may be changed."""

    modules: dict[Path, Path]
    """The stub of each module that should exist."""
    changes: list[Change]
    diagnostics: list[Diagnostic]
    warnings: list[str]
    folders: set[Path]
    """Where a new file could be a stub or hold settings."""
    inputs: set[str]
    """The paths that the stubs' translations read or looked for."""
    cache: Cache


def plan_build(request: Request) -> Plan:
    """Compare the modules with their stubs. Writes nothing."""
    projects = Projects(request.flags)
    cache = Cache(_cache_parent(request, projects))
    found = discover(request.paths, projects)
    plan = Plan({}, [], found.diagnostics, found.warnings, found.folders, set(), cache)
    try:
        outcomes = _outcomes(found.stubs, cache, request.quiet)
    except BuildError as error:
        return plan._replace(diagnostics=[*plan.diagnostics, *error.diagnostics])
    for stub, outcome in sorted(outcomes.items()):
        plan.inputs.update(outcome.inputs)
        plan.diagnostics.extend(outcome.diagnostics)
        if outcome.source:
            _claim_module(plan, stub)
        if outcome.content and plan.modules[output_path(stub)] == stub:
            _compare(plan, request, output_path(stub), stub, outcome)
    orphans = found.orphans | set(map(output_path, outcomes))
    orphans -= {
        output_path(s) for s, o in outcomes.items() if o.source or o.diagnostics
    }
    for module in [] if request.spare_orphans else sorted(orphans):
        _compare(plan, request, module, None, Outcome(None, {}))
    return plan


def _cache_parent(request: Request, projects: Projects) -> Path | None:
    if request.no_cache:
        return None
    first = Path(os.path.realpath(request.paths[0] if request.paths else "."))
    folder = first if os.path.isdir(first) else first.parent
    return projects.of(folder).root or folder


def _outcomes(
    stubs: Mapping[Path, Project], cache: Cache, quiet: bool
) -> dict[Path, Outcome]:
    """The cache's, where the module is as that says. The other stubs are translated."""
    outcomes = {}
    for stub, project in stubs.items():
        known = cache.get(stub, project)
        with suppress(BuildError):  # met again, and reported, after the translation
            if known and not state_of(output_path(stub), known.source):
                outcomes[stub] = known
    jobs = [(stub, stubs[stub]) for stub in sorted(stubs.keys() - outcomes.keys())]
    results = map_on_cores(Translator(), jobs)
    if not quiet:
        results = with_progress(results, len(jobs), "building")
    for (stub, project), outcome in zip(jobs, results, strict=True):
        outcomes[stub] = outcome
        if not outcome.diagnostics:
            cache.put(stub, project, outcome)
    return outcomes


def _claim_module(plan: Plan, stub: Path) -> None:
    module = output_path(stub)
    if os.path.isfile(os.path.join(module.with_suffix(""), "__init__.py")):
        plan.warnings.append(
            f"{shown(module)} cannot be imported, since the package "
            f"{module.stem} beside it has the same name; rename {stub.name}"
        )
    rival = plan.modules.setdefault(module, stub)
    if rival != stub:
        message = f"both this stub and {rival.name} would generate {module.name}"
        fix = "delete or rename one of them"
        plan.diagnostics.append(Diagnostic(stub, 1, 1, message, fix))


def _compare(
    plan: Plan, request: Request, module: Path, stub: Path | None, outcome: Outcome
) -> None:
    try:
        state = state_of(module, outcome.source)
    except BuildError as error:
        plan.diagnostics.extend(error.diagnostics)
        return
    if state is None:
        return
    change = Change(module, stub, state, outcome.content)
    plan.changes.append(change)
    if request.writes and (refused := refusal(change, request.force)):
        plan.diagnostics.append(refused)
    if stub is None and (former := header.stub_of(module)):
        plan.diagnostics.extend(lost_classes(former, module))
