"""The plugin, under the real coverage.py."""

import json
import sys

import pytest

from tests.codegen.workspace import Workspace, record_stub

STUB = '''\
"""Clips."""
from extgen import RecordStub

LIMIT = 3


def doubled(number):
    return 2 * number


class Clip(RecordStub):
    rate: int = doubled(4)
    label: str = ""

    def __init__(self, rate):
        self.rate = rate

    def louder(self, gain):
        """No statement."""
        if gain > LIMIT:  # pragma: no cover
            gain = LIMIT
        if gain == 0.5:
            raise NotImplementedError
        if gain < 0:
            raise ValueError("negative")
        return max(
            gain,
            1,
        )

    @property
    def unused(self):
        return 1

    def point(self):
        from .geo_stub import Point

        return Point(1)
'''
SETTINGS = """\
[tool.coverage.run]
plugins = ["extgen.testing.coverage"]
{}
[tool.coverage.report]
exclude_also = ["raise NotImplementedError"]
"""


@pytest.mark.parametrize(
    "settings",
    ["", "source = ['.']\nbranch = true", "source = ['pkg']\nrelative_files = true"],
    ids=["alone", "branches", "relative"],
)
def test_a_stubs_lines_are_those_of_its_functions(tmp_path, settings):
    workspace = Workspace(tmp_path.resolve() / "my [1] project")
    workspace.write("pyproject.toml", SETTINGS.format(settings))
    workspace.write("pkg/__init__.py", "")
    workspace.write("pkg/sound_stub.py", STUB)
    workspace.write("pkg/geo_stub.py", record_stub())
    idle = record_stub(fields="def f(self):\n        return 1")
    workspace.write("pkg/idle_stub.py", idle)
    workspace.write("pkg/grpc_stub.py", "CHANNEL = 1\n")
    code = "from pkg.sound import Clip\nClip(1).louder(2), Clip(1).point()\n"
    workspace.write("play.py", code)
    workspace.build()
    for command in ("run play.py", "json -q", "html -q"):
        result = workspace.run(sys.executable, "-m", "coverage", *command.split())
        assert (result.status, result.err) == (0, "")

    files = json.loads(workspace.read("coverage.json"))["files"]
    assert not files.keys() & {"pkg/sound.py", "pkg/geo.py", "pkg/idle.py"}
    sound = files["pkg/sound_stub.py"]
    assert sound["executed_lines"] == [8, 16, 22, 24, 26, 36, 38]
    assert sound["missing_lines"] == [25, 33]
    assert sound["excluded_lines"] == [20, 21, 23]
    assert sound["summary"]["num_statements"] == 9
    if "branch" in settings:
        assert sound["missing_branches"] == [[24, 25]]
    if settings:
        assert files["pkg/idle_stub.py"]["missing_lines"] == [6]
        assert files["pkg/grpc_stub.py"]["missing_lines"] == [1]
