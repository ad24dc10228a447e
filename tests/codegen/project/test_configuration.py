"""`[tool.extgen]`: how it is read, checked, and merged with the flags."""

import codecs

import pytest

from tests.codegen.workspace import record_stub

FIELD = "f" * 60
CONSTRUCTOR = f"    def __init__(self, {FIELD}: bytes) -> None:"  # 100 characters
STUB = record_stub(fields=f"{FIELD}: bytes")


def is_wide(workspace, *flags, folder="."):
    workspace.write(f"{folder}/geo_stub.py", STUB)
    workspace.build(*flags)
    return CONSTRUCTOR in workspace.read(f"{folder}/geo.py")


@pytest.mark.parametrize(
    ("toml", "flags", "expected"),
    [
        ("", [], False),
        ("[tool.extgen]\nline-length = 100", [], True),
        ("[tool.extgen]\nline-length = 99", [], False),
        ("[tool.extgen]\nline_length = 100", [], True),
        ("tool.extgen = { line-length = 100 }", [], True),
        ("[tool.black]\nline-length = 100", [], True),
        ("[tool.black]\nline-length = '100'\n[tool.extgen]", [], True),
        ("[tool.black]\nline-length = 100\n[tool.extgen]\nline-length = 88", [], False),
        ("[tool.extgen]\nline-length = 100", ["--line-length", "88"], False),
        ("[tool.extgen]\nline-length = 60", ["--line-length", "100"], True),
    ],
)
def test_flags_beat_our_table_which_beats_blacks(
    workspace, caplog, toml, flags, expected
):
    workspace.write("pyproject.toml", toml)
    assert is_wide(workspace, *flags) is expected
    assert caplog.records == []


def test_a_stub_takes_the_nearest_table_within_its_repository(workspace):
    workspace.write("pyproject.toml", "[tool.extgen]\nline-length = 100")
    workspace.write("member/pyproject.toml", "[project]\nname = 'member'")
    workspace.write("own/pyproject.toml", "[tool.extgen]")
    workspace.write("submodule/.git", "gitdir: elsewhere")
    assert is_wide(workspace, folder="member")
    assert not is_wide(workspace, folder="own")
    assert not is_wide(workspace, folder="submodule")
    for folder in ("member", "own", "submodule"):
        workspace.build("--check", ".", cwd=folder)


def test_frameworks_are_enabled_by_generated_modules(workspace):
    workspace.write("pyproject.toml", "[tool.extgen]\nframeworks = ['jax']")
    workspace.write("geo_stub.py", record_stub())
    for flags, expected in [
        ([], {"jax"}),
        (["--frameworks", "torch,optree"], {"torch", "optree"}),
        (["--frameworks", ""], set()),
    ]:
        assert workspace.build(*flags) == ["wrote geo.py"]
        text = workspace.read("geo.py")
        assert {n for n in ("jax", "torch", "optree") if f'"{n}"' in text} == expected


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace(" ", "\t").rstrip().encode(),
    ],
)
def test_pyproject_as_people_save_it(workspace, save):
    workspace.write(
        "pyproject.toml", save("[tool.extgen]\n# Größe\nline-length = 100\n")
    )
    assert is_wide(workspace)


TABLE = "[tool.other]\nexclude = 1\n\n[tool.extgen]\n# paths = 1\n"


@pytest.mark.parametrize(
    ("toml", "error", "fix"),
    [
        (
            TABLE + "exlude = []",
            "6:1: error: unknown setting 'exlude'",
            "did you mean 'exclude'?",
        ),
        (
            TABLE + "  'zzz' = 1",
            "6:3: error: unknown setting 'zzz'",
            "choose from paths, exclude,",
        ),
        (
            TABLE + "[tool.extgen.path]",
            "6:14: error: unknown setting 'path'",
            "did you mean 'paths'?",
        ),
        (
            "[tool]\nextgen = {paths = ['.'], x = 1}",
            "2:26: error: unknown setting 'x'",
            "choose",
        ),
        (
            TABLE + "exclude = 'a'",
            "6:1: error: exclude must be a list of strings, not 'a'",
            "write it like",
        ),
        (
            TABLE + "exclude = ['!']",
            "6:1: error: '!' is not a valid pattern",
            "write it as in .gitignore",
        ),
        (
            TABLE + "paths = [1]",
            "6:1: error: paths must be a list of strings, not [1]",
            "write it like",
        ),
        (TABLE + "paths = []", "6:1: error: paths is empty", "name a folder"),
        (
            TABLE + "paths = ['scr']",
            "6:1: error: paths names 'scr', which does not exist",
            "name a folder",
        ),
        (
            TABLE + 'paths = ["a\\u0000/b"]',
            "6:1: error: paths names 'a\\x00/b', which does not exist",
            "name a",
        ),
        (
            TABLE + "frameworks = ['pytorch']",
            "6:1: error: unknown framework 'pytorch'",
            "did you mean 'torch'?",
        ),
        (
            TABLE + "frameworks = ['tensorflow']",
            "6:1: error: 'tensorflow' needs no enabling",
            "remove it",
        ),
        (
            TABLE + "line-length = 0",
            "6:1: error: line-length must be a positive integer, not 0",
            "write it like",
        ),
        (
            TABLE + "line-length = true",
            "6:1: error: line-length must be a positive integer, not True",
            "write",
        ),
        (
            TABLE + "line-length = 9\nline_length = 9",
            "7:1: error: line-length is set twice",
            "remove line_length",
        ),
        (
            "[tool]\nextgen = 1",
            "2:1: error: tool.extgen is not a table",
            "put the settings under",
        ),
        (
            "[extgen]",
            "1:2: error: settings under [extgen] would be ignored",
            "name the table [tool.extgen]",
        ),
        (
            "[tools.extgen]",
            "1:8: error: settings under [tools.extgen] would be ignored",
            "name the table",
        ),
        (
            TABLE + "paths =\xa0['.']",
            "6:8: error: this is not valid TOML: invalid value",
            "replace the no-break space (U+00A0)",
        ),
        (
            TABLE + "paths = src",
            "6:9: error: this is not valid TOML: invalid value",
            "correct the syntax",
        ),
        (
            TABLE + "paths = [",
            "6:10: error: this is not valid TOML: invalid value",
            "correct the syntax",
        ),
        (
            "x = " + "[" * 5000,
            "1:1: error: this is not valid TOML: its values are nested too deeply",
            "correct",
        ),
        (
            TABLE.encode("utf-16"),
            "1:1: error: the file is not UTF-8: it holds the byte 0xff",
            "save it as UTF-8",
        ),
        (
            TABLE.encode("utf-16-be"),
            "1:1: error: the file is not UTF-8: it holds a NUL character",
            "save it as UTF-8",
        ),
        (
            TABLE.encode("utf-32"),
            "1:1: error: the file is not UTF-8: it holds the byte 0xff",
            "save it as UTF-8",
        ),
        (
            b"\n# caf\xe9",
            "2:6: error: the file is not UTF-8: it holds the byte 0xe9",
            "save it as UTF-8",
        ),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_mistake_in_pyproject_is_pointed_at(workspace, toml, error, fix):
    workspace.write("pyproject.toml", toml)
    workspace.write("geo_stub.py", record_stub())
    result = workspace.extgen("build")
    lines = result.err.splitlines()
    assert (result.status, lines[0]) == (2, f"pyproject.toml:{error}")
    assert lines[-1].startswith(f"  fix: {fix}")
    assert not (workspace / "geo.py").exists()


def test_all_mistakes_in_the_table_come_together(workspace):
    workspace.write("pyproject.toml", "[tool.extgen]\npath = []\nexclude = 1\n")
    assert workspace.extgen("build").err.count("error:") == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--line-length wide", "line-length must be a positive integer, not 'wide'"),
        ("--frameworks jax,troch", "unknown framework 'troch': did you mean 'torch'?"),
        ("--exclude !", "'!' is not a valid pattern"),
        ("--watch --check", "--watch writes files, so it cannot go with --check"),
    ],
)
def test_a_wrong_flag_is_an_error(workspace, flags, message):
    result = workspace.extgen("build", *flags.split())
    assert result.status == 2
    assert message in result.err
