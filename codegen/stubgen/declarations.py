"""Finds the statement that declares a field, and what was written in it."""

import ast
import dataclasses
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from extgen.codegen.stubgen.live_annotations import resolve
from extgen.codegen.stubgen.live_classes import LiveField, library_name
from extgen.codegen.stubgen.module_source import (
    ModuleSource,
    argument,
    class_node,
    declared_name,
    last_name,
    methods_of,
    source_of,
)
from extgen.introspect.kinds import isfunction

_SPECIFIERS = {
    *("dataclasses.field", "flax.field", "equinox.field", "equinox.static_field"),
    *("attr.field", "attr.attrib"),
}


@dataclass(frozen=True)
class Declaration:
    """A live field beside its source. A node is None where the source has none."""

    field: LiveField
    source: ModuleSource
    annotation: Any
    line: ast.AnnAssign | ast.Assign | None = None
    written: ast.expr | None = None
    """The annotation as its line spells it."""
    default: ast.expr | None = None
    factory: ast.expr | None = None
    converter: ast.expr | None = None
    validator: ast.expr | None = None

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def has_default(self) -> bool:
        """Whether the constructor does without it."""
        return self.field.default is not dataclasses.MISSING or bool(self.field.factory)

    def methods(self, role: str) -> list[str]:
        """Those under attrs' `@x.default` or `@x.validator`."""
        return [
            name
            for name, method in methods_of(self.field.owner).items()
            if f"{self.name}.{role}" in map(ast.unparse, method.decorator_list)
        ]


def declaration_of(field: LiveField) -> Declaration:
    """Look the field up in the body of the class that declares it."""
    source, node = source_of(field.owner), class_node(field.owner)
    lines = [e for e in (node.body if node else ()) if declared_name(e) == field.name]
    if not lines:
        return Declaration(field, source, resolve(field))
    line = lines[-1]
    assert isinstance(line, ast.AnnAssign | ast.Assign)
    parts = {"written": getattr(line, "annotation", None)}
    parts |= _parts(source, field, line.value)
    written = parts["written"]
    if written and field.name in map(last_name, ast.walk(written)):
        # In `date: date = None`, Python binds the name first and so records None.
        field = dataclasses.replace(field, annotation=ast.unparse(written))
    return Declaration(field, source, resolve(field), line, **parts)


def _parts(
    source: ModuleSource, field: LiveField, value: ast.expr | None
) -> dict[str, ast.expr | None]:
    parts = {"default": value}
    if isinstance(value, ast.Call):
        called = library_name(source.value_of(value.func))
        if called in _SPECIFIERS:
            is_old = called == "attr.attrib"
            parts = {
                "default": argument(value, "default", 0 if is_old else None),
                "factory": argument(value, "default_factory")
                or argument(value, "factory"),
                "converter": argument(value, "converter"),
                "validator": argument(value, "validator"),
            }
            if written := argument(value, "type"):
                parts["written"] = written
    default = parts["default"]
    if isinstance(default, ast.Call):
        if library_name(source.value_of(default.func)) == "attr.Factory":
            return parts | {"default": None, "factory": argument(default, "factory", 0)}
        if _makes_a_field(source, field, default):
            return parts | {"default": None}
    return parts | {"default": None} if field.default is dataclasses.MISSING else parts


def _makes_a_field(source: ModuleSource, field: LiveField, call: ast.Call) -> bool:
    """Whether this is the user's own wrapper of `field(...)`, rather than a default."""
    called = source.value_of(call.func)
    if isfunction(called) or library_name(type(called)) == "functools.partial":
        with suppress(Exception):
            made = eval(ast.unparse(call), vars(source.module), dict(vars(field.owner)))
            name = library_name(type(made))
            return name in ("dataclasses.Field", "attr._CountingAttr")
    return False
