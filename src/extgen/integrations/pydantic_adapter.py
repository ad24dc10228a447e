"""A record as a pydantic field: `from_dict` validates it, and `to_dict` dumps it as JSON."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import pydantic_core
from pydantic_core import core_schema

from extgen.plain.dicts import from_dict, write_as
from extgen.plain.json_schema import JsonSchema, SchemaWriter, definition_key
from extgen.runtime.interface import Record, describe, has_schema


def validator(cls: type[Record]) -> Any:
    """The class's core schema."""

    def validate(value: Any, coerce: Any) -> Any:
        if isinstance(value, cls):
            return value
        if not isinstance(value, Mapping):
            raise ValueError(
                f"expected {cls.__name__} or a mapping of its fields, got {describe(value)}"
            )
        # Ranks the match as lax, so that a union's `dict` member keeps what it takes.
        with contextlib.suppress(pydantic_core.ValidationError):  # in strict mode
            coerce("0")
        try:
            return from_dict(cls, value)
        except (TypeError, ValueError) as error:
            line: Any = {"type": "value_error", "input": value, "ctx": {"error": error}}
            steps = getattr(error, "steps", ())
            line["loc"] = tuple([s if type(s) is int else str(s) for s in steps])
            raise pydantic_core.ValidationError.from_exception_data(
                cls.__name__, [line]
            ) from None

    def dump(value: Any, info: Any) -> Any:
        if not isinstance(value, cls):  # which sends a union on to its next member
            raise pydantic_core.PydanticSerializationUnexpectedValue(
                f"expected {cls.__name__}, got {describe(value)}"
            )
        return write_as(cls, value) if info.mode_is_json() else value

    dumper = core_schema.plain_serializer_function_ser_schema(dump, info_arg=True)
    key = definition_key(cls) if has_schema(cls) else None
    return core_schema.no_info_wrap_validator_function(
        validate, core_schema.int_schema(strict=False), ref=key, serialization=dumper
    )


@functools.cache
def serializer(cls: type[Record]) -> Any:
    """What dumps a record where pydantic goes by the value, and not by the annotation."""
    dumper = validator(cls)["serialization"]
    return pydantic_core.SchemaSerializer(core_schema.any_schema(serialization=dumper))


def json_schema(cls: type[Record], schema: Any, handler: Any) -> JsonSchema:
    """The class's JSON schema, with what it refers to among pydantic's definitions."""
    hook = "__get_pydantic_core_schema__"
    if inspect.getattr_static(cls, hook) is not vars(Record)[hook]:
        return handler(schema)  # type: ignore[no-any-return]  # the user's own forms
    references: dict[str, JsonSchema] = {}

    def define(key: str, make: Callable[[], JsonSchema]) -> JsonSchema:
        if key not in references:  # declared first and filled later, as it may recur
            references[key] = handler(
                core_schema.definitions_schema(
                    core_schema.definition_reference_schema(key),
                    [core_schema.any_schema(ref=key)],
                )
            )
            handler.resolve_ref_schema(references[key]).update(make())
        return dict(references[key])

    return SchemaWriter(define, for_output=handler.mode == "serialization").of_class(
        cls
    )
