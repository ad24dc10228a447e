from importlib.metadata import version

import pytest

from extgen.codegen.render import pipeline
from tests.codegen.workspace import EXTGEN, record_stub


@pytest.mark.parametrize("command", [["extgen"], EXTGEN])
def test_version(workspace, command):
    assert workspace.run(*command, "--version") == (
        0,
        f"extgen {version('extgen')}\n",
        "",
    )


@pytest.mark.parametrize("command", ["build", "init", "stub", "show"])
def test_each_command_is_listed_and_has_help(workspace, command):
    assert f"    {command} " in workspace.extgen("--help").out
    result = workspace.extgen(command, "--help")
    assert result.status == 0
    assert result.out.startswith(f"usage: extgen {command} ")


@pytest.mark.parametrize("arguments", [[], ["biuld"], ["build", "--chek"], ["--check"]])
def test_wrong_usage_is_status_2(workspace, arguments):
    result = workspace.extgen(*arguments)
    assert (result.status, result.out) == (2, "")
    assert result.err.startswith("usage: extgen")


def test_a_fault_in_extgen_names_the_stub_that_met_it(workspace, monkeypatch):
    monkeypatch.setattr(pipeline, "translate", lambda *_: 1 / 0)
    workspace.write("geo_stub.py", record_stub())
    result = workspace.extgen("build")
    assert result.status == 2
    assert result.err.startswith(
        "geo_stub.py:1:1: error: internal error at test_cli.py:"
    )
    assert "ZeroDivisionError" in result.err
