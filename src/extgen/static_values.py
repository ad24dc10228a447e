"""The one table of static values: a row for each class, a column for each stored form.

Files, specs, encoded cells of datasets and exported programs write a row's `node`. Plain
data and options write its `text` or its `tagged` form, and else a whole file. So what one
takes, all take. Each codec adds enums, containers, and NumPy's dtypes and scalars.
"""

import base64
import datetime as dt
import ipaddress
import math
import os
import pathlib
import re
from collections.abc import Callable
from decimal import Context, Decimal, InvalidOperation
from fractions import Fraction
from operator import attrgetter, methodcaller
from typing import Any, NamedTuple, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from extgen.runtime.interface import (
    Exact,
    FormatError,
    Refusal,
    Shape,
    describe,
    with_one_nan,
)

_T = TypeVar("_T")
SURROGATE = re.compile("[\ud800-\udfff]")
"""Parsers disagree on text that has one, and JSON would join two into one character."""
_FLOAT = re.compile(r"nan|-?(inf|\d+(\.\d+)?(e[-+]?\d+)?)", re.ASCII)
_ZONE_KEY = re.compile(r"[\w+-]{1,40}(/[\w+-]{1,40}){0,4}", re.ASCII)
_MICROSECOND = dt.timedelta(microseconds=1)
_USE_A_ZONE = 'make the time zone a zoneinfo.ZoneInfo("Area/City") or datetime.timezone'
_USE_PLAIN_VALUES = (
    "mark its field Transient to leave it out, use plain values, tuples, enums or "
    "records, or give its class to extgen.register_composite"
)
_FLAVOURS: dict[type, str] = {
    pathlib.PurePosixPath: "pure posix",
    pathlib.PureWindowsPath: "pure windows",
    pathlib.PosixPath: "posix",
    pathlib.WindowsPath: "windows",
}


class Form(NamedTuple):
    """A file's node `[tag, *parts]`, or plain data's `{tag: part}`."""

    tag: str
    write: Callable[[Any], Any]
    """Gives the part, or a tuple of them. In a file, each is a node or a list."""
    read: Callable[..., Any]
    parts: tuple[Any, ...] = (str,)
    """The class of each, in a file."""


class Text(NamedTuple):
    """The form that people type."""

    example: str
    read: Callable[[Any, Any], Any] = lambda cls, text: cls(text)
    write: Callable[[Any], str] = str
    also_reads: tuple[type, ...] = ()
    """What a parser gives in place of such text, with nothing lost."""


class Row(NamedTuple):
    """The forms of one class. Without a node, it is only ever a field's annotation."""

    node: Form | None
    text: Text | None = None
    tagged: Form | None = None


def to_base64(data: bytes) -> str:
    """Bytes as every form has them."""
    return base64.b64encode(data).decode("ascii")


def from_base64(text: str) -> bytes:
    """The inverse of `to_base64`. Raises ValueError."""
    return base64.b64decode(text, validate=True)


def _require(condition: object, reason: str, value: _T) -> _T:
    if not condition:
        raise ValueError(reason)
    return value


def _float(text: str) -> float:
    _require(_FLOAT.fullmatch(text), "it is no float", text)
    return math.nan if text == "nan" else float(text)


def _complex(real: str, imaginary: str) -> complex:
    return complex(_float(real), _float(imaginary))


def _decimal(text: str) -> Decimal:
    number = Decimal(text, Context(traps=[InvalidOperation]))
    return _require(not number.is_snan(), "it signals", number)


def _fraction(cls: Any, text: Any) -> Any:
    exponent = str(text).lower().partition("e")[2].lstrip("+-")
    return cls(_require(len(exponent) <= 4, "its exponent is too large", text))


def _path(flavour: str, text: str) -> Any:
    is_foreign = flavour == ("posix" if os.name == "nt" else "windows")
    classes = {name: cls for cls, name in _FLAVOURS.items()}
    return classes[f"pure {flavour}" if is_foreign else flavour](text)


def _duration(cls: Any, text: str) -> Any:
    found: Any = re.fullmatch(r"(?:([-+]?\d+) days?, )?(\d+):(\d+):(\d[\d.]*)", text)
    days, hours, minutes, seconds = found.groups("0")
    return cls(int(days), float(seconds), minutes=int(minutes), hours=int(hours))


def _iso(example: str, *also_reads: type) -> Text:
    write = methodcaller("isoformat")
    return Text(example, lambda cls, x: cls.fromisoformat(str(x)), write, also_reads)


def _clock(cls: Any) -> Form:
    def write(value: Any) -> tuple[Any, ...]:
        return value.replace(tzinfo=None).isoformat(), value.fold, value.tzinfo

    def read(text: str, fold: int, zone: dt.tzinfo | None) -> Any:
        clock = cls.fromisoformat(text)
        _require(clock.tzinfo is None, "it has two zones", clock)
        return clock.replace(fold=fold, tzinfo=zone)

    return Form(cls.__name__, write, read, (str, int, dt.tzinfo | None))


def _offset_and_name(zone: dt.timezone) -> tuple[int, str | None]:
    offset, name = zone.utcoffset(None), zone.tzname(None)
    is_named = name != dt.timezone(offset).tzname(None)
    return offset // _MICROSECOND, name if is_named else None


def _timezone(microseconds: int, name: str | None) -> dt.timezone:
    return dt.timezone(microseconds * _MICROSECOND, *([] if name is None else [name]))


def _zone_key(zone: ZoneInfo) -> Any:
    return _require(_ZONE_KEY.fullmatch(zone.key or ""), "it has no key", zone.key)


def _zone(key: str) -> ZoneInfo:
    try:
        return ZoneInfo(_require(_ZONE_KEY.fullmatch(key), "it is no key", key))
    except (ZoneInfoNotFoundError, OSError):
        raise FormatError(
            f"it has the time zone {key!r}, which this machine lacks; "
            "`pip install -U tzdata` adds the current ones"
        ) from None


def write_dimensions(shape: Shape) -> list[Any]:
    """A shape as a list."""
    return ["..." if each is ... else each for each in shape]


def read_shape(data: list[Any]) -> Shape:
    """The inverse of `write_dimensions`."""
    return Shape(*[... if type(x) is str and x == "..." else x for x in data])


def _name(cls: type) -> str:
    return f"{cls.__module__.partition('.')[0]}.{cls.__name__}"


def _named_text(value: Any) -> tuple[str, str]:
    # Any system can read a `Path`.
    cls = pathlib.Path if isinstance(value, pathlib.Path) else type(value)
    return _name(cls), write_text(cls, value)


def _read_named_text(name: str, text: str) -> Any:
    is_known = name in TEXT_FORMS and type(text) is str
    _require(is_known, f"it takes one of {', '.join(TEXT_FORMS)}, and text", text)
    return read_text(TEXT_FORMS[name], text)


BY_TEXT = Form("text", _named_text, _read_named_text, (str, str))
_PATH = Form("path", lambda x: (_FLAVOURS[type(x)], str(x)), _path, (str, str))
_FOLDER = Text("data/train", write=os.fsdecode)
_DURATION = attrgetter("days", "seconds", "microseconds")

TABLE: dict[type, Row] = {
    int: Row(Form("int", hex, lambda text: int(text, 16))),
    float: Row(Form("float", repr, _float), tagged=Form("$float", repr, float)),
    complex: Row(
        Form("complex", lambda x: (repr(x.real), repr(x.imag)), _complex, (str, str)),
        Text("1+2j", also_reads=(int, float)),
        Form("$complex", repr, complex),
    ),
    str: Row(
        Form(
            "str",
            lambda x: to_base64(x.encode(errors="surrogatepass")),
            lambda text: from_base64(text).decode(errors="surrogatepass"),
        ),
        tagged=Form("$str", lambda x: [*map(ord, x)], lambda x: "".join(map(chr, x))),
    ),
    bytes: Row(
        Form("bytes", to_base64, from_base64),
        tagged=Form("$bytes", to_base64, from_base64),
    ),
    Shape: Row(
        Form("shape", write_dimensions, read_shape, (list,)),
        tagged=Form("$shape", write_dimensions, read_shape),
    ),
    Decimal: Row(  # a context picks the case of its exponent
        Form("decimal", lambda x: str(_decimal(x)).replace("e", "E"), _decimal),
        Text("1.10", also_reads=(int,)),
    ),
    Fraction: Row(BY_TEXT, Text("1/3", _fraction, also_reads=(int,))),
    UUID: Row(Form("uuid", str, UUID), Text("12345678-1234-5678-1234-567812345678")),
    **dict.fromkeys(_FLAVOURS, Row(_PATH, _FOLDER)),
    **dict.fromkeys((pathlib.Path, pathlib.PurePath), Row(None, _FOLDER)),
    os.PathLike: Row(None, _FOLDER._replace(read=lambda _, text: pathlib.Path(text))),
    dt.date: Row(Form("date", str, dt.date.fromisoformat), _iso("2024-01-31")),
    dt.time: Row(_clock(dt.time), _iso("12:30:00")),
    dt.datetime: Row(_clock(dt.datetime), _iso("2024-01-31T12:30:00", dt.date)),
    dt.timedelta: Row(
        Form("timedelta", _DURATION, dt.timedelta, (int, int, int)),
        Text("1:30:00", _duration),
    ),
    dt.timezone: Row(Form("timezone", _offset_and_name, _timezone, (int, str | None))),
    ZoneInfo: Row(Form("zone", _zone_key, _zone), Text("Europe/Paris")),
    re.Pattern: Row(
        Form("pattern", attrgetter("pattern", "flags"), re.compile, (str | bytes, int)),
        Text("[a-z]+", lambda _, text: re.compile(text), attrgetter("pattern")),
    ),
    ipaddress.IPv4Address: Row(BY_TEXT, Text("192.0.2.1")),
    ipaddress.IPv6Address: Row(BY_TEXT, Text("2001:db8::1")),
    ipaddress.IPv4Network: Row(BY_TEXT, Text("192.0.2.0/24")),
    ipaddress.IPv6Network: Row(BY_TEXT, Text("2001:db8::/32")),
}
NODES = {row.node.tag: row.node for row in TABLE.values() if row.node}
TEXT_FORMS = {_name(cls): cls for cls, row in TABLE.items() if row.text}
"""By name, as the build and plain data know them."""


def write_node(value: Any) -> Any:
    """A value's node, or a `Refusal`. A subclass has none, as it would lose its class."""
    kind = type(value)
    if value is None or kind is bool or (kind is str and not SURROGATE.search(value)):
        return value
    if kind is int and abs(value) < 2**53:  # many parsers read every number as a double
        return value
    try:
        if kind not in TABLE or (node := TABLE[kind].node) is None:
            raise ValueError
        parts = node.write(value) if len(node.parts) > 1 else [node.write(value)]
    except ValueError as error:
        fix = _USE_A_ZONE if isinstance(value, dt.tzinfo) else _USE_PLAIN_VALUES
        raise Refusal(f"a file has no way to hold {describe(value)}", fix) from error
    return [node.tag, *[x if type(x) is list else write_node(x) for x in parts]]


def read_node(tree: Any) -> Any:
    """The inverse of `write_node`. A malformed node raises whatever its class does."""
    if type(tree) is not list:
        return tree
    node, parts = NODES[tree[0]], []
    for part, cls in zip(tree[1:], node.parts, strict=True):
        parts.append(part if cls is list else read_node(part))
        _require(isinstance(parts[-1], cls), "a part has another class", part)
    return node.read(*parts)


def text_form(cls: type) -> Text | None:
    """That of the class, or of its nearest ancestor that has one."""
    for each in cls.__mro__:
        if each in TABLE:
            return TABLE[each].text
    return None


def is_text_for(cls: type, data: Any) -> bool:
    """Whether `read_text` is the way from this data to that class."""
    form = text_form(cls)
    return form is not None and type(data) in (str, *form.also_reads)


def write_text(cls: type, value: Any) -> str:
    """The text that `read_text` turns into this very value. Raises ValueError."""
    if (form := text_form(cls)) is None or not isinstance(value, cls):
        raise ValueError("it has no text")
    text = form.write(value)
    is_whole = Exact(with_one_nan(read_text(cls, text))) == Exact(with_one_nan(value))
    return _require(is_whole and type(text) is str, "its text would change it", text)


def read_text(cls: type, data: Any) -> Any:
    """The value that the text stands for, in a class that has a text form."""
    form: Any = text_form(cls)
    try:
        return form.read(cls, data)
    except Exception:  # each of these classes has an error of its own
        raise ValueError(f'write it as in "{form.example}"') from None
