"""Finds where a class's own package gives an array field something that is no array."""

import ast
import sys
import warnings
from functools import lru_cache
from types import ModuleType
from typing import Any

from extgen.codegen.stubgen.live_classes import LiveField, fields_of, kind_of
from extgen.introspect.source import getsource

_DISPLAYS: dict[type, str] = {
    ast.Tuple: "tuple",
    ast.List: "list",
    ast.ListComp: "list",
    ast.Dict: "dict",
    ast.DictComp: "dict",
}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_MOST_STEPS = 8  # from a variable to the one that it was set from

Scopes = tuple[ast.AST, ...]


def tree_given_to(field: LiveField) -> str | None:
    """The container that a call of its class passes for the field, and where.

    It reads the imported modules that stand beside the class's own.
    """
    for module in _neighbours(field.owner):
        for cls, call, scopes in _constructions(module):
            value = _argument(cls, call, field) if field.owner in cls.__mro__ else None
            if value and (kind := _container(value, scopes, module, _MOST_STEPS)):
                return f"a {kind} in {module.__name__}, line {call.lineno}"
    return None


@lru_cache(maxsize=32)
def _neighbours(cls: type) -> list[ModuleType]:
    """Those of its package's modules that can name it."""
    home = sys.modules.get(cls.__module__)
    package = getattr(home, "__package__", None)
    names = [
        name
        for name in list(sys.modules)
        if name == cls.__module__ or (package and name.rpartition(".")[0] == package)
    ]
    modules = [sys.modules[name] for name in sorted(names)]
    return [
        module
        for module in modules
        if type(module) is ModuleType
        and any(each is cls or each is home for each in list(vars(module).values()))
    ]


@lru_cache(maxsize=32)
def _constructions(module: ModuleType) -> list[tuple[type, ast.Call, Scopes]]:
    """Each call of a class that can be converted, with the definitions around it."""
    try:
        with warnings.catch_warnings(action="ignore"):  # such as a user's "\d"
            waiting: list[tuple[ast.AST, Scopes]] = [(ast.parse(getsource(module)), ())]
    except (OSError, TypeError, SyntaxError):
        return []
    found = []
    for node, scopes in waiting:
        if isinstance(node, ast.Call) and kind_of(cls := _global(node.func, module)):
            found.append((cls, node, scopes))
        if isinstance(node, (ast.ClassDef, *_FUNCTIONS)):
            scopes = (node, *scopes)
        waiting += [(child, scopes) for child in ast.iter_child_nodes(node)]
    return found


def _global(node: ast.expr, module: ModuleType) -> Any:
    match node:
        case ast.Name(name):
            return vars(module).get(name)
        case ast.Attribute(holder, name) if (
            type(it := _global(holder, module)) is ModuleType
        ):
            return vars(it).get(name)
    return None


def _argument(cls: type, call: ast.Call, field: LiveField) -> ast.expr | None:
    given = {each.arg: each.value for each in call.keywords}
    positional = [f.parameter for f in fields_of(cls) if f.parameter and not f.kw_only]
    for name, value in zip(positional, call.args, strict=False):
        if isinstance(value, ast.Starred):
            break
        given[name] = value
    return given.get(field.parameter) if field.parameter else None


def _container(
    value: ast.expr, scopes: Scopes, module: ModuleType, steps: int
) -> str | None:
    """The name of the container that the expression plainly gives."""
    match value:
        case ast.Call(callee) if kind_of(cls := _global(callee, module)):
            return str(cls.__name__)
        case ast.Call(ast.Name("tuple" | "list" | "dict" as name)):
            return name
        case ast.Name() | ast.Attribute(ast.Name("self")) if steps:
            if earlier := _last_assignment(value, scopes):
                return _container(*earlier, module, steps - 1)
    return _DISPLAYS.get(type(value))


def _last_assignment(
    target: ast.expr, scopes: Scopes
) -> tuple[ast.expr, Scopes] | None:
    """What a local was last set to above this use, or what `self.name` was in its class."""
    if isinstance(target, ast.Name):
        around = [scopes] if scopes else []
    else:
        around = [
            (method, *scopes[1:])
            for cls in scopes[1:2]
            for method in ast.iter_child_nodes(cls)
            if isinstance(method, _FUNCTIONS)
        ]
    text = ast.unparse(target)
    writes = [
        (node.lineno, node, inner)
        for inner in around
        for node in ast.walk(inner[0])
        if isinstance(node, ast.Name | ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and ast.unparse(node) == text
        and (node.lineno < target.lineno or isinstance(target, ast.Attribute))
    ]
    if writes:
        _, last, inner = max(writes, key=lambda write: write[0])
        for node in ast.walk(inner[0]):
            match node:
                case ast.Assign([name], value) | ast.AnnAssign(
                    name, _, ast.expr() as value
                ):
                    if name is last:
                        return value, inner
    return None
