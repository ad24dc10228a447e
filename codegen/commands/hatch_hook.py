"""The hatchling build hook: `[tool.hatch.build.hooks.extgen]`."""

import os
import re
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.plugin import hookimpl

from extgen.codegen.build.execution import DONE, carry_out
from extgen.codegen.build.plan import Request, plan_build
from extgen.codegen.project.discovery import configured_paths
from extgen.codegen.project.ignore_rules import IgnoreRules
from extgen.codegen.project.projects import Projects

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
        request = Request(
            paths=_paths(root),
            check=self._check_only(),
            use_cache=False,
            # An sdist may hold the modules without their stubs.
            spare_orphans=True,
        )
        plan = plan_build(request)
        if (status := carry_out(plan, request)) != DONE:
            self.app.abort(
                "extgen: the generated modules are not ready to package", status
            )
        for module, stub in plan.modules.items():
            if module.is_relative_to(root) and self._is_wanted(module, stub, root):
                # As an artifact, it is packaged even if git ignores it.
                relative = module.relative_to(root).as_posix()
                build_data["artifacts"].append(
                    "/" + re.sub(r"[\\*?[]", r"\\\g<0>", relative)
                )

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

    def _is_wanted(self, module: Path, stub: Path, root: Path) -> bool:
        """Whether this target would take the module if git did not ignore it."""
        config = self.build_config
        # An artifact overrides `include` and `exclude` too, so they are applied here.
        excluded = {**config.build_config, **config.target_config}.get("exclude", ())
        if IgnoreRules(root, excluded).verdict(str(module), False):
            return False
        if not config.path_is_included(str(module.relative_to(root))):
            return False
        relative = stub.relative_to(root)
        neighbours = (relative, relative.with_name("__init__.py"))
        return any(config.include_path(str(path)) for path in neighbours)


def _paths(root: Path) -> list[Path]:
    project = Projects({}).of(root)
    if project.root != root:
        return [root]
    # An sdist may also lack some of the configured folders.
    return list(filter(os.path.exists, configured_paths(project).values())) or [root]


@hookimpl
def hatch_register_build_hook() -> type[ExtgenBuildHook]:
    """Tell hatchling about the hook."""
    return ExtgenBuildHook
