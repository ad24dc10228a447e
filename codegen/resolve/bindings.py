"""The names that the statements of a module or a class bind."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Bound:
    """One binding of one name."""

    name: str
    statement: ast.stmt
    position: int
    """Of the outermost statement that contains it."""
    conditional: bool
    typing_only: bool
    value: ast.expr | None = None
    """What is assigned, where one expression gives it."""
    alias: ast.alias | None = None


def bindings_in(body: Sequence[ast.stmt]) -> dict[str, list[Bound]]:
    """Each name's bindings, in order. A star import binds the name "*"."""
    by_name: dict[str, list[Bound]] = {}
    for position, statement in enumerate(body):
        for bound in _bindings(statement, position, False, False):
            by_name.setdefault(bound.name, []).append(bound)
    return by_name


def _bindings(
    node: ast.stmt, position: int, conditional: bool, typing_only: bool
) -> Iterator[Bound]:
    def bound(
        name: str, value: ast.expr | None = None, alias: ast.alias | None = None
    ) -> Bound:
        return Bound(name, node, position, conditional, typing_only, value, alias)

    match node:
        case ast.Import(aliases) | ast.ImportFrom(_, aliases):
            for alias in aliases:
                yield bound(alias.asname or alias.name.partition(".")[0], alias=alias)
        case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
            yield bound(node.name)
        case ast.AnnAssign(ast.Name(name), _, value):
            if value is not None:
                yield bound(name, value)
        case ast.Assign(targets, value):
            for target in targets:
                for name in _stored(target):
                    yield bound(name, value if isinstance(target, ast.Name) else None)
        case ast.Delete(targets):
            yield from (bound(t.id) for t in targets if isinstance(t, ast.Name))
        case _ if is_type_statement(node):
            yield bound(node.name.id, node.value)  # type: ignore[attr-defined]
        case _:
            for part, child in ast.iter_fields(node):
                checking = part == "body" and _tests_type_checking(node)
                for each in child if isinstance(child, list) else [child]:
                    is_clause = isinstance(each, ast.ExceptHandler | ast.match_case)
                    for inner in each.body if is_clause else [each]:
                        if isinstance(inner, ast.stmt):
                            only = typing_only or checking
                            yield from _bindings(inner, position, True, only)
                        elif part in ("target", "items"):
                            yield from map(bound, _stored(inner))


def names_read(expression: ast.expr) -> list[ast.Name]:
    """The names that evaluating the expression looks up, there and then."""
    own = _stored(expression)
    found = []
    waiting: list[ast.AST] = [expression]
    for node in waiting:
        if isinstance(node, ast.Name) and node.id not in own:
            found.append(node)
        elif not isinstance(node, ast.Lambda):
            waiting += ast.iter_child_nodes(node)
    return found


def words_in(text: str) -> Counter[str]:
    """Everything in the text that could be a name, and is no attribute."""
    return Counter(re.findall(r"(?<![\w.])\w+", text))


def head(node: ast.expr) -> ast.expr:
    """What stands before an expression's square brackets, or else the whole of it."""
    return node.value if isinstance(node, ast.Subscript) else node


def arguments_of(node: ast.expr) -> list[ast.expr]:
    """What stands in an expression's square brackets, if it has any."""
    if not isinstance(node, ast.Subscript):
        return []
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def is_type_statement(node: ast.AST | None) -> bool:
    """Whether it is `type X = ...`, for which Python 3.11 has no node."""
    return type(node).__name__ == "TypeAlias"


def _stored(target: ast.AST) -> list[str]:
    return [
        node.id
        for node in ast.walk(target)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]


def _tests_type_checking(node: ast.stmt) -> bool:
    match node:
        case ast.If(ast.Name("TYPE_CHECKING") | ast.Attribute(_, "TYPE_CHECKING")):
            return True
    return False
