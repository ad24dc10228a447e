"""A module of release 0.1 and one built today can be each other's parent and child."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CHILDREN = """
from compat1_kinds_stub import Dense
from compat1_parts_stub import Masked, Weighted
from extgen import Factory

class Labelled(Masked):
    label: str = Factory(str)

class Denser(Dense):
    extra: int = 0

    def __init__(self) -> None:
        super().__init__([1.0, 2.0])
        self.extra = 1

class Marked(Weighted):
    mark: str = "m"
"""
MIXED_TESTS = """

def test_children_across_releases(m):
    c = importlib.import_module("children")
    dense = m.Dense([1.0]).replace(note="n")
    assert (type(dense), dense.count, dense.note) == (m.Dense, 1, "n")
    labelled = c.Labelled([1], [True]).replace(values=[2])
    assert (type(labelled), labelled.total(), labelled.label) == (c.Labelled, 2, "")
    denser = c.Denser().replace(count=5)
    assert (denser.total(), denser.count, denser.extra) == (3, 5, 1)
    assert extgen.stack([c.Marked([1], 2, mark="x")] * 2)[1].mark == "x"
    spec = extgen.spec_of(denser)
    assert (spec.size(), spec.count, spec.extra) == (2, 5, 1)
    for record in (dense, labelled, denser):
        assert pickle.loads(pickle.dumps(record)) == record


def test_hand_written_subclasses_across_releases(m):
    c = importlib.import_module("children")
    for record in (m.Dense([1.0]), c.Labelled([1], [True]), c.Denser()):

        class Positive(type(record)):
            def __validate__(self):
                if self.total() < 0:
                    raise ValueError("negative")

        leaves, static = record.flatten()
        positive = Positive.unflatten(static, leaves).replace()
        assert type(positive) is Positive
        with pytest.raises(ValueError, match="negative"):
            positive.replace(values=-record.values)
"""


@pytest.mark.parametrize("rebuilt", ["compat1_parts", "compat1_kinds"])
def test_every_test_of_format1_passes_with_one_module_rebuilt(build, rebuilt):
    old = HERE / "format1"
    stubs = {each.stem: each.read_text() for each in old.glob("*_stub.py.txt")}
    build.files({**stubs, "children_stub.py": CHILDREN})
    mixed = shutil.copytree(old, build.folder / "mixed" / "format1")
    shutil.copy(build.folder / f"{rebuilt}.py", mixed)
    shutil.copy(build.folder / "children.py", mixed.parent)
    tests = mixed.with_name("test_mixed.py")
    tests.write_text((HERE / "test_format1.py").read_text() + MIXED_TESTS)

    # In a process of its own, since this one may hold classes of the same names.
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "tests.conftest", tests],
        cwd=HERE.parents[1],
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
