"""Tells a `__post_init__` that only checks from one that computes."""

from dataclasses import dataclass

import libcst as cst

from extgen.codegen.parse.excerpts import descendants
from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.hazards import changes_self
from extgen.codegen.stubgen.layout import HOOKS, Member, members_of
from extgen.codegen.stubgen.live_classes import Kind, kind_of
from extgen.codegen.stubgen.syntax import attribute_of, first_parameter
from extgen.introspect.owners import getdefiningclass, getmro

_HOOK_OF_KIND: dict[Kind | None, str | None] = {
    Kind.ATTRS: "__attrs_post_init__",
    Kind.EXTENSION_TYPE: None,
    Kind.NAMED_TUPLE: None,
}


@dataclass(frozen=True)
class Hook:
    """A `__post_init__`, or attrs' equivalent."""

    member: Member
    node: cst.FunctionDef
    computes: bool
    inherited: "Hook | None"
    """The one that it overrides."""


def calls_inherited_hook(node: cst.CSTNode) -> bool:
    """Whether the node is a call like `super().__post_init__()`."""
    return (
        isinstance(node, cst.Call)
        and isinstance(node.func, cst.Attribute)
        and node.func.attr.value in HOOKS
    )


def hook_of(draft: Draft, cls: type) -> Hook | None:
    """The hook that runs for this class, wherever it is defined."""
    name = _HOOK_OF_KIND.get(kind_of(cls), "__post_init__")
    # A constructor that the user wrote calls it as a plain method, or not at all.
    if name is None or not hasattr(cls, name) or writer_of_constructor(draft, cls):
        return None
    mro = getmro(cls)
    owner = getdefiningclass(getattr(cls, name), cls)
    return _first_hook(draft, cls, mro[mro.index(owner) :], name)


def writer_of_constructor(draft: Draft, cls: type) -> type | None:
    """The class whose body holds the `__init__` of this one, unless that is generated."""
    owner = getdefiningclass(object.__init__, cls)
    members = members_of(draft, owner)
    return owner if any(member.name == "__init__" for member in members) else None


def _first_hook(
    draft: Draft, cls: type, owners: tuple[type, ...], name: str
) -> Hook | None:
    for index, owner in enumerate(owners):
        members = members_of(draft, owner) if name in vars(owner) else []
        for member in members:
            node = member.node
            if member.name == name and isinstance(node, cst.FunctionDef):
                inherited = _first_hook(draft, cls, owners[index + 1 :], name)
                chains = any(map(calls_inherited_hook, descendants(node)))
                computes = (
                    len(node.params.params) > 1
                    or _changes_self_through_methods(draft, cls, node)
                    or (chains and inherited is not None and inherited.computes)
                )
                return Hook(member, node, computes, inherited)
    return None


def _changes_self_through_methods(
    draft: Draft, cls: type, start: cst.FunctionDef
) -> bool:
    methods = {
        member.name: member.node
        for base in reversed(getmro(cls))
        for member in members_of(draft, base)
        if isinstance(member.node, cst.FunctionDef)
    }
    reached = [start]
    for method in reached:
        if changes_self(method):
            return True
        for node in descendants(method):
            if name := attribute_of(node, first_parameter(method)):
                reached += [methods.pop(name)] if name in methods else []
    return False
