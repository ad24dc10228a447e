"""Runs the real type checkers."""

import json
import re
import subprocess
import sys
import tempfile

CHECKERS = ["mypy", "pyright"]
# Most of a first run goes to NumPy and extgen, which later runs need not read again.
_MYPY_CACHE = tempfile.TemporaryDirectory()


def type_errors(checker, folder, *paths, mode="standard"):
    """Each error as (file name, line, message). mypy is strict; `mode` is pyright's."""
    (folder / "pyrightconfig.json").write_text(json.dumps({"typeCheckingMode": mode}))
    command = {
        "mypy": ["mypy", "--strict", "--cache-dir", _MYPY_CACHE.name],
        "pyright": ["basedpyright", "--pythonpath", sys.executable],
    }[checker]
    run = subprocess.run(
        [sys.executable, "-m", *command, *paths],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    found = re.findall(r"([\w.]+):(\d+):.*?error: (.*)", run.stdout)
    assert run.returncode == bool(found), run.stdout + run.stderr
    return [(name, int(line), message) for name, line, message in found]


def assert_only_marked_lines_fail(checker, folder, *paths, mode="standard"):
    """The errors are those of the first file's lines that end in `# wrong`."""
    lines = enumerate((folder / paths[0]).read_text().splitlines(), 1)
    marked = {(paths[0], number) for number, line in lines if line.endswith("# wrong")}
    errors = type_errors(checker, folder, *paths, mode=mode)
    assert {error[:2] for error in errors} == marked, errors
