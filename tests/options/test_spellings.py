"""Settings as people type them, through the real parsers."""

import datetime as dt
import json
import math
import re
import tomllib
from decimal import Decimal
from fractions import Fraction
from ipaddress import IPv4Address
from pathlib import Path, PurePosixPath
from uuid import UUID

import numpy as np
import pytest
import yaml

from extgen import Shape
from extgen.options import Options, create_option, from_dict, to_dict

STUB = """
import datetime as dt
import enum
import os
import pathlib
import re
from collections.abc import Callable, Hashable, Mapping
from decimal import Decimal
from fractions import Fraction
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Literal, Optional
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from extgen import OptionsStub, RecordStub, Shape, Static

Folder = Annotated[Path, Static]
MaybePath = Optional[pathlib.Path]


class Mode(enum.Enum):
    ON = 1
    AUTO = 2


class Source(RecordStub):
    root: Folder
    scale: float = 1.0


class Adam(OptionsStub):
    eps: float = 0.0


class Run(OptionsStub):
    rate: float = 0.0
    steps: int = 0
    limit: int | None = None
    number: int | float = 0
    auto: float | Literal["auto"] = "auto"
    label: float | str = ""
    name: str = ""
    names: tuple[str, ...] = ()
    rates: tuple[float, ...] = ()
    either: tuple[float, ...] | tuple[str, ...] = ()
    pair: tuple[int, float] | None = None
    schedule: Mapping[int, float] = {}
    by_name: Mapping[str, float] = {}
    weights: NDArray[np.float32] | None = None
    counts: NDArray[np.int64] | None = None
    words: NDArray[np.str_] | None = None
    array: np.ndarray | None = None
    shape: Shape = Shape()
    on: bool = False
    switch: Literal["on", "off"] = "on"
    mode: Mode = Mode.AUTO
    adam: Adam
    spares: tuple[Adam, ...] = ()
    source: Source | None = None
    data: Folder = Path()
    inside: Annotated[Path | None, Static] = None
    outside: Folder | None = None
    aliased: Annotated["MaybePath", Static] = None
    text_or_path: Annotated[str | Path, Static] = ""
    path_or_text: Folder | str = ""
    like: Annotated[os.PathLike[str], Static] = Path()
    each: tuple[Folder, ...] = ()
    whole: Annotated[tuple[Path, ...], Static] = ()
    unique: Annotated[frozenset[Path], Static] = frozenset()
    mounts: Mapping[str, Folder] = {}
    day: Annotated[dt.date | None, Static] = None
    moment: Annotated[dt.datetime | None, Static] = None
    clock: Annotated[dt.time | None, Static] = None
    wait: Annotated[dt.timedelta, Static] = dt.timedelta()
    when: Annotated[dt.date, Static] | Folder | None = None
    price: Annotated[Decimal, Static] = Decimal()
    share: Annotated[Fraction, Static] = Fraction()
    gain: Annotated[complex, Static] = 0j
    key: Annotated[UUID | None, Static] = None
    host: Annotated[IPv4Address | None, Static] = None
    pattern: Annotated[re.Pattern[str] | None, Static] = None
    decay: Annotated[float, Static] = 0.0
    kind: Annotated[Mode, Static] = Mode.AUTO
    anything: Annotated[Hashable, Static] = None
    hook: Annotated[Callable[[int], int] | None, Static] = None
"""
YAML, TOML, JSON = yaml.safe_load, tomllib.loads, json.loads
DAY = dt.date(2024, 1, 31)


@pytest.fixture(scope="module")
def run(build_once):
    return build_once(STUB)


def assert_same(options, expected):
    assert options == expected and repr(options) == repr(expected)


def through_json(options):
    data = json.loads(json.dumps(to_dict(options), allow_nan=False))
    return from_dict(type(options), data)


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (YAML, "rate: 3e-4", 3e-4),
        (YAML, "rate: 1.5E3", 1500.0),
        (YAML, "rate: -.5", -0.5),
        (YAML, "rate: -inf", -math.inf),
        (YAML, "steps: 1e6", 10**6),
        (YAML, "steps: 2.5e3", 2500),
        (YAML, "steps: 1.0e+6", 10**6),
        (YAML, "steps: 1e23", 10**23),
        (TOML, "steps = 1e6", 10**6),
        (JSON, '{"limit": 1e6}', 10**6),
        (YAML, "limit: 1e6", 10**6),
        (YAML, "number: 1e6", 1e6),
        (TOML, "number = 1e6", 1e6),
        (YAML, "auto: 3e-4", 3e-4),
        (YAML, "label: 3e-4", "3e-4"),
        (YAML, "name: 1e6", "1e6"),
        (YAML, "either: [3e-4]", ("3e-4",)),
        (YAML, "anything: 3e-4", "3e-4"),
        (YAML, "words: [3e-4]", ["3e-4"]),
        (YAML, "rates: [1e-3, 0.1, 1]", (1e-3, 0.1, 1.0)),
        (YAML, "pair: [1e3, 1e3]", (1000, 1e3)),
        (YAML, "schedule: {0: 1e-3, 1e4: 1e-4}", {0: 1e-3, 10000: 1e-4}),
        (TOML, "schedule = {0 = 1e-3, 1000 = 1e-4}", {0: 1e-3, 1000: 1e-4}),
        (JSON, '{"schedule": {"10": 1}}', {10: 1.0}),
        (YAML, "by_name: {1e3: 1e3}", {"1e3": 1e3}),
        (YAML, "weights: [[1e-3, 1], [2e-3, 0.5]]", [[1e-3, 1], [2e-3, 0.5]]),
        (YAML, "weights: 1e-3", 1e-3),
        (YAML, "counts: [1e3, 5]", [1000, 5]),
        (TOML, "counts = [1e3, 5]", [1000, 5]),
        (YAML, "array: [1e-3, 0.5]", [1e-3, 0.5]),
        (YAML, "shape: [1e3, n, null]", Shape(1000, "n", None)),
        (YAML, "decay: 1e-2", 0.01),
        (YAML, "data: /data", Path("/data")),
        (YAML, "data: 1e6", Path("1e6")),
        (TOML, "inside = '/data'", Path("/data")),
        (YAML, "inside:", None),
        (YAML, "outside: /data", Path("/data")),
        (YAML, "outside: null", None),
        (YAML, "aliased: /data", Path("/data")),
        (YAML, "like: /data", Path("/data")),
        (YAML, "text_or_path: /data", "/data"),
        (YAML, "path_or_text: /data", "/data"),
        (YAML, "each: [a, b]", (Path("a"), Path("b"))),
        (YAML, "whole: [a, b]", (Path("a"), Path("b"))),
        (YAML, "unique: [a]", frozenset([Path("a")])),
        (YAML, "mounts: {a: /a}", {"a": Path("/a")}),
        (YAML, "day: 2024-01-31", DAY),
        (JSON, '{"day": "2024-01-31"}', DAY),
        (JSON, '{"when": "2024-01-31"}', DAY),
        (JSON, '{"when": "latest"}', Path("latest")),
        (TOML, "moment = 2024-01-31", dt.datetime(2024, 1, 31)),
        (YAML, "moment: 2024-01-31 12:30", dt.datetime(2024, 1, 31, 12, 30)),
        (TOML, "clock = 12:30:00", dt.time(12, 30)),
        (YAML, "wait: '1:30:00'", dt.timedelta(minutes=90)),
        (YAML, "price: '1.10'", Decimal("1.10")),
        (YAML, "price: 3", Decimal(3)),
        (YAML, "share: 1/3", Fraction(1, 3)),
        (YAML, "gain: 1+2j", 1 + 2j),
        (YAML, f"key: {UUID(int=7)}", UUID(int=7)),
        (YAML, "host: 192.0.2.1", IPv4Address("192.0.2.1")),
        (YAML, "pattern: (?i)a+", re.compile("(?i)a+")),
    ],
)
def test_the_value_that_was_meant(run, parse, text, value):
    (name,) = data = parse(text)
    options = from_dict(run.Run, data)
    assert_same(options, run.Run(**{name: value}))
    assert_same(through_json(options), options)


def test_inside_nested_options_and_records(run):
    text = """
    adam: {eps: 1e-8}
    spares: [{eps: 1e-7}]
    source: {root: /data, scale: 1e3}
    kind: 'ON'
    """
    expected = run.Run(
        adam=run.Adam(eps=1e-8),
        spares=[run.Adam(eps=1e-7)],
        source=run.Source(Path("/data"), 1e3),
        kind=run.Mode.ON,
    )
    assert_same(from_dict(run.Run, YAML(text)), expected)
    assert to_dict(expected)["source"] == {"root": "/data", "scale": 1e3}


@pytest.mark.parametrize(
    ("text", "message", "corrected"),
    [
        ("name: no", "no, off or false as False; put it in quotes", "name: 'no'"),
        ("name: 1.10", "1.10, .* a number; put it in quotes", "name: '1.10'"),
        ("name: 2024-01-31", "a date .* put it in quotes", "name: '2024-01-31'"),
        ("name: null", "null, .* put it in quotes", "name: 'null'"),
        ("names: [se, no]", r"names\[1\]: .* in quotes", "names: [se, 'no']"),
        ("words: [se, no]", r"words\[1\]: .* in quotes", "words: [se, 'no']"),
        ("by_name: {no: 1}", "a key of Run.by_name: .* quotes", "by_name: {'no': 1}"),
        ("switch: off", "as False; put it in quotes", "switch: 'off'"),
        ("mode: ON", "as True; put it in quotes", "mode: 'ON'"),
        ("on: true", "no option True: YAML .* in quotes", "'on': true"),
        ("data: 2024", "expected Path, got int .* in quotes", "data: '2024'"),
        ("outside: 2024-01-31", "a date .* in quotes", "outside: '2024-01-31'"),
        ("clock: 12:30", "12:30 is read as a number; put", "clock: '12:30'"),
        ("price: 1.10", "a number; put it in quotes", "price: '1.10'"),
        ("rate: '0.5'", "it is text; write 0.5 without quotes", "rate: 0.5"),
        ("steps: 09", "it is text; write 9 without quotes", "steps: 9"),
        ("'on': 'false'", "write true or false, without quotes", "'on': false"),
        ("limit: None", "write null, without quotes", "limit: null"),
        ("adam:", "write {} for an empty section", "adam: {}"),
        ("steps: 1.0e+23", "lost digits; write all its digits", f"steps: {10**23}"),
        ("wait: 5m", 'write it as in "1:30:00"', "wait: '1:30:00'"),
        ("day: 31/01/2024", 'write it as in "2024-01-31"', "day: 2024-01-31"),
        ("steps: 1e-3", "expected int, got str '1e-3'", "steps: 1e3"),
        ("steps: 1.5", "expected int, got float", "steps: 1"),
        ("rate: 1e999", "expected float, got str", "rate: 1e99"),
        ("steps: 1e999999999", "expected int, got str", "steps: 1e9"),
        ("share: 1e999999999", 'write it as in "1/3"', "share: 1/3"),
        ("schedule: {1000: 1, 1e3: 2}", "1000 comes twice", "schedule: {1e3: 2}"),
        ("", "an empty file, so pass `data or {}`", "{}"),
    ],
)
def test_the_cause_is_named(run, text, message, corrected):
    with pytest.raises((TypeError, ValueError), match=message):
        from_dict(run.Run, YAML(text))
    assert to_dict(from_dict(run.Run, YAML(corrected))).keys() == YAML(corrected).keys()


def test_static_values_are_written_as_text(run):
    options = run.Run(data=Path("a"), outside=Path("b"), whole=(Path("c"),), day=DAY)
    expected = {"data": "a", "outside": "b", "whole": ["c"], "day": "2024-01-31"}
    assert to_dict(options) == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("text_or_path", Path("a")),
        ("path_or_text", Path("a")),
        ("when", Path("2024-01-31")),
        ("day", dt.datetime(2024, 1, 31, 1)),
        ("moment", dt.datetime(2024, 1, 31, tzinfo=dt.UTC)),
        ("wait", dt.timedelta(days=-2, microseconds=1)),
        ("anything", (Path("a"), PurePosixPath("b"), DAY, Decimal("1.10"))),
        # A static field holds these too, whatever its annotation says.
        ("data", None),
        ("data", "only text"),
        ("data", 5),
        ("outside", 5),
        ("decay", "high"),
        ("decay", np.float32(2)),
        ("whole", (1, 2)),
    ],
)
def test_awkward_static_values_come_back(run, name, value):
    options = run.Run(**{name: value})
    assert_same(through_json(options), options)


def test_text_that_would_lose_something_is_not_written(run):
    options = run.Run(pattern=re.compile("a", re.IGNORECASE))
    assert "$saved" in to_dict(options)["pattern"]
    assert_same(through_json(options), options)


def test_hand_written_options():
    class Own(Options):
        rate = create_option("rate", float, "")
        steps = create_option("steps", int | None, "")
        day = create_option("day", dt.date, "")
        extra = create_option("extra", dict, "")

    data = YAML("{rate: 3e-4, steps: 1e6, day: '2024-01-31', extra: {a: 1e3}}")
    expected = Own(rate=3e-4, steps=10**6, day=DAY, extra={"a": "1e3"})
    assert_same(from_dict(Own, data), expected)
