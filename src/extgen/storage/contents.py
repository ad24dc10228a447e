"""What a file holds, read from its header alone."""

import contextlib
import io
import math
import os
import stat
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from extgen.runtime.interface import FormatError
from extgen.storage.decoding import decode_tree
from extgen.storage.dtype_names import TENSOR_TYPES, DType, decode_dtype, tensor_type
from extgen.storage.header import Header, Tensor, read_header
from extgen.storage.stored import StoredArray
from extgen.storage.strict_json import parse_json

_MOST_DIMENSIONS = 32 if np.__version__.startswith("1.") else 64


class ArrayType(NamedTuple):
    """What a `StoredArray` holds until its data has been read."""

    shape: tuple[int, ...]
    dtype: DType


class Contents(NamedTuple):
    """A file's checked header and tree."""

    header: Header
    root: Any
    arrays: dict[str, StoredArray]
    """The tree's arrays, by tensor name."""


@contextlib.contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[tuple[BinaryIO, int]]:
    """The open file and its size. A `FormatError` in the block gains the path."""
    with open(path, "rb") as file, named(os.fspath(path)):
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode):
            yield file, status.st_size
        else:  # a pipe has no size to check a header against
            data = file.read()
            yield io.BytesIO(data), len(data)


@contextlib.contextmanager
def named(source: str) -> Iterator[None]:
    """Make a `FormatError` in the block say what could not be read."""
    try:
        yield
    except FormatError as error:
        raise FormatError(f"cannot read {source}: {error}") from None


def read_contents(file: BinaryIO, size: int) -> Contents:
    """Read and check all but the data. A plain safetensors file holds one dict."""
    header = read_header(file, size)
    unused = {tensor.name: tensor for tensor in header.tensors}
    arrays: dict[str, StoredArray] = {}

    def read_array(node: list[Any]) -> StoredArray | None:
        match node:
            case [str(name)] | [str(name), _] if name in unused:
                kind = _array_type(unused.pop(name), *node[1:])
                return arrays.setdefault(name, StoredArray(kind))
        return None

    if header.tree is None or header.format is None:
        return Contents(header, {n: read_array([n]) for n in sorted(unused)}, arrays)
    root = decode_tree(parse_json(header.tree, "its tree"), read_array, header.format)
    for name in unused:
        raise FormatError(f"its tree is damaged: it leaves out the tensor {name!r}")
    return Contents(header, root, arrays)


def _array_type(tensor: Tensor, *written: Any) -> ArrayType:
    dtype = decode_dtype(written[0] if written else TENSOR_TYPES[tensor.type][0])
    shape = tensor.shape
    if written and tensor_type(*written) != tensor.type:
        is_bytes = tensor.type == "U8" and shape[-1:] == (dtype.itemsize,)
        # NumPy would take the bytes for pointers, or read more of them than there are.
        is_unsafe = dtype.hasobject or dtype.shape or dtype.str[1:] in ("U0", "S0")
        if not is_bytes or is_unsafe or tensor_type(*written):
            raise FormatError(f"its tree is damaged: {tensor.name!r} cannot be {dtype}")
        shape = shape[:-1]
    extent = math.prod(filter(None, shape)) * max(dtype.itemsize, 1)
    if len(shape) > _MOST_DIMENSIONS or extent >= 2**63:
        raise FormatError(f"NumPy cannot give tensor {tensor.name!r} the shape {shape}")
    return ArrayType(shape, dtype)
