"""Whatever goes wrong, each module is old or new, and the user's work survives."""

import os
import resource
import signal
import subprocess
import sys

import pytest

from extgen.codegen.build.execution import carry_out
from extgen.codegen.build.plan import Request, plan_build
from tests.codegen.workspace import EXTGEN, environment, record_stub


def stale_modules(workspace, count):
    for number in range(count):
        workspace.write(f"m{number}_stub.py", record_stub())
    workspace.build()
    for number in range(count):
        workspace.append(f"m{number}_stub.py", "    y: int = 0\n")


def test_a_full_disk_leaves_the_old_module(workspace):
    stale_modules(workspace, 1)
    before = workspace.files()
    result = workspace.run(
        *EXTGEN,
        "build",
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert result.status == 2
    assert result.err.startswith(
        "m0.py: error: cannot write the file: File too large\n"
    )
    assert workspace.files() == before


def test_a_kill_between_writes_leaves_each_module_old_or_new(workspace):
    stale_modules(workspace, 2)
    die_before_second_rename = """
import os, signal, sys
from extgen.codegen.commands.cli import main
def hook(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("m1.py"):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(hook)
main(["build"])
"""
    result = workspace.run(sys.executable, "-c", die_before_second_rename)
    assert result.status == -signal.SIGKILL
    assert workspace.extgen("build", "--check").out.startswith("m1.py: stale\n1 module")
    assert workspace.build() == ["wrote m1.py"]


@pytest.mark.slow
def test_builds_at_once_all_succeed(workspace):
    stale_modules(workspace, 6)
    (workspace / "m0_stub.py").unlink()
    builds = [
        subprocess.Popen(
            [*EXTGEN, "build", "-q"], cwd=workspace.root, env=environment()
        )
        for _ in range(3)
    ]
    assert [build.wait() for build in builds] == [0, 0, 0]
    assert workspace.build("--check", "--no-cache") == ["5 modules up to date"]
    assert not list(workspace.root.rglob("*.tmp"))


def test_an_edit_made_during_a_build_survives(workspace, capsys):
    stale_modules(workspace, 2)
    (workspace / "m1_stub.py").unlink()
    request = Request([workspace.root])
    plan = plan_build(request)
    for name in ("m0.py", "m1.py"):
        workspace.append(name, "PRECIOUS = 1\n")
    assert carry_out(plan, request) == 2
    assert capsys.readouterr().err.count("edited by hand") == 2
    assert "PRECIOUS" in workspace.read("m0.py")
    assert "PRECIOUS" in workspace.read("m1.py")


def test_python_sees_a_rebuild_within_the_same_second(workspace):
    for default in "12":
        workspace.write("geo_stub.py", record_stub(fields=f"x: int = {default}"))
        workspace.build()
        os.utime(workspace / "geo.py", (1e9, 1e9))
        code = "import geo; print(geo.Point().x)"
        assert workspace.python(code, env={"PYTHONDONTWRITEBYTECODE": ""}) == default


def test_a_closed_pipe_does_not_stop_the_writing(workspace):
    stale_modules(workspace, 2)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*EXTGEN, "build"], cwd=workspace.root, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert done.stderr == b""
    assert workspace.build("--check") == ["2 modules up to date"]
