"""A stub's statements as libcst reads them: classes, fields, defaults, docs and members.

libcst says what each statement is, and which comments are its own. `ast` says what it means
and where it stands. Whether a class is a stub class, or an annotation a field, is for the
resolver to say.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

import libcst as cst

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.parse.source_file import Excerpt, SourceFile

# These speak of the line that they stood on, which the output does not have.
_PRAGMA = re.compile(
    r"#\s*(type: *ignore|pyright:|mypy:|noqa|pylint:|fmt: *(skip|on|off))"
)


class Statement(Excerpt):
    """One statement on lines of its own, with the comments above it."""

    def __init__(
        self,
        file: SourceFile,
        node: cst.BaseStatement,
        meaning: ast.stmt,
        indent: str,
        end: int,
        after: str,
    ) -> None:
        self.node, self.meaning, self.indent = node, meaning, indent
        self.lineno = meaning.lineno
        line = _first_line(file, meaning)
        if isinstance(node, cst.BaseCompoundStatement):
            start, indent = file.offset(line), ""
        else:
            start = file.span(meaning)[0]
        above = file.lines[line - 1 - len(_above(node)) : line - 1]
        before = "".join(f"{each}\n" for each in above) + indent
        super().__init__(file, [meaning], start, end, before, f"{after}\n")

    @property
    def comments(self) -> list[str]:
        """Those above it and on its lines, but for pragmas."""
        return _comments_in(self.node) if "#" in self.code else []  # walking is slow


class Filler(Statement):
    """`pass` or `...`."""


class Text(Statement):
    """A string that stands alone."""

    @property
    def literal(self) -> str:
        """The string as written."""
        assert isinstance(self.meaning, ast.Expr)
        return self.file.segment(self.meaning.value)


class Import(Statement):
    """An import."""

    meaning: ast.Import | ast.ImportFrom

    @property
    def above(self) -> list[str]:
        """The lines before it that belong to it: comments, and "" for a blank one."""
        return [e.comment.value if e.comment else "" for e in _above(self.node)]

    @property
    def comments(self) -> list[str]:
        """Those on its own lines, but for pragmas."""
        return _comments_in(self.node.with_changes(leading_lines=()))


class Declaration(Statement):
    """`name: annotation`, or `name: annotation = default`."""

    meaning: ast.AnnAssign
    doc: Text | None = None
    """The string that follows it, in a class."""

    @property
    def name(self) -> str:
        assert isinstance(self.meaning.target, ast.Name)
        return self.meaning.target.id


class Class(Statement):
    """A class statement."""

    node: cst.ClassDef
    meaning: ast.ClassDef

    @property
    def name(self) -> str:
        return self.meaning.name

    @property
    def prefix(self) -> Excerpt:
        """The comments and decorators above it, as they are written."""
        decorators, end = self.meaning.decorator_list, self.file.offset(self.lineno)
        return Excerpt(self.file, decorators, self.start, end, self.before)

    @property
    def comments_in_brackets(self) -> str:
        node = self.node
        parts = (node.lpar, *node.bases, *node.keywords, node.rpar)
        nodes = [each for each in parts if isinstance(each, cst.CSTNode)]
        return comment_lines(_comments_in(*nodes), self.indent)

    @property
    def header_comment(self) -> str:
        """The comment after its colon, or after a body on the same line."""
        block = self.node.body
        if isinstance(block, cst.SimpleStatementSuite):
            end = block.trailing_whitespace
        else:
            end = cst.ensure_type(block, cst.IndentedBlock).header
        return end.comment.value if end.comment else ""

    @property
    def closing_comments(self) -> str:
        footer = getattr(self.node.body, "footer", ())
        return comment_lines(_comments_in(*footer), self.body[0].indent)

    @cached_property
    def body(self) -> list[Statement]:
        """Its statements, less the strings that are the `doc` of a declaration."""
        file, block = self.file, self.node.body
        lines: Sequence[cst.CSTNode] = block.body
        if isinstance(block, cst.SimpleStatementSuite):
            lines = [cst.SimpleStatementLine(block.body)]
        last_line = file.text.count("\n", 0, self.end) + 1
        last_line -= len(getattr(block, "footer", ()))
        indent = file.body_indent(self.meaning)
        body: list[Statement] = []
        for each in _statements(file, lines, self.meaning.body, indent, last_line):
            last = body[-1] if body else None
            if isinstance(each, Text) and type(last) is Declaration and not last.doc:
                last.doc = each
            else:
                body.append(each)
        return body


class Outline:
    """A whole stub."""

    def __init__(self, file: SourceFile) -> None:
        text = file.text.removesuffix("\n")
        tree, lines = cst.parse_module(f"{text}\n"), text.split("\n")
        last_line = len(lines) - len(tree.footer)
        self.header = "".join(f"{each}\n" for each in lines[: len(tree.header)])
        self.footer = "".join(f"{each}\n" for each in lines[last_line:])
        """The comments and blank lines at either end."""
        self.statements = [*_statements(file, tree.body, file.tree.body, "", last_line)]
        self.classes = {
            each.name: each for each in self.statements[::-1] if isinstance(each, Class)
        }
        """The first of each name at the top level."""


@lru_cache(maxsize=64)
def outline_of(file: SourceFile) -> Outline:
    """Read a stub that has passed the guards of `parse_file`. Raises `BuildError`."""
    try:
        return Outline(file)
    except cst.ParserSyntaxError as error:
        message = f"libcst cannot read this: {error.message}"
        fix = "upgrade libcst, or write it more plainly"
        raise BuildError(
            file.diagnostic_at(error.raw_line, error.raw_column, message, fix)
        ) from None


def comment_lines(comments: Sequence[str], indent: str) -> str:
    """Comments as lines of a class's body."""
    return "".join(f"{indent}{comment}\n" for comment in comments)


def _comments_in(*nodes: cst.CSTNode) -> list[str]:
    """Every comment in the nodes, in order, but for pragmas."""
    found, waiting = [], list(reversed(nodes))
    while waiting:
        node = waiting.pop()
        found += [node.value] if isinstance(node, cst.Comment) else []
        waiting += reversed(node.children)
    return [text for each in found if (text := _PRAGMA.split(each)[0].rstrip())]


def _statements(
    file: SourceFile,
    block: Sequence[cst.CSTNode],
    meanings: Sequence[ast.stmt],
    indent: str,
    last_line: int,
) -> Iterator[Statement]:
    """A block's statements, with a line for each of those that semicolons join."""
    nodes = [each for node in block for each in _single_lines(node)]
    pairs = list(zip(nodes, meanings, strict=True))
    ends = [_first_line(file, m) - len(_above(node)) - 1 for node, m in pairs[1:]]
    for (node, meaning), line in zip(pairs, [*ends, last_line], strict=False):
        if isinstance(node, cst.SimpleStatementLine):
            rest = node.trailing_whitespace
            after = rest.whitespace.value + rest.comment.value if rest.comment else ""
            end = file.span(meaning)[1]
            yield _sort_of(node.body[0], meaning)(
                file, node, meaning, indent, end, after
            )
        else:
            sort = Class if isinstance(node, cst.ClassDef) else Statement
            yield sort(file, node, meaning, indent, file.offset(line + 1) - 1, "")


def _single_lines(node: cst.CSTNode) -> list[cst.BaseStatement]:
    if not isinstance(node, cst.SimpleStatementLine) or len(node.body) == 1:
        assert isinstance(node, cst.BaseStatement)
        return [node]
    first, *middle, last = [[each] for each in node.body]
    return [
        cst.SimpleStatementLine(first, leading_lines=node.leading_lines),
        *map(cst.SimpleStatementLine, middle),
        cst.SimpleStatementLine(last, trailing_whitespace=node.trailing_whitespace),
    ]


def _above(node: cst.BaseStatement) -> Sequence[cst.EmptyLine]:
    return getattr(node, "leading_lines", ())


def _first_line(file: SourceFile, statement: ast.stmt) -> int:
    """That of its first `@`, if it has one."""
    for decorator in getattr(statement, "decorator_list", ()):
        lines = range(decorator.lineno, 0, -1)
        return next(n for n in lines if file.lines[n - 1].lstrip().startswith("@"))
    return statement.lineno


def _sort_of(node: cst.BaseSmallStatement, meaning: ast.stmt) -> type[Statement]:
    match node:
        case cst.Import() | cst.ImportFrom():
            return Import
        case cst.AnnAssign(target=cst.Name()):
            return Declaration
        case cst.Pass() | cst.Expr(value=cst.Ellipsis()):
            return Filler
    match meaning:
        case ast.Expr(ast.Constant(str())):  # however many pieces it is written in
            return Text
    return Statement
