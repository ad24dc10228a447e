"""Writes a custom `__init__` for what a generated one cannot do.

That is: run converters and factories that take `self`, compute fields, take an `InitVar`, and take
parameters whose order or kind differs from that of the fields.
"""

from collections.abc import Iterator
from dataclasses import MISSING

import libcst as cst

from extgen.codegen.parse.excerpts import code_of, descendants
from extgen.codegen.stubgen.carrying import carry
from extgen.codegen.stubgen.declarations import Declaration
from extgen.codegen.stubgen.defaults import (
    constant_for_factory,
    write_default,
    write_factory_call,
)
from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.field_lines import write_given_type
from extgen.codegen.stubgen.field_types import FieldTypeWriter
from extgen.codegen.stubgen.hazards import forced_assignment, text_of
from extgen.codegen.stubgen.holding import Holding
from extgen.codegen.stubgen.hooks import (
    Hook,
    calls_inherited_hook,
    hook_of,
    writer_of_constructor,
)
from extgen.codegen.stubgen.layout import Layout
from extgen.codegen.stubgen.live_annotations import allows_none
from extgen.codegen.stubgen.live_classes import Kind, fields_of, kind_of
from extgen.codegen.stubgen.syntax import (
    first_parameter,
    is_docstring,
    only_statement,
    operand,
    statements_of,
)


def needs_constructor(draft: Draft, layout: Layout) -> bool:
    """Whether the constructor that the build generates would not do."""
    if layout.method("__init__"):
        return False
    fields = [each.field for each in layout.fields]
    inherited = [f.name for f in fields_of(layout.parent)] if layout.parent else []
    hook = hook_of(draft, layout.cls)
    return (
        (hook is not None and hook.computes)
        or writer_of_constructor(draft, layout.cls) is not None
        or [field.name for field in fields[: len(inherited)]] != inherited
        or len({field.kw_only for field in fields}) > 1
        or any(
            each.field.converts
            or not each.field.stored
            or each.field.parameter not in (each.field.name, layout.name_of(each))
            or each.field.factory_takes_self
            for each in layout.fields
        )
    )


def write_constructor(draft: Draft, layout: Layout) -> cst.BaseStatement:
    """The `__init__` of a class that `needs_constructor`."""
    if writer_of_constructor(draft, layout.cls) is not None:
        anything = draft.need("typing", "Any")
        return cst.parse_statement(
            f"def __init__(self, *args: {anything}, **kwargs: {anything}) -> None:\n"
            "    super().__init__(*args, **kwargs)\n"
        )
    hook = hook_of(draft, layout.cls)
    self_name = first_parameter(hook.node) if hook else "self"
    positional, lines = [self_name], []
    by_keyword: list[str] = []
    was_optional = is_out_of_order = False
    for declared in layout.fields:
        parameter, default, value = _parameter(draft, layout, declared, self_name)
        if parameter and not declared.field.kw_only:
            # Only a default that could not be carried over puts them out of order.
            is_out_of_order |= was_optional and not default
            was_optional = bool(default)
        if parameter:
            is_keyword = declared.field.kw_only or is_out_of_order
            text = f"{parameter} = {default}" if default else parameter
            (by_keyword if is_keyword else positional).append(text)
        if value and declared.field.stored:
            value = _converted(draft, declared, value)
            lines.append(f"{self_name}.{layout.name_of(declared)} = {value}")
    body: list[cst.BaseStatement] = [cst.parse_statement(line) for line in lines]
    if hook is not None and hook.computes:
        extras = [each.field.name for each in layout.fields if not each.field.stored]
        body += _inlined(draft, layout, hook, extras)
        body.sort(key=lambda line: not is_docstring(line))
        draft.note(
            hook.member.source,
            hook.node,
            f"{layout.cls.__name__}.{hook.member.name} does more than check, so it is "
            "now part of __init__, which replace() does not run",
        )
    parameters = ", ".join([*positional, *["*"] * bool(by_keyword), *by_keyword])
    method = cst.parse_statement(f"def __init__({parameters}) -> None: ...")
    return method.with_changes(body=cst.IndentedBlock(body))


def with_converters(
    draft: Draft, layout: Layout, method: cst.FunctionDef
) -> cst.FunctionDef:
    """A hand-written `__init__` that ends in the converters, as equinox ran them."""
    if kind_of(layout.cls) is not Kind.EQUINOX:
        return method
    body = statements_of(method.body)
    for declared in layout.fields:
        if declared.field.converts:
            target = f"{first_parameter(method)}.{layout.name_of(declared)}"
            if any(isinstance(node, cst.Return) for node in descendants(method)):
                declared.note(draft, "is not converted if __init__ returns early")
            value = _converted(draft, declared, target)
            body.append(cst.parse_statement(f"{target} = {value}"))
    return method.with_changes(body=cst.IndentedBlock(body))


def with_plain_assignments(
    method: cst.CSTNode, self_name: str, renamed: dict[str, str]
) -> cst.BaseStatement:
    """Turn each `object.__setattr__(self, "x", value)` into `self.x = value`."""

    class Plain(cst.CSTTransformer):
        def leave_Expr(
            self, original_node: cst.Expr, updated_node: cst.Expr
        ) -> cst.BaseSmallStatement:
            arguments = forced_assignment(updated_node.value, self_name)
            name = text_of(arguments[0].value) if arguments else None
            if not (arguments and name and name.isidentifier()):
                return updated_node
            target = cst.Attribute(
                cst.Name(self_name), cst.Name(renamed.get(name, name))
            )
            value = arguments[1].value
            if "\n" in code_of(value):
                value = cst.parse_expression(operand(value))
            return cst.Assign([cst.AssignTarget(target)], value)

    changed = method.visit(Plain())
    assert isinstance(changed, cst.BaseStatement)
    return changed


def _parameter(
    draft: Draft, layout: Layout, declared: Declaration, self_name: str
) -> tuple[str | None, str | None, str | None]:
    """The annotated parameter, its default, and the value that the field gets."""
    name = declared.field.parameter
    each_time = declared.field.factory is not None and not constant_for_factory(
        declared
    )
    if each_time:
        default = write_factory_call(draft, declared, self_name)
    else:
        default = write_default(draft, declared, layout.cls)
    if name is None:
        return None, None, default
    if each_time and default and allows_none(declared.annotation):
        missing = draft.need("dataclasses", "MISSING")
        parameter = f"{name}: {draft.need('typing', 'Any')}"
        return parameter, missing, f"{default} if {name} is {missing} else {name}"
    parameter = f"{name}: {_parameter_type(draft, declared, each_time)}"
    if each_time and default:
        return parameter, "None", f"{default} if {name} is None else {name}"
    return parameter, default, name


def _parameter_type(draft: Draft, declared: Declaration, optional: bool) -> str:
    if declared.field.converts or declared.annotation is MISSING:
        return draft.need("typing", "Any")
    if declared.holding is not Holding.CHECKED:
        return write_given_type(draft, declared, optional=optional)
    writer = FieldTypeWriter(
        draft, declared.source, declared.field, None, checked=False
    )
    return writer.write_field(declared.annotation, optional=optional)


def _converted(draft: Draft, declared: Declaration, value: str) -> str:
    if not declared.field.converts:
        return value
    node = declared.converter
    if node is None or "Converter(" in code_of(node):
        declared.note(draft, "loses its converter; call it in __init__")
        return value
    steps = (
        [each.value for each in node.elements]
        if isinstance(node, cst.List | cst.Tuple)
        else [node]
    )
    for step in steps:
        value = f"{operand(carry(draft, declared.source, step))}({value})"
    declared.note(draft, "has its converter in __init__, which replace() does not run")
    return value


def _inlined(
    draft: Draft, layout: Layout, hook: Hook, arguments: list[str]
) -> Iterator[cst.BaseStatement]:
    """The hook's statements, with those of any that it chains to and that computes."""
    member, self_name = hook.member, first_parameter(hook.node)
    layout.note_hazards(draft, member, is_constructor=True)
    for problem in _obstacles(layout, hook):
        draft.note(
            member.source, hook.node, f"{member.owner.__name__}.{member.name} {problem}"
        )
    for parameter, given in zip(hook.node.params.params[1:], arguments, strict=False):
        if parameter.name.value != given:
            yield cst.parse_statement(f"{parameter.name.value} = {given}")
    for line in statements_of(hook.node.body):
        call = getattr(only_statement(line), "value", None)
        if not (isinstance(call, cst.Call) and calls_inherited_hook(call)):
            carried = carry(draft, member.source, line, layout.renamed)
            yield with_plain_assignments(carried, self_name, layout.renamed)
        elif hook.inherited and hook.inherited.computes:  # else it is `__validate__`
            passed = [code_of(carry(draft, member.source, a.value)) for a in call.args]
            passed = passed[1:] if passed[:1] == [self_name] else passed
            if any(isinstance(n, cst.Return) for n in descendants(hook.inherited.node)):
                draft.note(
                    member.source,
                    line,
                    f"{member.owner.__name__}.{member.name} now holds its parent's, "
                    "whose `return` would skip the rest",
                )
            yield from _inlined(draft, layout, hook.inherited, passed)


def _obstacles(layout: Layout, hook: Hook) -> Iterator[str]:
    if hook.node.decorators:
        yield "loses its decorators"
    parameters = {each.field.parameter for each in layout.fields}
    direct = [getattr(only_statement(s), "value", None) for s in hook.node.body.body]
    for node in descendants(hook.node.body):
        for name in hook.member.source.outer_names.get(node, ()):
            if name in parameters:
                yield f"uses the global {name}, which a parameter of __init__ now hides"
        if calls_inherited_hook(node) and node not in direct:
            yield "calls its parent's, which is now in the parent's __init__"
