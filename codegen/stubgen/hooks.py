"""Finds a class's `__post_init__`, and tells one that only checks from one that computes."""

import ast
from typing import NamedTuple

from extgen.codegen.stubgen.live_classes import (
    Kind,
    holder_of,
    is_library_base,
    kind_of,
)
from extgen.codegen.stubgen.module_source import last_name, methods_of, self_name

HOOKS = ("__post_init__", "__attrs_post_init__")
_HOOK_OF_KIND: dict[Kind | None, str | None] = {
    Kind.ATTRS: "__attrs_post_init__",
    Kind.EXTENSION_TYPE: None,
    Kind.NAMED_TUPLE: None,
}
_SETTERS = ("object.__setattr__", "setattr", "super().__setattr__")


class Hook(NamedTuple):
    """A `__post_init__`, or attrs' equivalent."""

    owner: type
    node: ast.FunctionDef
    computes: bool


def hook_of(cls: type) -> Hook | None:
    """The hook that runs for this class, wherever it is defined."""
    name = _HOOK_OF_KIND.get(kind_of(cls), "__post_init__")
    # A constructor that the user wrote calls it as a plain method, or not at all.
    if name is None or writer_of_constructor(cls):
        return None
    # A generated one calls it only if the class that it was generated for has one.
    if not hasattr(holder_of("__init__", cls), name):
        return None
    owners = [base for base in cls.__mro__ if name in vars(base)]
    return _first_hook(cls, [b for b in owners if not is_library_base(b)], name)


def writer_of_constructor(cls: type) -> type | None:
    """The class whose body holds the `__init__` of this one, unless that is generated."""
    owner = holder_of("__init__", cls)
    return owner if "__init__" in methods_of(owner) else None


def calls_of_inherited_hook(method: ast.FunctionDef) -> list[ast.Call]:
    """Those like `super().__post_init__()`."""
    calls = (each for each in ast.walk(method) if isinstance(each, ast.Call))
    return [each for each in calls if last_name(each.func) in HOOKS]


def forced_assignment(node: ast.AST, receiver: str) -> list[ast.expr] | None:
    """The name and the value in `object.__setattr__(self, name, value)` and its kin."""
    if not (isinstance(node, ast.Call) and ast.unparse(node.func) in _SETTERS):
        return None
    if len(node.args) == 3 and last_name(node.args[0]) == receiver:
        return node.args[1:]
    return node.args if len(node.args) == 2 else None


def _first_hook(cls: type, owners: list[type], name: str) -> Hook | None:
    node = methods_of(owners[0]).get(name) if owners else None
    if node is None:
        return None
    inherited = calls_of_inherited_hook(node) and _first_hook(cls, owners[1:], name)
    computes = len(node.args.args) > 1 or _assigns_through_methods(cls, node)
    return Hook(owners[0], node, computes or bool(inherited and inherited.computes))


def _assigns_through_methods(cls: type, start: ast.FunctionDef) -> bool:
    methods = {n: m for b in reversed(cls.__mro__) for n, m in methods_of(b).items()}
    reached = [start]
    for method in reached:
        receiver = self_name(method)
        for node in ast.walk(method):
            if forced_assignment(node, receiver):
                return True
            if isinstance(node, ast.Attribute) and last_name(node.value) == receiver:
                if node.attr == "__dict__" or not isinstance(node.ctx, ast.Load):
                    return True
                reached += [methods.pop(node.attr)] if node.attr in methods else []
    return False
