"""For a draft, writes a custom `__init__` that does what a generated one cannot.

That is: run converters and factories that take `self`, compute fields, take an `InitVar`, and take
parameters whose order or kind differs from that of the fields.
"""

import ast

from extgen.codegen.stubgen.field_lines import default_text, factory_text
from extgen.codegen.stubgen.hooks import (
    calls_of_inherited_hook,
    forced_assignment,
    hook_of,
    writer_of_constructor,
)
from extgen.codegen.stubgen.live_classes import Kind, kind_of
from extgen.codegen.stubgen.live_fields import Field
from extgen.codegen.stubgen.module_source import methods_of, self_name
from extgen.codegen.stubgen.rewrite import Rewrite


def write_constructor(rewrite: Rewrite, indent: str) -> list[str]:
    """Edit the method that becomes `__init__`; or give the lines of a new one, if needed."""
    cls, hook = rewrite.layout.cls, hook_of(rewrite.layout.cls)
    if own := methods_of(cls).get("__init__"):
        _edit_own_constructor(rewrite, own)
    elif writer_of_constructor(cls):
        anything = rewrite.editor.need("typing", "Any")
        return [
            f"def __init__(self, *args: {anything}, **kwargs: {anything}) -> None:",
            f"{indent}super().__init__(*args, **kwargs)",
        ]
    elif hook and hook.computes and hook.owner is cls:
        _turn_into_constructor(rewrite, hook.node)
    elif (hook and hook.computes and rewrite.parent) or _needs_one(rewrite):
        head, body = _start(rewrite, "self", indent)
        if hook and hook.computes and rewrite.parent:
            body.append(_call_of_parent(rewrite, "self", None))
        return [*head, *(indent + line for line in body)]
    return []


def _needs_one(rewrite: Rewrite) -> bool:
    fields = rewrite.layout.fields
    own = {each.name for each in rewrite.layout.own_fields}
    order = [*rewrite.inherited, *rewrite.borrowed, *rewrite.layout.own_fields]
    return (
        [each.name for each in fields] != [*dict.fromkeys(each.name for each in order)]
        or len({each.kw_only for each in order if each.name in own}) > 1
        or any(
            each.converts
            or each.factory_takes_self
            or not each.stored
            or each.parameter not in (each.name, rewrite.name_of(each))
            for each in fields
        )
    )


def _start(rewrite: Rewrite, receiver: str, indent: str) -> tuple[list[str], list[str]]:
    """The lines of the signature, and those that assign the fields."""
    positional, body = [receiver], []
    by_keyword: list[str] = []
    for field in rewrite.layout.fields:
        parameter, value = _parameter(rewrite, field, receiver)
        if parameter:
            # Only a default that could not be carried over puts them out of order.
            is_late = " = " in positional[-1] and " = " not in parameter
            group = by_keyword if field.kw_only or is_late else positional
            group.append(parameter)
        if value and field.stored:
            target = f"{receiver}.{rewrite.name_of(field)}"
            body.append(f"{target} = {_converted(rewrite, field, value)}")
    parameters = [*positional, *["*"] * bool(by_keyword), *by_keyword]
    return ["def __init__(", *(f"{indent}{p}," for p in parameters), ") -> None:"], body


def _parameter(
    rewrite: Rewrite, field: Field, receiver: str
) -> tuple[str | None, str | None]:
    """The parameter with its type and default, and the value that the field gets."""
    name, need = field.parameter, rewrite.editor.need
    made = next((f"{receiver}.{m}()" for m in field.methods("default")), None)
    if factory := not made and factory_text(rewrite, field):
        made = f"{operand(factory)}({receiver * field.factory_takes_self})"
    default = default_text(rewrite, field)
    if name is None:
        return None, made or default
    default = need("dataclasses", "MISSING") if made else default
    is_open = field.converts or made
    kind = need("typing", "Any") if is_open else rewrite.given_type(field)
    value = f"{made} if {name} is {default} else {name}" if made else name
    return f"{name}: {kind}" + (f" = {default}" if default else ""), value


def operand(text: str) -> str:
    """A function's text, ready to be called."""
    return f"({text})" if text.startswith("lambda") else text


def _converted(rewrite: Rewrite, field: Field, value: str) -> str:
    node = field.written.converter
    for step in getattr(node, "elts", [node]) if field.converts else ():
        text = rewrite.text(field, step)
        if text is None or "Converter(" in text:
            problem = f"`{field.name}` loses its converter; call it in __init__"
            rewrite.note(field.written.line, problem)
        else:
            value = f"{operand(text)}({value})"
    return value


def _edit_own_constructor(rewrite: Rewrite, method: ast.FunctionDef) -> None:
    _make_assignments_plain(rewrite, method)
    if kind_of(rewrite.layout.cls) is Kind.EQUINOX:  # which ran the converters last
        lines = []
        for field in rewrite.layout.fields:
            if field.converts:
                target = f"{self_name(method)}.{rewrite.name_of(field)}"
                lines.append(f"{target} = {_converted(rewrite, field, target)}")
        if lines and any(isinstance(node, ast.Return) for node in ast.walk(method)):
            rewrite.note(method, "no converter runs if __init__ returns early")
        rewrite.editor.after(method, rewrite.editor.body_indent(method), lines)


def _turn_into_constructor(rewrite: Rewrite, hook: ast.FunctionDef) -> None:
    """Give a `__post_init__` that computes the signature and the start of an `__init__`."""
    editor, receiver = rewrite.editor, self_name(hook)
    outer, inner = editor.indent_at(hook.lineno), editor.body_indent(hook)
    head, body = _start(rewrite, receiver, inner.removeprefix(outer))
    extras = [each.name for each in rewrite.layout.fields if not each.stored]
    for parameter, given in zip(hook.args.args[1:], extras, strict=False):
        body += [f"{parameter.arg} = {given}"] * (parameter.arg != given)
    editor.replace_header(hook, f"\n{outer}".join(head))
    editor.at_start(hook, body)
    _make_assignments_plain(rewrite, hook)
    inherited = hook_of(rewrite.parent) if rewrite.parent else None
    for call in calls_of_inherited_hook(hook):
        if inherited and inherited.computes:
            editor.replace(call, _call_of_parent(rewrite, receiver, call))
        else:  # it is `__validate__`, which runs afterwards
            editor.replace(call, "pass")
    names = [each for each in ast.walk(hook) if isinstance(each, ast.Name)]
    own = {each.id for each in names if not isinstance(each.ctx, ast.Load)}
    read = {each.id for each in names} - own - {each.arg for each in hook.args.args}
    for name in sorted(read & {each.name for each in rewrite.layout.fields}):
        rewrite.note(hook, f"a parameter of __init__ now hides the global {name}")


def _call_of_parent(rewrite: Rewrite, receiver: str, call: ast.Call | None) -> str:
    """The parent's `__init__`, which now holds its hook, on the fields as they stand."""
    passed = [ast.unparse(each) for each in call.args] if call else []
    passed = passed[passed[:1] == [receiver] :]
    arguments = []
    for field in rewrite.inherited:
        if name := field.parameter:
            if not field.stored:
                value = passed.pop(0) if passed else name
            elif field.converts:
                value = name
            else:
                value = f"{receiver}.{rewrite.name_of(field)}"
            arguments.append(f"{name}={value}")
    return f"super().__init__({', '.join(arguments)})"


def _make_assignments_plain(rewrite: Rewrite, method: ast.FunctionDef) -> None:
    """Turn each `object.__setattr__(self, "x", value)` into `self.x = value`."""
    editor, receiver = rewrite.editor, self_name(method)
    for line in ast.walk(method):
        match isinstance(line, ast.Expr) and forced_assignment(line.value, receiver):
            case [ast.Constant(str(name)), value] if name.isidentifier():
                assert isinstance(line, ast.Expr)
                start, end = editor.source.span(line)
                inner = editor.source.span(value)
                left, right = "()" if value.lineno != value.end_lineno else ("", "")
                target = f"{receiver}.{rewrite.renamed.get(name, name)}"
                editor.replace_span(start, inner[0], f"{target} = {left}")
                editor.replace_span(inner[1], end, right)
