"""Refuses a name whose meaning changes as its module runs, which a build cannot follow."""

import ast
import builtins
from collections.abc import Iterator
from functools import lru_cache

from extgen.codegen.base.diagnostics import Diagnostic
from extgen.codegen.resolve.bindings import names_read
from extgen.codegen.resolve.module_finder import Module
from extgen.codegen.resolve.names import Place, Target

_LIST_CHANGES = {*dir(list)} - {*dir(tuple), "copy"}


def check_final(target: Target, node: ast.expr, place: Place) -> None:
    """Refuse a name that is bound again, since generated code looks it up later."""
    while target.owner is not None:
        target = target.owner
    if target.module is None or target.bound is None:
        return
    last = target.module.bindings[target.bound.name][-1]
    if last.position > target.bound.position:
        line = f"line {last.statement.lineno} of {target.module.path.name}"
        message = f"`{last.name}` is defined again or deleted on {line}"
        raise place.error(node, message, "give each meaning a name of its own")


def check_constant(target: Target, node: ast.expr, place: Place) -> None:
    """Refuse a constant that code changes, since the build knows only its first value."""
    name = target.symbol.name.rpartition(".")[2]
    for module in dict.fromkeys([target.place.module, place.module]):
        for change, is_in_place in _changes(module.source.tree).get(name, []):
            if is_in_place and not isinstance(target.value, ast.List):
                continue
            found = Place(module).find(change)
            if found is not None and found.symbol == target.symbol:
                line = f"line {change.lineno} of {module.path.name}"
                message = f"`{name}` is changed on {line}, and a build runs no code"
                raise place.error(node, message, "write its whole value in one place")


@lru_cache(maxsize=256)
def _changes(tree: ast.Module) -> dict[str, list[tuple[ast.expr, bool]]]:
    """By last name, what code other than a plain assignment changes, and if in place."""
    found: list[tuple[ast.expr, bool]] = []
    for node in ast.walk(tree):
        match node:
            case ast.Global(names):
                found += [(ast.copy_location(ast.Name(n), node), False) for n in names]
            case ast.Attribute(ctx=ast.Store()):
                found.append((node, False))
            case ast.Subscript(changed, _, ast.Store() | ast.Del()):
                found.append((changed, True))
            case ast.Call(ast.Attribute(changed, method)) if method in _LIST_CHANGES:
                found.append((changed, True))
    by_name: dict[str, list[tuple[ast.expr, bool]]] = {}
    for each in found:
        name = getattr(each[0], "id", None) or getattr(each[0], "attr", "")
        by_name.setdefault(str(name), []).append(each)
    return by_name


def early_uses(value: ast.expr, position: int, module: Module) -> Iterator[ast.Name]:
    """The names in a top-level statement's value that only later statements define."""
    for node in [] if "*" in module.bindings else names_read(value):
        bindings = module.bindings.get(node.id)
        is_late = bindings and bindings[0].position >= position
        if is_late and not hasattr(builtins, node.id):
            yield node


def forward_references(stub: Module) -> Iterator[Diagnostic]:
    """Uses before definition, which a `.pyi` file allows and its output does not."""
    for position, statement in enumerate(stub.source.tree.body):
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            for node in early_uses(statement.value, position, stub):
                message = f"`{node.id}` is used before it is defined"
                fix = "move this below its definition, or put a type in quotes"
                yield stub.source.diagnostic(node, message, fix)
