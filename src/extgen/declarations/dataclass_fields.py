"""A record's fields as `dataclasses.Field`s."""

import dataclasses
import functools
from typing import Any

from extgen.runtime.interface import FACTORY, FACTORY_ATTRIBUTE, Schema, untraced

_described: dict[Schema, dict[str, Any]] = {}


def declared_fields(schema: Schema) -> dict[str, Any]:
    """Those of a generated class, by name."""
    _describe(schema)
    return _described[schema]


@untraced
def _describe(schema: Schema) -> None:
    """Without the field table, which may name classes that are not defined yet."""
    if schema in _described:
        return
    fields = {}
    for name in schema.names:
        parameter = schema.parameters[name]
        options: dict[str, Any] = {"kw_only": parameter.kind is parameter.KEYWORD_ONLY}
        if parameter.default is FACTORY:
            options["default_factory"] = getattr(schema.cls, FACTORY_ATTRIBUTE + name)
        elif parameter.default is not parameter.empty:
            options["default"] = parameter.default
        fields[name] = new_field(name, **options)
        getter = getattr(getattr(schema.cls, name), "fget", None)
        fields[name].type = getattr(getter, "__annotations__", {}).get("return", Any)
    _described[schema] = fields


def new_field(name: str, kind: Any = Any, **options: Any) -> Any:
    """A dataclass's field. Unlike a real one, it may have an array as its default."""
    default = options.pop("default", dataclasses.MISSING)
    field: Any = dataclasses.field(**options)
    dataclasses.make_dataclass(
        "Holder", [("field", kind, field)], init=False, repr=False, eq=False
    )
    field.name, field.default = name, default
    return field


@functools.lru_cache(maxsize=1024)
def plain_field(name: str) -> Any:
    """A field of any type, without a default."""
    return new_field(name)
