"""Turns options into dicts that are fit for JSON, and back.

It adds nested options to `plain.Codec`, and keeps to the forms of the first release.
"""

from collections import abc
from typing import Any, TypeVar

import numpy as np

from extgen.options.base import Options, blank, settings
from extgen.options.operations import require_options, validated
from extgen.options.subclassing import declared_options, no_such_option
from extgen.options.values import detached, same_value
from extgen.plain.codec import Codec, named_class
from extgen.plain.dicts import require_mapping
from extgen.plain.json_values import read_value, write_value
from extgen.plain.named_classes import CLASS, class_name, subclass_named
from extgen.plain.spellings import parser_cause
from extgen.runtime.interface import (
    Candidates,
    Context,
    FieldType,
    FieldTypeError,
    ShapeError,
    as_identifier,
    describe,
    explained,
    field_types,
    to_numpy,
)

_O = TypeVar("_O", bound=Options)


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
    require_mapping(data, cls.__name__)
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
            place = f"{path}.{name}"
            data[name] = _OptionCodec(place, default).write(option.kind, value, place)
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
        kind, place = table[name].kind, f"{path}.{name}"
        nests = any(issubclass(cls, Options) for cls in Candidates([kind]).classes())
        codec = _OptionCodec(place, options._get_(name) if nests else None)
        options._store_(name, codec.read_field(kind, item, place), path)
    return options


class _OptionCodec(Codec):
    """The forms of one option, which lies at `place` and has this default."""

    def __init__(self, place: str, default: Any) -> None:
        self._place, self._default = place, default

    def write(self, kind: FieldType, value: Any, path: str) -> Any:
        if not _is_section(kind):
            return super().write(kind, value, path)
        cls = type(value)
        data = _write_options(value, self._start_from(cls, path), path)
        return data if cls is named_class(kind) else {CLASS: class_name(cls), **data}

    def read(self, kind: FieldType, data: Any, path: str) -> Any:
        if not (_is_section(kind) and isinstance(data, abc.Mapping)):
            return super().read(kind, data, path)
        cls, rest = named_class(kind), dict(data)
        if CLASS in rest:
            cls = subclass_named(cls, rest.pop(CLASS), path)
        return _read_options(self._start_from(cls, path), rest, path)

    def _start_from(self, cls: type[Options], path: str) -> Options:
        """Nested options are written over their owner's default, if that has their class."""
        has_default = path == self._place and type(self._default) is cls
        return detached(self._default) if has_default else blank(cls)

    def own(self, value: Any) -> Any:
        return detached(value)

    def construct(self, cls: Any, values: dict[str, Any], path: str) -> Any:
        try:
            return cls._schema_.construct(cls, values)
        except (FieldTypeError, ShapeError) as error:
            reason = f"{error.path}: {error.reason}" if error.path else error.reason
            raise explained(type(error), path, reason, error.fix) from None

    def write_open(self, value: Any, path: str) -> Any:
        return write_value(value, path)

    def read_open(self, data: Any, path: str) -> Any:
        return read_value(data, path)

    def write_array(self, kind: field_types.Array | None, leaf: Any, path: str) -> Any:
        """Nested lists for finite numbers and text that come back exactly; else bytes."""
        array = to_numpy(leaf)
        if array.dtype.kind in "biuU" or (
            array.dtype.kind == "f" and array.itemsize <= 8 and np.isfinite(array).all()
        ):
            data = array.tolist()
            back = field_types.Array(kind and kind.dtype.exact).convert(
                data, path, Context()
            )
            if (back.dtype, back.shape) == (array.dtype, array.shape):
                return data
        return write_value(array, path)

    def is_close_enough(self, restored: Any, value: Any) -> bool:
        return True  # text that was set for a path is meant as that path


def _is_section(kind: FieldType) -> bool:
    return len(kind.alternatives()) == 1 and issubclass(named_class(kind), Options)
