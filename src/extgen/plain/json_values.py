"""JSON forms that need no declared type to be read back.

What JSON lacks is an object with one tag, such as `{"$bytes": "aGk="}`. A mapping with
a key that starts with `$` is itself tagged, so a tag is never a user's key.
"""

import base64
import math
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from extgen.backends.rare_dtypes import dtype_named
from extgen.plain.text_forms import read_named_text, text_name, write_text
from extgen.runtime.interface import (
    FrozenMapping,
    Shape,
    describe,
    is_array,
    is_node,
    to_numpy,
)
from extgen.storage.encoding import FACTORIES
from extgen.storage.loading import loads
from extgen.storage.saving import dumps

Step = Callable[[Any, str], Any]
"""Writes or reads one value, given its place."""

_COLLECTIONS: dict[type, str] = {tuple: "$tuple", set: "$set", frozenset: "$frozenset"}


def write_value(value: Any, path: str, write_item: Step | None = None) -> Any:
    """The JSON form of a value that has no declared type. `write_item` gives its parts'."""
    kind, write_item = type(value), write_item or write_value
    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return value if math.isfinite(value) else {"$float": repr(value)}
    if kind is bytes:
        return {"$bytes": _base64(value)}
    if kind is complex:
        return {"$complex": repr(value)}
    if kind is Shape:
        return {"$shape": write_dimensions(value)}
    if kind is list or kind in _COLLECTIONS:
        items = [write_item(item, f"{path}[{i}]") for i, item in enumerate(value)]
        if kind is list:
            return items
        return {_COLLECTIONS[kind]: items if kind is tuple else sorted(items, key=repr)}
    if kind is dict or kind is FrozenMapping:
        data = write_mapping(value, path, write_item, write_item)
        return data if kind is dict else {"$frozen": data}
    if isinstance(value, np.dtype):
        return {"$dtype": write_dtype(value, path)}
    if isinstance(value, np.generic):
        return {"$scalar": write_item(np.asarray(value), path)}
    if is_array(value) and not (array := to_numpy(value)).dtype.hasobject:
        dtype = write_dtype(array.dtype, path)
        return {"$array": [dtype, list(array.shape), _base64(array.tobytes())]}
    if (name := text_name(kind)) and name.endswith(f".{kind.__name__}"):
        name = "pathlib.Path" if isinstance(value, Path) else name  # on any system
        return {"$text": [name, write_item(write_text(kind, value, path), path)]}
    if is_node(value):
        return write_saved(dumps(value))
    raise TypeError(
        f"{path}: {describe(value)} has no JSON form that can be read back; "
        "unset the option, or give it a type that has one"
    )


def write_collection(value: Any, path: str, write_item: Step) -> Any:
    """The form of one of the containers in `collections`; None for any other value."""
    kind = type(value)
    if kind is OrderedDict or kind is Counter:
        tag = "$counter" if kind is Counter else "$ordered"
        return {tag: write_item(dict(value), path)}
    if kind is deque:
        return {"$deque": [write_item(list(value), path), value.maxlen]}
    if kind is defaultdict and value.default_factory in (None, *FACTORIES.values()):
        name = value.default_factory and value.default_factory.__name__
        return {"$defaultdict": [name, write_item(dict(value), path)]}
    return None


def write_code_points(text: str) -> Any:
    """The form of text that UTF-8 cannot hold, such as an undecodable file name."""
    return {"$str": [*map(ord, text)]}


def write_saved(content: bytes) -> Any:
    """The form of what `dumps` gave."""
    return {"$saved": _base64(content)}


def read_value(data: Any, path: str, read_item: Step | None = None) -> Any:
    """The inverse of `write_value`. Anything that is not JSON is left as it is."""
    read_item = read_item or read_value
    if type(data) is list:
        return [read_item(item, f"{path}[{i}]") for i, item in enumerate(data)]
    if type(data) is not dict:
        return data
    tag = json_tag(data)
    if tag not in _READERS:
        return read_mapping(data, path, read_item, read_item)
    content = read_item(data[tag], path)
    if tag in _COLLECTIONS.values() and isinstance(content, str | dict):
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
    if type(data) is dict and len(data) == 1:
        (key,) = data
        if _is_tag(key):
            return str(key)
    return None


def _is_tag(key: object) -> bool:
    return isinstance(key, str) and key.startswith("$")


def write_mapping(
    mapping: Mapping[Any, Any], path: str, write_key: Step, write_item: Step
) -> Any:
    """A JSON object if the keys allow it, and otherwise tagged pairs."""
    pairs = [
        [write_key(key, f"a key of {path}"), write_item(item, f"{path}[{key!r}]")]
        for key, item in mapping.items()
    ]
    if all(type(key) is str and not _is_tag(key) for key, _ in pairs):
        return dict(pairs)
    return {"$items": pairs}


def read_mapping(
    data: Mapping[Any, Any], path: str, read_key: Step, read_item: Step
) -> dict[Any, Any]:
    """The inverse of `write_mapping`."""
    pairs = data["$items"] if json_tag(data) == "$items" else [*map(list, data.items())]
    if type(pairs) is not list or any(
        type(pair) is not list or len(pair) != 2 for pair in pairs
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
        result[key] = read_item(item, f"{path}[{key!r}]")
    return result


def write_dimensions(shape: Shape) -> list[Any]:
    """A shape as a list."""
    return ["..." if each is ... else each for each in shape]


def read_dimensions(data: list[Any]) -> list[Any]:
    """The dimensions that `write_dimensions` wrote."""
    return [... if type(each) is str and each == "..." else each for each in data]


def write_dtype(dtype: np.dtype[Any], path: str) -> Any:
    """A dtype's name, or NumPy's description of a structured one."""
    if dtype.names is not None:
        return write_value(dtype_to_descr(dtype), path)
    return str(dtype) if dtype.kind in "biufcV" else dtype.str


def read_dtype(description: Any) -> np.dtype[Any]:
    """The dtype of a name or a description."""
    if not isinstance(description, str):
        return descr_to_dtype(description)
    try:
        return dtype_named(description)
    except SyntaxError as error:  # NumPy parses a name that has commas
        raise TypeError(f"{description!r} is not a dtype") from error


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode("ascii")


def _read_bytes(text: str) -> bytes:
    return base64.b64decode(text, validate=True)


def _read_array(content: list[Any]) -> np.ndarray[Any, Any]:
    dtype, shape, text = content
    return np.frombuffer(_read_bytes(text), read_dtype(dtype)).reshape(shape).copy()


def _read_saved(text: str) -> Any:
    return loads(_read_bytes(text))


_READERS: dict[str | None, Callable[[Any], Any]] = {
    "$array": _read_array,
    "$bytes": _read_bytes,
    "$complex": complex,
    "$counter": Counter,
    "$defaultdict": lambda pair: defaultdict(pair[0] and FACTORIES[pair[0]], pair[1]),
    "$deque": lambda pair: deque(*pair),
    "$dtype": read_dtype,
    "$float": float,
    "$frozen": FrozenMapping,
    "$frozenset": frozenset,
    "$ordered": OrderedDict,
    "$saved": _read_saved,
    "$scalar": lambda array: np.asarray(array)[()],
    "$set": set,
    "$shape": lambda dimensions: Shape(*read_dimensions(dimensions)),
    "$str": lambda code_points: "".join(map(chr, code_points)),
    "$text": read_named_text,
    "$tuple": tuple,
}
