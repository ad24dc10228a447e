"""Paths, UUIDs, decimals, dates and times as nodes of the tree, and back."""

import datetime
import decimal
import os
import pathlib
import re
import uuid
import zoneinfo
from collections.abc import Callable
from typing import Any

from extgen.runtime.interface import FormatError, Refusal, describe

_PATH_FLAVOURS = {
    pathlib.PurePosixPath: "pure posix",
    pathlib.PureWindowsPath: "pure windows",
    pathlib.PosixPath: "posix",
    pathlib.WindowsPath: "windows",
}
_PATH_CLASSES = {flavour: cls for cls, flavour in _PATH_FLAVOURS.items()}
# Python cannot make another system's concrete paths.
_FOREIGN = "posix" if os.name == "nt" else "windows"
_PATH_CLASSES[_FOREIGN] = _PATH_CLASSES[f"pure {_FOREIGN}"]
_ZONE_KEY = re.compile(r"[\w+-]{1,40}(/[\w+-]{1,40}){0,4}", re.ASCII)


def encode_standard(value: Any, encode_text: Callable[[str], Any]) -> list[Any] | None:
    """The value's node, or None if it has another type, even a subclass of these."""
    kind = type(value)
    if kind in _PATH_FLAVOURS:
        return ["path", _PATH_FLAVOURS[kind], encode_text(str(value))]
    if kind is uuid.UUID:
        return ["uuid", str(value)]
    if kind is decimal.Decimal and not value.is_snan():
        return ["decimal", str(value).replace("e", "E")]  # a context picks the case
    if kind is datetime.date:
        return ["date", value.isoformat()]
    if kind is datetime.time or kind is datetime.datetime:
        clock = value.replace(tzinfo=None).isoformat()
        zone = None if value.tzinfo is None else _encode_zone(value.tzinfo)
        return [kind.__name__, clock, value.fold, zone]
    if kind is datetime.timedelta:
        return ["timedelta", value.days, value.seconds, value.microseconds]
    return _encode_zone(value) if isinstance(value, datetime.tzinfo) else None


def _encode_zone(zone: Any) -> list[Any]:
    if type(zone) is zoneinfo.ZoneInfo and _ZONE_KEY.fullmatch(zone.key or ""):
        return ["zone", zone.key]
    if type(zone) is not datetime.timezone:
        raise Refusal(
            f"a file has no way to hold the time zone {describe(zone)}",
            'use zoneinfo.ZoneInfo("Area/City") or a datetime.timezone',
        )
    offset, name = zone.utcoffset(None), zone.tzname(None)
    is_named = name != datetime.timezone(offset).tzname(None)
    microseconds = offset // datetime.timedelta(microseconds=1)
    return ["timezone", microseconds, name if is_named else None]


def decode_standard(tree: Any, decode_text: Callable[[Any], Any]) -> Any:
    """The inverse. A malformed node raises TypeError, ValueError or ArithmeticError."""
    match tree:
        case ["path", str(flavour), text] if flavour in _PATH_CLASSES:
            return _PATH_CLASSES[flavour](
                text if type(text) is str else decode_text(text)
            )
        case ["uuid", str(text)]:
            return uuid.UUID(text)
        case ["decimal", str(text)]:
            strict = decimal.Context(traps=[decimal.InvalidOperation])
            if not (number := decimal.Decimal(text, strict)).is_snan():
                return number
        case ["date", str(text)]:
            return datetime.date.fromisoformat(text)
        case ["time" | "datetime" as tag, str(text), int(fold), zone]:
            clock = getattr(datetime, tag).fromisoformat(text)
            if clock.tzinfo is None:
                tzinfo = None if zone is None else _decode_zone(zone)
                return clock.replace(fold=fold, tzinfo=tzinfo)
        case ["timedelta", int(days), int(seconds), int(microseconds)]:
            return datetime.timedelta(days, seconds, microseconds)
    return _decode_zone(tree)


def _decode_zone(tree: Any) -> datetime.tzinfo:
    match tree:
        case ["timezone", int(microseconds), None | str() as name]:
            offset = datetime.timedelta(microseconds=microseconds)
            return datetime.timezone(offset, *([] if name is None else [name]))
        case ["zone", str(key)] if _ZONE_KEY.fullmatch(key):
            try:
                return zoneinfo.ZoneInfo(key)
            except (zoneinfo.ZoneInfoNotFoundError, OSError):
                raise FormatError(
                    f"it has the time zone {key!r}, which this machine lacks; "
                    "`pip install -U tzdata` adds the current ones"
                ) from None
    raise ValueError
