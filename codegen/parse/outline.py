"""A stub's statements as libcst reads them: classes, fields, defaults, docs and members.

Whether a class is a stub class, or an annotation a field, is for the resolver to say.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

import libcst as cst

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.parse.excerpts import (
    INDENT,
    Excerpt,
    code_of,
    comments_in,
    single_lines,
)
from extgen.codegen.parse.source_file import SourceFile, Spot


class Statement(Excerpt):
    """One statement on lines of its own, with the comments above it."""

    def __init__(
        self,
        file: SourceFile,
        node: cst.BaseStatement,
        first_line: int,
        depth: int,
        after_column: int = 0,
    ) -> None:
        # libcst indents statements and leaves the insides of multi-line strings alone.
        nested = node
        for _ in range(depth):
            nested = cst.If(cst.Name("_"), cst.IndentedBlock([nested]))
        text = code_of(nested)
        code = text.split("\n", depth)[depth]
        super().__init__(file, first_line, code, text.removesuffix(code))
        self.node, self.depth = node, depth
        above = len(getattr(node, "leading_lines", ()))
        self.lineno += above
        opening = code.split("\n", above + 1)[above].partition("#")[0].strip()
        found = file.lines[self.lineno - 1].find(opening, after_column)
        self.start_column = max(found, 0)

    @property
    def spot(self) -> Spot:
        """Where it starts."""
        return Spot(self, self.meaning)

    @property
    def comments(self) -> list[str]:
        """Those above it and on its lines, but for pragmas."""
        return comments_in(self.node) if "#" in self.code else []


class Filler(Statement):
    """`pass` or `...`."""


class Text(Statement):
    """A string that stands alone."""

    @property
    def literal(self) -> str:
        """The string as written."""
        return self.segment(self.expression)


class Import(Statement):
    """An import."""

    @property
    def above(self) -> list[str]:
        """The lines before it that belong to it: comments, and "" for a blank one."""
        lines = getattr(self.node, "leading_lines", ())
        return [each.comment.value if each.comment else "" for each in lines]

    @property
    def comments(self) -> list[str]:
        """Those on its own lines, but for pragmas."""
        return comments_in(self.node.with_changes(leading_lines=()))


class Declaration(Statement):
    """`name: annotation`, or `name: annotation = default`."""

    doc: Text | None = None
    """The string that follows it, in a class."""

    @property
    def _parts(self) -> cst.AnnAssign:
        line = cst.ensure_type(self.node, cst.SimpleStatementLine)
        return cst.ensure_type(line.body[0], cst.AnnAssign)

    @property
    def name(self) -> str:
        return _identifier(cst.ensure_type(self._parts.target, cst.Name))

    @cached_property
    def annotation(self) -> Excerpt:
        parts = self._parts
        return self._ending(
            parts.with_changes(value=None, equal=cst.MaybeSentinel.DEFAULT),
            parts.annotation.annotation,
        )

    @cached_property
    def default(self) -> Excerpt | None:
        value = self._parts.value
        return None if value is None else self._ending(self._parts, value)

    def _ending(self, start: cst.AnnAssign, node: cst.BaseExpression) -> Excerpt:
        """The expression that a start of the statement ends with."""
        code = code_of(node)
        before = code_of(start).removesuffix(code).split("\n")
        is_bare = isinstance(node, cst.Tuple) and not node.lpar
        line = self.lineno + len(before) - 1
        excerpt = Excerpt(self.file, line, code, *("()" if is_bare else ()))
        excerpt.start_column = self.column_after(before[-1], line)
        return excerpt


class Class(Statement):
    """A class statement."""

    node: cst.ClassDef

    @property
    def name(self) -> str:
        return _identifier(self.node.name)

    @property
    def prefix(self) -> Excerpt:
        """The comments and decorators above it, as they are written."""
        node = self.node
        code = code_of(
            *node.leading_lines, *node.decorators, *node.lines_after_decorators
        )
        return Excerpt(self.file, self.first_line, code, after="class _: pass")

    @property
    def comments_above(self) -> list[str]:
        return comments_in(*self.node.leading_lines)

    @property
    def comments_in_brackets(self) -> list[str]:
        node = self.node
        parts = (node.lpar, *node.bases, *node.keywords, node.rpar)
        return comments_in(*[each for each in parts if isinstance(each, cst.CSTNode)])

    @property
    def header_comment(self) -> str:
        """The comment after its colon, or after a body on the same line."""
        block = self.node.body
        assert isinstance(block, cst.IndentedBlock | cst.SimpleStatementSuite)
        end = (
            block.header
            if isinstance(block, cst.IndentedBlock)
            else block.trailing_whitespace
        )
        return end.comment.value if end.comment else ""

    @property
    def closing_comments(self) -> list[str]:
        return comments_in(*getattr(self.node.body, "footer", ()))

    @cached_property
    def body(self) -> list[Statement]:
        """Its statements, less the strings that are the `doc` of a declaration."""
        block = self.node.body
        header = code_of(self.node.with_changes(body=cst.SimpleStatementSuite([])))
        line = self.first_line + header.count("\n")
        lines: Sequence[cst.CSTNode] = block.body
        column = 0
        if isinstance(block, cst.SimpleStatementSuite):
            lines, line = [cst.SimpleStatementLine(block.body)], line - 1
            column = len(header.split("\n")[-2].rpartition(":")[0])
        body: list[Statement] = []
        for each in _statements(self.file, lines, line, self.depth + 1, column):
            last = body[-1] if body else None
            if (
                isinstance(each, Text)
                and isinstance(last, Declaration)
                and not last.doc
            ):
                last.doc = each
            else:
                body.append(each)
        return body


class Outline:
    """A whole stub."""

    def __init__(self, file: SourceFile) -> None:
        tree = cst.parse_module(file.text + "\n" * (file.text[-1:] != "\n"))
        self.header, self.footer = code_of(*tree.header), code_of(*tree.footer)
        """The comments and blank lines at either end."""
        self.statements = list(_statements(file, tree.body, len(tree.header) + 1, 0))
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


def comment_lines(comments: Sequence[str], depth: int) -> str:
    """Comments as lines of a class's body."""
    return "".join(f"{INDENT * depth}{comment}\n" for comment in comments)


def _statements(
    file: SourceFile,
    block: Sequence[cst.CSTNode],
    line: int,
    depth: int,
    column: int = 0,
) -> Iterator[Statement]:
    """A block's statements, with a line for each of those that semicolons join."""
    for node in block:
        if isinstance(node, cst.BaseCompoundStatement):
            sort = Class if isinstance(node, cst.ClassDef) else Statement
            yield (statement := sort(file, node, line, depth))
            line += statement.code.count("\n")
            continue
        lines = single_lines(cst.ensure_type(node, cst.SimpleStatementLine))
        for each in lines:
            is_last = each is lines[-1]
            yield (statement := _sort_of(each.body[0])(file, each, line, depth, column))
            line += statement.code.count("\n") - (not is_last)
            shares_line = not is_last and line == statement.lineno
            column = (
                statement.start_column + len(statement.code.split("\n")[-2].strip())
                if shares_line
                else 0
            )


def _sort_of(node: cst.BaseSmallStatement) -> type[Statement]:
    match node:
        case cst.Import() | cst.ImportFrom():
            return Import
        case cst.AnnAssign(target=cst.Name()):
            return Declaration
        case cst.Pass() | cst.Expr(value=cst.Ellipsis()):
            return Filler
        case cst.Expr(value=value) if _is_text(value):
            return Text
    return Statement


def _is_text(node: cst.BaseExpression) -> bool:
    while isinstance(node, cst.ConcatenatedString) and _is_text(node.left):
        node = node.right
    return isinstance(node, cst.SimpleString) and "b" not in node.prefix


def _identifier(node: cst.Name) -> str:
    """The name as Python reads it."""
    return unicodedata.normalize("NFKC", node.value)
