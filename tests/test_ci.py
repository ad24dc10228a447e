"""`.ci/run` gives each Python its tests, and is loud about one that it lacks."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.codegen.workspace import Workspace

ROOT = Path(__file__).parents[1]
THIS = f"{sys.version_info.major}.{sys.version_info.minor}"


@pytest.fixture
def run_ci(tmp_path):
    """Runs it with this Python alone, and with a `make` that only notes its arguments."""
    workspace = Workspace(tmp_path)
    shutil.copytree(ROOT / ".ci", workspace / ".ci")
    make = '#!/bin/sh\necho "$*" >> calls\n[ "$*" != "$FAILING" ]\n'
    workspace.write("bin/make", make).chmod(0o755)
    for tool in ("bash", "cat", "dirname", "head", "mktemp", "rm", "sed", "tail"):
        (workspace / "bin" / tool).symlink_to(shutil.which(tool))
    workspace.write("bin/python3", f'#!/bin/sh\nexec "{sys.executable}" "$@"').chmod(
        0o755
    )

    def run(*supported, failing=""):
        lines = [f'"Programming Language :: Python :: {v}",\n' for v in supported]
        workspace.write("pyproject.toml", "".join(lines))
        env = {"PATH": str(workspace / "bin"), "FAILING": failing}
        return workspace.run(".ci/run", env=env), workspace.read("calls").splitlines()

    return run


def test_the_core_tests_run_twice(run_ci):
    result, calls = run_ci(THIS, "3.98", THIS)
    assert (result.status, result.err) == (0, "")
    tests = [call.split()[0] for call in calls if ".has-" not in call]
    assert sorted(tests) == ["example", "test", "test-frameworks", "test-oldest"]


@pytest.mark.parametrize("supported", [(THIS, "3.99"), ("3.99", THIS)])
def test_a_python_that_cannot_be_had(run_ci, supported):
    result, calls = run_ci(*supported)
    assert result.status == 0
    assert "PYTHON 3.99 IS NOT TESTED" in result.err
    assert [call.split()[0] for call in calls].count("test") == 1


@pytest.mark.parametrize("failing", ["example lint", "test", "test-frameworks"])
def test_any_failure_fails_it(run_ci, failing):
    assert run_ci(THIS, "3.99", failing=failing)[0].status != 0
