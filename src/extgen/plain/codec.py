"""Writes values as data that is fit for JSON, and reads them back.

The declared type picks the plainest form that reads back as the same value. Reading
only undoes that form: whatever it does not recognise goes on to the type's own checks.
"""

import contextlib
import copy
import enum
import functools
from collections import abc
from typing import Any, Self

from extgen.backends.random_keys import is_random_key
from extgen.convert.anonymous import AnonymousRecord
from extgen.convert.leaf_conversion import read_tensor
from extgen.convert.leaf_values import as_tensor, numpy_values
from extgen.declarations.declared_leaves import Declared
from extgen.plain import array_lists, json_values, named_classes
from extgen.plain.json_values import json_tag, read_value, write_value
from extgen.plain.named_classes import CLASS
from extgen.plain.spellings import annotated, as_meant, parser_cause
from extgen.runtime.interface import (
    PER_SAMPLE,
    Context,
    Exact,
    FieldType,
    FieldTypeError,
    Record,
    Refusal,
    backend_of,
    describe,
    field_place,
    field_types,
    format_path,
    framework_of,
    has_schema,
    is_array,
    is_named_tuple_class,
    matched_names,
    per_sample,
    schema_of,
    to_array,
    wrong_type,
)
from extgen.static_values import (
    SURROGATE,
    is_text_for,
    read_text,
    text_form,
    to_base64,
    write_dimensions,
    write_text,
)
from extgen.storage.loading import loads
from extgen.storage.rebuilding import located
from extgen.storage.saving import dumps

MEMBER = "$as"
"""The tag that says which member of a union a form is for."""


class Codec:
    """The forms of records and of all they hold. Options add their own."""

    batchable = False
    """Whether the fields at hand are those of a batchable class."""
    leaving_out = "mark the field Transient"
    """The fix for a value that has no form."""

    def write(self, kind: FieldType, value: Any, path: str) -> Any:
        """The form of a value of this type."""
        if len(members := kind.alternatives()) > 1:
            return self._write_union(members, value, path)
        if isinstance(kind, field_types.Array):
            return self.write_array(kind, value, path)
        cls = named_class(kind)
        if isinstance(value, enum.Enum) and issubclass(cls, enum.Enum):
            return named_classes.write_enum(value)
        if isinstance(kind, field_types.Hashable) and kind.declared:
            return self._write_static(kind, kind.declared, value, path)
        if text_form(cls) and cls is not complex:  # which has a tag of its own
            with contextlib.suppress(ValueError):
                if not SURROGATE.search(text := write_text(cls, value)):
                    return text
        if isinstance(kind, field_types.FrozenSet):
            return sorted([self.write(kind.item, v, path) for v in value], key=repr)
        if issubclass(cls, Record) and has_schema(value):
            return self.write_record(cls, value, path)
        if type(value) is tuple and (kinds := kind.item_types(len(value))) is not None:
            pairs = enumerate(zip(kinds, value, strict=True))
            return [self.write(each, item, f"{path}[{i}]") for i, (each, item) in pairs]
        if entry := kind.entry_types():
            write_key, write_item = (functools.partial(self.write, k) for k in entry)
            return json_values.write_mapping(value, path, write_key, write_item)
        if isinstance(kind, field_types.ShapeValue):
            return write_dimensions(value)
        if isinstance(kind, field_types.DtypeValue):
            data = self.write_open(value, path)
            return data.get("$dtype", data)
        is_tuple = cls is tuple and type(value) is tuple
        return self.write_open(list(value) if is_tuple else value, path)

    def read(self, kind: FieldType, data: Any, path: str) -> Any:
        """The inverse of `write`, but for the type's own conversion."""
        if len(members := kind.alternatives()) > 1:
            return self._read_union(members, data, path)[1]
        if isinstance(kind, field_types.Array):
            return self._read_array(kind, data, path)
        cls = named_class(kind)
        if type(data) is str and issubclass(cls, enum.Enum):
            return named_classes.read_enum(cls, data, path)
        if isinstance(kind, field_types.Hashable) and kind.declared:
            return self._read_static(kind, kind.declared, data, path)
        if is_text_for(cls, data):
            try:
                return read_text(cls, data)
            except ValueError as error:
                raise kind.mismatch(data, path, fix=str(error)) from None
        if isinstance(data, abc.Mapping):
            if issubclass(cls, Record):
                return self.read_record(cls, data, path)
            if entry := kind.entry_types():
                read_key, read_item = (functools.partial(self.read, k) for k in entry)
                return json_values.read_mapping(data, path, read_key, read_item)
        kinds = kind.item_types(len(data)) if type(data) in (list, tuple) else None
        if kinds is not None:
            places = [format_path(path, (index,)) for index in range(len(data))]
            return tuple(map(self.read, kinds, data, places))
        value = self.own(self.read_open(data, path))
        if isinstance(kind, field_types.DtypeValue) and type(value) in (str, list):
            try:
                return json_values.read_dtype(value)
            except (TypeError, ValueError, LookupError) as error:
                raise kind.mismatch(value, path, str(error)) from None
        if isinstance(kind, field_types.ShapeValue) and type(value) is list:
            return [... if type(x) is str and x == "..." else x for x in value]
        return tuple(value) if cls is tuple and type(value) is list else value

    def read_field(self, kind: FieldType, data: Any, path: str) -> Any:
        """As `read`, for a whole field, which a person may have typed."""
        return self.read(kind, as_meant(kind, data, path), path)

    def own(self, value: Any) -> Any:
        """What to keep of a value that came ready-made."""
        return value

    def write_record(self, declared: type, record: Any, path: str) -> dict[str, Any]:
        """A generated or an anonymous record's fields, and its class if that is news."""
        cls, values = type(record), record._values_()
        data = {} if cls is declared else {CLASS: named_classes.class_name(cls)}
        if cls is AnonymousRecord:
            fields = {n: self.write_open(v, f"{path}.{n}") for n, v in values.items()}
            return data | fields
        inner = self.inside(cls)
        for name, kind in schema_of(cls).fields.items():
            value = values[name]
            if kind.form == PER_SAMPLE:
                value = per_sample(record, value)
                value = value.tolist() if record.batch_shape else value
            if not kind.is_transient:
                data[name] = inner.write(kind, value, f"{path}.{name}")
        return data

    def read_record(self, cls: Any, given: abc.Mapping[Any, Any], path: str) -> Any:
        """The inverse of `write_record`: converted and validated."""
        data = dict(given)
        if json_tag(data) == "$saved":
            return read_value(data, path)
        if CLASS in data:
            cls = named_classes.subclass_named(cls, data.pop(CLASS), path)
        for name in data:
            if not isinstance(name, str):
                raise ValueError(f"{path}: {describe(name)} is no field's name")
        if cls is AnonymousRecord:
            fields = {n: self.read_open(data[n], field_place(path, n)) for n in data}
            return cls(**fields)
        if not has_schema(cls):
            raise ValueError(f"{path}: give the name of its record class as {CLASS!r}")
        inner, schema, values = self.inside(cls), schema_of(cls), {}
        fix = "add it to the data, or give it a default"
        fixes: Any = {"extra": "{nearest}", "missing": fix, "transient": fix}
        keys = matched_names(data, cls, path, schema.defaults, **fixes)
        for name, key in keys.items():
            place = field_place(path, name)
            values[name] = inner.read_field(schema.fields[name], data[key], place)
        with located(cls, path):  # a custom `__init__` takes other arguments
            return schema.construct(cls, values)

    def inside(self, cls: Any) -> Self:
        """The codec for the fields of this record class."""
        if self.batchable == cls._batchable_:
            return self
        inner = copy.copy(self)
        inner.batchable = cls._batchable_
        return inner

    def write_open(self, value: Any, path: str) -> Any:
        """The form of a value that has no declared type."""
        if (data := write_value(value, path, self.write_open)) is not NotImplemented:
            return data
        if is_array(value):
            return self.write_array(None, value, path)
        is_plain = type(value) is AnonymousRecord and value._origin_ is None
        if is_plain or (isinstance(value, Record) and has_schema(value)):
            return self.write_record(Record, value, path)
        if isinstance(value, enum.Enum) or is_named_tuple_class(type(value)):
            return named_classes.write_named(value, path, self.write_open)
        return _write_saved(value, path, self.leaving_out)

    def read_open(self, data: Any, path: str) -> Any:
        """The inverse of `write_open`."""
        if type(data) is dict and CLASS in data:
            return self.read_record(Record, data, path)
        if (tag := json_tag(data)) in ("$enum", "$namedtuple"):
            return named_classes.read_named(tag, data[tag], path, self.read_open)
        if tag == "$array":
            return array_lists.read_array(data[tag], path)
        return read_value(data, path, self.read_open)

    def write_array(self, kind: field_types.Array | None, leaf: Any, path: str) -> Any:
        """The form of an array or a tensor, whose framework it leaves out."""
        if is_random_key(leaf):
            return _write_saved(leaf, path, self.leaving_out)
        rules = [] if kind is None else [kind.dtype]
        try:
            array = read_tensor(leaf, rules) if framework_of(leaf) else leaf
            array = numpy_values(array)
        except Refusal as refusal:
            raise _no_form(leaf, path, refusal.reason, refusal.fix) from None
        if backend_of(leaf).may_narrow:
            wide = Declared(dtypes=rules).widened(array.dtype)
            array = array.astype(wide, copy=False)
        if array.dtype.metadata:
            raise _no_form(leaf, path, "the metadata of its dtype would be lost")
        data = array_lists.write_array(array, kind, path)
        return _write_saved(array, path, self.leaving_out) if data is None else data

    def _read_array(self, kind: field_types.Array, data: Any, path: str) -> Any:
        value = self.own(array_lists.read_items(data, kind.dtype, path))
        if kind.framework is None:
            return value
        if framework_of(value) is None:
            in_numpy = Context(self.batchable, keeps_numpy=True)
            value = to_array(kind.convert(value, path, in_numpy), kind.dtype)
        return as_tensor(value, kind.framework, path)

    def _write_static(
        self, kind: field_types.Hashable, declared: FieldType, value: Any, path: str
    ) -> Any:
        """Nothing holds a static value to its annotation, so any other is marked."""
        if declared.takes_as_is(value):
            return self.write(declared, value, path)
        data = self.write_open(value, path)
        with contextlib.suppress(TypeError, ValueError):
            if Exact(self.read_field(kind, data, path)) == Exact(value):
                return data
        return {MEMBER: [kind.describe(), data]}

    def _read_static(
        self, kind: field_types.Hashable, declared: FieldType, data: Any, path: str
    ) -> Any:
        match json_tag(data) == MEMBER and data[MEMBER]:
            case [name, content] if name == kind.describe():
                return self.read_open(content, path)
        if data is None or json_tag(data) not in (None, MEMBER, "$items"):
            return self.read_open(data, path)
        is_parsed = isinstance(data, str | list | dict) or parser_cause(data)
        return self._read_as(declared, data, path)[1] if is_parsed else data

    def _write_union(self, members: list[FieldType], value: Any, path: str) -> Any:
        """The member's own form, marked with its type if another member would take that."""
        takers = (m for m in members if annotated(m).takes_as_is(value, self.batchable))
        statics = (m for m in members if isinstance(m, field_types.Hashable))
        if (member := next(takers, None) or next(statics, None)) is None:
            # It is an unchecked default that was changed in place.
            raise field_types.Union(*members).mismatch(value, path)
        data = self.write(member, value, path)
        if member.form != "static" and _without_none(members) == [member]:
            return data
        with contextlib.suppress(TypeError, ValueError):
            meant = as_meant(field_types.Union(*members), data, path)
            is_as_meant = Exact(meant) == Exact(data)
            if is_as_meant and self._read_union(members, data, path)[0] is member:
                return data
        return {MEMBER: [_member_name(member, members), data]}

    def _read_union(
        self, members: list[FieldType], data: Any, path: str
    ) -> tuple[FieldType, Any]:
        """The member that takes the data, and the value."""
        if json_tag(data) == MEMBER:
            return self._read_marked(members, data, path)
        is_container = isinstance(data, list | abc.Mapping)
        for member in () if is_container else members:
            if annotated(member).takes_as_is(data, self.batchable):
                return member, self.own(data)
        candidates = _without_none(members)
        if is_container and len(candidates) == 1 and candidates[0].form != "static":
            # Unconverted, so that the other fields can give `[]` its sizes.
            return candidates[0], self.read(candidates[0], data, path)
        errors = []
        for member in candidates + [m for m in members if m not in candidates]:
            try:
                return self._read_as(member, data, path)
            except (TypeError, ValueError) as error:
                errors.append(error)
        if is_container and len(candidates) == 1:
            raise errors[0]
        errors = errors[: len(candidates)]
        raise field_types.Union(*members).refusal(FieldTypeError, data, path, errors)

    def _read_marked(
        self, members: list[FieldType], data: Any, path: str
    ) -> tuple[FieldType, Any]:
        names = [_member_name(member, members) for member in members]
        match data[MEMBER]:
            case [name, content] if name in names:
                return self._read_as(members[names.index(name)], content, path)
            case [_, _]:
                for member in members:
                    if isinstance(member, field_types.Hashable) and member.declared:
                        return self._read_as(member, data, path)
        listed = ", ".join(map(repr, names))
        raise ValueError(f"{path}: {MEMBER!r} takes one of {listed}, and a value")

    def _read_as(
        self, member: FieldType, data: Any, path: str
    ) -> tuple[FieldType, Any]:
        value = self.read(member, data, path)
        return member, member.convert(value, path, Context(self.batchable))


def named_class(kind: FieldType) -> type[Any]:
    """The class that a type names, or `object`."""
    return next(iter(kind.classes()), object)


def _without_none(members: list[FieldType]) -> list[FieldType]:
    return [member for member in members if not annotated(member).takes_as_is(None)]


def _member_name(member: FieldType, members: list[FieldType]) -> str:
    """Its description, numbered if classes of several modules share that."""
    name = annotated(member).describe()
    earlier = [annotated(m).describe() for m in members[: members.index(member)]]
    return f"{name} #{earlier.count(name) + 1}" if name in earlier else name


def _write_saved(value: Any, path: str, leaving_out: str) -> Any:
    """The last resort: whatever a file can hold, and give back by itself."""
    fix = f"use plain containers, arrays and records there, or {leaving_out}"
    try:
        content = dumps(value)
        restored = loads(content)
    except FieldTypeError as error:
        is_inside = error.path not in ("", "value", type(value).__name__)
        raise _no_form(value, path, error.reason * is_inside, fix) from error
    except TypeError as error:  # from a container that cannot be taken apart
        raise _no_form(value, path, "", fix) from error
    if type(restored) is not type(value):
        raise _no_form(value, path, f"it would become {describe(restored)}", fix)
    return {"$saved": to_base64(content)}


def _no_form(value: Any, path: str, why: str, fix: str = "") -> FieldTypeError:
    reason = f"{describe(value)} has no JSON form that can be read back"
    return wrong_type(path, f"{reason}: {why}" if why else reason, fix)
