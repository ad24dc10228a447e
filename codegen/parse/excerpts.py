"""Pieces of a stub's concrete syntax tree, as text whose meaning `ast` can give."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

import libcst as cst

from extgen.codegen.base.diagnostics import Diagnostic
from extgen.codegen.parse.source_file import Located, Source, SourceFile

INDENT = "    "
_PRINTER = cst.Module([], default_indent=INDENT, default_newline="\n")
# These speak of the line that they stood on, which the output does not have.
_PRAGMA = re.compile(
    r"#\s*(type: *ignore|pyright:|mypy:|noqa|pylint:|fmt: *(skip|on|off))"
)


def code_of(*nodes: cst.CSTNode) -> str:
    """The source of nodes at the top level."""
    return "".join(map(_PRINTER.code_for_node, nodes))


def descendants(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """The node and all below it, in source order."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(node.children)


def single_lines(line: cst.SimpleStatementLine) -> list[cst.SimpleStatementLine]:
    """A line for each of the statements that semicolons join."""
    last = len(line.body) - 1
    return [
        cst.SimpleStatementLine(
            [small.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)],
            line.leading_lines if index == 0 else (),
            line.trailing_whitespace if index == last else cst.TrailingWhitespace(),
        )
        for index, small in enumerate(line.body)
    ]


def comments_in(*nodes: cst.CSTNode) -> list[str]:
    """Every comment in the nodes, in order, but for pragmas."""
    if "#" not in code_of(*nodes):  # walking is slow
        return []
    found = [
        each
        for node in nodes
        for each in descendants(node)
        if isinstance(each, cst.Comment)
    ]
    return [text for each in found if (text := _PRAGMA.split(each.value)[0].rstrip())]


class Excerpt(Source):
    """A statement or an expression, indented as the output is.

    `text` is its `code` with whatever more Python needs to read that alone. Positions
    come from counting lines: libcst's own take thrice as long to find as parsing does.
    """

    def __init__(
        self,
        file: SourceFile,
        first_line: int,
        code: str,
        before: str = "",
        after: str = "",
    ) -> None:
        super().__init__(before + code + after)
        self.file = file
        self.code = code
        self.code_span = len(before), len(before) + len(code)
        self.first_line = first_line
        self.lineno = first_line
        """The first line below any comments that it starts with."""
        self.start_column = 0
        """Where it starts in that line of the file."""
        self._lines_before = before.count("\n")
        self._columns_before = len(before.rpartition("\n")[2])

    @cached_property
    def meaning(self) -> ast.stmt:
        """The statement, or the one that the expression makes."""
        node = self.tree.body[0]
        for _ in range(self._lines_before):
            assert isinstance(node, ast.If)
            node = node.body[0]
        return node

    @property
    def expression(self) -> ast.expr:
        """The meaning of an expression."""
        assert isinstance(self.meaning, ast.Expr)
        return self.meaning.value

    def line(self, node: Located) -> int:
        return self.first_line + node.lineno - self._lines_before - 1

    def diagnostic(self, node: Located, message: str, fix: str) -> Diagnostic:
        line = self.line(node)
        before = self.lines[node.lineno - 1][: self.column(node)]
        before = before[self._columns_before * (line == self.lineno) :]
        return self.file.diagnostic_at(
            line, self.column_after(before, line), message, fix
        )

    def column_after(self, before: str, line: int) -> int:
        """The file's column for what follows the start of one of the excerpt's lines."""
        if line == self.lineno:
            return self.start_column + len(before.lstrip())
        written = self.file.lines[line - 1]  # which differs only in its indentation
        return len(written) - len(written.lstrip()) + len(before.lstrip())
