"""Writes `__validate__` from a `__post_init__` that checks, validators and `__check_init__`."""

import ast
from collections.abc import Iterator

from extgen.codegen.stubgen.constructor import operand
from extgen.codegen.stubgen.hooks import calls_of_inherited_hook, hook_of
from extgen.codegen.stubgen.live_annotations import kinds_of
from extgen.codegen.stubgen.live_classes import Kind, kind_of
from extgen.codegen.stubgen.live_fields import Field
from extgen.codegen.stubgen.module_source import last_name, methods_of, self_name
from extgen.codegen.stubgen.rewrite import Rewrite

_CHECK = "__check_init__"


def write_validate(rewrite: Rewrite, indent: str) -> list[str]:
    """Edit the method that becomes `__validate__`; or give the lines of a new one."""
    cls, editor, hook = rewrite.layout.cls, rewrite.editor, hook_of(rewrite.layout.cls)
    only_checks = hook is not None and not hook.computes
    method = hook.node if hook and only_checks and hook.owner is cls else None
    receiver = self_name(method) if method else "self"
    lines = [
        line
        for field in (*rewrite.borrowed, *rewrite.layout.own_fields)
        if field.validates
        for line in _checks(rewrite, field, receiver)
    ]
    if kind_of(cls) is Kind.EQUINOX and _CHECK in vars(cls):
        # Not `self`'s, since equinox ran that of each class in turn.
        lines.append(f"{cls.__name__}.{_CHECK}({receiver})")
    if (lines or method) and (
        (only_checks and method is None)
        or hasattr(rewrite.parent, _CHECK)
        or any(each.validates for each in rewrite.inherited)
    ):
        lines.insert(0, "super().__validate__()")
    if hook and hook.owner not in (cls, *getattr(rewrite.parent, "__mro__", ())):
        rewrite.note(None, f"{hook.owner.__name__}.{hook.node.name} no longer runs")
    names = [each.name for each in rewrite.layout.fields]
    for node in (e for each in methods_of(cls).values() for e in each.decorator_list):
        if isinstance(node, ast.Attribute) and last_name(node.value) in names:
            editor.remove_lines(node)  # attrs' `@x.default` or `@x.validator`
    if method is None:
        body = [indent + line for line in lines]
        return body and ["def __validate__(self) -> None:", *body]
    editor.rename(method, "__validate__")
    for call in calls_of_inherited_hook(method):
        editor.rename(call.func, "__validate__")
    editor.at_start(method, lines)
    return []


def _checks(rewrite: Rewrite, field: Field, receiver: str) -> Iterator[str]:
    name, given = rewrite.name_of(field), field.written.validator
    functions = [f"{receiver}.{method}(" for method in field.methods("validator")]
    if given is None and not functions:
        rewrite.note(field.written.line, f"`{name}` loses its validator; write it in")
    for node in reversed(getattr(given, "elts", [given] if given else [])):
        is_implied = False
        if isinstance(node, ast.Call) and last_name(node.func) == "instance_of":
            tested = [*map(field.source.value_of, node.args)]
            is_implied = tested == kinds_of(field.annotation)
        if not is_implied and (text := rewrite.text(field, node)):
            functions.insert(0, f"{operand(text)}({receiver}, ")
    if functions:
        # Of the attribute that attrs passes, validators read the name.
        holder = f'{rewrite.editor.need("types", "SimpleNamespace")}(name="{name}")'
        yield f"{name}_field: {rewrite.editor.need('typing', 'Any')} = {holder}"
        yield from (f"{each}{name}_field, {receiver}.{name})" for each in functions)
