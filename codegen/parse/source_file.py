"""One Python file, decoded and parsed, with the limits that keep a build from crashing."""

import ast
import codecs
import io
import itertools
import re
import tokenize
import warnings
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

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


class Source(ABC):
    """Python text with LF line ends: a file, or a piece of one."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def tree(self) -> ast.Module:
        with warnings.catch_warnings(action="ignore"):  # such as a user's "\d"
            return ast.parse(self.text)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]

    def offset(self, line: int, utf8_offset: int = 0) -> int:
        """Where a position of `tree` is in `text`."""
        text = self.lines[line - 1]
        if not text.isascii():
            utf8_offset = len(text.encode()[:utf8_offset].decode(errors="ignore"))
        return self._starts[line - 1] + utf8_offset

    def column(self, node: Located) -> int:
        """How many characters of its line come before the node."""
        return self.offset(node.lineno, node.col_offset) - self.offset(node.lineno)

    def span(self, node: ast.expr | ast.stmt | ast.alias) -> tuple[int, int]:
        """Where the node starts and ends in `text`."""
        assert node.end_lineno is not None and node.end_col_offset is not None
        start = self.offset(node.lineno, node.col_offset)
        return start, self.offset(node.end_lineno, node.end_col_offset)

    def segment(self, node: ast.expr) -> str:
        """The node as written. `ast.unparse` would differ between versions of Python."""
        start, end = self.span(node)
        return self.text[start:end]

    def line(self, node: Located) -> int:
        """The line of the file on which a node of `tree` stands."""
        return node.lineno

    @abstractmethod
    def diagnostic(self, node: Located, message: str, fix: str) -> Diagnostic:
        """An error at a node of `tree`."""


class SourceFile(Source):
    """A whole file."""

    def __init__(self, path: Path, text: str) -> None:
        super().__init__(text)
        self.path = path

    def diagnostic(self, node: Located, message: str, fix: str) -> Diagnostic:
        return self.diagnostic_at(node.lineno, self.column(node), message, fix)

    def diagnostic_at(
        self, line: int, column: int, message: str, fix: str
    ) -> Diagnostic:
        """An error after so many characters of a line."""
        line = min(max(line, 1), len(self.lines))
        return Diagnostic(
            self.path, line, max(column, 0) + 1, message, fix, self.lines[line - 1]
        )


class Spot(NamedTuple):
    """A node, with the source that it comes from."""

    source: Source
    node: Located


class Quoted(Source):
    """The inside of a string annotation. All of it stands where the string does."""

    def __init__(self, text: str, string: Spot) -> None:
        super().__init__(f"({text}\n)")
        self._string = string

    def line(self, node: Located) -> int:
        return self._string.source.line(self._string.node)

    def diagnostic(self, node: Located, message: str, fix: str) -> Diagnostic:
        return self._string.source.diagnostic(self._string.node, message, fix)


def parse_file(path: Path, data: bytes, *, is_stub: bool) -> SourceFile:
    """Read a file as Python would. A stub must also compile, and not nest too deeply."""
    if len(data) > MOST_BYTES:
        message = "the file is larger than 1 MiB, the most that a build reads"
        raise BuildError(Diagnostic(path, 1, 1, message, "split it into smaller files"))
    source = SourceFile(path, _decode(path, data))
    try:
        tree = source.tree
        if is_stub:
            _check_depth(tree, source)
            with warnings.catch_warnings(action="ignore"):
                compile(source.text, "<stub>", "exec", dont_inherit=True)
    except SyntaxError as error:
        message, fix = f"this is not valid Python: {error.msg}", "correct the syntax"
        if "too many" in error.msg:
            message, fix = f"the code is nested too deeply: {error.msg}", "simplify it"
        line, column = error.lineno or 1, (error.offset or 1) - 1
        raise BuildError(source.diagnostic_at(line, column, message, fix)) from None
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


def _check_depth(tree: ast.Module, source: SourceFile) -> None:
    level: list[ast.AST] = [tree]
    for _ in range(_MOST_SYNTAX_LEVELS):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        if not level:
            return
    deepest = next((n for n in level if isinstance(n, ast.expr | ast.stmt)), None)
    if deepest is not None:
        message = f"the code is nested too deeply: over {_MOST_SYNTAX_LEVELS} levels"
        raise BuildError(source.diagnostic(deepest, message, "break it into parts"))
