"""JSON forms that need no declared type to be read back.

What JSON lacks is an object with one tag, such as `{"$bytes": "aGk="}`. A mapping with
a key that starts with `$` is itself tagged, so a tag is never a user's key.
"""

import contextlib
import math
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from extgen.backends.rare_dtypes import dtype_named
from extgen.runtime.interface import FrozenMapping, describe, format_path
from extgen.static_values import BY_TEXT, SURROGATE, TABLE, from_base64
from extgen.storage.loading import loads
from extgen.storage.stored import FACTORIES

Step = Callable[[Any, str], Any]
"""Writes or reads one value, given its place."""


def write_value(value: Any, path: str, write_item: Step | None = None) -> Any:
    """The form of a container or a static value; `NotImplemented` if it has none here."""
    kind, write_item = type(value), write_item or write_value
    if value is None or kind in (bool, int) or (kind is float and math.isfinite(value)):
        return value
    if kind is str and not SURROGATE.search(value):
        return value
    if kind in TABLE:
        if tagged := TABLE[kind].tagged:
            return {tagged.tag: tagged.write(value)}
        with contextlib.suppress(ValueError):
            return {"$text": write_value([*BY_TEXT.write(value)], path)}
    if kind in (list, tuple, set, frozenset):
        items = [write_item(x, f"{path}[{i}]") for i, x in enumerate(value)]
        items = items if kind in (list, tuple) else sorted(items, key=repr)
        return items if kind is list else {f"${kind.__name__}": items}
    if kind is dict:
        return write_mapping(value, path, write_item, write_item)
    if kind in _TAGS:
        return {_TAGS[kind]: write_item(dict(value), path)}
    if kind is deque:
        return {"$deque": [write_item(list(value), path), value.maxlen]}
    if kind is defaultdict and value.default_factory in (None, *FACTORIES.values()):
        name = value.default_factory and value.default_factory.__name__
        return {"$defaultdict": [name, write_item(dict(value), path)]}
    if isinstance(value, np.dtype) and (form := write_dtype(value)) is not None:
        return {"$dtype": form}
    if isinstance(value, np.generic):
        return {"$scalar": write_item(np.asarray(value), path)}
    return NotImplemented


def read_value(data: Any, path: str, read_item: Step | None = None) -> Any:
    """The inverse of `write_value`. Anything that is not JSON is left as it is."""
    read_item = read_item or read_value
    if type(data) is list:
        return [read_item(item, format_path(path, (i,))) for i, item in enumerate(data)]
    if type(data) is not dict:
        return data
    tag = json_tag(data)
    if tag not in _READERS:
        return read_mapping(data, path, read_item, read_item)
    content = read_item(data[tag], path)
    if tag in ("$tuple", "$set", "$frozenset") and isinstance(content, str | dict):
        raise damaged(tag, path, f"it takes a list, not {describe(content)}")
    try:
        return _READERS[tag](content)
    except (TypeError, ValueError, LookupError, OverflowError) as error:
        raise damaged(tag, path, error) from error


def damaged(tag: str | None, path: str, reason: object) -> ValueError:
    """The error for a tagged form that cannot be read."""
    return ValueError(f"{path}: its {tag!r} is damaged: {reason}")


def json_tag(data: Any) -> str | None:
    """The tag of a tagged form."""
    is_tagged = type(data) is dict and len(data) == 1 and _is_tag(*data)
    return str(*data) if is_tagged else None


def _is_tag(key: object) -> bool:
    return isinstance(key, str) and key.startswith("$")


def write_mapping(
    mapping: Mapping[Any, Any], path: str, write_key: Step, write_item: Step
) -> Any:
    """A JSON object if the keys allow it, and otherwise tagged pairs."""
    place, pairs = f"a key of {path}", []
    for key, item in mapping.items():
        pairs.append([write_key(key, place), write_item(item, f"{path}[{key!r}]")])
    if all(type(key) is str and not _is_tag(key) for key, _ in pairs):
        return dict(pairs)
    return {"$items": pairs}


def read_mapping(
    data: Mapping[Any, Any], path: str, read_key: Step, read_item: Step
) -> dict[Any, Any]:
    """The inverse of `write_mapping`."""
    pairs = data["$items"] if json_tag(data) == "$items" else [*map(list, data.items())]
    if type(pairs) is not list or any(
        type(x) is not list or len(x) != 2 for x in pairs
    ):
        raise ValueError(f"{path}: '$items' takes a list of [key, value] pairs")
    result = {}
    for given, item in pairs:
        key = read_key(given, f"a key of {path}")
        try:
            repeated = key in result
        except TypeError:
            raise TypeError(f"{path}: {describe(key)} cannot be a key") from None
        if repeated:
            raise ValueError(f"{path}: the key {key!r} comes twice")
        result[key] = read_item(item, format_path(path, (key,)))
    return result


def write_dtype(dtype: np.dtype[Any]) -> Any:
    """A dtype's name, or NumPy's description of a structured one; None if that is another."""
    with contextlib.suppress(TypeError, ValueError):
        name = str(dtype) if dtype.kind in "biufcV" else dtype.str
        description = name if dtype.names is None else dtype_to_descr(dtype)
        if not (dtype.subdtype or dtype.metadata) and read_dtype(description) == dtype:
            return write_value(description, "")
    return None


def read_dtype(description: Any) -> np.dtype[Any]:
    """The dtype of a name or a description."""
    if not isinstance(description, str):
        return descr_to_dtype(description)
    try:
        return dtype_named(description)
    except SyntaxError as error:  # NumPy parses a name that has commas
        raise TypeError(f"{description!r} is not a dtype") from error


_TAGS: Any = {FrozenMapping: "$frozen", OrderedDict: "$ordered", Counter: "$counter"}
_READERS: dict[str | None, Callable[[Any], Any]] = {
    **{row.tagged.tag: row.tagged.read for row in TABLE.values() if row.tagged},
    **{tag: cls for cls, tag in _TAGS.items()},
    **{f"${cls.__name__}": cls for cls in (tuple, set, frozenset)},
    "$defaultdict": lambda pair: defaultdict(pair[0] and FACTORIES[pair[0]], pair[1]),
    "$deque": lambda pair: deque(*pair),
    "$dtype": read_dtype,
    "$saved": lambda text: loads(from_base64(text)),
    "$scalar": lambda array: np.asarray(array)[()],
    "$text": lambda pair: BY_TEXT.read(*pair),
}
