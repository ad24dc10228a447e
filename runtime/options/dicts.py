"""Turns options into dicts that are fit for JSON, and back.

The declared type picks the plainest form that reads back as the same value. Reading
only undoes that form: whatever it does not recognise goes on to the type's own checks.
"""

import enum
import functools
import operator
from collections import abc
from typing import Any, TypeVar, cast

import numpy as np

from extgen.runtime.base.display import describe
from extgen.runtime.base.errors import (
    FieldTypeError,
    ShapeError,
    explained,
    wrong_type,
)
from extgen.runtime.base.names import as_identifier
from extgen.runtime.base.tensors import to_numpy
from extgen.runtime.convert.leaf_conversion import to_framework
from extgen.runtime.fields.arrays import Array
from extgen.runtime.fields.base import Context, FieldType
from extgen.runtime.fields.candidates import Candidates
from extgen.runtime.fields.containers import FrozenSet, Union
from extgen.runtime.fields.values import DtypeValue, Hashable, ShapeValue
from extgen.runtime.options.base import Options, blank, settings
from extgen.runtime.options.operations import require_options, validated
from extgen.runtime.options.spellings import annotated, as_meant, parser_cause
from extgen.runtime.options.subclassing import declared_options, no_such_option
from extgen.runtime.options.values import detached, same_value
from extgen.runtime.plain import json_values, text_forms
from extgen.runtime.plain.json_values import json_tag, read_value, write_value
from extgen.runtime.tree import registry
from extgen.runtime.tree.nodes import Node

_O = TypeVar("_O", bound=Options)
_CLASS = "$class"
_MEMBER = "$as"


def to_dict(options: Options) -> dict[str, Any]:
    """What was set, in declared order, as data that `json.dumps` takes."""
    require_options(options, "to_dict")
    return _write_options(options, blank(type(options)), type(options).__name__)


def from_dict(cls: type[_O], data: abc.Mapping[str, Any]) -> _O:
    """The options that `to_dict` gave this data for, converted and validated.

    A value may also be one that the option takes directly, such as an enum member.
    """
    if not (isinstance(cls, type) and issubclass(cls, Options)):
        raise TypeError(f"from_dict takes an options class, got {describe(cls)}")
    if not isinstance(data, abc.Mapping):
        fix = "; YAML gives that for an empty file, so pass `data or {}`"
        raise TypeError(
            f"{cls.__name__}: expected a mapping, got {describe(data)}"
            + (fix if data is None else "")
        )
    return validated(_read_options(blank(cls), data, cls.__name__))


def _write_options(options: Options, base: Options, path: str) -> dict[str, Any]:
    """What `_read_options` has to set on `base` to arrive at these options."""
    given = settings(options)
    data = {}
    for name, option in declared_options(type(options)).items():
        has_preset = name in options._presets_ or name in base._presets_
        if name in given or (
            has_preset and not same_value(options._get_(name), base._get_(name))
        ):
            value: Any = options._get_(name)
            default = base._get_(name) if isinstance(value, Options) else None
            data[name] = _write(option.kind, value, f"{path}.{name}", default)
    return data


def _read_options(options: _O, data: abc.Mapping[Any, Any], path: str) -> _O:
    table = declared_options(type(options))
    for key, item in data.items():
        name = as_identifier(key) if isinstance(key, str) else key
        if cause := parser_cause(name):
            raise ValueError(
                f"{path} has no option {name!r}: {cause}; put it in quotes"
            )
        if name not in table:
            raise ValueError(no_such_option(type(options), name, path))
        kind = table[name].kind
        nests = any(issubclass(cls, Options) for cls in Candidates([kind]).classes())
        default = options._get_(name) if nests else None
        options._store_(name, _read_field(kind, item, f"{path}.{name}", default), path)
    return options


def _read_field(kind: FieldType, data: Any, path: str, default: Any = None) -> Any:
    return _read(kind, as_meant(kind, data, path), path, default)


def _start_from(default: Any, cls: type[Options]) -> Options:
    """Nested options are written over their owner's default, if that has their class."""
    return detached(default) if type(default) is cls else blank(cls)


def _write(kind: FieldType, value: Any, path: str, default: Any = None) -> Any:
    if len(members := kind.alternatives()) > 1:
        return _write_union(members, value, path, default)
    cls = _class_of(kind)
    if isinstance(value, enum.Enum) and issubclass(cls, enum.Enum):
        return _write_enum(value, path)
    if isinstance(kind, Hashable) and kind.declared:
        return _write_static(kind, kind.declared, value, path)
    if _has_text(cls, value):
        return text_forms.write_text(cls, value, path)
    if isinstance(kind, FrozenSet):
        return sorted([_write(kind.item, item, path) for item in value], key=repr)
    if issubclass(cls, Options):
        data = _write_options(value, _start_from(default, type(value)), path)
        name = registry.default_name(type(value))
        return data if type(value) is cls else {_CLASS: name, **data}
    if issubclass(cls, Node) and hasattr(value, "_schema_"):
        return _write_record(cls, value, path)
    if type(value) is tuple and (kinds := kind.item_types(len(value))) is not None:
        pairs = enumerate(zip(kinds, value, strict=True))
        return [_write(each, item, f"{path}[{i}]") for i, (each, item) in pairs]
    if entry := kind.entry_types():
        write_key, write_item = (functools.partial(_write, k) for k in entry)
        return json_values.write_mapping(value, path, write_key, write_item)
    if isinstance(kind, Array):
        return _write_array(kind, to_numpy(value), path)
    if isinstance(kind, ShapeValue):
        return json_values.write_dimensions(value)
    if isinstance(kind, DtypeValue):
        return json_values.write_dtype(value, path)
    if cls is tuple and type(value) is tuple:
        return write_value(list(value), path)
    return write_value(value, path)


def _read(kind: FieldType, data: Any, path: str, default: Any = None) -> Any:
    if len(members := kind.alternatives()) > 1:
        return _read_union(members, data, path, default)[1]
    cls = _class_of(kind)
    if type(data) is str and issubclass(cls, enum.Enum):
        return _read_enum(cls, data, path)
    if isinstance(kind, Hashable) and kind.declared:
        return _read_static(kind, kind.declared, data, path)
    if text_forms.is_text_for(cls, data):
        return _read_text(kind, cls, data, path)
    if isinstance(data, abc.Mapping):
        if issubclass(cls, Options):
            rest = dict(data)
            cls = _subclass(cls, rest.pop(_CLASS), path) if _CLASS in rest else cls
            return _read_options(_start_from(default, cls), rest, path)
        if issubclass(cls, Node) and json_tag(data) != "$saved":
            return _read_record(cls, dict(data), path)
        if entry := kind.entry_types():
            read_key, read_item = (functools.partial(_read, k) for k in entry)
            return json_values.read_mapping(data, path, read_key, read_item)
    if (
        type(data) in (list, tuple)
        and (kinds := kind.item_types(len(data))) is not None
    ):
        return tuple([_read(k, data[i], f"{path}[{i}]") for i, k in enumerate(kinds)])
    value = detached(read_value(data, path))
    if isinstance(kind, Array) and kind.framework is not None:
        array = Array(kind.dtype.exact).convert(value, path, Context())
        return to_framework(array, cast(Any, kind.framework))
    if isinstance(kind, DtypeValue) and type(value) in (str, list):
        try:
            return json_values.read_dtype(value)
        except (TypeError, ValueError) as error:
            raise kind.mismatch(value, path, str(error)) from None
    if isinstance(kind, ShapeValue) and type(value) is list:
        return json_values.read_dimensions(value)
    return tuple(value) if cls is tuple and type(value) is list else value


def _class_of(kind: FieldType) -> type[Any]:
    """The class that a type names, or `object`."""
    return next(iter(kind.classes()), object)


def _has_text(cls: type[Any], value: Any) -> bool:
    """Whether the class reads the value back from text, as a date does no datetime."""
    name = text_forms.text_name(cls)
    if name is None or cls is complex or not isinstance(value, cls):
        return False  # a complex number has its own tag
    return name != "datetime.date" or text_forms.text_name(type(value)) == name


def _read_text(kind: FieldType, cls: type[Any], data: Any, path: str) -> Any:
    try:
        return text_forms.read_text(cls, data)
    except ValueError:
        example = text_forms.TEXT_FORMS[text_forms.text_name(cls) or ""].example
        raise kind.mismatch(data, path, fix=f'write it as in "{example}"') from None


def _write_static(kind: Hashable, declared: FieldType, value: Any, path: str) -> Any:
    """Nothing holds a static value to its annotation, so any other is marked."""
    if declared.takes_as_is(value):
        return _write(declared, value, path)
    data = write_value(value, path)
    try:
        _read_field(kind, data, path)
    except (TypeError, ValueError):
        return {_MEMBER: [kind.describe(), data]}
    return data


def _read_static(kind: Hashable, declared: FieldType, data: Any, path: str) -> Any:
    match json_tag(data) == _MEMBER and data[_MEMBER]:
        case [name, content] if name == kind.describe():
            return read_value(content, path)
    if data is None or json_tag(data) not in (None, _MEMBER, "$items"):
        return read_value(data, path)
    is_parsed = isinstance(data, str | list | dict) or parser_cause(data)
    return _read_as(declared, data, path, None)[1] if is_parsed else data


def _write_union(members: list[FieldType], value: Any, path: str, default: Any) -> Any:
    """The member's own form, marked with its type if another member would take that."""
    member = next((m for m in members if annotated(m).takes_as_is(value)), None)
    member = member or next((m for m in members if isinstance(m, Hashable)), None)
    if member is None:  # an unchecked default, changed in place
        raise Union(*members).mismatch(value, path)
    data = _write(member, value, path, default)
    if _read_union(members, data, path, default)[0] is member:
        return data
    return {_MEMBER: [annotated(member).describe(), data]}


def _read_union(
    members: list[FieldType], data: Any, path: str, default: Any
) -> tuple[FieldType, Any]:
    """The member that takes the data, and the value."""
    if json_tag(data) == _MEMBER:
        match data[_MEMBER]:
            case [name, content]:
                for member in members:
                    if annotated(member).describe() == name:
                        return _read_as(member, content, path, default)
                for member in members:
                    if isinstance(member, Hashable) and member.declared:
                        return _read_as(member, data, path, default)
        names = ", ".join(repr(annotated(member).describe()) for member in members)
        raise ValueError(f"{path}: {_MEMBER!r} takes one of {names}, and a value")
    if not isinstance(data, list | abc.Mapping):
        for member in members:
            if annotated(member).takes_as_is(data):
                return member, detached(data)
    candidates = [m for m in members if not annotated(m).takes_as_is(None)]
    errors = []
    for member in candidates + [each for each in members if each not in candidates]:
        try:
            return _read_as(member, data, path, default)
        except (TypeError, ValueError) as error:
            errors.append(error)
    if len(candidates) == 1 and isinstance(data, list | abc.Mapping):
        raise errors[0]
    raise Union(*members).refusal(FieldTypeError, data, path, errors[: len(candidates)])


def _read_as(
    member: FieldType, data: Any, path: str, default: Any
) -> tuple[FieldType, Any]:
    return member, member.convert(_read(member, data, path, default), path, Context())


def _write_enum(member: enum.Enum, path: str) -> str:
    name = member.name or ""  # a combination of flags is "A|B"; no flag has no name
    if _read_enum(type(member), name, path) != member:
        raise TypeError(f"{path}: {member!r} has no name, so it has no JSON form")
    return name


def _read_enum(cls: type[enum.Enum], text: str, path: str) -> Any:
    is_flag = issubclass(cls, enum.Flag)
    names = (text.split("|") if text else []) if is_flag else [text]
    for name in names:
        if name not in cls.__members__:
            raise wrong_type(
                path,
                f"{cls.__name__} has no member {name!r}",
                f"write one of {', '.join(cls.__members__)}",
            )
    members = [cls[name] for name in names]
    return functools.reduce(operator.or_, members, cls(0)) if is_flag else members[0]


def _write_array(kind: Array, array: np.ndarray[Any, Any], path: str) -> Any:
    """Nested lists where those come back exactly, and otherwise the bytes."""
    if array.dtype.kind in "biuU" or (
        array.dtype.kind == "f" and array.itemsize <= 8 and np.isfinite(array).all()
    ):
        data = array.tolist()
        back = Array(kind.dtype.exact).convert(data, path, Context())
        if (back.dtype, back.shape) == (array.dtype, array.shape):
            return data
    return write_value(array, path)


def _write_record(declared: type, record: Any, path: str) -> dict[str, Any]:
    schema = record._schema_
    data = {} if schema.cls is declared else {_CLASS: schema.name}
    for name, value in record._values_().items():
        data[name] = _write(schema.fields[name], value, f"{path}.{name}")
    return data


def _read_record(cls: Any, data: dict[Any, Any], path: str) -> Any:
    try:
        cls = registry.lookup(data.pop(_CLASS)) if _CLASS in data else cls
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None
    if not hasattr(cls, "_schema_"):
        raise ValueError(f"{path}: give the name of its record class as {_CLASS!r}")
    fields = cls._schema_.fields
    unknown = [name for name in data if name not in fields]
    missing = [name for name in fields if name not in {*cls._schema_.defaults, *data}]
    if unknown or missing:
        problem = f"has no field {unknown[0]!r}" if unknown else f"needs {missing[0]!r}"
        raise ValueError(
            f"{path}: {cls.__name__} {problem}; its fields are {', '.join(fields)}"
        )
    values = {
        n: _read_field(fields[n], item, f"{path}.{n}") for n, item in data.items()
    }
    try:
        return cls._schema_.construct(cls, values)
    except (FieldTypeError, ShapeError) as error:
        reason = f"{error.path}: {error.reason}" if error.path else error.reason
        raise explained(type(error), path, reason, error.fix) from None


def _subclass(cls: type[Options], name: object, path: str) -> type[Options]:
    """The loaded subclass with this name. Nothing is imported."""
    family = [cls]
    for each in family:
        family += each.__subclasses__()
    for each in reversed(family):  # a class that was defined again comes later
        if registry.default_name(each) == name:
            return each
    raise ValueError(
        f"{path}: {name!r} is not a loaded subclass of {cls.__name__}; "
        "import its module first"
    )
