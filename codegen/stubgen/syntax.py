"""Small questions about libcst nodes that need no scope."""

from collections.abc import Iterator

import libcst as cst

from extgen.codegen.parse.excerpts import code_of, single_lines

MUTATING_METHODS = frozenset(
    {"add", "append", "clear", "discard", "extend", "insert", "pop", "popitem"}
    | {"register", "remove", "reverse", "setdefault", "sort", "update"}
)


def root_name(node: cst.CSTNode) -> cst.Name | None:
    """The `a` of `a`, `a.b.c` or `a.b[0]`."""
    while isinstance(node, cst.Attribute | cst.Subscript):
        node = node.value
    return node if isinstance(node, cst.Name) else None


def is_name(node: cst.CSTNode | None, name: str) -> bool:
    """Whether the node is exactly this name."""
    return isinstance(node, cst.Name) and node.value == name


def attribute_of(node: cst.CSTNode, name: str) -> str | None:
    """The `x` of `name.x`."""
    if isinstance(node, cst.Attribute) and is_name(node.value, name):
        return node.attr.value
    return None


def argument(
    call: cst.Call, keyword: str, position: int | None = None
) -> cst.BaseExpression | None:
    """The argument that a call passes by this keyword, or at this position."""
    for index, each in enumerate(call.args):
        by_position = index == position and not each.keyword and not each.star
        if by_position or is_name(each.keyword, keyword):
            return each.value
    return None


def assigned(node: cst.CSTNode) -> Iterator[cst.BaseExpression]:
    """What one statement assigns to or deletes, tuples taken apart."""
    if isinstance(node, cst.Assign):
        for each in node.targets:
            yield from _unpacked(each.target)
    elif isinstance(node, cst.AnnAssign | cst.AugAssign | cst.Del | cst.For):
        yield from _unpacked(node.target)


def _unpacked(target: cst.BaseExpression) -> Iterator[cst.BaseExpression]:
    if isinstance(target, cst.Tuple | cst.List):
        for element in target.elements:
            yield from _unpacked(element.value)
    else:
        yield target


def changed_in_place(node: cst.CSTNode) -> Iterator[cst.BaseExpression]:
    """The `a` of `a[0] = ...`, `del a[0]` or `a.append(...)`."""
    for target in assigned(node):
        if isinstance(target, cst.Subscript):
            yield target.value
    if isinstance(node, cst.Attribute) and node.attr.value in MUTATING_METHODS:
        yield node.value


def statements_of(body: cst.BaseSuite) -> list[cst.BaseStatement]:
    """A block's statements, each on a line of its own."""
    if isinstance(body, cst.SimpleStatementSuite):
        return [*single_lines(cst.SimpleStatementLine(body.body))]
    found: list[cst.BaseStatement] = []
    for each in cst.ensure_type(body, cst.IndentedBlock).body:
        if isinstance(each, cst.SimpleStatementLine) and len(each.body) > 1:
            found += single_lines(each)
        else:
            found.append(each)
    return found


def only_statement(line: cst.CSTNode) -> cst.BaseSmallStatement | None:
    """What a line of one simple statement holds."""
    is_simple = isinstance(line, cst.SimpleStatementLine) and len(line.body) == 1
    return line.body[0] if is_simple else None  # type: ignore[attr-defined]


def is_docstring(line: cst.CSTNode) -> bool:
    """Whether the line is a string and nothing else."""
    small = only_statement(line)
    strings = (cst.SimpleString, cst.ConcatenatedString)
    return isinstance(small, cst.Expr) and isinstance(small.value, strings)


def first_parameter(function: cst.FunctionDef) -> str:
    """What a method calls its `self`."""
    parameters = [*function.params.posonly_params, *function.params.params]
    return parameters[0].name.value if parameters else "self"


def operand(node: cst.BaseExpression) -> str:
    """The text of an expression, in parentheses unless it binds tightly."""
    tight = (cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.List, cst.Dict)
    simple = (cst.BaseNumber, cst.SimpleString, cst.Set)
    bare = node.lpar or isinstance(node, tight + simple)
    return code_of(node) if bare else f"({code_of(node)})"


def is_typing_block(node: cst.CSTNode) -> bool:
    """Whether it is an `if TYPE_CHECKING:` without an `else`."""
    return (
        isinstance(node, cst.If)
        and not node.orelse
        and code_of(node.test).rpartition(".")[2] == "TYPE_CHECKING"
    )
