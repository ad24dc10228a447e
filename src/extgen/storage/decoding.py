"""Checks a tree of JSON and reads it as stored values, looking up no class."""

import base64
import math
import re
import reprlib
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from extgen.convert.anonymous import Origin
from extgen.runtime.interface import FormatError, FrozenMapping, Shape
from extgen.storage.array_bytes import array_over, has_valid_text
from extgen.storage.dtype_names import decode_dtype
from extgen.storage.encoding import FACTORIES, MOST_LEVELS, RECORD_NAMES
from extgen.storage.header import FORMAT
from extgen.storage.named_tuples import are_field_names
from extgen.storage.standard_values import decode_standard
from extgen.storage.stored import (
    StoredArray,
    StoredDeque,
    StoredEnum,
    StoredForeign,
    StoredKeys,
    StoredMapping,
    StoredNamedTuple,
    StoredNode,
    StoredOpaque,
    StoredPacked,
    StoredSet,
)

ArrayReader: TypeAlias = Callable[[list[Any], str | None], StoredArray]
"""Reads what follows the tag of an array's node, given the implementation of its keys."""

# Where a node stands: the tags "list" and "dict" are only outside records, arrays never in keys.
_OUTSIDE, _IN_RECORD, _STATIC = range(3)
_MAPPING_CLASSES = {name: cls for cls, name in RECORD_NAMES.items() if cls is not list}
_FLOAT = re.compile(r"nan|-?(inf|\d+(\.\d+)?(e[-+]?\d+)?)", re.ASCII)


def decode_tree(
    tree: Any, read_array: ArrayReader | None = None, format: int = FORMAT
) -> Any:
    """The stored value that a tree describes. Without a reader, it has no arrays."""
    return _Decoder(read_array, format).node(tree, _OUTSIDE, 0)


def malformed(tree: Any) -> FormatError:
    """The error for a node that the format does not allow."""
    return FormatError(f"its tree is damaged at {reprlib.repr(tree)}")


def stored_array(kind: Any, implementation: str | None) -> StoredArray:
    """What an `ArrayReader` gives for an array that has this `shape` and `dtype`."""
    if implementation is None:
        return StoredArray(kind)
    if kind.dtype != np.dtype("<u4") or kind.shape == ():
        raise FormatError("its tree is damaged: random keys are rows of uint32")
    return StoredKeys(kind, implementation)


class _Decoder:
    def __init__(self, read_array: ArrayReader | None, format: int) -> None:
        self.read_array = read_array
        self.format = format

    def node(self, tree: Any, place: int, depth: int) -> Any:
        if depth > MOST_LEVELS:
            raise FormatError(f"its tree is nested more than {MOST_LEVELS} levels deep")
        if tree is None or type(tree) in (bool, int, str):
            return tree
        inner = depth + 1
        match tree:
            case ["array", *rest] if place != _STATIC and self.read_array:
                return self.read_array(rest, None)
            case ["record", "<list>", [], [["items", ["tuple", [*items]]]]] if (
                place == _IN_RECORD
            ):
                return [self.node(item, place, inner) for item in items]
            case ["record", str(name), [], [["items", ["mapping", _] as mapping]]] if (
                place == _IN_RECORD and name in _MAPPING_CLASSES
            ):
                return StoredMapping(
                    self.node(mapping, place, depth).pairs, _MAPPING_CLASSES[name]
                )
            case ["record", *_]:
                return self._record(tree, max(place, _IN_RECORD), inner)
            case ["tuple", [*items]]:
                return tuple([self.node(item, place, inner) for item in items])
            case ["list", [*items]] if place == _OUTSIDE:
                return [self.node(item, place, inner) for item in items]
            case ["frozenset", [*items]]:
                return StoredSet([self.node(item, _STATIC, inner) for item in items])
            case ["mapping" | "dict" as tag, [*pairs]] if _are_pairs(pairs) and (
                tag == "mapping" or place == _OUTSIDE
            ):
                cls = FrozenMapping if tag == "mapping" else dict
                return StoredMapping(self._pairs(pairs, place, inner), cls)
            case ["composite", str(name), static, [*items]]:
                leaves = tuple([self.node(item, place, inner) for item in items])
                if all(isinstance(leaf, StoredArray) for leaf in leaves):
                    fields = {
                        "static": self.node(static, _STATIC, inner),
                        "leaves": leaves,
                    }
                    return StoredNode(Origin("composite", name), fields)
            case ["packed", record] if place != _STATIC:
                return StoredPacked(self._record(record, _IN_RECORD, inner))
        if self.format > 1 and (stored := self._newer(tree, place, inner)):
            return stored
        try:
            value = _scalar(tree, self.format)
            if place == _STATIC:
                hash(value)
        except FormatError:
            raise
        except (TypeError, ValueError, ArithmeticError):
            raise malformed(tree) from None
        return value

    def _newer(self, tree: Any, place: int, depth: int) -> Any:
        """The stored value for a tag that came with format 2; None for any other."""
        match tree:
            case ["namedtuple", str(name), [*pairs]] if _are_pairs(pairs):
                if are_field_names([field for field, _ in pairs]):
                    fields = {n: self.node(item, place, depth) for n, item in pairs}
                    return StoredNamedTuple(name, fields)
            case ["opaque", str(name)]:
                return StoredOpaque(name)
            case _ if place == _STATIC:
                pass
            case ["keys", str(name), ["array", *rest]] if self.read_array:
                return self.read_array(rest, name)
            case ["counter", [*pairs]] if _are_pairs(pairs):
                return StoredMapping(self._pairs(pairs, place, depth), Counter)
            case ["defaultdict", None | str() as name, [*pairs]] if _are_pairs(pairs):
                if name is None or name in FACTORIES:
                    decoded = self._pairs(pairs, place, depth)
                    return StoredMapping(
                        decoded, defaultdict, FACTORIES.get(name or "")
                    )
            case ["deque", None | int() as maxlen, [*items]]:
                if maxlen is None or len(items) <= maxlen <= sys.maxsize:
                    items = [self.node(item, place, depth) for item in items]
                    return StoredDeque(items, maxlen)
            case ["node", str(name), static, [*pairs]] if _are_pairs(pairs):
                static = self.node(static, _STATIC, depth)
                return StoredForeign(name, static, self._pairs(pairs, place, depth))
        return None

    def _pairs(self, pairs: list[Any], place: int, depth: int) -> list[tuple[Any, Any]]:
        return [
            (self.node(key, _STATIC, depth), self.node(item, place, depth))
            for key, item in pairs
        ]

    def _record(self, tree: Any, place: int, depth: int) -> StoredNode:
        match tree:
            case ["record", str() | None as name, [*bases], [*pairs]] if _are_pairs(
                pairs
            ):
                names = [pair[0] for pair in pairs]
                all_text = all(type(each) is str for each in (*names, *bases))
                if all_text and len(set(names)) == len(names):
                    origin = (
                        None if name is None else Origin("record", name, tuple(bases))
                    )
                    return StoredNode(
                        origin, {n: self.node(v, place, depth) for n, v in pairs}
                    )
        raise malformed(tree)


def _are_pairs(items: list[Any]) -> bool:
    return all(type(item) is list and len(item) == 2 for item in items)


def _scalar(tree: Any, format: int = 1) -> Any:
    match tree:
        case ["float", str(text)]:
            return _float(text)
        case ["int", str(digits)]:
            return int(digits, 16)
        case ["complex", str(real), str(imaginary)]:
            return complex(_float(real), _float(imaginary))
        case ["bytes", str(text)]:
            return base64.b64decode(text, validate=True)
        case ["str", str(text)]:
            return base64.b64decode(text, validate=True).decode(
                "utf-8", "surrogatepass"
            )
        case ["shape", [*sizes]]:
            return Shape(*[... if size == "..." else size for size in sizes])
        case ["enum", str(name), str(member)]:
            return StoredEnum(name, member)
        case ["enum", str(name), [*parts]] if all(type(p) in (str, int) for p in parts):
            return StoredEnum(name, tuple(parts))
        case ["dtype", written]:
            return decode_dtype(written)
        case ["scalar", written, str(text)]:
            dtype, data = decode_dtype(written), base64.b64decode(text, validate=True)
            if len(data) == dtype.itemsize and not (dtype.hasobject or dtype.shape):
                array = array_over(np.frombuffer(data, np.uint8), (), dtype)
                if has_valid_text(array):
                    repr(array[()])  # which fails for a date that has no unit
                    return array[()]
    if format > 1:
        return decode_standard(tree, _scalar)
    raise ValueError


def _float(text: str) -> float:
    if not _FLOAT.fullmatch(text):
        raise ValueError
    return math.nan if text == "nan" else float(text)
