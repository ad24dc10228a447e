"""Gives each array's path a name that no other path has."""

import enum
import re
from collections.abc import Sequence
from typing import Any

from extgen.storage.header import METADATA
from extgen.storage.stored import StoredEnum

_ESCAPED = re.compile("[%#\0-\x1f\ud800-\udfff]")


def key_steps(keys: Sequence[Any], *, holds_only_arrays: bool) -> list[str]:
    """Each key or field name as one step of a tensor's name."""
    texts = [key if type(key) is str else _text(key) for key in keys]
    are_distinct = len(set(texts)) == len(texts)
    steps = []
    for position, (key, text) in enumerate(zip(keys, texts, strict=True)):
        if text is None or not (are_distinct or type(key) is str):
            steps.append(f"#{position}")
        else:
            # Where no step follows, dots are safe: a state dict keeps its own names.
            step = _ESCAPED.sub(_escape, text)
            steps.append(step if holds_only_arrays else step.replace(".", "%2E"))
    return steps


def tensor_name(steps: Sequence[str]) -> str:
    """The name of the array at the end of these steps."""
    name = ".".join(steps) if steps else "array"
    return "%5F" + name[1:] if name == METADATA else name


def _text(key: Any) -> str | None:
    if isinstance(key, enum.Enum):
        key = StoredEnum.of(key)
    if type(key) is StoredEnum:
        return key.name
    return str(key) if type(key) is int and abs(key) < 2**64 else None


def _escape(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode("utf-8", "surrogatepass"))
