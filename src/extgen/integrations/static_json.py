"""A layout's static part as JSON, for the saved programs of `torch.export` and `jax.export`.

Reading imports nothing: a class is looked up among the modules already loaded.
"""

import enum
import functools
import json
import sys
from typing import Any

from extgen.convert.cells import for_transforms
from extgen.runtime.interface import (
    BY_TAG,
    DictKeys,
    Exact,
    FieldName,
    FormatError,
    FrozenMapping,
    Keys,
    Snapshot,
    flatten_node,
    is_node,
    registry,
    unflatten_node,
)
from extgen.storage.decoding import decode_tree, malformed
from extgen.storage.encoding import Encoder
from extgen.storage.stored import is_generated

_COLLECTIONS: dict[str, Any] = {
    "tuple": tuple,
    "frozenset": frozenset,
    "mapping": FrozenMapping,
    "keys": Keys.of,
    "list": list,
    "dict": dict,
    "per sample": lambda parts: Snapshot(*parts),
    "shared": lambda items: for_transforms(Snapshot(() if items else None, (*items,))),
    "dict keys": lambda order: BY_TAG["dict"].split(dict.fromkeys(order))[1],
}
# A framework allows a class one name, so these are for good what stored programs hold.
_SAVED_UNDER = {
    "FrozenMapping": "frozen_mapping",
    **dict.fromkeys(["MixedTuple", "MixedMapping"], "frameworks.layouts"),
    **dict.fromkeys(["Branch", "KeyedBranch", "NamedBranch"], "frameworks.branches"),
}


def saved_name(cls: Any) -> str:
    """The name in an exported program. Unlike ours, it is one class's alone."""
    if cls in registry.composites or is_generated(cls):
        return f"extgen:{registry.name_of(cls)}"
    if cls.__module__ == "extgen" and cls.__name__ in _SAVED_UNDER:
        return f"extgen.runtime.{_SAVED_UNDER[cls.__name__]}.{cls.__name__}"
    return registry.default_name(cls)


def to_json(static: Any, owner: str) -> str:
    """The text for a static part of the class named `owner`."""
    return json.dumps(_encode(static, f"a static value of {owner}"))


def from_json(text: str) -> Any:
    """The inverse of `to_json`."""
    return _decode(json.loads(text))


def _encode(value: Any, place: str) -> list[Any]:
    def tagged(tag: str, items: Any) -> list[Any]:
        return [tag, *[_encode(item, place) for item in items]]

    kind = type(value)
    if kind is Exact:
        return tagged("exact", value)
    if kind in (tuple, list, frozenset):
        return tagged(kind.__name__, value)
    if kind is FrozenMapping:
        return tagged("mapping", value.items())
    if kind is dict:
        return tagged("dict", value.items())
    if kind is Snapshot and value.is_loose:  # a program may move rows, as a map may
        return tagged("shared", value.shared())
    if kind is Snapshot:
        return tagged("per sample", [value.shape, value.items])
    if kind is Keys:
        return tagged("keys", value.order)
    if kind is DictKeys and value.factory is None and not value.attributes:
        return tagged("dict keys", value.order)
    if kind is FieldName:
        return tagged("name", [str(value)])
    if isinstance(value, type):
        return ["class", value.__module__, value.__qualname__]
    if isinstance(value, enum.Enum):
        return tagged("enum", [kind, value.value if _is_flag(kind) else value.name])
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return tagged("namedtuple", [kind, *value])
    if is_node(value):
        return tagged("node", [kind, flatten_node(value)[1]])
    return ["scalar", Encoder().static(value, place, 0)]


def _is_flag(cls: type) -> bool:
    return issubclass(cls, enum.Flag)  # whose combinations have no member of their own


def _decode(tree: Any) -> Any:
    match tree:
        case ["scalar", scalar]:
            return decode_tree(scalar)
        case ["class", str(module), str(name)]:
            return _find_class(module, name)
    match [tree[0], *map(_decode, tree[1:])]:
        case ["exact", value, order]:
            return Exact(value, order)
        case ["name", name]:
            return FieldName(name)
        case [tag, *items] if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](items)
        case ["enum", cls, member] if issubclass(cls, enum.Enum):
            return cls(member) if _is_flag(cls) else cls[member]
        case ["namedtuple", cls, *items] if issubclass(cls, tuple):
            return cls._make(items)
        case ["node", cls, static]:
            return unflatten_node(cls, static, [])
    raise malformed(tree)


def _find_class(module: str, name: str) -> Any:
    try:
        return functools.reduce(getattr, name.split("."), sys.modules[module])
    except (KeyError, AttributeError):
        raise FormatError(
            f"the program uses the class {module}.{name}; import its module first"
        ) from None
