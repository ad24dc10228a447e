"""Checking `[tool.extgen]`, with errors in the terms of the file that the user wrote."""

from collections.abc import Iterator
from typing import Any

from extgen.codegen.base.diagnostics import Diagnostic
from extgen.codegen.project.ignore_rules import is_valid_pattern
from extgen.codegen.project.pyproject import Pyproject
from extgen.runtime.base.suggestions import did_you_mean

FRAMEWORKS = ("jax", "torch", "keras", "optree")
_EXAMPLES = {
    "paths": '["src"]',
    "exclude": '["legacy/"]',
    "frameworks": '["jax"]',
    "line-length": "100",
}


def settings_in(pyproject: Pyproject) -> dict[str, object]:
    """What a file without errors sets: under `[tool.black]`, then `[tool.extgen]`."""
    table = _table(pyproject.tool("extgen"))
    ours = {key.replace("-", "_"): value for key, value in table.items()}
    return _from_black(pyproject) | ours


def value_problem(key: str, value: object) -> tuple[str, str] | None:
    """What is wrong with the value of a known setting, and the fix."""
    example = f"write it like `{key} = {_EXAMPLES[key]}`"
    if key == "line-length":
        if type(value) is int and value > 0:
            return None
        return f"line-length must be a positive integer, not {value!r}", example
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        return f"{key} must be a list of strings, not {value!r}", example
    if key == "paths" and not value:
        return "paths is empty", "name a folder, or remove the setting"
    for item in value:
        if key == "exclude" and not is_valid_pattern(item):
            return f"{item!r} is not a valid pattern", "write it as in .gitignore"
        if key == "frameworks" and item == "tensorflow":
            return "'tensorflow' needs no enabling", "remove it, or write 'keras'"
        if key == "frameworks" and item not in FRAMEWORKS:
            return f"unknown framework {item!r}", _suggestion(item, FRAMEWORKS)
    return None


def table_errors(pyproject: Pyproject) -> Iterator[Diagnostic]:
    """Every mistake in a file's settings for extgen."""
    data = pyproject.data
    if "extgen" in data or "extgen" in _table(data.get("tools")):
        keys = ("extgen",) if "extgen" in data else ("tools", "extgen")
        message = f"settings under [{'.'.join(keys)}] would be ignored"
        yield pyproject.error_at(keys, message, "name the table [tool.extgen]")
    table = pyproject.tool("extgen")
    if not isinstance(table, dict | None):
        fix = "put the settings under a line `[tool.extgen]`"
        yield pyproject.error_at(("tool", "extgen"), "tool.extgen is not a table", fix)
    for written, value in _table(table).items():
        key = written.replace("_", "-")
        if key not in _EXAMPLES:
            problem = f"unknown setting {written!r}", _suggestion(key, (*_EXAMPLES,))
        elif key != written and key in table:
            problem = f"{key} is set twice", f"remove {written}"
        elif found := value_problem(key, value):
            problem = found
        else:
            continue
        yield pyproject.error_at(("tool", "extgen", written), *problem)


def _from_black(pyproject: Pyproject) -> dict[str, object]:
    black = _table(pyproject.tool("black"))
    length = str(
        black.get("line-length", black.get("line_length"))
    )  # "100" works there
    return {"line_length": int(length)} if length.isdecimal() and int(length) else {}


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _suggestion(word: str, known: tuple[str, ...]) -> str:
    return did_you_mean(word.lower(), known, f"choose from {', '.join(known)}")
