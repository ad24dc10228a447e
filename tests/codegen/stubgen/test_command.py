import subprocess
import sys
from pathlib import Path

import pytest

POINT = '''
    import dataclasses

    print("loading")

    @dataclasses.dataclass
    class Point:
        """Ein Maß."""

        x: float
        data: object = None

    class Plain: ...
'''


def test_the_stub_goes_to_standard_output_and_all_else_to_standard_error(migration):
    migration.write(POINT, "shapes.py")
    command = [Path(sys.executable).with_name("extgen"), "stub", "shapes:Point"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert result.returncode == 0
    assert result.stdout.startswith('"""Records converted from shapes:Point."""\n')
    assert (
        'class Point(RecordStub):\n    """Ein Maß."""\n\n    x: float\n'
        in result.stdout
    )
    assert result.stderr.splitlines() == [
        "loading",
        "shapes.py:11: warning: Point.data has the open type object, so it is static "
        "and refuses arrays; give it an exact type",
    ]


def test_no_file_is_overwritten_without_force(migration):
    migration.write(POINT)
    migration.path.write_text("mine")
    arguments = ["stub", "{old}:Point", "-o", migration.path]
    status, errors = migration.run(*arguments)
    assert (status, migration.path.read_text()) == (2, "mine")
    assert "pass --force" in errors
    assert migration.run(*arguments, "--force")[0] == 0
    assert "class Point(RecordStub)" in migration.path.read_text(encoding="utf-8")


def test_the_source_is_never_overwritten(migration):
    migration.write(POINT, "{old}_stub.py")
    status, errors = migration.run(
        "stub", "{old}_stub", "-o", "{old}_stub.py", "--force"
    )
    assert status == 2
    assert "is the source of the classes" in errors


def test_a_stub_that_would_generate_the_original_says_so(migration):
    migration.write(POINT)
    status, errors = migration.run("stub", "{old}", "-o", "{old}_stub.py")
    assert status == 0
    assert "move the original away" in errors


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (POINT, ["{old}:Pont"], "did you mean Point?"),
        (POINT, ["{old}:Plain"], "Plain is not a dataclass, NamedTuple"),
        (POINT, ["{old}:dataclasses"], "is not a dataclass, NamedTuple"),
        (POINT, ["{old}.py:Point"], "is not a module's name"),
        (POINT, ["a/b:Point"], "is not a module's name"),
        (POINT, ["{old}_absent"], "from a folder where Python can import it"),
        (POINT, ["{old}", "-o", "points.py"], "call it points_stub.py"),
        (POINT, ["{old}", "-o", "{old}.py/a_stub.py"], "cannot write"),
        ("x = 1", ["{old}"], "defines no dataclass"),
        ("\n1 / 0", ["{old}"], ".py:2)"),
        ("raise SystemExit(0)", ["{old}"], "SystemExit"),
        ("def", ["{old}"], "SyntaxError"),
    ],
)
def test_bad_input(migration, text, arguments, message):
    migration.write(text)
    status, errors = migration.run("stub", *arguments)
    assert status == 2
    assert message in errors.splitlines()[-1]
    assert not list(Path().glob("*_stub.py"))
