"""The command's advice about projects and files, followed until the build passes."""

import importlib
import re
import shlex

import pytest

from tests.codegen.workspace import Workspace, record_stub

POINT = {"point_stub.py": record_stub()}
IMPORTS_B = record_stub("A", imports="from b import B")
USES_A = {"b.py": "from a import A\nclass B: ..."}


def settings(text):
    return {**POINT, "pyproject.toml": text}


def table(text):
    return settings(f"[tool.extgen]\n{text}\n")


# The files, a pattern for the advice, and the files that follow it. In those, `§` stands
# for what the pattern captured, and None deletes a file.
ROWS = [
    *[
        (table(f"{key} = 0"), "write it like `(.*)`", {**table("§"), "src/x.py": ""})
        for key in ("exclude", "frameworks", "line-length")
    ],
    (
        table("paths = 0"),
        "write it like `(.*)`",
        {**table("§"), "src/line_stub.py": record_stub("Line")},
    ),
    (table("paths = []"), "remove the setting", table("")),
    (table("paths = ['*']"), "without wildcards", table("paths = ['.']")),
    (table("line-lenght = 99"), "did you mean '(.*)'", table("§ = 99")),
    (table("zzz = 1"), r"choose from .*, (\S+)", table("§ = 99")),
    (
        table("line-length = 9\nline_length = 9"),
        "remove line_",
        table("line-length = 9"),
    ),
    (table("frameworks = ['tensorflow']"), "write ('.*')", table("frameworks = [§]")),
    (table("frameworks = ['Torch']"), "mean ('.*')", table("frameworks = [§]")),
    (settings("[extgen]\nline-length = 99"), "name the table (.*)", settings("§")),
    (settings("[tool]\nextgen = 1"), "under a line `(.*)`", settings("§")),
    ({**POINT, "point_stub.pyi": record_stub()}, "delete or", {"point_stub.pyi": None}),
    (
        {**POINT, "point.py/notes.txt": ""},
        "rename the stub",
        {"point_stub.py": None, "dot_stub.py": record_stub()},
    ),
    ({**POINT, "point.py": "x = 1"}, "rename one of them", {"point.py": None}),
    (
        {"point_stub.py": ("# é\n" + record_stub()).encode("latin-1")},
        "save it as UTF-8",
        {"point_stub.py": "# é\n" + record_stub()},
    ),
]
ACROSS_MODULES = [
    (
        {
            "b.py": "Toy = int",
            "a_stub.py": record_stub("A", "x: Toys", imports="from b import Toys"),
        },
        "did you mean `(.*?)`",
        {"a_stub.py": record_stub("A", "x: §", imports="from b import §")},
    ),
    (
        {
            "b.py": record_stub("B"),
            "a_stub.py": record_stub("A", "x: B", imports="from b import B"),
        },
        "rename the file (.*)",
        {"b.py": None, "§": record_stub("B")},
    ),
    (
        {
            "p_stub.py": record_stub("B"),
            "b.py": "from p_stub import B",
            "a_stub.py": record_stub("A", "x: B", imports="from b import B"),
        },
        "fix: import from (.*)",
        {"b.py": "from § import B"},
    ),
    *[
        (
            {"a_stub.pyi": "Many = tuple[A, ...]\n" + record_stub("A")},
            advice,
            {"a_stub.pyi": stub},
        )
        for advice, stub in [
            ("below its definition", record_stub("A") + "Many = tuple[A, ...]\n"),
            ("in quotes", "Many = tuple['A', ...]\n" + record_stub("A")),
        ]
    ],
    *[
        ({**USES_A, "a_stub.py": IMPORTS_B + use}, advice, {"a_stub.py": stub})
        for use in ("x = B", "@show.register\ndef f(x: B): ...")
        for advice, stub in [
            ("only in annotations", IMPORTS_B + "def f(x: B): ..."),
            ("inside the function", record_stub("A") + "def f():\n  from b import B"),
        ]
    ],
]


def follow(workspace, files, advice, corrected):
    for name, text in files.items():
        workspace.write(name, text)
    result = workspace.extgen("build")
    match = re.search(advice, result.err)
    assert result.status != 0 and match, result.err
    code = "".join(match.groups())
    for name, text in corrected.items():
        if text is None:
            (workspace / name).unlink()
        else:
            workspace.write(name.replace("§", code), text.replace("§", code))
    workspace.build()
    workspace.build("--check")


@pytest.mark.parametrize(("files", "advice", "corrected"), ROWS)
def test_advice_about_a_project(workspace, files, advice, corrected):
    follow(workspace, files, advice, corrected)


@pytest.mark.parametrize(("files", "advice", "corrected"), ACROSS_MODULES)
def test_advice_across_modules(build, files, advice, corrected):
    follow(Workspace(build.folder), files, advice, corrected)
    importlib.invalidate_caches()
    assert importlib.import_module("a").A._schema_.fields.keys() == {"x"}


@pytest.mark.parametrize(
    ("change", "first", "count"),
    [
        ({"point_stub.py": None, "point.py": None}, "build", 1),
        ({"point_stub.py": record_stub(fields="y: int")}, "build --check", 1),
        ({"point.py": "x = 1"}, "build", 1),
        ({"point.py": "x = 1"}, "build --check", 1),
        ({"point.py": "§# mine\n"}, "build", 2),
        ({"point.py": "§# mine\n"}, "build --check", 1),
    ],
)
def test_the_suggested_commands(workspace, change, first, count):
    """`§` stands for what the file held. The commands that are then suggested run too."""
    workspace.write("point_stub.py", record_stub())
    workspace.build()
    for name, text in change.items():
        if text is None:
            (workspace / name).unlink()
        else:
            workspace.write(name, text.replace("§", workspace.read(name)))

    def suggested(command):
        result = workspace.extgen(*shlex.split(command))
        pattern = "`extgen (.*?)`(?:, with( --force))?"
        return ["".join(each) for each in re.findall(pattern, result.out + result.err)]

    commands = suggested(first)
    assert len(commands) == count
    for command in commands:
        for following in suggested(command) if command == "init" else [command]:
            result = workspace.extgen(*shlex.split(following))
    assert result.status == 0, result.err
    workspace.build("--check")
