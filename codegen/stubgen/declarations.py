"""Finds the statement that declares a field, and what was written in it."""

import ast
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from extgen.codegen.stubgen.live_classes import library_name
from extgen.codegen.stubgen.module_source import (
    argument,
    class_node,
    declared_name,
    source_of,
)
from extgen.introspect.kinds import isfunction

_SPECIFIERS = {
    *("dataclasses.field", "flax.field", "equinox.field", "equinox.static_field"),
    *("attr.field", "attr.attrib"),
}


class Declaration(NamedTuple):
    """A field's line and its parts. Each is None where the source has none."""

    line: ast.AnnAssign | ast.Assign | None = None
    annotation: ast.expr | None = None
    default: ast.expr | None = None
    factory: ast.expr | None = None
    converter: ast.expr | None = None
    validator: ast.expr | None = None


def declaration_of(owner: type, name: str) -> Declaration:
    """Look a field up in the body of the class that declares it."""
    body = getattr(class_node(owner), "body", [])
    lines = [each for each in body if declared_name(each) == name]
    if not lines:
        return Declaration()
    line, value = lines[-1], lines[-1].value
    found = Declaration(line, getattr(line, "annotation", None), value)
    if isinstance(value, ast.Call) and (called := _called(owner, value)) in _SPECIFIERS:
        found = Declaration(
            line,
            argument(value, "type") or found.annotation,
            argument(value, "default", 0 if called == "attr.attrib" else None),
            argument(value, "default_factory") or argument(value, "factory"),
            argument(value, "converter"),
            argument(value, "validator"),
        )
    match found.default:
        case ast.Call() as call if _called(owner, call) == "attr.Factory":
            return found._replace(default=None, factory=argument(call, "factory", 0))
        case ast.expr() as node if _is_a_field(owner, node):
            return found._replace(default=None)
    return found


def _called(owner: type, call: ast.Call) -> str:
    return library_name(source_of(owner).value_of(call.func))


def _is_a_field(owner: type, node: ast.expr) -> bool:
    """Whether it gives what `field(...)` does, as the user's own wrapper of that would."""
    source = source_of(owner)
    value = source.value_of(node.func if isinstance(node, ast.Call) else node)
    if isinstance(node, ast.Call) and (isfunction(value) or type(value) is partial):
        with suppress(Exception):
            value = eval(ast.unparse(node), vars(source.module), dict(vars(owner)))
    return library_name(type(value)) in ("dataclasses.Field", "attr._CountingAttr")
