"""Undoes what YAML, TOML and JSON make of settings as people type them.

PyYAML gives `3e-4` as text and `no` as False, the others give `1e6` as a float, and
their keys are always text. A value is changed only if no declared type takes it.
"""

import datetime
import functools
import math
import re
from collections import abc
from decimal import Decimal
from typing import Any

import numpy as np

from extgen.backends.backend import NUMERIC
from extgen.declarations.candidates import Candidates
from extgen.plain.array_lists import is_time_text, read_items
from extgen.plain.json_values import json_tag, read_mapping
from extgen.plain.named_classes import members_by_text
from extgen.runtime.interface import (
    Context,
    FieldType,
    FieldTypeError,
    Record,
    ShapeError,
    field_types,
    format_path,
)
from extgen.static_values import is_text_for, text_form

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_NUMBER = re.compile(
    rf"[-+]?(?:(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:e[-+]?[0-9]{{1,3}})?"
    r"|inf|infinity|nan)",
    re.IGNORECASE | re.ASCII,
)
# Any other number that is text was put in quotes.
_LEFT_AS_TEXT = re.compile(r"[en]|^[-+]\.", re.IGNORECASE)
_EXACT_FLOATS = 2**53
_WORDS = {
    True: ("yes", "on", "true"),
    False: ("no", "off", "false"),
    None: ("null", "~"),
}


def as_meant(kind: FieldType, data: Any, path: str) -> Any:
    """The data with the numbers that were meant, or an error that blames the parser."""
    return _as_meant([kind], data, path)


def annotated(kind: FieldType) -> FieldType:
    """What the annotation of a `Static` type says, if that is known; else the type."""
    return (kind.declared or kind) if isinstance(kind, field_types.Hashable) else kind


def is_options(cls: type) -> bool:
    """Whether it is an options class, which reads and writes its own sections."""
    return hasattr(cls, "_from_dict_")


def parser_cause(data: Any) -> str:
    """How text that a person typed may have become this value, if it may have."""
    if type(data) is bool:
        return "YAML reads a bare {}, {} or {} as {}".format(*_WORDS[data], data)
    if data is None:
        return "YAML reads a bare null, ~ or nothing at all as None"
    if type(data) in (int, float):
        return "without quotes, text such as 1.10, 007 or 12:30 is read as a number"
    if isinstance(data, datetime.date | datetime.time):
        return "without quotes, text such as 2024-01-31 is read as a date or a time"
    return ""


def _as_meant(
    kinds: list[FieldType], data: Any, path: str, is_key: bool = False
) -> Any:
    place = Candidates([_loosened(m) for kind in kinds for m in kind.alternatives()])
    if any(map(_is_open, place.types)):
        return data
    if type(data) is list:
        arrays = place.only(field_types.Array)
        others = len(place.types) - len(place.only(field_types.Scalar))
        if others == len(arrays) == 1 and _holds_numbers(arrays[0]):
            return _number_rows(arrays[0], data, path, {})
        if any(_takes_list(kind, data) for kind in arrays):
            return data
        inner = [_element_type(kind, data) for kind in arrays]
        inner += [field_types.Scalar(int)] if place.only(field_types.ShapeValue) else []
        places = [own.types + inner for own in place.of_items(len(data))]
        paths = [format_path(path, (index,)) for index in range(len(data))]
        return [*map(_as_meant, places, data, paths)]
    if isinstance(data, abc.Mapping):
        keys, items = (each.types for each in place.of_entries())
        nests = any(issubclass(c, Record) or is_options(c) for c in place.classes())
        if not keys or json_tag(data) or nests:
            return data
        read_key = functools.partial(_as_meant, keys, is_key=True)
        return read_mapping(data, path, read_key, functools.partial(_as_meant, items))
    if type(data) is str or parser_cause(data):
        return _scalar(place.types, data, path, is_key)
    return data


def _holds_numbers(kind: field_types.Array) -> bool:
    return set(kind.dtype.categories).issubset(NUMERIC)


def _number_rows(
    kind: field_types.Array, rows: list[Any], path: str, texts: dict[Any, Any]
) -> list[Any]:
    """For an array that alone could take them. There may be millions, so few are tried."""
    wants_ints = set(kind.dtype.categories) <= {"int", "uint"}
    kept = {bool, int} if wants_ints else {bool, int, float}
    if set(map(type, rows)) <= kept:
        return rows
    meant = rows.copy()
    for index, item in enumerate(rows):
        cls = type(item)
        is_whole = cls is float and item.is_integer()
        if is_whole and wants_ints and abs(item) < _EXACT_FLOATS:
            meant[index] = int(item)
        elif cls is str and item in texts:
            meant[index] = texts[item]
        elif cls not in kept and not (cls is list and {*map(type, item)} <= kept):
            place = format_path(path, (index,))
            if cls is list:
                meant[index] = _number_rows(kind, item, place, texts)
            elif cls is float and not is_whole:
                raise kind.mismatch(item, place, "it is no whole number")
            elif item is None:
                fix = 'if it stands for NaN, as in many JSON writers, write "NaN"'
                fix = fix if _takes(kind, math.nan) else "write a number"
                raise kind.mismatch(item, place, fix=fix)
            elif cls in (str, float):
                meant[index] = texts[item] = _scalar([kind], item, place, False)
    return meant


def _scalar(kinds: list[FieldType], data: Any, path: str, is_key: bool) -> Any:
    def is_taken(value: Any) -> bool:
        return any(_takes(kind, value) for kind in kinds)

    if not kinds or is_taken(data):
        return data
    refuse = functools.partial(field_types.Union(*kinds).mismatch, data, path)
    for number in filter(is_taken, _numbers(data)):
        if type(data) is float and abs(data) >= _EXACT_FLOATS:
            raise refuse("a float this large has lost digits", "write all its digits")
        if type(data) is float or is_key or _LEFT_AS_TEXT.search(data):
            return number
        raise refuse("it is text", f"write {number} without quotes")
    if type(data) is str:
        word = data.lower()
        if word in _WORDS[True] + _WORDS[False] and is_taken(True):
            raise refuse("it is text", "write true or false, without quotes")
        if word in ("none", "null") and is_taken(None):
            raise refuse("it is text", "write null, without quotes, or leave it out")
    elif any(_is_written_as_text(kind, data) for kind in kinds):
        raise refuse(parser_cause(data), "put it in quotes")
    elif data is None and any(map(_is_section, kinds)):
        raise refuse(parser_cause(data), "write {} for an empty section")
    return data


def _numbers(data: Any) -> list[float]:
    """The numbers of another type that the data may stand for, likeliest first."""
    if type(data) is float:
        return [int(data)] if data.is_integer() else []
    if type(data) is not str or len(data) > 100 or not _NUMBER.fullmatch(data):
        return []
    exact, nearest = Decimal(data), float(data)
    if not exact.is_finite():
        return [nearest]
    whole: list[float] = [int(exact)] if exact == int(exact) else []
    rounded = [nearest] if math.isfinite(nearest) else []
    return rounded + whole if set(data) & set(".eE") else whole


def _is_open(kind: FieldType) -> bool:
    return isinstance(kind, field_types.Hashable) or kind.form == "tree"


def _loosened(kind: FieldType) -> FieldType:
    """As `annotated`; for an array type, one that looks at the dtype alone."""
    if not isinstance(kind, field_types.Array):
        return annotated(kind)
    loose = field_types.Array()
    loose.dtype = kind.dtype
    return loose


def _element_type(kind: field_types.Array, items: list[Any]) -> FieldType:
    has_numbers = any(type(item) in (int, float) for item in items)
    is_open = has_numbers and kind.dtype.name == "generic"
    return field_types.Array(np.number) if is_open else kind


def _takes_list(kind: field_types.Array, data: list[Any]) -> bool:
    try:
        return _takes(kind, read_items(data, kind.dtype, ""))
    except (TypeError, ValueError):
        return False


def _takes(kind: FieldType, value: Any) -> bool:
    if isinstance(kind, field_types.Array) and is_time_text(value, kind.dtype):
        return True
    for cls in kind.classes():
        is_member = type(value) is str and value in members_by_text(cls)
        if is_member or is_text_for(cls, value):
            return True
    try:
        kind.convert(value, "", Context())
    except (FieldTypeError, ShapeError):
        return False
    return True


def _is_written_as_text(kind: FieldType, data: Any) -> bool:
    """Whether the type takes some text that a parser would turn into this data."""
    names = [*kind.members] if isinstance(kind, field_types.Literal) else []
    for cls in kind.classes():
        if text_form(cls):
            return True
        names += members_by_text(cls)
    texts = [name.lower() for name in names if type(name) is str]
    if data is None or type(data) is bool:
        is_named = any(text in _WORDS[data] for text in texts)
    else:
        is_named = any(text[:1].isdigit() for text in texts)
    return is_named or (not names and _takes(kind, "label"))


def _is_section(kind: FieldType) -> bool:
    nests = any(map(is_options, kind.classes()))
    return nests or kind.entry_types() is not None
