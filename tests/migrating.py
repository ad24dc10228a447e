"""Runs `extgen stub` and `extgen build` on modules written for one test."""

import importlib
import io
import itertools
import sys
import textwrap
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from extgen.codegen.commands.cli import main

_numbers = itertools.count()


class Stub(NamedTuple):
    text: str
    warnings: list[str]


class Migration:
    """A project in a temporary folder. `{old}` in any text is the original's name."""

    def __init__(self, folder, monkeypatch):
        monkeypatch.chdir(folder)
        monkeypatch.syspath_prepend(folder)
        # Modules and registered classes outlive a test, so no name is used twice.
        number = next(_numbers)
        self.old_name, self.new_name = f"original{number}", f"migrated{number}"
        self.path = Path(f"{self.new_name}_stub.py")

    def write(self, text, name="{old}.py"):
        path = Path(name.replace("{old}", self.old_name))
        path.parent.mkdir(parents=True, exist_ok=True)
        text = textwrap.dedent(text).replace("{old}", self.old_name)
        path.write_text(text, encoding="utf-8")
        importlib.invalidate_caches()

    def run(self, *arguments):
        with redirect_stderr(io.StringIO()) as errors:
            status = main([str(a).replace("{old}", self.old_name) for a in arguments])
        return status, errors.getvalue()

    def stub(self, text=None, target="{old}"):
        if text is not None:
            self.write(text)
        status, errors = self.run("stub", target, "-o", self.path)
        assert status == 0, errors
        warnings = [line.partition(" warning: ")[2] for line in errors.splitlines()]
        stub = Stub(self.path.read_text(encoding="utf-8"), [w for w in warnings if w])
        compile(stub.text, str(self.path), "exec", dont_inherit=True)
        marks = " ".join(stub.text.replace("# ", "").split())
        for warning in stub.warnings:
            assert f"TODO(extgen): {warning}" in marks
        return stub

    def in_place(self, text=None, *options):
        """Convert the module or package `{old}`, and give the summary's lines."""
        if text is not None:
            self.write(text)
        name = self.old_name + ".py" * (not Path(self.old_name).is_dir())
        with redirect_stdout(io.StringIO()) as summary:
            status, errors = self.run("stub", "--in-place", name, "--force", *options)
        assert status == 0, errors
        return summary.getvalue().replace(self.old_name, "{old}").splitlines()

    def read(self, name):
        return Path(name.replace("{old}", self.old_name)).read_text(encoding="utf-8")

    def before_and_after(self, submodule=""):
        """A module as the command imported it, and as it is now."""
        name = self.old_name + submodule
        old = sys.modules[name]
        for each in list(sys.modules):
            if each.partition(".")[0] == self.old_name:
                del sys.modules[each]
        importlib.invalidate_caches()
        return old, importlib.import_module(name)

    def build(self):
        """The original module and the generated one."""
        status, errors = self.run("build", self.path)
        assert status == 0, errors + self.path.read_text(encoding="utf-8")
        importlib.invalidate_caches()
        return sys.modules[self.old_name], importlib.import_module(self.new_name)


def outcomes(question, modules):
    """For each module the answer, or the builtin class of the error."""
    found = []
    for module in modules:
        try:
            found.append(question(module))
        except Exception as error:
            found.append(
                next(c for c in type(error).__mro__ if c.__module__ == "builtins")
            )
    return found
