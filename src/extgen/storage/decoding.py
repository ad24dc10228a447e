"""Checks a tree of JSON and reads it as stored values, looking up no class."""

import reprlib
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from extgen.convert.anonymous import Origin
from extgen.runtime.interface import FormatError, FrozenMapping
from extgen.static_values import from_base64, read_node
from extgen.storage.array_bytes import array_over, has_valid_text
from extgen.storage.dtype_names import decode_dtype
from extgen.storage.encoding import MOST_LEVELS, RECORD_NAMES
from extgen.storage.header import FORMAT, FORMAT_OF_TAG
from extgen.storage.named_tuples import are_field_names, stand_in
from extgen.storage.stored import (
    FACTORIES,
    StoredArray,
    StoredEnum,
    StoredNode,
    StoredOpaque,
)

ArrayReader: TypeAlias = Callable[[list[Any]], StoredArray | None]
"""Reads what follows the tag of an array's node; None if that is malformed."""

# Where a node stands: the tags "list" and "dict" are only outside records, arrays never in keys.
_OUTSIDE, _IN_RECORD, _STATIC = range(3)
_IN_RECORDS = {
    (name, "tuple" if cls is list else "mapping"): cls
    for cls, name in RECORD_NAMES.items()
}


def decode_tree(
    tree: Any, read_array: ArrayReader | None = None, format: int = FORMAT
) -> Any:
    """The stored value that a tree describes. Without a reader, it has no arrays."""
    return _Decoder(read_array, format).node(tree, _OUTSIDE, 0)


def malformed(tree: Any) -> FormatError:
    """The error for a node that the format does not allow."""
    return FormatError(f"its tree is damaged at {reprlib.repr(tree)}")


class _Decoder:
    def __init__(self, read_array: ArrayReader | None, format: int) -> None:
        self.read_array, self.format = read_array, format

    def node(self, tree: Any, place: int, depth: int) -> Any:
        if depth > MOST_LEVELS:
            raise FormatError(f"its tree is nested more than {MOST_LEVELS} levels deep")
        if tree is None or type(tree) in (bool, int, str):
            return tree
        try:
            if type(tree) is not list or FORMAT_OF_TAG.get(tree[0], 1) > self.format:
                raise ValueError
            value = self._tagged(tree, place, depth + 1)
            if place == _STATIC:
                hash(value)
        except FormatError:
            raise
        except Exception:  # each class of the table has errors of its own
            raise malformed(tree) from None
        return value

    def _tagged(self, tree: list[Any], place: int, depth: int) -> Any:
        """Where only static values may stand, hashing refuses the other containers."""
        match tree:
            case ["array", *rest] if self.read_array:
                if stored := self.read_array(rest):
                    return stored
            case ["keys", str(name), ["array", *_] as words]:
                stored = self._tagged(words, place, depth)
                if stored.value.dtype == "<u4" and stored.value.shape != ():
                    stored.implementation = name
                    return stored
            case ["record", name, [], [["items", [tag, _] as items]]] if (
                place == _IN_RECORD and (name, tag) in _IN_RECORDS
            ):
                return _IN_RECORDS[name, tag](self._tagged(items, place, depth))
            case ["record", str() | None as name, [*bases], pairs]:
                fields = self._dict(pairs, max(place, _IN_RECORD), depth)
                if {*map(type, fields), *map(type, bases)} <= {str}:
                    origin = None if name is None else Origin("record", name, (*bases,))
                    return StoredNode(origin, fields)
            case ["packed", ["record", *_] as record] if place != _STATIC:
                node = self._tagged(record, _OUTSIDE, depth)
                return StoredNode(node.origin, node.fields, is_packed=True)
            case ["composite", str(name), static, [*items]]:
                leaves = tuple([self.node(item, place, depth) for item in items])
                if all(isinstance(leaf, StoredArray) for leaf in leaves):
                    fields = {"static": self.node(static, _STATIC, depth)}
                    fields["leaves"] = leaves
                    return StoredNode(Origin("composite", name), fields)
            case ["node", str(name), static, pairs] if place != _STATIC:
                fields = {"static": self.node(static, _STATIC, depth)}
                fields["children"] = FrozenMapping(self._dict(pairs, place, depth))
                return StoredNode(Origin("node", name), fields)
            case ["namedtuple", str(name), pairs]:
                fields = self._dict(pairs, place, depth)
                if are_field_names(list(fields)):
                    return stand_in(name, tuple(fields), fields.values())
            case ["tuple", [*items]]:
                return tuple([self.node(item, place, depth) for item in items])
            case ["list", [*items]] if place == _OUTSIDE:
                return [self.node(item, place, depth) for item in items]
            case ["frozenset", [*items]]:
                return frozenset([self.node(item, _STATIC, depth) for item in items])
            case ["deque", most, [*items]] if most is None or len(items) <= most:
                return deque([self.node(item, place, depth) for item in items], most)
            case ["dict", pairs] if place == _OUTSIDE:
                return self._dict(pairs, place, depth)
            case ["mapping" | "counter" as tag, pairs]:
                cls = FrozenMapping if tag == "mapping" else Counter
                return cls(self._dict(pairs, place, depth))
            case ["ordereddict", pairs] if place == _OUTSIDE:
                return OrderedDict(self._dict(pairs, place, depth))
            case ["defaultdict", name, pairs]:
                factory = None if name is None else FACTORIES[name]
                return defaultdict(factory, self._dict(pairs, place, depth))
            case ["opaque", str(name)]:
                return StoredOpaque(name)
            case ["enum", str(name), str(member)]:
                return StoredEnum(name, member)
            case ["enum", str(name), [*parts]] if {*map(type, parts)} <= {str, int}:
                return StoredEnum(name, tuple(parts))
            case ["dtype", written]:
                return decode_dtype(written)
            case ["scalar", written, str(text)]:
                dtype, data = decode_dtype(written), from_base64(text)
                if len(data) == dtype.itemsize and not (dtype.hasobject or dtype.shape):
                    array = array_over(np.frombuffer(data, np.uint8), (), dtype)
                    if has_valid_text(array):
                        repr(array[()])  # which fails for a date that has no unit
                        return array[()]
        return read_node(tree)

    def _dict(self, pairs: Any, place: int, depth: int) -> dict[Any, Any]:
        if type(pairs) is not list or not {*map(type, pairs)} <= {list}:
            raise ValueError
        items = {}
        for key, item in pairs:
            key = key if type(key) is str else self.node(key, _STATIC, depth)
            items[key] = self.node(item, place, depth)
        if len(items) < len(pairs):
            raise FormatError("its tree is damaged: a key or a field comes twice")
        return items
