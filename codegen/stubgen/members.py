"""Writes all of a stub class's body but its fields and its constructor."""

import re
from collections.abc import Iterator
from types import FunctionType, MemberDescriptorType
from typing import Any

import libcst as cst

from extgen.codegen.parse.excerpts import code_of
from extgen.codegen.stubgen.carrying import carry, library_name
from extgen.codegen.stubgen.constructor import with_converters, with_plain_assignments
from extgen.codegen.stubgen.declarations import declared_name
from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.hooks import hook_of
from extgen.codegen.stubgen.layout import HOOKS, Layout, Member
from extgen.codegen.stubgen.live_classes import Kind, kind_of, package_of
from extgen.codegen.stubgen.syntax import (
    attribute_of,
    first_parameter,
    is_docstring,
    only_statement,
)
from extgen.introspect.decorators import unwrap
from extgen.introspect.kinds import isfunction

_UNNEEDED = {"__slots__", "__name__"}
_UNSUPPORTED = {
    "__attrs_init_subclass__",
    "__attrs_pre_init__",
    "__batch_encoder__",
    "__new__",
}
_METHOD_LIKE = (FunctionType, property, classmethod, staticmethod)
# What the libraries put in a class, besides dunders.
_MACHINERY = {
    *("Spec", "_abc_impl", "_asdict", "_field_defaults", "_fields", "_flax_dataclass"),
    *("_is_protocol", "_is_runtime_protocol", "_make", "_replace", "replace"),
}


def wanted_members(draft: Draft, layout: Layout) -> list[Member]:
    """The statements that are neither fields, nor docstrings, nor made needless."""
    fields = {each.field.name for each in layout.fields}
    hook = hook_of(draft, layout.cls)
    return [
        member
        for member in layout.members
        if not (
            member.name in fields and isinstance(member.node, cst.SimpleStatementLine)
        )
        and member.name not in _UNNEEDED
        and not (hook and member.node is hook.node)
        and not _is_filler(member)
        and not (
            is_docstring(member.node) and not _documents_a_constant(layout, member)
        )
    ]


def _is_filler(member: Member) -> bool:
    small = only_statement(member.node)
    if isinstance(small, cst.AnnAssign):
        # A name that is only announced, as by equinox's `AbstractVar`, is for a child.
        annotation = code_of(small.annotation.annotation)
        return small.value is None and not re.search(r"\bClassVar", annotation)
    return isinstance(small, cst.Pass) or (
        isinstance(small, cst.Expr) and isinstance(small.value, cst.Ellipsis)
    )


def _documents_a_constant(layout: Layout, member: Member) -> bool:
    index = layout.members.index(member)
    before = layout.members[index - 1]
    is_fields = any(before.name == each.field.name for each in layout.fields)
    return index > 0 and before.owner is member.owner and not is_fields


def write_member(
    draft: Draft, layout: Layout, member: Member
) -> cst.BaseStatement | None:
    """One statement of the body, or None if it cannot be carried over."""
    node, subject = member.node, f"{layout.cls.__name__}.{member.name}"
    if member.name in _UNSUPPORTED:
        draft.note(
            member.source, node, f"{subject} has no counterpart, and is left out"
        )
        return None
    value = vars(member.owner).get(member.name or "")
    if isinstance(node, cst.ClassDef) and kind_of(value):
        assert isinstance(value, type)
        name = draft.class_name(value)
        draft.note(member.source, node, f"{subject} is now {name}, at the top level")
        return None

    if member.name in HOOKS:
        draft.note(member.source, node, f"{subject} now runs only where it is called")
    is_constructor = member.name == "__init__"
    layout.note_hazards(draft, member, is_constructor)
    if isinstance(node, cst.FunctionDef):
        decorators = _without_roles(layout, node)
        if library_name(type(value)) == "tensorflow.Function":
            decorators.insert(0, _binder(draft))
        node = node.with_changes(decorators=decorators)
    node = carry(draft, member.source, node, layout.renamed)
    if isinstance(node, cst.FunctionDef):
        if is_constructor:
            node = with_converters(draft, layout, node)
            node = with_plain_assignments(node, first_parameter(node), layout.renamed)
        elif new := layout.renamed.get(node.name.value):
            draft.note(
                member.source,
                member.node,
                f"{subject} is now {new}, since every record has a {member.name}; "
                "rename the calls that are not on self",
            )
            node = node.with_changes(name=cst.Name(new))
    return draft.marked(_as_class_variable(draft, node, value))


def _binder(draft: Draft) -> cst.Decorator:
    partial = draft.need("functools", "partial")
    decorator = draft.need("extgen.decorators", "Decorator")
    reason = "# By itself, tf.function binds only to a hashable self."
    return cst.Decorator(
        cst.parse_expression(f'{partial}({decorator}, "bind")'),
        trailing_whitespace=cst.TrailingWhitespace(comment=cst.Comment(reason)),
    )


def _as_class_variable(
    draft: Draft, line: cst.BaseStatement, value: Any
) -> cst.BaseStatement:
    """A stub's constants must be `ClassVar`s, or they would be fields or errors."""
    small, name = only_statement(line), declared_name(line)
    if name is None or name.startswith("__"):
        return line
    assert isinstance(small, cst.Assign | cst.AnnAssign)
    if isinstance(small, cst.AnnAssign):
        annotation = code_of(small.annotation.annotation)
    elif isinstance(value, _METHOD_LIKE):
        return line
    elif type(value) in (bool, int, float, str, bytes):
        annotation = type(value).__name__
    else:
        annotation = draft.need("typing", "Any")
    if "ClassVar" in annotation:
        return line
    wrapped = cst.parse_expression(f"{draft.need('typing', 'ClassVar')}[{annotation}]")
    changed = cst.AnnAssign(cst.Name(name), cst.Annotation(wrapped), small.value)
    return line.with_changes(body=[changed])


def _without_roles(layout: Layout, method: cst.FunctionDef) -> list[cst.Decorator]:
    """The decorators other than attrs' `@x.default` and `@x.validator`."""
    return [
        each
        for each in method.decorators
        if not any(attribute_of(each.decorator, f.field.name) for f in layout.fields)
    ]


def attached_members(draft: Draft, layout: Layout) -> Iterator[Member]:
    """Functions that joined the class after its body ran. Other late arrivals are noted."""
    fields = {each.field.name for each in layout.fields}
    for owner in (layout.cls, *layout.merged):
        if kind_of(owner) is Kind.TENSORCLASS:  # hundreds, which are noted together
            continue
        source = draft.source_of(owner.__module__)
        node = source.class_node(owner)
        written = source.names_in(node) if node else set()
        for name, value in vars(owner).items():
            if name in written | fields | _MACHINERY or name.startswith("_tf_"):
                continue
            if name.startswith("__annotate"):  # Python's own, from 3.14
                continue
            if name.startswith("__") and not _is_users_function(source.module, value):
                continue
            if isinstance(value, MemberDescriptorType) or package_of(value) == "chex":
                continue
            own_name = getattr(value, "__name__", "")
            found = source.bindings.get(own_name, [None])[-1]
            if (
                isinstance(found, cst.FunctionDef)
                and source.namespace[own_name] is value
            ):
                source.require(own_name)
                yield Member(owner, source, found.with_changes(name=cst.Name(name)))
            else:
                draft.note(
                    source,
                    node,
                    f"{owner.__name__}.{name} has no source in the body of its class, "
                    "and is left out",
                )


def _is_users_function(module: Any, value: Any) -> bool:
    function = unwrap(getattr(value, "__func__", value))[1]
    if not isfunction(function) or function.__globals__ is not vars(module):
        return False
    # Generated methods share the module's globals, but not its file.
    file: str = function.__code__.co_filename
    return file == getattr(module, "__file__", None)


def tuple_methods(draft: Draft, layout: Layout) -> Iterator[cst.BaseStatement]:
    """For a NamedTuple: what keeps unpacking, indexing and `len` working."""
    if kind_of(layout.cls) is not Kind.NAMED_TUPLE or layout.parent is not None:
        return
    anything = draft.need("typing", "Any")
    iterator = draft.need("collections.abc", "Iterator")
    items = "".join(f"self.{layout.name_of(each)}, " for each in layout.fields)
    items = f"({items.removesuffix(', ' if len(layout.fields) > 1 else ' ')})"
    methods = {
        "__iter__": f"(self) -> {iterator}[{anything}]: return iter({items})",
        "__getitem__": f"(self, index: int | slice) -> {anything}: return {items}[index]",
        "__len__": f"(self) -> int: return {len(layout.fields)}",
    }
    comment = (
        "# These make it act as a tuple. Delete them before you make it batchable."
    )
    lines = [cst.EmptyLine(comment=cst.Comment(comment))]
    for name, rest in methods.items():
        if not layout.method(name):
            yield cst.parse_statement(f"def {name}{rest}").with_changes(
                leading_lines=lines
            )
            lines = []
