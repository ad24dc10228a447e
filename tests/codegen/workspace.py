"""A folder in which to run the `extgen` command."""

import contextlib
import io
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

from extgen.codegen.commands.cli import main

EXTGEN = [sys.executable, "-m", "extgen"]


class Result(NamedTuple):
    status: int
    out: str
    err: str


def record_stub(name="Point", fields="x: int", base="RecordStub", imports=""):
    return f"from extgen import RecordStub\n{imports}\n\nclass {name}({base}):\n    {fields}\n"


def environment(**changes):
    """This process's environment, with its own tools first on PATH."""
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") and name not in ("NO_COLOR", "PYTHONUNBUFFERED")
    }
    return {**kept, "PATH": path, **changes}


class Workspace:
    def __init__(self, root: Path):
        self.root = root

    def __truediv__(self, name):
        return self.root / name

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).encode()
        path.write_bytes(content)
        return path

    def read(self, name):
        return (self.root / name).read_text("utf-8")

    def append(self, name, text):
        self.write(name, (self.root / name).read_bytes() + text.encode())

    def files(self):
        """Each file's bytes and identity, which any rewrite changes."""
        return {
            path.relative_to(self.root).as_posix(): (
                path.read_bytes(),
                path.stat().st_ino,
                path.stat().st_mtime_ns,
            )
            for path in self.root.rglob("*")
            if path.is_file()
        }

    def extgen(self, *arguments, cwd="."):
        """Run the command's entry point in this process, which saves its start-up."""
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.chdir(self.root / cwd),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            try:
                status = main(list(arguments))
            except SystemExit as exit:
                status = exit.code
        return Result(status, out.getvalue(), err.getvalue())

    def build(self, *arguments, cwd="."):
        """Run a build that must succeed, and return the lines that it printed."""
        result = self.extgen("build", *arguments, cwd=cwd)
        assert (result.status, result.err) == (0, ""), result.err
        return result.out.splitlines()

    def run(self, *command, cwd=".", env=None, **options):
        """Run any command in a process of its own."""
        done = subprocess.run(
            command,
            cwd=self.root / cwd,
            env=environment(**env or {}),
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            **options,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def python(self, code, **options):
        """Run code that must succeed, and return what it printed."""
        result = self.run(sys.executable, "-c", textwrap.dedent(code), **options)
        assert result.status == 0, result.err
        return result.out.strip()

    def git(self, *arguments, cwd="."):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        env = {"GIT_CONFIG_GLOBAL": os.devnull}
        result = self.run("git", *identity, *arguments, cwd=cwd, env=env)
        assert result.status == 0, result.err
        return result.out
