"""A conversion in place changes all of its files or none, and loses nothing."""

import os
import sys

import pytest

from extgen.codegen.stubgen import transaction
from extgen.codegen.stubgen.transaction import JOURNAL, UNDONE
from tests.codegen.workspace import EXTGEN

MODULE = "import dataclasses\n@dataclasses.dataclass\nclass Box:\n    x: int\n"
# Runs the command, which the system kills just before its fourth rename.
KILLED = """
import itertools, os, signal, subprocess, sys
from extgen.codegen.commands.cli import main

renames, rename, started = itertools.count(), os.replace, []

class Started(subprocess.Popen):
    def __enter__(self):
        started.append(self)
        return self

def replace(*paths):
    if next(renames) == 4:
        if sys.argv[1] == "power cut":
            started[-1].kill()
        os.kill(os.getpid(), signal.SIGKILL)
    rename(*paths)

os.replace, subprocess.Popen = replace, Started
main(["stub", "--in-place", "--force", "pack"])
"""


def contents(workspace):
    found = workspace.files().items()
    return {name: each[0] for name, each in found if not name.startswith(".git/")}


@pytest.fixture
def pack(workspace):
    for name, text in {"__init__": "", "a": MODULE, "b": MODULE}.items():
        workspace.write(f"pack/{name}.py", text)
    return workspace


def refusal(workspace, *arguments):
    before = contents(workspace)
    result = workspace.run(*EXTGEN, "stub", "--in-place", *arguments)
    assert (result.status, result.out) == (2, "") and "Traceback" not in result.err
    assert contents(workspace) == before
    return result.err


@pytest.mark.slow
def test_only_what_git_holds_is_replaced(pack):
    assert "is not in git\n  fix: commit it first, or pass --force" in refusal(
        pack, "pack"
    )
    pack.git("init", "-q")
    pack.git("add", ".")
    pack.append("pack/b.py", "# mine\n")
    assert refusal(pack, "pack").startswith("pack/b.py: error: this file would be")
    pack.git("add", ".")
    assert pack.run(*EXTGEN, "stub", "--in-place", "pack").status == 0
    assert pack.read("pack/b_stub.py").endswith("# mine\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "content", "path", "message"),
    [
        ("notes.txt", "", "notes.txt", "is not a Python file"),
        ("data/a.csv", "", "data", "holds no Python"),
        ("a.csv", "", "absent", "does not exist"),
        ("bad.py", "def", "bad.py", "not valid Python"),
        ("bad.py", b"x = '\xff'", "bad.py", "not UTF-8"),
        (
            "pack/__init__.py",
            "import absent_package",
            "pack",
            "No module named 'absent",
        ),
        (
            "pack/__init__.py",
            "raise SystemExit",
            "pack",
            "cannot import pack: SystemExit",
        ),
        ("lib/json.py", MODULE, "lib/json.py", "by that name"),
        (
            "pack/b_stub.py",
            "# mine",
            "pack",
            "pack/b_stub.py: error: a stub needs this",
        ),
    ],
)
def test_bad_input(pack, name, content, path, message):
    pack.write(name, content)
    assert message in refusal(pack, "--force", path)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.parametrize("way", ["kill", "power cut"])
def test_a_run_that_is_cut_off(pack, way):
    before = contents(pack)
    result = pack.run(sys.executable, "-Bc", KILLED, way)
    assert result.status == -9
    if way == "kill":
        assert (result.err.strip(), contents(pack)) == (UNDONE, before)
        return
    assert "@generated" in pack.read("pack/a.py") and pack.read("pack/b.py") == MODULE
    result = pack.run(*EXTGEN, "stub", "--in-place", "--force", "pack/b.py")
    assert (result.status, result.err.strip()) == (0, UNDONE)
    assert contents(pack).keys() == {*before, "pack/b_stub.py"}
    assert pack.read("pack/a.py") == MODULE


def test_a_file_that_cannot_be_written_undoes_the_rest(workspace):
    old = workspace.write("old.py", b"\xe9")
    changes = {workspace / "new.py": b"a", old: b"b", workspace / "absent/c.py": b"c"}
    with pytest.raises(transaction.BuildError, match="no file has changed"):
        transaction.write_all(changes, workspace.root)
    assert contents(workspace) == {"old.py": b"\xe9"}


def test_an_edit_since_the_cut_is_not_undone(workspace):
    workspace.write("a.py", "edited")
    workspace.write(JOURNAL, '[["a.py", "old", "new"]]')
    assert transaction.undo(workspace.root)
    assert contents(workspace) == {"a.py": b"edited"}
