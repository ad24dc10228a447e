"""Reads the user's expressions without running them."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from extgen.codegen.model import Expression
from extgen.codegen.resolve.bindings import names_read
from extgen.codegen.resolve.carrying import Edit, edited
from extgen.codegen.resolve.changes import check_constant, check_final
from extgen.codegen.resolve.names import Place

_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
}
# A string in their brackets is no quoted type.
_TAKE_VALUES = ("typing.Literal", "typing.Annotated", "jaxtyping.")
_LARGEST = 2**63
_MOST_STEPS = 2000


def constant(node: ast.expr, place: Place) -> Any:
    """The value of a literal, a named constant, or integer arithmetic on those."""
    steps = 0

    def value_of(inner: ast.expr, at: Place, depth: int) -> Any:
        nonlocal steps
        steps += 1
        match inner if steps < _MOST_STEPS and depth < 64 else None:
            case ast.Constant(value):
                return value
            case ast.Tuple(items) | ast.List(items):
                return spread(items, at, depth)
            case ast.Call(_, items, []) if at.called(inner) == "extgen.Shape":
                return spread(items, at, depth)
            case ast.UnaryOp(ast.USub(), operand):
                if type(number := value_of(operand, at, depth + 1)) is int:
                    return -number
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                a, b = value_of(left, at, depth + 1), value_of(right, at, depth + 1)
                if _can_compute(a, op, b):
                    return _ARITHMETIC[type(op)](a, b)
            case ast.Name() | ast.Attribute():
                target = at.borrow(inner)
                if target is not None and target.value is not None:
                    check_constant(target, inner, at)
                    return value_of(target.value, target.place, depth + 1)
        raise place.error(
            node,
            f"the value of `{place.brief(node)}` is not known without running code",
            "write a literal, or a constant that the project defines with one",
        )

    def spread(items: list[ast.expr], at: Place, depth: int) -> tuple[Any, ...]:
        values: list[Any] = []
        for item in items:
            if isinstance(item, ast.Starred):
                value = value_of(item.value, at, depth + 1)
                values += value if isinstance(value, tuple) else [value]
            else:
                values.append(value_of(item, at, depth + 1))
        return tuple(values)

    return value_of(node, place, 0)


def _can_compute(a: object, op: ast.operator, b: object) -> bool:
    if type(a) is not int or type(b) is not int or max(abs(a), abs(b)) > _LARGEST:
        return False
    if isinstance(op, ast.Pow):
        return 0 <= b < 64
    return b != 0 or not isinstance(op, ast.FloorDiv)


def portable(
    node: ast.expr, place: Place, *, is_annotation: bool = False
) -> Expression:
    """The expression with its names resolved, so that another module can spell it."""
    if is_annotation and isinstance(node, ast.Constant) and isinstance(node.value, str):
        return portable(*place.unquoted(node), is_annotation=True)
    if isinstance(node, ast.Name) and node.id in place.arguments:
        return portable(*place.arguments[node.id], is_annotation=is_annotation)
    if isinstance(node, ast.Name) and _is_known_only_when_run(node, place):
        return (place.module.symbol.member(node.id),)
    root = node
    while isinstance(root, ast.Attribute):
        root = root.value
    is_opaque = isinstance(root, ast.Name) and _is_known_only_when_run(root, place)
    if not is_opaque and (target := place.borrow(node, by_name=True)):
        check_final(target, node, place)
        return (target.symbol,)
    if isinstance(node, ast.JoinedStr):
        for inner in names_read(node):
            if (used := place.find(inner)) and used.owner:
                message = f"an f-string here cannot use the class's own `{inner.id}`"
                raise place.error(inner, message, "write it with str.format")
    if isinstance(node, ast.JoinedStr | ast.Lambda):
        return (place.text(node),)

    source = place.source
    holds_values = isinstance(node, ast.Call) or (
        isinstance(node, ast.Subscript)
        and place.external(node.value).startswith(_TAKE_VALUES)
    )
    children = [
        child.value if isinstance(child, ast.keyword) else child
        for child in ast.iter_child_nodes(node)
        if isinstance(child, ast.expr | ast.keyword)
    ]
    if hasattr(node, "generators"):
        message = "a comprehension cannot be carried over from here"
        raise place.error(node, message, "give its value a name, and use the name")
    is_type = is_annotation and not holds_values
    edits = [
        Edit(*source.span(child), portable(child, place, is_annotation=is_type))
        for child in children
    ]
    return edited(source.text, *source.span(node), edits)


def _is_known_only_when_run(node: ast.Name, place: Place) -> bool:
    """Whether the module has the name by this line, though its value is open."""
    bindings = place.module.bindings.get(node.id)
    if not bindings:
        return node.id == "__file__"
    last = bindings[-1]
    return (
        last.conditional
        and last.statement.lineno < place.line(node)
        and place.find(node) is None
    )
