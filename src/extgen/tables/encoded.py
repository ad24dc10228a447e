"""A value that Arrow has no type for, as bytes: the tree of `save`, then its arrays."""

import math
from typing import Any

import numpy as np

from extgen.convert.leaf_values import numpy_values, without_tensors
from extgen.runtime.interface import FormatError, Structure, wrong_type
from extgen.storage.array_bytes import array_over, has_valid_text, pieces_of
from extgen.storage.decoding import decode_tree
from extgen.storage.dtype_names import decode_dtype, encode_dtype
from extgen.storage.encoding import Encoder, Steps
from extgen.storage.stored import StoredArray
from extgen.storage.strict_json import parse_json, write_json

MARK = b"extgen:"
"""It starts each value, so that one is known when a tool has dropped the metadata."""


class _CellEncoder(Encoder):
    _in_record = True

    def __init__(self) -> None:
        self.data = bytearray()

    def part(
        self, leaves: list[Any], structure: Structure, path: str, steps: Steps
    ) -> Any:
        arrays = leaves if steps else without_tensors(leaves, structure, path)
        return super().part(arrays, structure, path, steps)

    def array(self, leaf: Any, steps: Steps) -> Any:
        array = numpy_values(leaf)
        node = ["array", list(array.shape), encode_dtype(array.dtype), len(self.data)]
        for piece in pieces_of(array):
            self.data += piece
        return node

    def outline(self, data: Any, path: str, depth: int) -> Any:
        raise wrong_type(
            path,
            "cannot be stored: only `load` with `like=` can rebuild this container",
            "use dicts, lists, tuples, named tuples or records",
            " ",
        )


def encode(value: Any, path: str, *, is_static: bool) -> bytes:
    """The bytes for a value. What `save` would refuse is refused."""
    encoder, is_static = _CellEncoder(), is_static or isinstance(value, np.generic)
    tree = encoder.static(value, path, 1) if is_static else encoder.value(value, path)
    data = b"\n" + encoder.data if encoder.data else b""
    return MARK + write_json(tree).encode() + data


def decode(cell: bytes) -> Any:
    """The stored value that `encode` gave these bytes for."""
    if not cell.startswith(MARK):
        raise FormatError("an encoded value is damaged: it lacks its mark")
    text, _, data = cell.removeprefix(MARK).partition(b"\n")

    def read_array(node: list[Any]) -> StoredArray | None:
        match node:
            case [[*shape], written, int(start)] if all(
                type(size) is int and size >= 0 for size in (*shape, start)
            ):
                dtype = decode_dtype(written)
                end = start + math.prod(shape) * dtype.itemsize
                if end <= len(data) and not (dtype.hasobject or dtype.shape):
                    own = np.frombuffer(data[start:end], np.uint8)
                    if has_valid_text(array := array_over(own, tuple(shape), dtype)):
                        return StoredArray(array)
        return None

    tree = parse_json(text, "an encoded value")
    return decode_tree(["record", None, [], [["", tree]]], read_array).fields[""]
