"""`%%extgen`, in a real IPython shell."""

import json
import re
import textwrap
from pathlib import Path

import pytest

from tests.codegen.workspace import record_stub

SHELL = """
import contextlib, io, json, sys
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance(colors="nocolor")
results = []
for cell in json.load(sys.stdin):
    output = io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        succeeded = shell.run_cell(cell, store_history=True).success
    results.append((succeeded, output.getvalue()))
print(json.dumps(results))
"""
START = """
    %load_ext extgen
    import enum
    from typing import Annotated
    import numpy as np
    from numpy.typing import NDArray
    import extgen
    from extgen import OptionsStub, RecordStub, Shape
"""


@pytest.fixture
def notebook(workspace, tmp_path):
    """Runs cells and returns each one's output. Exactly those in `failing` must fail."""

    def run(*cells, failing=()):
        cells = [textwrap.dedent(cell).lstrip("\n") for cell in (START, *cells)]
        env = {"IPYTHONDIR": str(tmp_path / "ipython")}
        results = json.loads(workspace.python(SHELL, input=json.dumps(cells), env=env))
        for number, (succeeded, output) in enumerate(results, start=-1):
            assert succeeded is (number not in failing), output
        return [output.strip() for _, output in results[1:]]

    return run


def test_a_cell_defines_working_classes_and_writes_no_file(notebook, workspace):
    *_, shown, refused = notebook(
        """
        %%extgen
        class Signal(RecordStub):
            samples: Annotated[NDArray[np.float32], Shape("n")]
            def louder(self) -> "Signal":
                return self.replace(samples=self.samples * gain)

        class Playback(OptionsStub):
            volume: int = 3
        """,
        """
        import pickle
        gain = 2
        signal = Signal([1, 2]).louder()
        assert pickle.loads(pickle.dumps(signal)) == extgen.loads(extgen.dumps(signal)) == signal
        print(signal.samples, extgen.registry.name_of(Signal), Playback().volume)
        """,
        "Signal([[1]])",
        failing=[2],
    )
    assert shown == "[2. 4.] __main__.Signal 3"
    assert "ShapeError: Signal.samples" in refused
    assert workspace.files() == {}


def test_a_cell_uses_what_earlier_cells_and_the_project_define(notebook, workspace):
    workspace.write("geo_stub.py", record_stub())
    workspace.build()
    *_, shown, wrong_size, wrong_enum = notebook(
        """
        from geo import Point
        class Colour(enum.Enum):
            RED = 1
        SIZE = 2
        Vector = Annotated[NDArray[np.float32], Shape(SIZE)]
        """,
        """
        %%extgen
        START = 5
        class Base(RecordStub, name="demo.Base"):
            at: Vector
            count: int = START
        """,
        "%reload_ext extgen",
        """
        %%extgen
        from __future__ import annotations
        class Child(Base):
            colour: Colour = Colour.RED
            other: Base | None = None
            point: Point | None = None
        """,
        """
        child = Child([1, 2], other=Base([3, 4]), point=Point(7))
        print(isinstance(child, Base), child.count, child.colour, child.other.at, child.point)
        """,
        "Child([1, 2, 3])",
        "Child([1, 2], colour=1)",
        failing=[5, 6],
    )
    assert shown == "True 5 Colour.RED [3. 4.] Point(x=7)"
    assert "ShapeError: Child.at" in wrong_size
    assert "FieldTypeError: Child.colour" in wrong_enum


def test_cells_do_not_disturb_each_other(notebook):
    cell = "%%extgen\nclass {}(RecordStub):\n    x: NDArray[np.{}] = np.ones(1, np.{})"
    *_, shown = notebook(
        "len = type = tuple = None\nimport itertools; calls = itertools.count()",
        "first = next(calls)",
        cell.format("A", "int8", "int8"),
        cell.format("B", "int16", "int16"),
        "%%extgen\nclass Child(A):\n    y: int = first",
        "Old = A",
        cell.format("A", "int32", "int32"),
        """
        assert extgen.registry.lookup("__main__.A") is A
        for cls in (Old, B, Child, A):
            record = cls([1]).replace(x=[2])
            assert cls.unflatten(*record.flatten()[::-1]) == record.validate()
            print(cls().x.dtype, record.x.dtype, end=" ")
        print(next(calls), len)
        """,
    )
    assert shown == "int8 int8 int16 int16 int8 int8 int32 int32 1 None"


def test_a_cell_overwrites_no_name_that_it_does_not_define(notebook):
    cell = """
        %%extgen
        class {}(RecordStub):
            code: Annotated[np.ndarray, extgen.ArraySpec([], "U{}")]
            rest: tuple[int, ...] = ()
    """
    *_, shown = notebook(
        "Sequence, Any, ArraySpec = 'ACGT', np.ones(2), 3",
        cell.format("Short", 2),
        cell.format("Long", 5),
        cell.format("Long", 6),
        """
        codes = [cls(np.array("a", "U6")).code.dtype for cls in (Short, Long)]
        print(Sequence, Any, ArraySpec, *codes)
        """,
    )
    assert shown == "ACGT [1. 1.] 3 <U2 <U6"


def test_an_alias_is_never_read_with_another_value_than_it_has(notebook):
    *_, error = notebook(
        "SIZE = 2\nVector = Annotated[NDArray[np.float32], Shape(SIZE)]\nSIZE = 3",
        "%%extgen\nclass A(RecordStub):\n    at: Vector",
        "A([1, 2, 3])",
        failing=[2],
    )
    assert "Error" in error


def test_errors_point_into_the_cell(notebook):
    bad_field, syntax, no_class, bad_option, undefined = notebook(
        "%%extgen\nclass A(RecordStub):\n    x: NDArray[np.float32]\n    y: list[int]",
        "%%extgen\nclass A(RecordStub):\n    x: = 1",
        "%%extgen\nx = 1",
        "%%extgen --shw\nx = 1",
        "A",
        failing=range(5),
    )
    assert "\n<cell>:4:8: error: " in bad_field
    assert "\n    y: list[int]\n" in bad_field
    assert "Traceback" not in bad_field
    assert "\n<cell>:3:8: error: " in syntax
    assert "this cell declares no stub class" in no_class
    assert "%%extgen takes only --show, not '--shw'" in bad_option
    assert "NameError" in undefined


def test_the_generated_code_can_be_seen(notebook):
    shown, traceback = notebook(
        """
        %%extgen --show
        class A(RecordStub):
            x: int
            def fail(self) -> float:
                return self.x / 0
        """,
        "A(1).fail()",
        failing=[1],
    )
    assert "def replace(" in shown
    assert "return self.x / 0" in traceback


def test_the_session_in_the_docs_runs_as_shown(workspace, tmp_path):
    page = (Path(__file__).parents[3] / "docs/command-line.md").read_text("utf-8")
    (session,) = re.findall(r"```text\n(In \[1\].*?)```", page, re.DOTALL)
    cells, expected = [], []
    for entry in re.split(r"(?m)^In \[\d+\]: ", session)[1:]:
        cell, prompt, output = entry.partition("Out[")
        cells.append(cell.replace("\n   ...: ", "\n"))
        expected.append((True, (prompt + output).strip()))
    env = {"IPYTHONDIR": str(tmp_path / "ipython")}
    results = json.loads(workspace.python(SHELL, input=json.dumps(cells), env=env))
    assert [(succeeded, shown.strip()) for succeeded, shown in results] == expected
    assert expected[-1][1]


def test_the_classes_of_a_cell_that_ran_again_are_freed(notebook):
    cells = [
        """
        %%extgen
        class Inner(RecordStub, batchable=True):
            x: Annotated[NDArray[np.float32], Shape(1)]
            def wrapped(self):
                return Outer(self)
        """,
        """
        %%extgen
        class Outer(RecordStub):
            inner: Inner
        class Playback(OptionsStub):
            volume: int = 3
        """,
        """
        made += map(weakref.ref, [Inner, Outer, Playback])
        assert extgen.loads(extgen.dumps(Inner([1]).wrapped())).inner.x == 1
        assert len(extgen.stack([Inner([1])] * 2)) == Playback(volume=2).volume
        """,
    ]
    *_, alive = notebook(
        "import gc, weakref; made = []",
        *cells * 4,
        "gc.collect(); print([ref().__name__ for ref in made if ref()])",
    )
    assert alive == "['Inner', 'Outer', 'Playback']"


def test_a_class_keeps_the_cells_that_its_heirs_need(notebook):
    first = """
        %%extgen
        class Unit(enum.Enum):
            M = 1
        class Inner(RecordStub):
            x: int = {}
        """
    *_, shown = notebook(
        first.format(1),
        """
        %%extgen
        class Outer(RecordStub):
            inner: Inner | None = None
            unit: Unit = Unit.M
        """,
        "old = Outer(Inner()).inner",
        first.format(2),
        "import gc; _ = gc.collect()",
        """
        %%extgen
        class Heir(Outer):
            y: int = 3
        """,
        "print(Heir(old).inner.x, Heir().unit.name)",
    )
    assert shown == "1 M"


def test_a_cell_is_never_stale_and_autoreload_follows_a_build(notebook, workspace):
    workspace.write("geo_stub.py", record_stub())
    workspace.write("script_stub.py", record_stub())
    workspace.build()
    edit = (
        "from pathlib import Path; stub = Path('geo_stub.py'); text = stub.read_text()"
    )
    outputs = notebook(
        "%load_ext autoreload\n%autoreload 2\nimport geo",
        "__file__ = 'script.py'",  # as `%run -i` leaves it
        "%%extgen\nclass A(RecordStub):\n    n: int",
        f"{edit}\nstub.write_text(text + 'LIMIT = 3\\n')",
        "from extgen.codegen.commands.cli import main\nmain(['build'])",
        "import os\nos.utime('geo.py', (2e9, 2e9))",
        "print(A(1), geo.Point(2), geo.LIMIT)",
    )
    assert "Stale" not in "".join(outputs)
    assert outputs[-1].endswith("A(n=1) Point(x=2) 3")
