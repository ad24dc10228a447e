"""Describes a record's fields."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from extgen.runtime.interface import (
    FACTORY,
    Record,
    RecordSpec,
    describe,
    has_schema,
    per_sample,
    schema_of,
    spec_fields,
)

MISSING: Any = type("Missing", (), {"__repr__": lambda self: "MISSING"})()


@dataclass(frozen=True)
class Field:
    """One field of a record class."""

    __module__ = "extgen"
    name: str
    type: str
    """The declared type, as error messages put it."""
    default: Any
    """The converted default. Meaningless if it is `required` or has a `default_factory`."""
    required: bool
    kw_only: bool
    static: bool
    """Whether it can never hold arrays."""
    doc: str | None
    default_factory: Callable[[], Any] | None = None
    """The function of a `Factory` default."""


class _NotARecord(TypeError, AttributeError):
    """TensorFlow's `as_dict` raises AttributeError, and ported code may catch that."""


def fields(cls: type[Record] | Record) -> tuple[Field, ...]:
    """The fields of a generated class, or of a record's class, in declared order."""
    if not has_schema(cls):
        raise TypeError(f"fields takes a generated record class, got {describe(cls)}")
    schema = schema_of(cls)
    defaults, made = schema.defaults, schema.table.factories
    # The others only copy a default's tensors.
    factories = {n: made[n] for n in made if schema.parameters[n].default is FACTORY}
    declared = {n: schema.fields[n] for n in getattr(cls, "_keys_", schema.fields)}
    return tuple(
        Field(
            name=name,
            type=kind.describe(),
            default=MISSING if name in factories else defaults.get(name, MISSING),
            required=name not in defaults,
            kw_only=name not in schema.table.positional,
            static=kind.form == "static",
            doc=(doc := getattr(schema.cls, name).__doc__) and inspect.cleandoc(doc),
            default_factory=factories.get(name),
        )
        for name, kind in declared.items()
    )


def as_dict(record: Record | RecordSpec[Any]) -> dict[str, Any]:
    """A record's or a spec's fields by name, in declared order. Nested records stay."""
    if isinstance(record, Record):
        values = record._values_()
        names = getattr(type(record), "_keys_", values)  # a by_key table is sorted
        return {name: per_sample(record, values[name]) for name in names}
    if isinstance(record, RecordSpec):
        return dict(spec_fields(record))
    raise _NotARecord(f"as_dict takes a record or its spec, got {describe(record)}")
