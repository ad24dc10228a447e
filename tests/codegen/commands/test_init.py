import codecs
import sys
import tomllib

import pytest

from tests.codegen.workspace import record_stub


def test_init_then_build_gives_a_working_class(workspace):
    assert workspace.extgen("init").out.splitlines() == [
        "added [tool.extgen] to pyproject.toml",
        "wrote records_stub.py",
        "marked generated modules in .gitattributes",
        "next, run `extgen build`",
    ]
    assert workspace.build() == ["wrote records.py"]
    code = "import records; print(records.PointCloud([[0, 0, 1]], [2]).total_weight())"
    assert workspace.python(code) == "2.0"
    for tool in (["black", "--check"], ["ruff", "check"]):
        assert workspace.run(sys.executable, "-m", *tool, "records_stub.py").status == 0


def test_git_takes_the_modules_for_generated_and_no_other_file(workspace):
    workspace.git("init")
    workspace.write(".gitattributes", b"*.png binary\r\n/kept.py -linguist-generated")
    modules = ["geo.py", "my pkg/[a]*.py", "pkg/größe.py"]
    others = [
        "pkg/geo.py",
        "my pkg/ab.py",
        "geo_stub.py",
        "grpc.py",
        "own.py",
        "kept.py",
    ]
    for module in (*modules, "kept.py", "own.py"):
        workspace.write(module.replace(".py", "_stub.py"), record_stub())
    workspace.write("grpc_stub.py", "x = 1\n")
    workspace.write("own.py", "x = 1\n")
    assert workspace.extgen("init").status == 0

    def marked(*names):
        out = workspace.git("check-attr", "-z", "linguist-generated", *names).split(
            "\0"
        )
        return [
            name
            for name, value in zip(out[::3], out[2::3], strict=False)
            if value == "set"
        ]

    assert marked(*modules, *others) == modules
    assert (workspace / ".gitattributes").read_bytes().count(b"\r\n") == 5
    workspace.write("later_stub.py", record_stub())
    workspace.extgen("init")
    assert marked("later.py") == ["later.py"]
    assert workspace.read(".gitattributes").count("/geo.py") == 1


def test_a_second_init_changes_nothing(workspace):
    workspace.extgen("init")
    before = workspace.files()
    assert workspace.extgen("init") == (
        0,
        "this project already has settings and stubs\n",
        "",
    )
    assert workspace.files() == before


@pytest.mark.parametrize(
    ("package", "paths"),
    [("my_lib", ["."]), ("src/my_lib", ["src"]), ("src/other", ["src"])],
)
def test_the_first_stub_goes_in_the_projects_package(workspace, package, paths):
    workspace.write("pyproject.toml", "[project]\nname = 'My-Lib'\n")
    workspace.write(f"{package}/__init__.py", "")
    workspace.write("tests/__init__.py", "")
    assert workspace.extgen("init", cwd="tests").status == 0
    assert tomllib.loads(workspace.read("pyproject.toml"))["tool"]["extgen"] == {
        "paths": paths
    }
    assert workspace.build() == [f"wrote {package}/records.py"]


def test_existing_files_keep_every_byte(workspace):
    old = codecs.BOM_UTF8 + b"# Mine.\r\n[tool.other]\r\nx=1"
    workspace.write("pyproject.toml", old)
    workspace.write("records.py", "MINE = 1\n")
    workspace.extgen("init")
    new = (workspace / "pyproject.toml").read_bytes()
    assert new.startswith(old + b"\r\n\r\n[tool.extgen]\r\n")
    assert workspace.build() == ["wrote more_records.py"]


def test_a_project_with_stubs_gets_only_settings(workspace):
    workspace.write("geo_stub.py", record_stub())
    workspace.extgen("init")
    assert set(workspace.files()) == {"geo_stub.py", "pyproject.toml", ".gitattributes"}


def test_a_named_folder_is_made(workspace):
    assert workspace.extgen("init", "new/place").out.endswith("build` in new/place\n")
    assert workspace.build(cwd="new/place") == ["wrote records.py"]


@pytest.mark.parametrize(
    ("toml", "error"),
    [
        ("[project", "1:9: error: this is not valid TOML"),
        ("tool = {a = 1}", "1:1: error: [tool.extgen] cannot be added"),
        ("[tool.extgen]\npath = []", "2:1: error: unknown setting 'path'"),
    ],
)
def test_a_bad_pyproject_stops_init(workspace, toml, error):
    workspace.write("pyproject.toml", toml)
    before = workspace.files()
    result = workspace.extgen("init", ".")
    assert result.status == 2
    assert result.err.startswith(f"pyproject.toml:{error}")
    assert workspace.files() == before
