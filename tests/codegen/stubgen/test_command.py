import importlib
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
        data: int = dataclasses.field(default=0, repr=False)

    class Plain: ...
'''
LOCAL = """
    from typing import NamedTuple

    def make():
        class Box(NamedTuple):
            x: int
        return Box

    Box = make()
"""


def test_the_stub_goes_to_standard_output_and_all_else_to_standard_error(migration):
    migration.write(POINT, "shapes.py")
    command = [Path(sys.executable).with_name("extgen"), "stub", "shapes:Point"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert result.returncode == 0
    assert result.stdout.endswith("class Plain: ...\n")
    assert (
        'class Point(RecordStub):\n    """Ein Maß."""\n\n    x: float\n'
        in result.stdout
    )
    assert result.stderr.splitlines() == [
        "loading",
        "shapes.py:11: warning: Point: `data` has options that records lack: repr=False",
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


def test_a_class_of_another_module_stays_the_only_one(migration):
    migration.write("from .user import Line", "{old}/__init__.py")
    migration.write(POINT, "{old}/parts.py")
    migration.write(
        """
        import dataclasses
        from . import parts

        @dataclasses.dataclass
        class Line:
            end: parts.Point

            def start(self):
                from .parts import Point
                return Point(0.0)
        """,
        "{old}/user.py",
    )
    (warning,) = migration.stub().warnings
    assert warning.endswith(".parts; --in-place converts both")
    old, new = migration.build()
    assert new.Line(old.parts.Point(1.0)).start() == old.parts.Point(0.0)
    migration.write("from .user import *\nfrom .parts import *", "{old}/__init__.py")
    importlib.reload(old)
    assert "a stub is made from one module" in migration.run("stub", "{old}")[1]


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
        (POINT, ["{old}", "--diff"], "need --in-place"),
        (POINT, ["{old}.py", "--in-place", "-o", "a_stub.py"], "takes no -o"),
        (LOCAL, ["{old}:Box"], "must stand there; move it"),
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
