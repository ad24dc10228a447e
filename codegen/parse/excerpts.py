"""Pieces of a stub's text, which the output has as they are written."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import libcst as cst

from extgen.codegen.parse.source_file import SourceFile

_PRINTER = cst.Module([], default_indent="    ", default_newline="\n")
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
    below = [each for node in nodes for each in descendants(node)]
    found = [each.value for each in below if isinstance(each, cst.Comment)]
    return [text for each in found if (text := _PRAGMA.split(each)[0].rstrip())]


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
