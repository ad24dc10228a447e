import os
import subprocess
import sys
from pathlib import Path

import pytest

import extgen
from extgen.codegen.commands.cli import main

STUB = """\
import numpy as np
from numpy.typing import NDArray

from extgen import RecordStub


class Point(RecordStub):
    xy: NDArray[np.float32]
    name: str = "a"
"""
TESTS = """\
import math

from points import Point


def test_records():
    assert Point([1, 2]) == Point([1, 2.5], "b")


def test_containers():
    assert {"p": [Point([math.nan])]} == {"p": [Point([math.nan])]}


def test_other_values():
    assert [1, 2] == [1, 3]
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text("[tool.pytest.ini_options]\n")
    (tmp_path / "points_stub.py").write_text(STUB)
    (tmp_path / "conftest.py").write_text("import points\n")
    (tmp_path / "test_points.py").write_text(TESTS)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_pytest(*arguments):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    environment["PYTHONPATH"] = str(Path(extgen.__file__).parents[1])
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    command = [sys.executable, "-B", "-m", "pytest", "-q", *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    return result.returncode, result.stdout + result.stderr


def test_a_failed_comparison_is_explained(project):
    assert main(["build", "-q"]) == 0
    status, output = run_pytest("-p", "extgen.testing")
    assert status == 1 and "3 failed" in output and "warning" not in output
    assert "assert Point(...) == Point(...)" in output
    assert "Point.name: 'a' != 'b'" in output
    assert "Point.xy: 1 of 2 differs, at [1]: 2.0 != 2.5, off by 0.5" in output
    assert "['p'][0].xy: 1 of 1 differs, at [0]: nan != nan, as it never" in output
    assert "At index 1 diff: 2 != 3" in output


def test_a_missing_module_stops_the_run_before_a_conftest_imports_it(project):
    status, output = run_pytest("-p", "extgen.testing")
    assert status == 4 and "points.py: missing" in output
    assert "ModuleNotFoundError" not in output and not (project / "points.py").exists()


def test_a_stale_module_stops_the_run_unless_told_otherwise(project):
    assert main(["build", "-q"]) == 0
    (project / "points_stub.py").write_text(f"{STUB}\n# The meaning is the same.\n")
    (project / "conftest.py").write_text('pytest_plugins = ["extgen.testing"]\n')
    status, output = run_pytest()
    assert status == 4 and "points.py: stale" in output and "extgen build" in output
    advice = output.rpartition("pass `")[2].partition("`")[0]
    assert "3 failed" in run_pytest(*advice.split())[1]
