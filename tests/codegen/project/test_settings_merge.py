"""extgen's own settings are a class that it generates."""

import shutil
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

import extgen
from extgen.codegen.project import configuration, settings_stub
from extgen.codegen.project.settings import Settings
from extgen.codegen.project.settings_merge import merge_layers
from tests.codegen.workspace import EXTGEN


def test_later_layers_override_earlier_ones_in_silence(caplog):
    merged = merge_layers([{"line_length": 70, "exclude": ["a"]}, {"line_length": 80}])
    assert merged == Settings(exclude=("a",), line_length=80)
    assert merged.paths == (".",)
    assert caplog.records == []


def test_the_checks_of_the_table_cover_the_stub():
    options = get_type_hints(settings_stub.Settings)
    assert {key.replace("-", "_") for key in configuration._EXAMPLES} == set(options)
    assert get_args(get_args(options["frameworks"])[0]) == configuration.FRAMEWORKS


@pytest.mark.parametrize("content", [None, "", "<<<<<<< ours"])
def test_the_build_can_rebuild_its_own_settings(workspace, content):
    shutil.copytree(Path(extgen.__file__).parent, workspace / "extgen")
    module = workspace / "extgen/codegen/project/settings.py"
    module.unlink() if content is None else module.write_text(content)
    result = workspace.run(*EXTGEN, "build", "--force", "extgen/codegen")
    assert result == (0, "wrote extgen/codegen/project/settings.py\n", "")
    code = "from extgen.codegen.project.settings import Settings; print(Settings().line_length)"
    assert workspace.python(code) == "88"
