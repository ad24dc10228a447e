"""Reading a `pyproject.toml`, and pointing at a key in it."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.base.text import read_file, text_of

PYPROJECT = "pyproject.toml"


class Pyproject(NamedTuple):
    """A parsed `pyproject.toml`."""

    path: Path
    text: str
    data: dict[str, Any]

    def tool(self, name: str) -> Any:
        """The value of `[tool.NAME]`, or None."""
        tools = self.data.get("tool")
        return tools.get(name) if isinstance(tools, dict) else None

    def error_at(self, keys: tuple[str, ...], message: str, fix: str) -> Diagnostic:
        """An error at the last of a chain of nested keys."""
        # tomllib keeps no positions. Each key is sought after the one before it, which
        # fits tables, dotted keys and inline tables alike.
        text = re.sub(r"(?m)^[ \t]*#.*", lambda m: " " * len(m[0]), self.text)
        start = end = 0
        for key in keys:
            pattern = (
                rf"""(?:^|[\[.{{,])[ \t]*(["']?{re.escape(key)}["']?)[ \t]*[=.\]]"""
            )
            if found := re.compile(pattern, re.MULTILINE).search(text, end):
                start, end = found.span(1)
        return _error_at_offset(self.path, self.text, start, message, fix)


def read_pyproject(path: Path) -> Pyproject:
    """Parse the file. Raises BuildError if it is not TOML."""
    return parse_pyproject(path, read_file(path))


def parse_pyproject(path: Path, content: bytes) -> Pyproject:
    """Parse the bytes that are, or will be, the file at `path`."""
    text = text_of(path, content, lambda data: data.decode("utf-8-sig"))
    try:
        return Pyproject(path, text, tomllib.loads(text))
    except RecursionError:
        reason, offset = "its values are nested too deeply", 0
    except ValueError as error:
        reason, _, place = str(error).partition(" (at ")
        offset = len(text.rstrip())
        if found := re.match(r"line (\d+), column (\d+)", place):
            earlier = text.split("\n")[: int(found[1]) - 1]
            offset = sum(len(line) + 1 for line in earlier) + int(found[2]) - 1
    message = f"this is not valid TOML: {reason[0].lower()}{reason[1:]}"
    fix = "correct the syntax"
    if not (char := text[offset : offset + 1]).isascii():  # as pasted from a web page
        name = unicodedata.name(char, "character").lower()
        fix = f"replace the {name} (U+{ord(char):04X}) with plain ASCII"
    raise BuildError(_error_at_offset(path, text, offset, message, fix))


def _error_at_offset(
    path: Path, text: str, offset: int, message: str, fix: str
) -> Diagnostic:
    line_start = text.rfind("\n", 0, offset) + 1
    line = text[line_start:].partition("\n")[0]
    number = text.count("\n", 0, offset) + 1
    return Diagnostic(path, number, offset - line_start + 1, message, fix, line)
