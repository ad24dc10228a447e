"""Runs each real type checker once, over one folder that many test modules fill.

A test module adds files, under names that no other uses, with a top-level

    def type_checked():
        return {"shop_stub.py": PRELUDE + STUB, "shop_uses.py": USES}

Its stubs are built. All files, generated ones too, must pass `mypy --strict` and pyright,
but for lines that end in `# wrong` or `# wrong: part of the message`, which must fail.
A file may start with `# pyright: strict`, to ask for more, or `# unchecked`, for nothing.

tests/test_type_checkers.py runs them, and its twin in tests/frameworks does for that folder.
"""

import importlib
import json
import re
import subprocess
import sys
from pathlib import Path

CHECKERS = ["mypy", "pyright"]
ROOT = Path(__file__).parents[1]
_MYPY_INI = """
[mypy]
strict = True
[mypy-optax.*]
ignore_missing_imports = True
follow_imports = skip
"""


def contributors(paths):
    """The names of those of these test modules that have files to check."""
    return [
        ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for path in sorted(paths)
        if re.search(r"^def type_checked\(", path.read_text("utf-8"), re.MULTILINE)
    ]


def assert_only_marks_fail(checker, builder, modules):
    """Check the files of these test modules together, in the builder's folder."""
    files = {}
    for module in modules:
        own = importlib.import_module(module).type_checked()
        assert not own.keys() & files.keys(), f"{module} repeats a file's name"
        files |= own
    builder.files(files)

    texts = {
        path.relative_to(builder.folder).as_posix(): path.read_text("utf-8")
        for path in builder.folder.rglob("*.py")
    }
    unchecked = {name for name in files if texts[name].startswith("# unchecked")}
    checked = sorted(texts.keys() - unchecked)
    marks = {
        (name, number): mark[1] or ""
        for name in checked
        for number, line in enumerate(texts[name].splitlines(), 1)
        if (mark := re.search(r"# wrong(?:: (.*))?$", line))
    }
    errors = _errors(checker, builder.folder, checked)
    problems = [
        f"{name}:{number}: {message}"
        for (name, number), message in errors.items()
        if name not in unchecked
        if (name, number) not in marks or marks[name, number] not in message
    ]
    problems += [f"{name}:{number}: no error" for name, number in marks - errors.keys()]
    assert not problems, "\n".join([f"{checker}, in {builder.folder}:", *problems])


def _errors(checker, folder, paths):
    """The messages for each file and line."""
    (folder / "mypy.ini").write_text(_MYPY_INI)
    (folder / "pyrightconfig.json").write_text('{"typeCheckingMode": "standard"}')
    command = {
        "mypy": ["mypy", "--output=json", f"--cache-dir={ROOT / '.mypy_cache/tests'}"],
        "pyright": ["basedpyright", "--outputjson", "--pythonpath", sys.executable],
    }[checker]
    run = subprocess.run(
        [sys.executable, "-m", *command, *paths],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert run.returncode in (0, 1), run.stdout + run.stderr
    if checker == "mypy":
        found = [json.loads(line) for line in run.stdout.splitlines() if line]
    else:
        found = json.loads(run.stdout)["generalDiagnostics"]
    errors = {}
    for each in found:
        if each["severity"] == "error":
            name = str(each["file"]).removeprefix(f"{folder}/")
            line = each.get("line") or each["range"]["start"]["line"] + 1
            errors[name, line] = errors.get((name, line), "") + each["message"] + " "
    assert run.returncode == bool(errors), run.stdout + run.stderr
    return errors
