"""What one class is made of: its bases, its fields and the statements of its body."""

import abc
import dataclasses
import keyword
import sys
from dataclasses import dataclass
from typing import Any, Generic, Protocol

import libcst as cst

from extgen.codegen.resolve.fields import GENERATED_MEMBERS, SPEC_MEMBERS
from extgen.codegen.stubgen.declarations import (
    Declaration,
    declaration_of,
    declared_name,
)
from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.hazards import hazards, tuple_hazards
from extgen.codegen.stubgen.live_classes import (
    Kind,
    LiveField,
    dropped_bases,
    fields_of,
    is_library_base,
    kind_of,
    package_of,
)
from extgen.codegen.stubgen.module_source import ModuleSource
from extgen.codegen.stubgen.outside_uses import note_outside_uses
from extgen.codegen.stubgen.pytrees import leaf_names
from extgen.codegen.stubgen.syntax import is_typing_block, only_statement, statements_of
from extgen.introspect.annotations import annotations_of
from extgen.introspect.owners import getmro

HOOKS = ("__post_init__", "__attrs_post_init__")
_COMMON_BASES: set[Any] = {object, abc.ABC, Generic, Protocol}
_GENERATED_METHODS = GENERATED_MEMBERS - {"Spec"}
_RESERVED_FIELDS = GENERATED_MEMBERS | SPEC_MEMBERS | {"self"}


@dataclass(frozen=True)
class Member:
    """One statement of a class's body."""

    owner: type
    source: ModuleSource
    node: cst.BaseStatement

    @property
    def name(self) -> str | None:
        """The attribute that it defines."""
        if isinstance(self.node, cst.FunctionDef | cst.ClassDef):
            return self.node.name.value
        return declared_name(self.node)


@dataclass(frozen=True)
class Layout:
    """A class to convert. A stub has one record as a base, so others are merged in."""

    cls: type
    source: ModuleSource
    node: cst.ClassDef | None
    parent: type | None
    mixins: tuple[type, ...]
    merged: tuple[type, ...]
    fields: tuple[Declaration, ...]
    """All of them, in the original's order."""
    members: tuple[Member, ...]
    renamed: dict[str, str]
    """New names for the fields and methods whose own are reserved."""
    leaves: list[str] | None
    """The fields that a framework's trees descended into, in their order."""

    @property
    def in_stub_order(self) -> list[Declaration]:
        """The fields. Where no caller can tell, the leaves keep their order instead."""
        if not (self.leaves and all(each.field.kw_only for each in self.fields)):
            return list(self.fields)
        by_name = {each.field.name: each for each in self.fields}
        leaves = (by_name[name] for name in self.leaves)
        return [next(leaves) if each.field.is_leaf else each for each in self.fields]

    def declares(self, declared: Declaration) -> bool:
        """Whether the field belongs in this class's body, rather than its parent's."""
        return declared.field.owner in (self.cls, *self.merged)

    def name_of(self, declared: Declaration) -> str:
        """The field's name in the stub."""
        return self.renamed.get(declared.field.name, declared.field.name)

    def method(self, name: str) -> Member | None:
        """The method of this name in the class's own body."""
        return next((member for member in self.members if member.name == name), None)

    def note_hazards(self, draft: Draft, member: Member, is_constructor: bool) -> None:
        """Note what in a method would not work as it did."""
        if isinstance(member.node, cst.FunctionDef):
            kinds: dict[str, Any] = {
                each.field.name: each.converted_class for each in self.fields
            }
            found = [*hazards(member.node, kinds, is_constructor=is_constructor)]
            if kind_of(self.cls) is Kind.NAMED_TUPLE:
                bases = [b for b in getmro(self.cls) if not is_library_base(b)]
                found += tuple_hazards(member.node, {n for b in bases for n in vars(b)})
            for at, text in found:
                subject = f"{member.owner.__name__}.{member.name}"
                draft.note(member.source, at, f"{subject} {text}")
        note_outside_uses(draft, member.source, member.node, self.cls)


def members_of(draft: Draft, cls: type) -> list[Member]:
    """The statements of the class's own body, if it has one."""
    if is_library_base(cls) or package_of(cls) in ("abc", "collections", "typing"):
        return []
    source = draft.source_of(cls.__module__)
    node = source.class_node(cls)
    body = statements_of(node.body) if node else []
    return [Member(cls, source, each) for each in body if not _only_announces(each)]


def _only_announces(node: cst.BaseStatement) -> bool:
    """Whether it tells checkers of attributes, which would look like fields to the build."""
    return is_typing_block(node) and any(
        isinstance(only_statement(each), cst.AnnAssign)
        for each in statements_of(cst.ensure_type(node, cst.If).body)
    )


def layout_of(draft: Draft, cls: type) -> Layout:
    """Take a class apart."""
    source = draft.source_of(cls.__module__)
    if "<locals>" in cls.__qualname__:
        source.add_closure(cls)
    leaves = leaf_names(draft, cls)
    fields = tuple(
        declaration_of(draft, _with_leafness(draft, field, cls, leaves))
        for field in fields_of(cls)
    )
    dropped = dropped_bases(cls)
    owners = {each.field.owner for each in fields}
    bases = [base for base in cls.__bases__ if base not in dropped]
    # The last, since its fields come first and every other base overrides its methods.
    parent = next((b for b in reversed(bases) if _stands_alone(b)), None)
    mixins = tuple(
        base
        for base in bases
        if not kind_of(base)
        and owners.isdisjoint(getmro(base))
        and not any(hasattr(base, name) for name in (*HOOKS, *_GENERATED_METHODS))
        and dropped.isdisjoint(set(getmro(base)) - _COMMON_BASES)
        and not any(map(_declares_attributes, getmro(base)))
    )
    kept = {each for base in (parent, *mixins) if base for each in getmro(base)}
    merged = tuple(
        b for b in getmro(cls)[1:] if b not in kept | dropped | _COMMON_BASES
    )

    members: list[Member] = []
    for owner in (cls, *merged):
        overridden = {member.name for member in members} - {None}
        members += [m for m in members_of(draft, owner) if m.name not in overridden]
    node = source.class_node(cls)
    renamed = _new_names(draft, cls, fields)
    return Layout(
        cls,
        source,
        node,
        parent,
        mixins,
        merged,
        fields,
        tuple(members),
        renamed,
        leaves,
    )


def _with_leafness(
    draft: Draft, field: LiveField, cls: type, leaves: list[str] | None
) -> LiveField:
    """The field, as a leaf or not in this class or in a tree that has it as a part."""
    key = (field.owner, field.name)
    if leaves is None or not field.stored:
        return dataclasses.replace(field, is_leaf=draft.lessons.leaves.get(key))
    if field.owner is not cls and kind_of(field.owner) in (Kind.DATACLASS, Kind.ATTRS):
        draft.lessons.leaves.setdefault(key, field.name in leaves)
    return dataclasses.replace(field, is_leaf=field.name in leaves)


def _declares_attributes(base: type) -> bool:
    """Whether a plain class annotates what would look like a field to the build."""
    annotations = annotations_of(base).values()
    is_protocol = vars(base).get("_is_protocol", False)
    return not is_protocol and any("ClassVar" not in str(each) for each in annotations)


def _stands_alone(base: type) -> bool:
    """Whether a base is a record with a name, unlike in `class P(namedtuple(...))`."""
    if kind_of(base) is None:
        return False
    is_global = getattr(sys.modules.get(base.__module__), base.__name__, None) is base
    return is_global or base.__qualname__ != base.__name__


def _new_names(
    draft: Draft, cls: type, fields: tuple[Declaration, ...]
) -> dict[str, str]:
    stored = [each.field.name for each in fields if each.field.stored]
    old = [name for name in stored if name in _RESERVED_FIELDS or name.startswith("_")]
    for base in getmro(cls):
        if _GENERATED_METHODS & vars(base).keys():
            old += [
                m.name for m in members_of(draft, base) if m.name in _GENERATED_METHODS
            ]
    renamed: dict[str, str] = {}
    for name in dict.fromkeys(old):
        new = name.lstrip("_")
        new = new if new.isidentifier() else f"field{name}"
        while (
            new in (*stored, *_RESERVED_FIELDS, *renamed.values())
            or hasattr(cls, new)
            or keyword.iskeyword(new)
        ):
            new += "_"
        renamed[name] = new
    return renamed
