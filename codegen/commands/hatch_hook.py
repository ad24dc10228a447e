"""The hatchling build hook: `[tool.hatch.build.hooks.extgen]`."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.plugin import hookimpl
from pathspec import GitIgnoreSpec

from extgen.codegen.base.report import shown
from extgen.codegen.base.stub_paths import is_stub_path
from extgen.codegen.build.execution import DONE, carry_out
from extgen.codegen.build.plan import Request, plan_build
from extgen.codegen.project.discovery import configured_paths
from extgen.codegen.project.ignore_rules import IgnoreRules
from extgen.codegen.project.projects import Projects
from extgen.codegen.render import header

_HATCH_OPTIONS = {
    "dependencies",
    "enable-by-default",
    "require-runtime-dependencies",
    "require-runtime-features",
}


class ExtgenBuildHook(BuildHookInterface):  # type: ignore[type-arg]
    """Brings generated modules up to date before they are packaged."""

    PLUGIN_NAME = "extgen"

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Build, or with `check = true` only check; stop the packaging on failure."""
        root = Path(self.root).resolve()
        is_wheel = self.target_name == "wheel"
        # hatchling reads ignore files in its own way, and knows nothing of `paths`.
        files = self._packaged(root, build_data) if is_wheel else ()
        stubs = [
            file for file in files if is_stub_path(file) and not _is_excluded(file)
        ]
        modules = self._build([*_paths(root), *sorted(stubs)])
        self._add([*modules, *_modules_of_sdist(root)], root, build_data)
        packaged = self._packaged(root, build_data) if is_wheel else ()
        for module, stub in modules.items():
            if stub in packaged and module not in packaged:
                self.app.abort(
                    f"extgen: the wheel would hold {shown(stub)} without its module; "
                    f"in hatchling's settings, include {shown(module)} or exclude both"
                )

    def _build(self, paths: list[Path]) -> dict[Path, Path]:
        """Bring modules up to date, and return the stub of each."""
        # An sdist may hold the modules without their stubs.
        request = Request(
            paths, check=self._check_only(), no_cache=True, spare_orphans=True
        )
        plan = plan_build(request)
        if (status := carry_out(plan, request)) != DONE:
            self.app.abort(
                "extgen: the generated modules are not ready to package", status
            )
        return plan.modules

    def _add(
        self, modules: Iterable[Path], root: Path, build_data: dict[str, Any]
    ) -> None:
        """Make artifacts of modules, so that they are packaged even if git ignores them."""
        config = self.build_config
        # An artifact overrides the target's own choice too, so that is applied here.
        settings = {**config.build_config, **config.target_config}
        excluded = GitIgnoreSpec.from_lines(settings.get("exclude", ()))
        for module in modules:
            if not module.is_relative_to(root):
                continue
            relative = module.relative_to(root).as_posix()
            if excluded.match_file(relative) or not config.path_is_included(relative):
                continue
            if module.with_name("__init__.py").exists() or not config.only_packages:
                build_data["artifacts"].append(
                    "/" + re.sub(r"[\\*?[]", r"\\\g<0>", relative)
                )

    def _packaged(self, root: Path, build_data: dict[str, Any]) -> set[Path]:
        """The files of the project that hatchling would package now."""
        with self.build_config.set_build_data(build_data):
            files = list(self.build_config.builder.recurse_included_files())
        paths = (root / each.relative_path for each in files if each.relative_path)
        return {path.parent.resolve() / path.name for path in paths}

    def _check_only(self) -> bool:
        table = "[tool.hatch.build.hooks.extgen]"
        if unknown := sorted(set(self.config) - _HATCH_OPTIONS - {"check"}):
            self.app.abort(
                f"extgen: unknown option {unknown[0]!r} in {table}: its one option is "
                "`check`, and settings go under [tool.extgen]"
            )
        check = self.config.get("check", False)
        if not isinstance(check, bool):
            self.app.abort(f"extgen: `check` in {table} must be true or false")
        return bool(check)


def _paths(root: Path) -> list[Path]:
    project = Projects({}).of(root)
    if project.root != root:
        return [root]
    # An sdist may also lack some of the configured folders.
    return list(filter(os.path.exists, configured_paths(project).values())) or [root]


def _modules_of_sdist(root: Path) -> list[Path]:
    """An unpacked sdist's generated modules, to which no stub may lead any more."""
    files = root.rglob("*.py") if (root / "PKG-INFO").exists() else ()
    return [file for file in files if file.is_file() and header.stub_of(file)]


def _is_excluded(stub: Path) -> bool:
    project = Projects({}).of(stub.parent)
    rules = IgnoreRules(project.root or stub.parent, project.exclude)
    return rules.covers(stub, is_folder=False)


@hookimpl
def hatch_register_build_hook() -> type[ExtgenBuildHook]:
    """Tell hatchling about the hook."""
    return ExtgenBuildHook
