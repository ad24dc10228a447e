"""Finds the statement that declares a field, and what was written in it."""

import dataclasses
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import libcst as cst

from extgen.codegen.parse.excerpts import code_of, descendants
from extgen.codegen.stubgen.carrying import library_name
from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.holding import Holding, holding_of
from extgen.codegen.stubgen.live_annotations import origin_of, resolve
from extgen.codegen.stubgen.live_classes import LiveField
from extgen.codegen.stubgen.module_source import ModuleSource
from extgen.codegen.stubgen.syntax import (
    argument,
    attribute_of,
    is_docstring,
    is_name,
    only_statement,
    statements_of,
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
    holding: Holding = Holding.CHECKED
    line: cst.SimpleStatementLine | None = None
    docstring: cst.BaseStatement | None = None
    default: cst.BaseExpression | None = None
    factory: cst.BaseExpression | None = None
    converter: cst.BaseExpression | None = None
    validator: cst.BaseExpression | None = None
    default_method: str | None = None
    """The method under attrs' `@x.default`."""
    validator_methods: tuple[str, ...] = ()
    """Those under `@x.validator`."""

    @property
    def written_type(self) -> cst.BaseExpression | None:
        """The annotation as its line spells it."""
        written = getattr(self.line and self.line.body[0], "annotation", None)
        return written.annotation if written else None

    @property
    def converted_class(self) -> Any:
        """The class that its values had, unless the record stores them as given."""
        return origin_of(self.annotation) if self.holding is Holding.CHECKED else None

    def note(self, draft: Draft, text: str) -> None:
        """Note something about this field."""
        subject = f"{self.field.owner.__name__}.{self.field.name}"
        draft.note(self.source, self.line, f"{subject} {text}")


def declared_name(line: cst.CSTNode) -> str | None:
    """The `x` of a line `x: T`, `x: T = ...` or `x = ...`."""
    small = only_statement(line)
    target = small.target if isinstance(small, cst.AnnAssign) else None
    if isinstance(small, cst.Assign) and len(small.targets) == 1:
        target = small.targets[0].target
    return target.value if isinstance(target, cst.Name) else None


def declaration_of(draft: Draft, field: LiveField) -> Declaration:
    """Look the field up in the body of the class that declares it."""
    source = draft.source_of(field.owner.__module__)
    found = Declaration(field, source, resolve(source, field))
    node = source.class_node(field.owner)
    body = statements_of(node.body) if node else []
    for line, following in zip(body, [*body[1:], None], strict=False):
        if declared_name(line) == field.name:
            assert isinstance(line, cst.SimpleStatementLine)
            found = dataclasses.replace(
                found,
                line=line,
                docstring=following if following and is_docstring(following) else None,
                **_parts(source, field, getattr(line.body[0], "value", None)),
            )
    written = found.written_type
    if written and any(is_name(each, field.name) for each in descendants(written)):
        # In `date: date = None`, Python binds the name first and so records None.
        quoted = dataclasses.replace(field, annotation=f"({code_of(written)})")
        found = dataclasses.replace(found, annotation=resolve(source, quoted))
    roles: dict[str | None, list[str]] = {}
    for method in body:
        if isinstance(method, cst.FunctionDef):
            for each in method.decorators:
                role = attribute_of(each.decorator, field.name)
                roles.setdefault(role, []).append(method.name.value)
    return dataclasses.replace(
        found,
        holding=holding_of(draft, field, found.annotation),
        default_method=next(iter(roles.get("default", ())), None),
        validator_methods=tuple(roles.get("validator", ())),
    )


def _parts(
    source: ModuleSource, field: LiveField, value: cst.BaseExpression | None
) -> dict[str, Any]:
    parts: dict[str, Any] = {"default": value}
    if isinstance(value, cst.Call):
        called = library_name(source.value_of(value.func))
        if called in _SPECIFIERS:
            position = 0 if called == "attr.attrib" else None
            parts = {
                "default": argument(value, "default", position),
                "factory": argument(value, "default_factory")
                or argument(value, "factory"),
                "converter": argument(value, "converter"),
                "validator": argument(value, "validator"),
            }
    default = parts["default"]
    if isinstance(default, cst.Call) and (
        library_name(source.value_of(default.func)) == "attr.Factory"
    ):
        return parts | {"default": None, "factory": argument(default, "factory", 0)}
    if default is not None and (
        field.default is dataclasses.MISSING or _makes_a_field(source, field, default)
    ):
        return parts | {"default": None}
    return parts


def _makes_a_field(
    source: ModuleSource, field: LiveField, value: cst.BaseExpression
) -> bool:
    """Whether this is the user's own wrapper of `field(...)`, rather than a default."""
    if not isinstance(value, cst.Call):
        return False
    called = source.value_of(value.func)
    if isfunction(called) or library_name(type(called)) == "functools.partial":
        with suppress(Exception):
            made = eval(
                f"({code_of(value)})", source.namespace, dict(vars(field.owner))
            )
            return library_name(type(made)) in (
                "dataclasses.Field",
                "attr._CountingAttr",
            )
    return False
