"""Which of a class's bases a record can keep, and what stands in for the others."""

import abc
import inspect
import sys
from collections.abc import Iterator
from types import MemberDescriptorType
from typing import Any, Generic, Protocol

from extgen.codegen.resolve.fields import GENERATED_MEMBERS
from extgen.codegen.stubgen.editing import Editor
from extgen.codegen.stubgen.hooks import HOOKS
from extgen.codegen.stubgen.live_classes import Kind, dropped_bases, kind_of, package_of
from extgen.codegen.stubgen.survey import Layout
from extgen.introspect.annotations import annotations_of

COMMON_BASES: set[Any] = {object, abc.ABC, Generic, Protocol}
_MIXINS: dict[Kind | None, str] = {
    Kind.CHEX: "FieldsAsTuple",
    Kind.NAMED_TUPLE: "TupleLike",
    Kind.OUTPUT: "PresentFields",
    Kind.TENSORCLASS: "TensorBatch",
}
# What the libraries put in a class, besides dunders.
_MACHINERY = {
    *("_abc_impl", "_asdict", "_field_defaults", "_fields", "_flax_dataclass"),
    *("_is_protocol", "_is_runtime_protocol", "_make", "_replace", *GENERATED_MEMBERS),
}


def stand_in(editor: Editor, layout: Layout, parent: type | None) -> str | None:
    """The mixin that gives what the library gave the class, unless its parent has it."""
    kind = kind_of(layout.cls)
    if kind not in _MIXINS or kind is kind_of(parent) or layout.is_by_key:
        return None
    return editor.need("extgen.mixins", _MIXINS[kind])


def displaced_bases(cls: type, parent: type | None) -> list[type]:
    """The user's bases that a stub cannot have: it extends one record, and plain mixins."""
    dropped = dropped_bases(cls)
    return [
        base
        for base in cls.__bases__
        if base is not parent
        and base not in dropped | COMMON_BASES
        and (
            kind_of(base)
            or any(hasattr(base, name) for name in (*HOOKS, *GENERATED_MEMBERS))
            or not dropped.isdisjoint({*base.__mro__} - COMMON_BASES)
            or any(map(_declares_attributes, base.__mro__))
        )
    ]


def _declares_attributes(base: type) -> bool:
    """Whether a plain class annotates what would look like a field to the build."""
    annotations = annotations_of(base).values()
    is_protocol = vars(base).get("_is_protocol", False)
    return not is_protocol and any("ClassVar" not in str(each) for each in annotations)


def is_written(owner: type, name: str) -> bool:
    """Whether a member is a function from the class's own file, and so not generated."""
    member = vars(owner)[name]
    code = getattr(getattr(member, "__func__", member), "__code__", None)
    file = getattr(sys.modules.get(owner.__module__), "__file__", None)
    is_ours = package_of(owner) not in sys.stdlib_module_names
    return is_ours and code is not None and code.co_filename == file


def members_to_borrow(layout: Layout, base: type, parent: type | None) -> Iterator[str]:
    """What the class has only from a displaced base, fields aside."""
    skipped = {
        *getattr(parent, "__mro__", ()),
        *dropped_bases(layout.cls),
        *COMMON_BASES,
    }
    fields = {each.name for each in layout.fields}
    for owner in (each for each in base.__mro__ if each not in skipped):
        for name, value in vars(owner).items():
            if (
                name not in {*fields, *_MACHINERY, *HOOKS, "__init__"}
                and (is_written(owner, name) or not name.startswith("__"))
                and not isinstance(value, MemberDescriptorType)
                and package_of(value) != "chex"
                and inspect.getattr_static(layout.cls, name) is value
            ):
                yield name
