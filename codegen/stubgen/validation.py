"""Writes `__validate__` from validators, `__check_init__` and a `__post_init__` that checks."""

from collections.abc import Iterator

import libcst as cst

from extgen.codegen.stubgen.carrying import carry, library_name
from extgen.codegen.stubgen.declarations import Declaration
from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.hooks import hook_of
from extgen.codegen.stubgen.layout import HOOKS, Layout
from extgen.codegen.stubgen.live_annotations import origin_of
from extgen.codegen.stubgen.live_classes import Kind, kind_of
from extgen.codegen.stubgen.syntax import (
    first_parameter,
    is_docstring,
    operand,
    statements_of,
)

_CHECK = "__check_init__"
# For each validator: what fails it, and what its error says that it wants.
_CONDITIONS = {
    "attr.gt": ("not {value} > {bound}", "must be >"),
    "attr.ge": ("not {value} >= {bound}", "must be >="),
    "attr.lt": ("not {value} < {bound}", "must be <"),
    "attr.le": ("not {value} <= {bound}", "must be <="),
    "attr.in_": ("{value} not in {bound}", "must be in"),
    "attr.min_len": ("len({value}) < {bound}", "must have a length >="),
    "attr.max_len": ("len({value}) > {bound}", "must have a length <="),
}


def write_validate(draft: Draft, layout: Layout) -> cst.BaseStatement | None:
    """The class's `__validate__`, if it has checks of its own."""
    hook = hook_of(draft, layout.cls)
    only_checks = hook is not None and not hook.computes
    is_own = hook is not None and hook.member.owner in (layout.cls, *layout.merged)
    method = cst.parse_statement("def __validate__(self) -> None: ...")
    body: list[cst.BaseStatement] = []
    if hook is not None and only_checks and is_own:
        layout.note_hazards(draft, hook.member, is_constructor=False)
        renamed = layout.renamed | dict.fromkeys(HOOKS, "__validate__")
        method = carry(draft, hook.member.source, hook.node, renamed)
        body = statements_of(method.body)
    assert isinstance(method, cst.FunctionDef)
    self_name = first_parameter(method)

    lines = [
        line
        for declared in layout.fields
        if declared.field.validates and layout.declares(declared)
        for line in _checks(draft, declared, self_name, layout.name_of(declared))
    ]
    if kind_of(layout.cls) is Kind.EQUINOX and layout.method(_CHECK):
        # Not `self`'s, since equinox ran that of each class in turn.
        lines.append(f"{draft.class_name(layout.cls)}.{_CHECK}({self_name})")
    if not (lines or body):
        return None
    if (
        (only_checks and not is_own)
        or hasattr(layout.parent, _CHECK)
        or any(f.field.validates and not layout.declares(f) for f in layout.fields)
    ):
        lines.insert(0, "super().__validate__()")
    body = [*map(cst.parse_statement, lines), *body]
    body.sort(key=lambda line: not is_docstring(line))
    block = method.body if isinstance(method.body, cst.IndentedBlock) else None
    return method.with_changes(
        name=cst.Name("__validate__"),
        body=(block or cst.IndentedBlock([])).with_changes(body=body),
    )


def _checks(
    draft: Draft, declared: Declaration, self_name: str, name: str
) -> Iterator[str]:
    source, given, value = declared.source, declared.validator, f"{self_name}.{name}"
    nodes = [] if given is None else [given]
    if isinstance(given, cst.List | cst.Tuple):
        nodes = [element.value for element in given.elements]
    if not nodes and not declared.validator_methods:
        declared.note(draft, "loses its validator; check it in __validate__")

    calls = []
    for node in nodes:
        if isinstance(node, cst.Call) and len(node.args) == 1:
            called, only = library_name(source.value_of(node.func)), node.args[0].value
            if called == "attr.instance_of" and (
                source.value_of(only) is origin_of(declared.annotation)
            ):
                continue  # the field's type says so
            if called in _CONDITIONS:
                fails, wanted = _CONDITIONS[called]
                bound = operand(carry(draft, source, only))
                message = _message(f"{name!r} {wanted}", bound, value)
                yield f"if {fails.format(value=value, bound=bound)}:\n    raise ValueError({message})"
                continue
        calls.append(f"{operand(carry(draft, source, node))}({self_name}, ")
    calls += [f"{self_name}.{method}(" for method in declared.validator_methods]
    if calls:
        # Of the attribute that attrs passes, validators read the name.
        holder = f'{draft.need("types", "SimpleNamespace")}(name="{name}")'
        yield f"{name}_field: {draft.need('typing', 'Any')} = {holder}"
        yield from (f"{call}{name}_field, {value})" for call in calls)


def _message(start: str, bound: str, value: str) -> str:
    if bound.replace(".", "").isdigit():
        return f'f"{start} {bound}, got {{{value}!r}}"'
    if set(bound).isdisjoint("\"'\\\n{}:!#"):
        return f'f"{start} {{{bound}}}, got {{{value}!r}}"'
    return f'"{start} " + repr({bound}) + f", got {{{value}!r}}"'
