"""Reads the fields of each kind of class into one form."""

import dataclasses
import enum
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING, dataclass
from typing import Any, Generic

from extgen import fields
from extgen.introspect.annotations import annotations_of
from extgen.introspect.kinds import isnamedtuple
from extgen.introspect.owners import getmro
from extgen.introspect.parameters import signature
from extgen.runtime.records.record import Record

_FIELDS = "__dataclass_fields__"


class Kind(enum.Enum):
    """Which library made a class."""

    DATACLASS = enum.auto()
    FLAX = enum.auto()
    CHEX = enum.auto()
    EQUINOX = enum.auto()
    TENSORCLASS = enum.auto()
    OUTPUT = enum.auto()
    """A dataclass that is also a dict and a tuple, as Hugging Face's outputs are."""
    ATTRS = enum.auto()
    NAMED_TUPLE = enum.auto()
    EXTENSION_TYPE = enum.auto()


@dataclass(frozen=True, eq=False)
class LiveField:
    """One field, or one `InitVar`. `MISSING` stands for what was not given."""

    name: str
    owner: type
    """The class that declares it."""
    annotation: Any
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


def kind_of(value: object) -> Kind | None:
    """The kind of a class that can be converted, else None."""
    if not issubclass(type(value), type):
        return None
    assert isinstance(value, type)
    if is_library_base(value) or issubclass(value, enum.Enum | BaseException):
        return None
    if dataclasses.is_dataclass(value) and not issubclass(value, Record):
        return _kind_of_dataclass(value)
    if hasattr(value, "__attrs_attrs__"):
        return Kind.ATTRS
    if isnamedtuple(value):
        return Kind.NAMED_TUPLE
    return Kind.EXTENSION_TYPE if has_base(value, "ExtensionType") else None


def _kind_of_dataclass(cls: type) -> Kind:
    if hasattr(cls, "_flax_dataclass"):
        return Kind.FLAX
    if hasattr(cls, "_is_tensorclass"):
        return Kind.TENSORCLASS
    if has_base(cls, "Module"):
        return Kind.EQUINOX
    if package_of(getattr(cls, "from_tuple", None)) == "chex":
        return Kind.CHEX
    is_output = issubclass(cls, dict) and hasattr(cls, "to_tuple")
    return Kind.OUTPUT if is_output else Kind.DATACLASS


def package_of(value: object) -> str:
    """The top-level package that defines a class or a function."""
    return str(getattr(value, "__module__", "")).partition(".")[0]


def library_name(value: Any) -> str:
    """`package.name` for a function or class, however the user imported it."""
    # From Python 3.13, attrs gives `evolve` the module of the last class that it made.
    if value is getattr(sys.modules.get("attr"), "evolve", ...):
        return "attr.evolve"
    return f"{package_of(value)}.{getattr(value, '__name__', '')}"


def has_base(cls: type, name: str) -> bool:
    """Whether it derives from the library base of that name."""
    return any(is_library_base(b) and b.__name__ == name for b in getmro(cls))


def is_library_base(cls: type) -> bool:
    """Whether the class is machinery that `RecordStub` stands in for."""
    package = package_of(cls)
    if issubclass(cls, dict) or package == "tensordict":
        return not dataclasses.is_dataclass(cls)
    return cls in (object, tuple, Generic) or (package, cls.__name__) in {
        ("equinox", "Module"),
        ("flax", "PyTreeNode"),
        ("tensorflow", "BatchableExtensionType"),
        ("tensorflow", "CompositeTensor"),
        ("tensorflow", "ExtensionType"),
    }


def dropped_bases(cls: type) -> set[type]:
    """The ancestors that a stub does without."""
    roots = [base for base in getmro(cls) if is_library_base(base)]
    if kind_of(cls) is Kind.CHEX:
        roots.append(Mapping)
    return {base for root in roots for base in getmro(root)}


def fields_of(cls: type) -> list[LiveField]:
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


def lost_class_options(cls: Any) -> Iterator[str]:
    """What the class's decorator asked for that a record does differently."""
    if "__dataclass_params__" in vars(cls):
        options = vars(cls)["__dataclass_params__"]
        by_value, ordered = options.eq, options.order
    elif "__attrs_attrs__" in vars(cls):
        by_value = cls.__eq__ is not object.__eq__
        ordered = _is_made_by_attrs(vars(cls).get("__lt__"))
    else:
        return
    if not by_value and cls.__eq__ is object.__eq__:
        yield "it has eq=False, and records compare by value"
    if ordered:
        yield "it is ordered, and a record is not until you write its __lt__"


def _is_made_by_attrs(method: object) -> bool:
    return inspect.isfunction(method) and method.__globals__["__name__"] == "attr._make"


def _dataclass_fields(cls: Any) -> Iterator[LiveField]:
    kind = kind_of(cls)
    stored = {field.name for field in dataclasses.fields(cls)}
    takes_only_keywords = kind is Kind.CHEX and issubclass(cls, Mapping)
    parameters = signature(cls.__init__).parameters
    for name, field in cls.__dataclass_fields__.items():
        if name not in stored and name not in parameters:
            continue  # a ClassVar
        owners = [b for b in getmro(cls) if name in vars(b).get(_FIELDS, ())]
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
        yield LiveField(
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


def _record_fields(cls: Any) -> Iterator[LiveField]:
    """A record, as from an earlier run, still holds instances of other classes."""
    for each in fields(cls):
        name, known = each.name, cls.__dataclass_fields__[each.name]
        field = LiveField(name, cls, known.type, known.default, parameter=name)
        yield dataclasses.replace(field, is_leaf=not each.static)


def _batch_size(cls: type) -> LiveField:
    """What a tensorclass takes and keeps beside its fields."""
    owner = next(b for b in reversed(getmro(cls)) if kind_of(b) is Kind.TENSORCLASS)
    name = "batch_size"
    return LiveField(
        name, owner, tuple[int, ...], (), parameter=name, kw_only=True, is_leaf=False
    )


def _attrs_fields(cls: Any) -> Iterator[LiveField]:
    attr = sys.modules["attr"]
    for field in cls.__attrs_attrs__:
        owner = next(
            base
            for base in getmro(cls)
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
        yield LiveField(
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


def _named_tuple_fields(cls: Any) -> Iterator[LiveField]:
    owner = next(base for base in getmro(cls) if "_fields" in vars(base))
    annotations = annotations_of(owner)
    defaults = getattr(cls, "_field_defaults", {})
    for name in cls._fields:
        kind, default = annotations.get(name, MISSING), defaults.get(name, MISSING)
        yield LiveField(name, owner, kind, default, parameter=name)


def _extension_type_fields(cls: type) -> Iterator[LiveField]:
    declared = {
        name: (base, annotation)
        for base in reversed(getmro(cls))
        if not is_library_base(base)
        for name, annotation in annotations_of(base).items()
    }
    parameters = signature(vars(cls).get("__init__", cls)).parameters
    for name, (owner, kind) in declared.items():
        kw_only = name in parameters and parameters[name].kind.name == "KEYWORD_ONLY"
        default = getattr(cls, name, MISSING)
        yield LiveField(name, owner, kind, default, parameter=name, kw_only=kw_only)
