"""Converts a git copy of each package, and compares its results. See docs/migrating.md."""

import argparse
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from migrations.workloads import WORKLOADS

_ROOT = Path(__file__).parents[1]
_HAVE_TESTS = ("mctx", "flashbax")
_COLUMNS = ("Package", "Converted", "Left", "Its tests that pass", "Arrays", "Same")


class Results(NamedTuple):
    """What a package does."""

    passed: list[str]
    """The names of its own tests that pass."""
    arrays: list[str]
    """The path, dtype, shape and hash of each array that its workload gives."""


class Copy:
    """An installed package, copied into a git repository of its own."""

    def __init__(self, package: str, folder: Path) -> None:
        spec = importlib.util.find_spec(package)
        if spec is None or spec.origin is None:
            raise SystemExit(f"{package} is not installed; run `make migrations`")
        self.package, self._folder = package, folder
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(spec.origin).parent, folder / package, ignore=ignored)
        (folder / "run").mkdir()  # mctx's tests look for their data from beside it
        self.run("git", "init", "--quiet", "..")
        self.run("git", "add", "..")

    def run(self, *command: str, may_fail: bool = False) -> str:
        paths = [str(self._folder), str(_ROOT), os.environ.get("PYTHONPATH", "")]
        settings = {
            "PYTHONPATH": os.pathsep.join(paths),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        done = subprocess.run(
            [sys.executable, *command] if command[0] == "-m" else command,
            cwd=self._folder / "run",
            env=os.environ | settings,
            capture_output=True,
            text=True,
        )
        if done.returncode and not may_fail:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def results(self) -> Results:
        report = ""
        if self.package in _HAVE_TESTS:
            options = ("-q", "-rp", "-p", "no:cacheprovider", f"../{self.package}")
            report = self.run("-m", "pytest", *options, may_fail=True)
        arrays = self.run("-m", "migrations.workloads", self.package).splitlines()
        return Results(sorted(re.findall(r"^PASSED (.*)", report, re.M)), arrays)

    def convert(self) -> str:
        return self.run("-m", "extgen", "stub", "--in-place", f"../{self.package}")


def _try_package(copy: Copy) -> bool:
    before, summary, after = copy.results(), copy.convert(), copy.results()
    copy.run("-m", "extgen", "build", "--check", "..")
    is_settled = copy.convert().endswith("nothing to convert\n")
    lists = re.findall(r"^converted .*?: (.*)", summary, re.M)
    has_run = before.arrays and (before.passed or copy.package not in _HAVE_TESTS)
    is_same = bool(lists and has_run and is_settled and before == after)
    cells = (
        f"{copy.package} {metadata.version(copy.package)}",
        sum(len(names.split(", ")) for names in lists),
        len(re.findall(r"\d: \w+ stays as it is", summary)),
        (
            f"{len(before.passed)} before, {len(after.passed)} after"
            if before.passed
            else ""
        ),
        len(after.arrays),
        "yes" if is_same else "NO",
    )
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
    for old, new in zip(before, after, strict=True):
        for line in sorted({*old} ^ {*new}):
            print(f"  only {'before' if line in old else 'after'}: {line}")
    return is_same


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m migrations", description=__doc__)
    parser.add_argument("packages", nargs="*", help=f"of {', '.join(WORKLOADS)}")
    packages = parser.parse_args().packages or list(WORKLOADS)
    if unknown := [each for each in packages if each not in WORKLOADS]:
        parser.error(f"migrations/workloads.py has no workload for {unknown[0]}")
    print(f"| {' | '.join(_COLUMNS)} |\n{'|---' * len(_COLUMNS)}|")
    with tempfile.TemporaryDirectory() as folder:
        passed = [_try_package(Copy(each, Path(folder, each))) for each in packages]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
