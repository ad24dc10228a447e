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
from extgen.codegen.build.cache import Cache, Entry, settings_key
from extgen.codegen.build.lost_classes import lost_classes
from extgen.codegen.build.outputs import Change, refusal, state_of
from extgen.codegen.build.parallel import WorkerDied, map_on_cores
from extgen.codegen.build.translator import Translator
from extgen.codegen.project.discovery import Discovery, discover
from extgen.codegen.project.projects import Projects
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
    use_cache: bool = True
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
        _Planner(request, found, plan).fill()
    except WorkerDied:
        message = "a worker process was ended by the system, perhaps for lack of memory"
        plan.diagnostics.append(Diagnostic(Path.cwd(), 0, 0, message, "build again"))
    return plan


def _cache_parent(request: Request, projects: Projects) -> Path | None:
    if not request.use_cache:
        return None
    first = Path(os.path.realpath(request.paths[0] if request.paths else "."))
    folder = first if os.path.isdir(first) else first.parent
    return projects.of(folder).root or folder


class _Planner:
    def __init__(self, request: Request, found: Discovery, plan: Plan) -> None:
        self._request = request
        self._found = found
        self._plan = plan
        self._entries: dict[Path, Entry] = {}
        self._contents: dict[Path, bytes | None] = {}
        self._broken: set[Path] = set()

    def fill(self) -> None:
        self._translate([s for s in sorted(self._found.stubs) if not self._recall(s)])
        self._assign_modules()
        for module, stub in self._plan.modules.items():
            if stub in self._contents:
                self._compare(module, stub)
        if not self._request.spare_orphans:
            unclaimed = self._found.orphans | set(map(output_path, self._entries))
            unclaimed -= {*self._plan.modules, *map(output_path, self._broken)}
            for module in sorted(unclaimed):
                self._compare(module, None)
            self._refuse_to_lose_classes()

    def _recall(self, stub: Path) -> bool:
        """Use the cache's entry for a stub, if its module is as the entry says."""
        entry = self._plan.cache.get(stub, self._found.stubs[stub])
        with suppress(BuildError):  # met again, and reported, after the translation
            if entry and not state_of(output_path(stub), entry.source):
                self._entries[stub] = entry
        return stub in self._entries

    def _translate(self, stubs: list[Path]) -> None:
        jobs = [(stub, self._found.stubs[stub]) for stub in stubs]
        results = map_on_cores(Translator(), jobs)
        if not self._request.quiet:
            results = with_progress(results, len(jobs), "building")
        for stub, result in zip(stubs, results, strict=True):
            inputs = {str(path): recorded for path, recorded in result.inputs.items()}
            settings = settings_key(self._found.stubs[stub])
            self._entries[stub] = Entry(result.source, inputs, settings)
            self._plan.diagnostics.extend(result.diagnostics)
            if result.diagnostics:
                self._broken.add(stub)
                continue
            self._plan.cache.put(stub, self._entries[stub])
            self._contents[stub] = result.code.encode() if result.code else None
        self._plan.inputs.update(*(entry.inputs for entry in self._entries.values()))

    def _assign_modules(self) -> None:
        for stub in sorted(self._entries):
            if self._entries[stub].source is None:
                continue
            module = output_path(stub)
            if os.path.isfile(os.path.join(module.with_suffix(""), "__init__.py")):
                self._plan.warnings.append(
                    f"{shown(module)} cannot be imported, since the package "
                    f"{module.stem} beside it has the same name; rename {stub.name}"
                )
            rival = self._plan.modules.setdefault(module, stub)
            if rival != stub:
                message = (
                    f"both this stub and {rival.name} would generate {module.name}"
                )
                fix = "delete or rename one of them"
                self._plan.diagnostics.append(Diagnostic(stub, 1, 1, message, fix))

    def _compare(self, module: Path, stub: Path | None) -> None:
        source = None if stub is None else self._entries[stub].source
        try:
            state = state_of(module, source)
        except BuildError as error:
            self._plan.diagnostics.extend(error.diagnostics)
            return
        if state is None:
            return
        change = Change(module, stub, state, self._contents.get(stub) if stub else None)
        self._plan.changes.append(change)
        if self._request.writes and (refused := refusal(change, self._request.force)):
            self._plan.diagnostics.append(refused)

    def _refuse_to_lose_classes(self) -> None:
        for change in self._plan.changes:
            if change.stub is None and (stub := header.stub_of(change.module)):
                self._plan.diagnostics.extend(lost_classes(stub, change.module))
