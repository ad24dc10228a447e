"""Takes the user's code, comments and all, out of a stub's concrete syntax tree."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import libcst as cst

from extgen.codegen.model import Body

# These speak of the line that they stood on, which the output does not have.
_PRAGMA = re.compile(
    r"#\s*(type: *ignore|pyright:|mypy:|noqa|pylint:|fmt: *(skip|on|off))"
)
_INDENT = "    "
_PRINTER = cst.Module([], default_indent=_INDENT, default_newline="\n")


@dataclass
class UserCode:
    """The user's part of one class, as indented text."""

    prefix: str = ""
    """The comments and decorators above it."""
    header_comment: str = ""
    docstring: str = ""
    leading: str = ""
    """The members that come before its last field, which defaults may use."""
    members: str = ""
    comments: dict[str, list[str]] = field(default_factory=dict)
    """By field."""
    defaults: dict[str, str] = field(default_factory=dict)
    """The source of each field's default."""
    spec: "UserCode | None" = None


def single_statements(block: Sequence[cst.CSTNode]) -> Iterator[cst.BaseStatement]:
    """One statement for each of `ast`'s: those joined by semicolons get a line each."""
    for node in block:
        if isinstance(node, cst.BaseSmallStatement):
            node = cst.SimpleStatementLine([node])
        if not isinstance(node, cst.SimpleStatementLine):
            assert isinstance(node, cst.BaseStatement)
            yield node
            continue
        for index, small in enumerate(node.body):
            is_last = index == len(node.body) - 1
            yield cst.SimpleStatementLine(
                [small.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)],
                leading_lines=node.leading_lines if index == 0 else (),
                trailing_whitespace=(
                    node.trailing_whitespace if is_last else cst.TrailingWhitespace()
                ),
            )


def code_of(*nodes: cst.CSTNode) -> str:
    """The source of nodes at the top level."""
    return "".join(map(_PRINTER.code_for_node, nodes))


def _indented(statements: Sequence[cst.BaseStatement], depth: int) -> str:
    # libcst indents statements and leaves the insides of multi-line strings alone.
    if not statements:
        return ""
    for _ in range(depth):
        statements = [cst.If(cst.Name("_"), cst.IndentedBlock(statements))]
    return code_of(*statements).split("\n", depth)[depth]


def comments_in(*nodes: cst.CSTNode) -> list[str]:
    """Every comment in the nodes, in order, but for pragmas."""
    found = []
    waiting = list(reversed(nodes))
    while waiting:
        node = waiting.pop()
        if isinstance(node, cst.Comment):
            text = _PRAGMA.split(node.value)[0].rstrip()
            found += [text] if text else []
        waiting += reversed(node.children)
    return found


def _comments_of(*nodes: cst.CSTNode) -> list[str]:
    return comments_in(*nodes) if "#" in code_of(*nodes) else []  # walking is slow


def _comment_lines(comments: Sequence[str], depth: int) -> str:
    return "".join(f"{_INDENT * depth}{comment}\n" for comment in comments)


def user_code(
    cls: cst.ClassDef, body: Body, spec: Body | None = None, depth: int = 1
) -> UserCode:
    """Split a class as the resolver sorted its statements."""
    above = _comment_lines(_comments_of(*cls.leading_lines), depth - 1)
    if depth == 1:
        above = code_of(
            *cls.leading_lines, *cls.decorators, *cls.lines_after_decorators
        )
    brackets = [each for each in (cls.lpar, cls.rpar) if isinstance(each, cst.CSTNode)]
    inside_brackets = _comments_of(
        *brackets[:1], *cls.bases, *cls.keywords, *brackets[1:]
    )
    block = cls.body
    assert isinstance(block, cst.IndentedBlock | cst.SimpleStatementSuite)
    header = (
        block.header
        if isinstance(block, cst.IndentedBlock)
        else block.trailing_whitespace
    )
    result = UserCode(
        prefix=above + _comment_lines(inside_brackets, depth - 1),
        header_comment=f"  {header.comment.value}" if header.comment else "",
    )

    fields = [
        index for index, each in enumerate(body.statements) if each.role == "field"
    ]
    pairs = zip(single_statements(block.body), body.statements, strict=True)
    for index, (node, statement) in enumerate(pairs):
        text = ""
        if statement.role == "docstring":
            result.docstring = _indented([node], depth)
        elif statement.role == "member":
            text = _indented([node], depth)
        elif statement.role == "spec":
            assert isinstance(node, cst.ClassDef) and spec is not None
            result.spec = user_code(node, spec, None, depth + 1)
        elif statement.field:
            _add_field(node, statement.field, result)
        else:
            text = _comment_lines(_comments_of(node), depth)
        if fields and index < fields[-1]:
            result.leading += text
        else:
            result.members += text
    result.members += _comment_lines(_comments_of(*getattr(block, "footer", ())), depth)
    return result


def _add_field(node: cst.BaseStatement, name: str, result: UserCode) -> None:
    assert isinstance(node, cst.SimpleStatementLine)
    small = node.body[0]
    if isinstance(small, cst.AnnAssign) and small.value is not None:
        bare = isinstance(small.value, cst.Tuple) and not small.value.lpar
        result.defaults[name] = (
            f"({code_of(small.value)})" if bare else code_of(small.value)
        )
    result.comments.setdefault(name, []).extend(_comments_of(node))
