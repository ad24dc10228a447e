"""`save` and `dumps`."""

import io
import math
import os
import warnings
from collections.abc import Mapping
from typing import Any, BinaryIO

from extgen.convert.leaf_values import numpy_values
from extgen.runtime.interface import Refusal, describe, explains_depth, is_node
from extgen.storage.array_bytes import Array, pieces_of
from extgen.storage.atomic_file import atomic_write
from extgen.storage.checksum import Checksum
from extgen.storage.dtype_names import TENSOR_TYPES, encode_dtype, tensor_type
from extgen.storage.encoding import Encoder, Steps
from extgen.storage.header import Tensor, checked_metadata, draft_header, seal
from extgen.storage.refusals import first_refusal
from extgen.storage.tensor_names import tensor_name

_MOST_ALIGNMENT = 16
_BACKLOG = 2


def save(
    path: str | os.PathLike[str],
    value: object,
    *,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Write a record, or any tree of records, arrays and plain values, to a file.

    The file is a safetensors file. It appears whole or not at all, so a save that fails
    leaves an earlier file as it was. `metadata` adds text to its header for other tools.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            f"save takes a path and then a value, got {describe(path)} as the path; "
            "for a stream, write extgen.dumps(value) to it"
        )
    header, arrays = _prepare(value, checked_metadata(metadata))
    with atomic_write(path) as file:
        _write(file, header, arrays)
    _warn_if_refused(value)


def dumps(value: object, *, metadata: Mapping[str, str] | None = None) -> bytes:
    """The bytes that `save` would write."""
    stream = io.BytesIO()
    _write(stream, *_prepare(value, checked_metadata(metadata)))
    _warn_if_refused(value)
    return stream.getvalue()


def _warn_if_refused(value: object) -> None:
    if error := first_refusal(value, _root_name(value)):
        warnings.warn(
            f"the value was saved, but its own class will refuse to load it "
            f"({error.path}: {error.reason}); load it with `like=` a value of the same "
            "dtypes and shapes",
            stacklevel=3,
        )


def _root_name(value: object) -> str:
    return type(value).__name__ if is_node(value) else "value"


class _FileEncoder(Encoder):
    def __init__(self) -> None:
        self.entries: list[tuple[str, str, tuple[int, ...], Array]] = []
        """Each tensor's name, type, shape and array."""

    def array(self, leaf: Any, steps: Steps) -> Any:
        array, name = numpy_values(leaf), tensor_name(steps)
        if array.dtype.kind in "US" and not array.itemsize:  # which no reader takes
            raise Refusal("its text has no width", "give it one with `astype`")
        kind = tensor_type(written := encode_dtype(array.dtype))
        shape = array.shape if kind else (*array.shape, array.itemsize)
        self.entries.append((name, kind or "U8", shape, array))
        is_implied = kind is not None and TENSOR_TYPES[kind][0] == written
        return ["array", name] if is_implied else ["array", name, written]


@explains_depth
def _prepare(value: object, metadata: dict[str, str]) -> tuple[bytearray, list[Array]]:
    """The header, and the arrays in the file's order. Every refusal happens here."""
    encoder = _FileEncoder()
    tree = encoder.value(value, _root_name(value))
    # The format allows no gaps, so the widest elements go first, to keep all aligned.
    encoder.entries.sort(
        key=lambda e: (-math.gcd(e[3].itemsize, _MOST_ALIGNMENT), e[0])
    )
    tensors, start = [], 0
    for name, kind, shape, array in encoder.entries:
        tensors.append(Tensor(name, kind, shape, start, start + array.nbytes))
        start += array.nbytes
    header = draft_header(tensors, tree, encoder.format, metadata)
    return header, [array for *_, array in encoder.entries]


def _write(file: BinaryIO, header: bytearray, arrays: list[Array]) -> None:
    if not file.seekable():  # a pipe needs its header right the first time
        whole = io.BytesIO()
        _write(whole, header, arrays)
        file.write(whole.getbuffer())
        return
    file.write(header)
    with Checksum(sum(array.nbytes for array in arrays), _BACKLOG) as checksum:
        for array in arrays:
            for piece in pieces_of(array):
                checksum.add(piece)
                file.write(piece)
    seal(header, checksum.value)
    file.seek(0)
    file.write(header)
