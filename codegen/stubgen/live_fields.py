"""Reads the fields of each kind of class into one form."""

import ast
import dataclasses
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING, dataclass
from functools import cache, cached_property
from typing import Any

from extgen import fields
from extgen.codegen.stubgen.declarations import Declaration, declaration_of
from extgen.codegen.stubgen.live_annotations import is_array_class, mentioned, resolve
from extgen.codegen.stubgen.live_classes import Kind, is_library_base, kind_of
from extgen.codegen.stubgen.module_source import (
    ModuleSource,
    last_name,
    methods_of,
    source_of,
)
from extgen.introspect.annotations import annotations_of
from extgen.introspect.parameters import signature

_FIELDS = "__dataclass_fields__"


@dataclass(frozen=True, eq=False)
class Field:
    """One field, or one `InitVar`. `MISSING` stands for what was not given."""

    name: str
    owner: type
    """The class that declares it."""
    recorded_type: Any
    """Its annotation as the library keeps it, which may be text."""
    default: Any
    factory: Callable[..., Any] | None = None
    factory_takes_self: bool = False
    parameter: str | None = None
    """Its name in the constructor, if it is there."""
    kw_only: bool = False
    stored: bool = True
    is_leaf: bool | None = None
    """Whether a framework's trees descend into it, if they take its class apart."""
    converts: bool = False
    validates: bool = False
    lost_options: tuple[str, ...] = ()

    @property
    def source(self) -> ModuleSource:
        return source_of(self.owner)

    @cached_property
    def written(self) -> Declaration:
        return declaration_of(self.owner, self.name)

    @cached_property
    def annotation(self) -> Any:
        """With no quoted parts left; or else the error that it raises."""
        found, node = self.recorded_type, self.written.annotation
        if node and self.name in map(last_name, ast.walk(node)):
            # In `date: date = None`, Python binds the name first and so records None.
            found = ast.unparse(node)
        return resolve(found, self.owner, self.name)

    @property
    def has_default(self) -> bool:
        """Whether the constructor does without it."""
        return self.default is not MISSING or bool(self.factory)

    def methods(self, role: str) -> list[str]:
        """Those under attrs' `@x.default` or `@x.validator`."""
        return [
            name
            for name, method in methods_of(self.owner).items()
            if f"{self.name}.{role}" in map(ast.unparse, method.decorator_list)
        ]


@cache
def fields_of(cls: type) -> list[Field]:
    """All fields of a record or a class that has a kind, inherited ones too, in its own order."""
    match kind_of(cls):
        case Kind.EXTENSION_TYPE:
            return list(_extension_type_fields(cls))
        case Kind.ATTRS:
            return list(_attrs_fields(cls))
        case Kind.NAMED_TUPLE:
            return list(_named_tuple_fields(cls))
        case Kind.TENSORCLASS:
            return [*_dataclass_fields(cls), _batch_size(cls)]
        case None:
            return list(_record_fields(cls))
        case _:
            return list(_dataclass_fields(cls))


def contents(cls: type) -> list[Any]:
    """What a class's annotations mention, and those of the classes with fields in that."""
    found, classes = [], [cls]
    for each in classes:
        for field in fields_of(each):
            inner = mentioned(field.annotation)
            found += inner
            classes += [kind for kind in inner if kind_of(kind) and kind not in classes]
    return found


@cache
def holds_arrays(cls: type) -> bool:
    """Whether its annotations say that it can."""
    return any(map(is_array_class, contents(cls)))


def _dataclass_fields(cls: Any) -> Iterator[Field]:
    kind = kind_of(cls)
    stored = {field.name for field in dataclasses.fields(cls)}
    takes_only_keywords = kind is Kind.CHEX and issubclass(cls, Mapping)
    parameters = signature(cls.__init__).parameters
    for name, field in cls.__dataclass_fields__.items():
        if name not in stored and name not in parameters:
            continue  # a ClassVar
        owners = [b for b in cls.__mro__ if name in vars(b).get(_FIELDS, ())]
        owner = next((b for b in owners if name in annotations_of(b)), owners[-1])
        metadata = dict(field.metadata)
        is_leaf = metadata.pop("pytree_node", True) and not metadata.pop("static", 0)
        converts = kind is Kind.EQUINOX and bool(metadata.pop("converter", None))
        lost = {
            "repr=False": not field.repr,
            "compare=False": not field.compare,
            "hash=False": field.hash is False,
            "metadata": bool(metadata),
        }
        yield Field(
            name,
            owner,
            field.type,
            field.default,
            None if field.default_factory is MISSING else field.default_factory,
            parameter=name if field.init else None,
            kw_only=field.kw_only is True or takes_only_keywords,
            stored=name in stored,
            is_leaf=is_leaf if kind in (Kind.FLAX, Kind.EQUINOX) else None,
            converts=converts,
            lost_options=tuple(option for option in lost if lost[option]),
        )


def _record_fields(cls: Any) -> Iterator[Field]:
    """A record, as from an earlier run, still holds instances of other classes."""
    for each in fields(cls):
        name, known = each.name, cls.__dataclass_fields__[each.name]
        is_leaf = not each.static
        yield Field(
            name, cls, known.type, known.default, parameter=name, is_leaf=is_leaf
        )


def _batch_size(cls: type) -> Field:
    """What a tensorclass takes and keeps beside its fields."""
    owner = next(b for b in reversed(cls.__mro__) if kind_of(b) is Kind.TENSORCLASS)
    name = "batch_size"
    return Field(
        name, owner, tuple[int, ...], (), parameter=name, kw_only=True, is_leaf=False
    )


def _attrs_fields(cls: Any) -> Iterator[Field]:
    attr = sys.modules["attr"]
    for field in cls.__attrs_attrs__:
        owner = next(
            base
            for base in cls.__mro__
            for other in vars(base).get("__attrs_attrs__", ())
            if other.name == field.name and not other.inherited
        )
        made = isinstance(field.default, attr.Factory)
        lost = {
            "repr": field.repr is not True,
            "eq": not field.eq or field.eq_key is not None,
            "hash=False": field.hash is False,
            "metadata": bool(field.metadata),
        }
        yield Field(
            field.name,
            owner,
            MISSING if field.type is None else field.type,
            MISSING if made or field.default is attr.NOTHING else field.default,
            field.default.factory if made else None,
            factory_takes_self=made and field.default.takes_self,
            parameter=field.alias if field.init else None,
            kw_only=field.kw_only,
            converts=field.converter is not None,
            validates=field.validator is not None,
            lost_options=tuple(option for option in lost if lost[option]),
        )


def _named_tuple_fields(cls: Any) -> Iterator[Field]:
    owner = next(base for base in cls.__mro__ if "_fields" in vars(base))
    annotations = annotations_of(owner)
    defaults = getattr(cls, "_field_defaults", {})
    for name in cls._fields:
        kind, default = annotations.get(name, MISSING), defaults.get(name, MISSING)
        yield Field(name, owner, kind, default, parameter=name)


def _extension_type_fields(cls: type) -> Iterator[Field]:
    declared = {
        name: (base, annotation)
        for base in reversed(cls.__mro__)
        if not is_library_base(base)
        for name, annotation in annotations_of(base).items()
    }
    parameters = signature(vars(cls).get("__init__", cls)).parameters
    for name, (owner, kind) in declared.items():
        kw_only = name in parameters and parameters[name].kind.name == "KEYWORD_ONLY"
        default = getattr(cls, name, MISSING)
        yield Field(name, owner, kind, default, parameter=name, kw_only=kw_only)
