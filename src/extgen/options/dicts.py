"""Turns options into dicts that are fit for JSON, and back: `plain.Codec` with sections."""

from collections import abc
from typing import Any, TypeVar

from extgen.options.base import Options, blank, settings
from extgen.options.subclassing import declared_options, no_such_option
from extgen.options.values import detached, same_value
from extgen.plain.codec import Codec, named_class
from extgen.plain.dicts import require_mapping
from extgen.plain.named_classes import CLASS, class_name, subclass_named
from extgen.plain.spellings import parser_cause
from extgen.runtime.interface import FieldType, as_identifier, field_place

_O = TypeVar("_O", bound=Options)


def write_options(options: Options, base: Options, path: str) -> dict[str, Any]:
    """What `read_options` has to set on `base` to arrive at these options."""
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


def read_options(options: _O, data: abc.Mapping[Any, Any], path: str) -> _O:
    """The options, with all that the data sets. It does not call `__validate__`."""
    require_mapping(data, path)
    table = declared_options(type(options))
    for key, item in data.items():
        name = as_identifier(key) if isinstance(key, str) else key
        if cause := parser_cause(name):
            fix = "put it in quotes"
            raise ValueError(f"{path} has no option {name!r}: {cause}; {fix}")
        if name not in table:
            raise ValueError(no_such_option(type(options), name, path))
        kind, place = table[name].kind, field_place(path, name)
        nests = any(map(_is_section, kind.alternatives()))
        codec = _OptionCodec(place, options._get_(name) if nests else None)
        options._store_(name, codec.read_field(kind, item, place), path)
    return options


class _OptionCodec(Codec):
    """The forms of one option, which lies at `place` and has this default."""

    leaving_out = "unset the option"

    def __init__(self, place: str, default: Any) -> None:
        self._place, self._default = place, default

    def write(self, kind: FieldType, value: Any, path: str) -> Any:
        if not _is_section(kind):
            return super().write(kind, value, path)
        cls = type(value)
        data = write_options(value, self._start_from(cls, path), path)
        return data if cls is named_class(kind) else {CLASS: class_name(cls), **data}

    def read(self, kind: FieldType, data: Any, path: str) -> Any:
        if not (_is_section(kind) and isinstance(data, abc.Mapping)):
            return super().read(kind, data, path)
        cls, rest = named_class(kind), dict(data)
        if CLASS in rest:
            cls = subclass_named(cls, rest.pop(CLASS), path)
        return read_options(self._start_from(cls, path), rest, path)

    def _start_from(self, cls: type[Options], path: str) -> Options:
        """Nested options are written over their owner's default, if that has their class."""
        has_default = path == self._place and type(self._default) is cls
        return detached(self._default) if has_default else blank(cls)

    def own(self, value: Any) -> Any:
        return detached(value)


def _is_section(kind: FieldType) -> bool:
    return len(kind.alternatives()) == 1 and issubclass(named_class(kind), Options)
