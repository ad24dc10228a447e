"""JSON that every parser reads alike."""

import json
from typing import Any

from extgen.runtime.interface import FormatError


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) != len(pairs):
        raise ValueError("a key is repeated")
    return result


_PARSER = json.JSONDecoder(object_pairs_hook=_object)
write_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode
"""Compact ASCII JSON."""


def parse_json(text: str | bytes, what: str) -> Any:
    """Parse untrusted JSON, refusing a repeated key. `what` names it in errors."""
    try:
        return _PARSER.decode(text if isinstance(text, str) else text.decode("utf-8"))
    except RecursionError:
        raise FormatError(f"{what} is nested too deeply") from None
    except ValueError as error:
        raise FormatError(f"{what} is damaged: {error}") from None
