"""One Python file, decoded and parsed, with the limits that keep a build from crashing."""

import ast
import codecs
import io
import itertools
import re
import tokenize
import warnings
from pathlib import Path
from typing import Protocol

from extgen.codegen.base.diagnostics import BuildError, Diagnostic

MOST_BYTES = 1 << 20
# libcst and black recurse, and libcst crashes the process where Python's parser copes.
_MOST_SYNTAX_LEVELS = 300
_COOKIE = re.compile(
    r"\A((?:[ \t\f]*(?:#.*)?\n)??)[ \t\f]*#.*?coding[:=][ \t]*[-\w.]+.*"
)
_WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}


class Located(Protocol):
    """A syntax node that knows where it is."""

    lineno: int
    col_offset: int


class SourceFile:
    """Text with LF line ends, and its syntax tree."""

    def __init__(self, path: Path, text: str, tree: ast.Module) -> None:
        self.path = path
        self.text = text
        self.tree = tree
        self.lines = text.split("\n")
        self._starts = [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]

    def _column(self, line: int, utf8_offset: int) -> int:
        text = self.lines[line - 1]
        if text.isascii():
            return utf8_offset
        return len(text.encode()[:utf8_offset].decode(errors="ignore"))

    def line_start(self, line: int) -> int:
        """Where the line starts in `text`."""
        return self._starts[line - 1]

    def span(self, node: ast.expr | ast.stmt | ast.alias) -> tuple[int, int]:
        """Where the node starts and ends in `text`."""
        assert node.end_lineno is not None and node.end_col_offset is not None
        start = self._column(node.lineno, node.col_offset)
        end = self._column(node.end_lineno, node.end_col_offset)
        return (
            self._starts[node.lineno - 1] + start,
            self._starts[node.end_lineno - 1] + end,
        )

    def segment(self, node: ast.expr) -> str:
        """The node as written. `ast.unparse` would differ between versions of Python."""
        start, end = self.span(node)
        return self.text[start:end]

    def diagnostic(self, node: Located, message: str, fix: str) -> Diagnostic:
        """An error at the node."""
        column = self._column(node.lineno, node.col_offset) + 1
        line = self.lines[node.lineno - 1]
        return Diagnostic(self.path, node.lineno, column, message, fix, line)


def parse_file(path: Path, data: bytes, *, is_stub: bool) -> SourceFile:
    """Read a file as Python would. A stub must also compile, and not nest too deeply."""
    if len(data) > MOST_BYTES:
        message = "the file is larger than 1 MiB, the most that a build reads"
        raise BuildError(Diagnostic(path, 1, 1, message, "split it into smaller files"))
    text = _decode(path, data)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            source = SourceFile(path, text, ast.parse(text))
            if is_stub:
                _check_depth(source)
                compile(text, "<stub>", "exec", dont_inherit=True)
    except SyntaxError as error:
        lines = text.split("\n")
        line = min(max(error.lineno or 1, 1), len(lines))
        column = max(error.offset or 1, 1)
        message = f"this is not valid Python: {error.msg}"
        fix = "correct the syntax"
        if "too many" in error.msg:
            message, fix = f"the code is nested too deeply: {error.msg}", "simplify it"
        raise BuildError(
            Diagnostic(path, line, column, message, fix, lines[line - 1])
        ) from None
    except (RecursionError, MemoryError):
        raise BuildError(too_deep(path)) from None
    return source


def too_deep(path: Path) -> Diagnostic:
    """The error for code that overflows a parser, which does not say where."""
    fix = "break its longest expression or annotation into parts"
    return Diagnostic(path, 1, 1, "the code is nested too deeply", fix)


def _decode(path: Path, data: bytes) -> str:
    wide = next((name for bom, name in _WIDE_MARKS.items() if data.startswith(bom)), "")
    if wide or b"\0" in data[:2]:
        message = f"the file is saved as {wide or 'UTF-16'}, which Python cannot read"
        raise BuildError(Diagnostic(path, 1, 1, message, "save it as UTF-8"))
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
    except SyntaxError as error:
        if "invalid or missing" not in error.msg:
            fix = "correct or remove the coding comment"
            raise BuildError(Diagnostic(path, 1, 1, error.msg, fix)) from None
        encoding = "utf-8"  # decoding finds the place
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        message = f"byte {error.object[error.start]:#x} is not valid {encoding}"
        before = error.object[: error.start].decode(errors="replace")
        raise _error_after(path, before, message, "save the file as UTF-8") from None
    except (LookupError, UnicodeError):
        message = f"{encoding} is not a text encoding"
        raise _error_after(path, "", message, "remove the coding comment") from None
    if "\0" in text:
        before = text.partition("\0")[0]
        raise _error_after(path, before, "the file holds a NUL character", "remove it")
    return _COOKIE.sub(r"\1", text)  # the output is always UTF-8


def _error_after(path: Path, before: str, message: str, fix: str) -> BuildError:
    lines = before.split("\n")
    return BuildError(Diagnostic(path, len(lines), len(lines[-1]) + 1, message, fix))


def _check_depth(source: SourceFile) -> None:
    level: list[ast.AST] = [source.tree]
    for _ in range(_MOST_SYNTAX_LEVELS):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        if not level:
            return
    deepest = next((n for n in level if isinstance(n, ast.expr | ast.stmt)), None)
    if deepest is not None:
        message = f"the code is nested too deeply: over {_MOST_SYNTAX_LEVELS} levels"
        raise BuildError(source.diagnostic(deepest, message, "break it into parts"))
