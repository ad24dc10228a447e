"""Tells which library made a class, and what is that library's in it."""

import dataclasses
import enum
import inspect
import sys
from collections.abc import Iterator, Mapping
from typing import Any, Generic

from extgen.introspect.kinds import isnamedtuple
from extgen.runtime.records.record import Record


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


def holder_of(dunder: str, cls: type) -> type:
    """The class from which this one has a method that `object` has too."""
    return next(base for base in cls.__mro__ if dunder in vars(base))


def has_base(cls: type, name: str) -> bool:
    """Whether it derives from the library base of that name."""
    return any(is_library_base(b) and b.__name__ == name for b in cls.__mro__)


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
    roots = [base for base in cls.__mro__ if is_library_base(base)]
    if kind_of(cls) is Kind.CHEX:
        roots.append(Mapping)
    return {base for root in roots for base in root.__mro__}


def lost_class_options(cls: type) -> Iterator[str]:
    """What the class's decorator asked for that a record does differently."""
    if object in (holder_of("__eq__", cls), holder_of("__hash__", cls)):
        yield "it has eq=False or hashes by identity, and records go by value"
    is_ordered = getattr(vars(cls).get("__dataclass_params__"), "order", False)
    if is_ordered or _is_made_by_attrs(vars(cls).get("__lt__")):
        yield "it is ordered, and a record is not until you write its __lt__"


def _is_made_by_attrs(method: object) -> bool:
    return inspect.isfunction(method) and method.__globals__["__name__"] == "attr._make"
