"""The classes of the standard library that people write as text."""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple


class TextForm(NamedTuple):
    """How the values of one class are written and read."""

    example: str
    read: Callable[[Any, Any], Any] = lambda cls, text: cls(text)
    write: Callable[[Any], str] = str
    also_reads: tuple[str, ...] = ()
    """The types that a parser gives in place of such text, with nothing lost."""


def _read_iso(cls: Any, text: Any) -> Any:
    return cls.fromisoformat(str(text))


def _write_iso(value: Any) -> str:
    if hasattr(getattr(value, "tzinfo", None), "key") or getattr(value, "fold", False):
        raise ValueError("its text would hold only the offset of its time zone")
    return str(value.isoformat())


def _read_duration(cls: Any, text: str) -> Any:
    *days, clock = text.split(", ")
    hours, minutes, seconds = clock.split(":")
    if len(days) > 1 or not all(each.endswith((" day", " days")) for each in days):
        raise ValueError("only days may come before the comma")
    if not all(each[:1].isdigit() for each in (hours, minutes, seconds)):
        raise ValueError("only its days may have a sign")
    count = int(days[0].rpartition(" ")[0]) if days else 0
    return cls(count, float(seconds), minutes=int(minutes), hours=int(hours))


def _write_pattern(pattern: Any) -> str:
    if _class_named("re.compile")(pattern.pattern) != pattern:
        raise ValueError("its flags would be lost, unless they are inline as in (?i)")
    if not isinstance(pattern.pattern, str):
        raise ValueError("it matches bytes")
    return pattern.pattern


def _read_fraction(cls: Any, text: Any) -> Any:
    if len(str(text).lower().partition("e")[2].lstrip("+-")) > 4:
        raise ValueError("its exponent is too large")
    return cls(text)


_PATH = TextForm("data/train")
TEXT_FORMS = {
    "pathlib.Path": _PATH,
    "pathlib.PosixPath": _PATH,
    "pathlib.WindowsPath": _PATH,
    "pathlib.PurePath": _PATH,
    "pathlib.PurePosixPath": _PATH,
    "pathlib.PureWindowsPath": _PATH,
    "os.PathLike": TextForm(
        _PATH.example,
        lambda _, text: _class_named("pathlib.Path")(text),
        lambda path: str(path.__fspath__()),
    ),
    "datetime.date": TextForm("2024-01-31", _read_iso, _write_iso),
    "datetime.datetime": TextForm(
        "2024-01-31T12:30:00", _read_iso, _write_iso, ("date",)
    ),
    "datetime.time": TextForm("12:30:00", _read_iso, _write_iso),
    "datetime.timedelta": TextForm("1:30:00", _read_duration),
    "zoneinfo.ZoneInfo": TextForm("Europe/Paris"),
    "builtins.complex": TextForm("1+2j", also_reads=("int", "float")),
    "decimal.Decimal": TextForm("1.10", also_reads=("int",)),
    "fractions.Fraction": TextForm("1/3", _read_fraction, also_reads=("int",)),
    "uuid.UUID": TextForm("12345678-1234-5678-1234-567812345678"),
    "re.Pattern": TextForm(
        "[a-z]+", lambda _, text: _class_named("re.compile")(text), _write_pattern
    ),
    "ipaddress.IPv4Address": TextForm("192.0.2.1"),
    "ipaddress.IPv6Address": TextForm("2001:db8::1"),
    "ipaddress.IPv4Network": TextForm("192.0.2.0/24"),
    "ipaddress.IPv6Network": TextForm("2001:db8::/32"),
}
"""By name, so that the build knows them too, and none is imported before it is used."""


def _class_named(name: str) -> Any:
    module, _, attribute = name.partition(".")
    return getattr(importlib.import_module(module), attribute)


def text_name(cls: type) -> str | None:
    """Its name in `TEXT_FORMS`, or that of its nearest ancestor there."""
    for each in cls.__mro__:
        name = f"{each.__module__.partition('.')[0]}.{each.__name__}"
        if name in TEXT_FORMS:
            return name
    return None


def is_text_for(cls: type, data: Any) -> bool:
    """Whether `read_text` is the way from this data to that class."""
    name = text_name(cls)
    if name is None:
        return False
    return type(data) is str or type(data).__name__ in TEXT_FORMS[name].also_reads


def read_text(cls: type, data: Any) -> Any:
    """The value that the text stands for. Raises ValueError."""
    try:
        return TEXT_FORMS[text_name(cls) or ""].read(cls, data)
    except Exception as error:  # each of these classes has an error of its own
        raise ValueError(str(error)) from None


def write_text(cls: type, value: Any, path: str) -> str:
    """The text that `read_text` turns into the value."""
    try:
        return TEXT_FORMS[text_name(cls) or ""].write(value)
    except ValueError as error:
        raise TypeError(f"{path}: {value!r} has no JSON form: {error}") from None


def read_named_text(content: list[Any]) -> Any:
    """The value of a name in `TEXT_FORMS` and a text."""
    name, text = content
    if name not in TEXT_FORMS or type(text) is not str:
        raise ValueError(f"it takes one of {', '.join(TEXT_FORMS)}, and text")
    return read_text(_class_named(name), text)
