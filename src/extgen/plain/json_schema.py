"""JSON Schema for the forms that `Codec` writes.

It cannot say that two sizes are equal, nor what `__validate__` checks, so it takes more
than `from_dict` does.
"""

import contextlib
import copy
import enum
import inspect
from collections.abc import Callable
from typing import Any, assert_never, cast

import numpy as np

from extgen.declarations.description import fields
from extgen.plain.array_lists import TIME_TEXT
from extgen.plain.codec import MEMBER, Codec
from extgen.plain.named_classes import CLASS, members_by_text
from extgen.runtime.interface import (
    DtypeRule,
    FieldType,
    Record,
    field_types,
    has_schema,
    schema_of,
)

JsonSchema = dict[str, Any]
Define = Callable[[str, Callable[[], JsonSchema]], JsonSchema]
"""Gives a reference to the definition that has this key, which it makes on first use.

A key is a dotted name, and then perhaps a colon and whatever makes it unique.
"""


def definition_key(cls: type) -> str:
    """The key of a generated class's definition."""
    return f"{cls.__module__}.{cls.__qualname__}:{id(cls)}"


def _tagged(tag: str, content: JsonSchema) -> JsonSchema:
    return {
        "type": "object",
        "properties": {tag: content},
        "required": [tag],
        "additionalProperties": False,
    }


def _list_of(items: JsonSchema, size: object = None) -> JsonSchema:
    sizes = {"minItems": size, "maxItems": size} if type(size) is int else {}
    return {"type": "array", "items": items, **sizes}


def _tuple_of(*items: JsonSchema) -> JsonSchema:
    prefix = {"prefixItems": list(items)} if items else {}
    return {"type": "array", **prefix, "minItems": len(items), "maxItems": len(items)}


def _any_of(*members: JsonSchema) -> JsonSchema:
    flat = [x for m in members for x in (m["anyOf"] if [*m] == ["anyOf"] else [m])]
    unique = [each for index, each in enumerate(flat) if each not in flat[:index]]
    return unique[0] if len(unique) == 1 else {"anyOf": unique}


_TYPE_NAMES = {bool: "boolean", int: "integer", str: "string", type(None): "null"}
_TAGS: dict[str, JsonSchema] = {
    "$array": _tuple_of(
        {"type": ["string", "array"], "description": "The dtype."},
        _list_of({"type": "integer", "minimum": 0}),
        {"type": ["array", "string"], "description": "The items, or base64 of them."},
    ),
    "$bytes": {"type": "string", "contentEncoding": "base64"},
    "$complex": {"type": "string"},
    "$float": {"enum": ["inf", "-inf", "nan", "-nan"]},
    "$saved": {"type": "string", "contentEncoding": "base64"},
}


class SchemaWriter:
    """Describes what `from_dict` reads or, with `for_output`, what `to_dict` writes."""

    def __init__(self, define: Define, *, for_output: bool) -> None:
        self._define = define
        self._for_output = for_output

    def of_class(self, cls: type) -> JsonSchema:
        """A record of this class, or of a subclass that is loaded by now."""
        if has_schema(cls):
            return self._define(definition_key(cls), lambda: self._of_fields(cls))
        return {"type": "object"} if issubclass(cls, Record) else self._tag("$saved")

    def _of_fields(self, cls: Any) -> JsonSchema:
        properties, required = {}, []
        for field in fields(cls):
            kind = schema_of(cls).fields[field.name]
            if kind.is_transient and self._for_output:
                continue
            schema = properties[field.name] = {**self._of_type(kind, cls._batchable_)}
            if field.doc:
                schema["description"] = field.doc
            if field.required or self._for_output:
                required.append(field.name)
            elif field.default_factory is None:
                with contextlib.suppress(TypeError, ValueError):  # it may have no form
                    schema["default"] = Codec().write(kind, field.default, field.name)
        closed: JsonSchema = {"additionalProperties": False}
        if cls.__subclasses__():  # whose further fields come with their name
            names = {"propertyNames": {"enum": [*properties]}}
            closed = {"if": {"required": [CLASS]}, "else": names}
            properties[CLASS] = {"type": "string", "description": "A subclass's name."}
        return {
            "title": cls.__name__,
            **({"description": inspect.cleandoc(cls.__doc__)} if cls.__doc__ else {}),
            "type": "object",
            "properties": properties,
            **({"required": required} if required else {}),
            **closed,
        }

    def _of_type(self, kind: FieldType, batchable: bool) -> JsonSchema:
        if len(members := kind.alternatives()) > 1:
            schemas = [self._of_type(member, batchable) for member in members]
            if len(schemas) - schemas.count({"type": "null"}) > 1:
                schemas.append(_tagged(MEMBER, _tuple_of({"type": "string"}, {})))
            return _any_of(*schemas)
        inner = [self._of_type(part, batchable) for part in kind.parts()]
        match each := cast(field_types.Each, kind):
            case field_types.Union():  # of one member
                return inner[0]
            case field_types.Literal():
                forms = [Codec().write(each, member, "") for member in each.members]
                values = [m.value for m in each.members if isinstance(m, enum.Enum)]
                texts = [x for x in values if type(x) is str and not self._for_output]
                return {"enum": forms + texts}
            case field_types.OfClass():
                return self._of_instance(each.resolve())
            case field_types.Scalar():
                return self._of_scalar(each.kind)
            case field_types.Array():
                return self._of_array(each, batchable)
            case field_types.Sequence():
                return _list_of(*inner)
            case field_types.Tuple():
                return _tuple_of(*inner)
            case field_types.Mapping():
                by_text = {"type": "object", "additionalProperties": inner[1]}
                return _any_of(by_text, _tagged("$items", _list_of(_tuple_of(*inner))))
            case field_types.ShapeValue():
                return _list_of({"type": ["integer", "string", "null"]})
            case field_types.DtypeValue():
                return {"type": ["string", "array"]}
            case field_types.Hashable() | field_types.Dynamic():  # nothing checks these
                return {}
            case field_types.PerSampleValues():
                return {}
        assert_never(each)

    def _of_instance(self, cls: type) -> JsonSchema:
        if not issubclass(cls, enum.Enum):
            return self.of_class(cls)
        if issubclass(cls, enum.Flag):
            return {"type": "string"}
        texts = cls.__members__ if self._for_output else members_by_text(cls)
        return {"type": "string", "enum": [*texts]}

    def _of_scalar(self, cls: type) -> JsonSchema:
        if cls is float:
            return _any_of({"type": "number"}, self._tag("$float"))
        return self._tag("$bytes") if cls is bytes else {"type": _TYPE_NAMES[cls]}

    def _of_array(self, kind: field_types.Array, batchable: bool) -> JsonSchema:
        if kind.shape is None or not kind.has_rank:
            forms = [self._of_any_rank(kind.dtype)]
        else:
            forms = [self._of_item(kind.dtype)]
            for size in reversed(kind.shape.dimensions):
                forms = [_list_of(forms[0], size)]
            if batchable:
                forms.append(_list_of(self._of_any_rank(kind.dtype)))
        forms.append(self._tag("$array"))
        if "void" in kind.dtype.categories:  # JAX's typed keys
            forms.append(self._tag("$saved"))
        return _any_of(*forms)

    def _of_any_rank(self, rule: DtypeRule) -> JsonSchema:
        name = "".join(filter(str.isalnum, rule.name.title()))
        return self._define(
            f"extgen.Nested{name}:{rule.name}".replace("[", "(").replace("]", ")"),
            lambda: _any_of(self._of_item(rule), _list_of(self._of_any_rank(rule))),
        )

    def _of_item(self, rule: DtypeRule) -> JsonSchema:
        if rule.exact is not None and rule.exact.kind in "iu":
            limits = np.iinfo(rule.exact)
            return {"type": "integer", "minimum": limits.min, "maximum": limits.max}
        return _any_of(*map(self._of_category, rule.categories))

    def _of_category(self, category: str) -> JsonSchema:
        if category == "complex":
            return _any_of(self._of_scalar(float), self._tag("$complex"))
        if category == "datetime":
            return {"type": "string", "pattern": f"^({TIME_TEXT})$"}
        scalars = {cls.__name__: cls for cls in (bool, int, float, str, bytes)}
        cls = scalars.get("int" if category == "uint" else category)
        return self._tag("$array") if cls is None else self._of_scalar(cls)

    def _tag(self, tag: str) -> JsonSchema:
        key = f"extgen.Tagged{tag[1:].title()}"
        return self._define(key, lambda: _tagged(tag, copy.deepcopy(_TAGS[tag])))
