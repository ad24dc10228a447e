import shutil
import sys
from pathlib import Path

import pytest

from tests.codegen.workspace import Workspace, record_stub

pytestmark = pytest.mark.slow
HOOKS = Path(__file__).parents[3] / ".pre-commit-hooks.yaml"


@pytest.fixture
def pre_commit(workspace, tmp_path):
    """Stages everything in the workspace and runs one of our hooks on it."""
    hooks = Workspace(tmp_path / "hooks")
    hooks.root.mkdir()
    shutil.copy(HOOKS, hooks.root)
    for command in (["init"], ["add", "."], ["commit", "-m", "Hooks"]):
        hooks.git(*command)
    # `language: system` takes the installed extgen, where a user's would be downloaded.
    config = f"""
        repos:
          - repo: {hooks.root}
            rev: "{hooks.git("rev-parse", "HEAD").strip()}"
            hooks:
              - {{id: extgen, language: system}}
              - {{id: extgen-check, language: system}}
    """
    workspace.write(".pre-commit-config.yaml", config)
    workspace.git("init")

    def run(hook):
        workspace.git("add", "--all")
        env = {"PRE_COMMIT_HOME": str(tmp_path / "home")}
        return workspace.run(sys.executable, "-m", "pre_commit", "run", hook, env=env)

    return run


def test_the_hooks_stop_a_commit_until_the_modules_are_in_it(workspace, pre_commit):
    workspace.write("geo_stub.py", record_stub())
    checked = pre_commit("extgen-check")
    assert checked.status == 1
    assert "geo.py: missing" in checked.out

    built = pre_commit("extgen")
    assert built.status == 1
    assert "wrote geo.py" in built.out
    assert pre_commit("extgen").status == pre_commit("extgen-check").status == 0

    workspace.git("commit", "-m", "Add a record")
    (workspace / "geo_stub.py").unlink()
    removed = pre_commit("extgen")
    assert removed.status == 1
    assert "removed geo.py" in removed.out
