"""Colour and progress, shown on a terminal only."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Literal, TextIO, TypeVar

_T = TypeVar("_T")

Style = Literal["bold", "red", "green", "yellow", "cyan"]
_CODES = {"bold": "1", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}

_PATIENCE_SECONDS = 0.5  # work that ends sooner shows no bar
_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 24


def paint(text: str, style: Style, stream: TextIO) -> str:
    """Colour text if the stream that it is meant for wants colour."""
    if not _is_terminal(stream) or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m"


def with_progress(results: Iterable[_T], total: int, label: str) -> Iterator[_T]:
    """Pass results through, under a bar on standard error if they are slow to come."""
    stream = sys.stderr
    if not _is_terminal(stream):
        yield from results
        return
    next_draw = time.monotonic() + _PATIENCE_SECONDS
    line = ""
    try:
        for done, result in enumerate(results, start=1):
            if done < total and time.monotonic() >= next_draw:
                bar = "#" * (_BAR_WIDTH * done // total)
                line = f"{label} [{bar:.<{_BAR_WIDTH}}] {done}/{total}"
                print(f"\r{line}", end="", file=stream, flush=True)
                next_draw = time.monotonic() + _REDRAW_SECONDS
            yield result
    finally:
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=stream, flush=True)


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"
