"""How errors, and the paths in them, are shown to the user."""

import io
import os
import sys
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from extgen.codegen.base.diagnostics import Diagnostic
from extgen.codegen.base.terminal import Style, paint

_EXCERPT_WIDTH = 160
_DIFF_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "cyan"}


def print_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    """Print errors to standard error, in order of place and each only once."""
    for diagnostic in sorted(set(diagnostics)):
        print(format_diagnostic(diagnostic, sys.stderr), file=sys.stderr)


def format_diagnostic(diagnostic: Diagnostic, stream: TextIO) -> str:
    """An error with its source line and its fix. Line 0 stands for no position."""
    place = shown(diagnostic.path)
    if diagnostic.line:
        place += f":{diagnostic.line}:{diagnostic.column}"
    lines = [
        f"{paint(place + ':', 'bold', stream)} {paint('error:', 'red', stream)} "
        + _harmless(diagnostic.message)
    ]
    if diagnostic.source_line.strip():
        excerpt, indent = _excerpt(diagnostic.source_line, diagnostic.column)
        lines += [f"    {excerpt}", f"    {' ' * indent}{paint('^', 'red', stream)}"]
    if diagnostic.fix:
        lines.append(f"  {paint('fix:', 'cyan', stream)} {_harmless(diagnostic.fix)}")
    return "\n".join(lines)


def print_diff(old: str, new: str, *paths: Path | None) -> None:
    """Print a unified diff that `patch -p0` accepts. A file that is absent has no path."""
    import difflib

    names = [shown(path) if path else "/dev/null" for path in paths]
    before, after = (name + "\t" * (" " in name) for name in names)
    # `splitlines` would also break at form feeds and the like.
    lines = io.StringIO(old).readlines(), io.StringIO(new).readlines()
    for line in difflib.unified_diff(*lines, before, after):
        text = line.removesuffix("\n")
        style = _DIFF_STYLES.get(text[0])
        print(paint(text, style, sys.stdout) if style else text)
        if text == line:
            print("\\ No newline at end of file")
    sys.stdout.flush()


def shown(path: Path) -> str:
    """A path as it is printed: relative if it is below the working folder."""
    try:
        text = os.path.relpath(path)
    except (ValueError, OSError):  # another drive, or no working folder
        text = str(path)
    if text.startswith(os.path.join(os.pardir, os.pardir, os.pardir)):
        text = min(text, str(path), key=len)
    return _harmless(text).replace("\n", "\\n")


def os_failure(path: Path, action: str, error: OSError, fix: str) -> Diagnostic:
    """The error for a file that the system would not let extgen read or write."""
    return Diagnostic(path, 0, 0, f"cannot {action}: {error.strerror or error}", fix)


def _excerpt(line: str, column: int) -> tuple[str, int]:
    """The part of a line around a column, and how many cells come before the column."""
    line = line.rstrip()
    before, after = line[: max(column - 1, 0)].lstrip(), line[max(column - 1, 0) :]
    if len(before) + len(after) > _EXCERPT_WIDTH:
        half = _EXCERPT_WIDTH // 2
        before = before if len(before) <= half else "..." + before[-half:]
        after = after if len(after) <= half else after[:half] + "..."
    before, after = (_harmless(part.replace("\t", " ")) for part in (before, after))
    return before + after, sum(map(_cells, before))


def _cells(char: str) -> int:
    if unicodedata.combining(char):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1


def _harmless(text: str) -> str:
    """Spell out control characters, so that a user's text cannot drive the terminal."""
    return "".join(
        char if char.isprintable() or char == "\n" else ascii(char)[1:-1]
        for char in text
    )
