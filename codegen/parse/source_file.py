"""One Python file, decoded and parsed, with the limits that keep a build from crashing."""

import ast
import itertools
import re
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.base.text import text_of

MOST_BYTES = 1 << 20
# libcst and black recurse, and libcst crashes the process where Python's parser copes.
_MOST_SYNTAX_LEVELS = 300
_COOKIE = re.compile(
    r"\A((?:[ \t\f]*(?:#.*)?\n)??)[ \t\f]*#.*?coding[:=][ \t]*[-\w.]+.*"
)


Located = ast.expr | ast.stmt | ast.alias | ast.keyword
"""A syntax node that knows where it is."""


class SourceFile:
    """The text of a Python file, with LF line ends."""

    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text = path, text

    @cached_property
    def tree(self) -> ast.Module:
        with warnings.catch_warnings(action="ignore"):  # such as a user's "\d"
            # Under `python -OO`, `ast.parse` drops docstrings from 3.14 on.
            tree = compile(
                self.text, "<unknown>", "exec", ast.PyCF_ONLY_AST, optimize=0
            )
        assert isinstance(tree, ast.Module)
        return tree

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]

    def offset(self, line: int, utf8_offset: int = 0) -> int:
        """Where a position of `tree` is in `text`."""
        if utf8_offset and not (text := self.lines[line - 1]).isascii():
            utf8_offset = len(text.encode()[:utf8_offset].decode(errors="ignore"))
        return self._starts[line - 1] + utf8_offset

    def column(self, node: Located) -> int:
        """How many characters of its line come before the node."""
        return self.offset(node.lineno, node.col_offset) - self.offset(node.lineno)

    def span(self, node: Located) -> tuple[int, int]:
        """Where the node starts and ends in `text`."""
        assert node.end_lineno is not None and node.end_col_offset is not None
        start = self.offset(node.lineno, node.col_offset)
        return start, self.offset(node.end_lineno, node.end_col_offset)

    def segment(self, node: ast.expr) -> str:
        """The node as written. `ast.unparse` would differ between versions of Python."""
        start, end = self.span(node)
        return self.text[start:end]

    def diagnostic(self, node: Located, message: str, fix: str) -> Diagnostic:
        """An error at a node of `tree`."""
        return self.diagnostic_at(node.lineno, self.column(node), message, fix)

    def body_indent(self, cls: ast.ClassDef) -> str:
        """How a class's body is indented, or would be if it had lines of its own."""
        first = cls.body[0]
        before = self.lines[first.lineno - 1][: self.column(first)]
        if before.isspace():
            return before.rpartition("\f")[2]
        return self.lines[cls.lineno - 1][: cls.col_offset].rpartition("\f")[2] + "    "

    def diagnostic_at(
        self, line: int, column: int, message: str, fix: str
    ) -> Diagnostic:
        """An error after so many characters of a line."""
        line = min(max(line, 1), len(self.lines))
        return Diagnostic(
            self.path, line, max(column, 0) + 1, message, fix, self.lines[line - 1]
        )


@dataclass(eq=False)
class Excerpt:
    """A stretch of a file, with what it needs around it to make whole lines."""

    file: SourceFile
    nodes: Sequence[ast.AST]
    start: int
    end: int
    before: str = ""
    after: str = ""

    @property
    def code(self) -> str:
        return self.before + self.file.text[self.start : self.end] + self.after


def parse_file(path: Path, data: bytes, *, is_stub: bool) -> SourceFile:
    """Read a file as Python would. A stub must also compile, and not nest too deeply."""
    if len(data) > MOST_BYTES:
        message = "the file is larger than 1 MiB, the most that a build reads"
        raise BuildError(Diagnostic(path, 1, 1, message, "split it into smaller files"))
    source = SourceFile(path, python_text(path, data))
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
        elif sys.version_info < (3, 12) and re.match(r"class \w+\[", error.text or ""):
            fix = "build with Python 3.12 or later, or write the base Generic[T]"
        line, column = error.lineno or 1, (error.offset or 1) - 1
        raise BuildError(source.diagnostic_at(line, column, message, fix)) from None
    except (RecursionError, MemoryError):
        raise BuildError(too_deep(path)) from None
    return source


def too_deep(path: Path) -> Diagnostic:
    """The error for code that overflows a parser, which does not say where."""
    fix = "break its longest expression or annotation into parts"
    return Diagnostic(path, 1, 1, "the code is nested too deeply", fix)


def python_text(path: Path, data: bytes) -> str:
    """The text as Python reads it, less any coding comment: the output is UTF-8."""
    return _COOKIE.sub(r"\1", text_of(path, data, decode_source))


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
