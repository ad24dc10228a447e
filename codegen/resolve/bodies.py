"""Sorts the statements of a stub class into fields and the user's own members."""

import ast
from collections.abc import Collection
from dataclasses import dataclass, field

from extgen.codegen.base.diagnostics import Diagnostic
from extgen.codegen.model import Body, Statement
from extgen.codegen.resolve.bindings import bindings_in
from extgen.codegen.resolve.hierarchy import base_target
from extgen.codegen.resolve.methods import Function
from extgen.codegen.resolve.names import (
    Place,
    Target,
    external_name,
    try_resolve,
    unquoted,
)

_DESCRIPTORS = (
    "builtins.property",
    "builtins.staticmethod",
    "builtins.classmethod",
    "functools.cached_property",
    "functools.partialmethod",
    "functools.partial",
)


@dataclass
class SortedBody:
    """A class's statements, by what becomes of them."""

    body: Body = field(default_factory=Body)
    declarations: list[tuple[ast.AnnAssign, str | None]] = field(default_factory=list)
    """Each field's statement and its docstring's source."""
    members: dict[str, ast.stmt] = field(default_factory=dict)
    functions: list[Function] = field(default_factory=list)
    spec: ast.ClassDef | None = None
    registered_name: ast.expr | None = None
    problems: list[Diagnostic] = field(default_factory=list)


def declares_field(statement: ast.stmt, place: Place) -> bool:
    """Whether the statement is an annotation that is no `ClassVar` or type alias."""
    if not isinstance(statement, ast.AnnAssign) or not isinstance(
        statement.target, ast.Name
    ):
        return False
    name, node = statement.target.id, statement.annotation
    if name.startswith("__") and name.endswith("__"):
        return False
    if isinstance(node, ast.Constant) and "ClassVar" in str(node.value):
        node, place = unquoted(node, place)
    head = node.value if isinstance(node, ast.Subscript) else node
    return external_name(head, place) not in ("typing.ClassVar", "typing.TypeAlias")


def members_of(target: Target) -> dict[str, tuple[Target, ast.stmt]]:
    """What a class and its visible ancestors define, fields aside, and which does."""
    members: dict[str, tuple[Target, ast.stmt]] = {}
    classes = [target]
    for owner in classes:
        if owner.cls is None:
            continue
        for statement in owner.cls.body:
            if declares_field(statement, owner.place):
                continue
            names = [(b.name, b.statement) for b in bindings_in([statement])]
            if isinstance(statement, ast.AnnAssign):
                names.append((ast.unparse(statement.target), statement))
            for name, definition in names:
                members.setdefault(name, (owner, definition))
        for node in owner.cls.bases:
            base = base_target(node, owner.place)
            if base and all(base.symbol != each.symbol for each in classes):
                classes.append(base)
    return members


def sort_body(
    cls: ast.ClassDef,
    place: Place,
    inherited: Collection[str] = (),
    *,
    is_spec: bool = False,
) -> SortedBody:
    """Sort a class's body. A constant needs no `ClassVar` in a `Spec`, or if inherited."""
    result = SortedBody()
    roles: list[Statement] = []
    for position, statement in enumerate(cls.body):
        previous = roles[-1] if roles else Statement("member")
        match statement:
            case ast.Expr(ast.Constant(str())) if position == 0:
                roles.append(Statement("docstring"))
            case ast.Expr(ast.Constant(str()) as text) if previous.role == "field":
                result.declarations[-1] = (result.declarations[-1][0], place.text(text))
                roles.append(Statement("dropped", previous.field))
            case ast.Pass():
                roles.append(Statement("dropped"))
            case ast.Expr(ast.Constant(value)) if value is ...:
                roles.append(Statement("dropped"))
            case ast.Assign([ast.Name("__name__")], value) | ast.AnnAssign(
                ast.Name("__name__"), _, value
            ):
                result.registered_name = value
                roles.append(Statement("dropped"))
            case ast.ClassDef("Spec") if not is_spec and result.spec is None:
                result.spec = statement
                roles.append(Statement("spec"))
            case ast.AnnAssign(ast.Name(name), _, value) if declares_field(
                statement, place
            ) and not (is_spec and value):
                result.declarations.append((statement, None))
                roles.append(Statement("field", name))
            case _:
                _add_member(statement, result, place, inherited, is_spec)
                roles.append(Statement("member"))

    called = {
        external_name(each.func if isinstance(each, ast.Call) else each, place)
        for statement in result.members.values()
        for each in [
            *getattr(statement, "decorator_list", []),
            getattr(statement, "value", None),
        ]
        if isinstance(each, ast.expr)
    }
    result.body = Body(
        statements=tuple(roles),
        names=frozenset(result.members),
        caches=any(name.endswith("cached_property") for name in called),
        abstract="abc.abstractmethod" in called,
    )
    return result


def _add_member(
    statement: ast.stmt,
    result: SortedBody,
    place: Place,
    inherited: Collection[str],
    is_spec: bool,
) -> None:
    source = place.module.source
    for bound in bindings_in([statement]):
        inner = bound.statement
        if isinstance(inner, Function):
            result.functions.append(inner)
        is_dunder = bound.name.startswith("__") and bound.name.endswith("__")
        if isinstance(inner, ast.Assign) and not (
            is_spec
            or is_dunder
            or bound.name in inherited
            or _is_callable(inner.value, result, place)
        ):
            message = f"`{bound.name}` has no annotation"
            fix = f"write `{bound.name}: T = ...` for a field, or `{bound.name}: ClassVar[T] = ...` for a constant"
            result.problems.append(source.diagnostic(inner, message, fix))
        else:
            result.members[bound.name] = inner
    if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name):
        result.members.setdefault(statement.target.id, statement)
    waiting = [] if isinstance(statement, Function | ast.ClassDef) else [statement]
    while waiting:
        for child in ast.iter_child_nodes(waiting.pop()):
            if isinstance(child, ast.stmt) and declares_field(child, place):
                message = "a field cannot depend on a condition"
                result.problems.append(
                    source.diagnostic(
                        child, message, "declare it directly in the class"
                    )
                )
            elif isinstance(child, ast.stmt) and not isinstance(
                child, Function | ast.ClassDef
            ):
                waiting.append(child)


def _is_callable(value: ast.expr, result: SortedBody, place: Place) -> bool:
    """Whether an unannotated value is plainly a method, a property or a class."""
    match value:
        case ast.Lambda():
            return True
        case ast.Name(name) if name in result.members:
            return isinstance(
                result.members[name], Function | ast.ClassDef | ast.Assign
            )
        case ast.Call(function, arguments):
            wraps = any(
                isinstance(result.members.get(getattr(each, "id", "")), Function)
                for each in arguments
            )
            return wraps or external_name(function, place) in _DESCRIPTORS
    target = try_resolve(value, place)
    return bool(
        target
        and target.bound
        and isinstance(target.bound.statement, Function | ast.ClassDef)
    )
