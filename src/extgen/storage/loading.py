"""`load` and `loads`."""

import errno
import io
import mmap as maps
import os
import sys
from typing import Any, BinaryIO, TypeVar, overload

import numpy as np

from extgen.convert.leaf_values import as_tensor
from extgen.convert.packing import Packed
from extgen.declarations.candidates import UNDECLARED
from extgen.declarations.generics import erased
from extgen.runtime.interface import (
    TENSOR_CLASSES,
    Context,
    FormatError,
    NodeSpec,
    Record,
    ShapeError,
    describe,
    explains_depth,
    field_types,
    is_node,
    registry,
    wrong_type,
)
from extgen.storage.array_bytes import array_over, has_valid_text
from extgen.storage.checksum import PIECE_SIZE, Checksum
from extgen.storage.contents import Contents, named, opened, read_contents
from extgen.storage.header import Tensor
from extgen.storage.rebuilding import Rebuilder, root_name
from extgen.storage.restoring import Restorer
from extgen.storage.stored import StoredNode, noun

_T = TypeVar("_T")
_Path = str | os.PathLike[str]
_Data = bytes | bytearray | memoryview
_UNTRACKED: dict[str, Any] = (
    {"trackfd": False} if sys.version_info >= (3, 13) and os.name == "posix" else {}
)
"""Tells a map to keep no descriptor of its own, where it can do without."""


@overload
def load(
    path: _Path, cls: type[_T], *, mmap: bool = False, ignore_extra: bool = False
) -> _T: ...
@overload
def load(
    path: _Path, *, like: NodeSpec[_T], mmap: bool = False, ignore_extra: bool = False
) -> _T: ...
@overload
def load(
    path: _Path, *, like: _T, mmap: bool = False, ignore_extra: bool = False
) -> _T: ...
@overload
def load(
    path: _Path, cls: None = None, *, mmap: bool = False, ignore_extra: bool = False
) -> Any: ...
def load(
    path: _Path,
    cls: Any = None,
    *,
    like: Any = None,
    mmap: bool = False,
    ignore_extra: bool = False,
) -> Any:
    """Read what `save` wrote, or a plain safetensors file as a dict of arrays.

    Fields load by name and are converted and validated. Given `cls`, the stored class
    name is ignored. A stored field that the class lacks is an error unless
    `ignore_extra`. With `mmap`, arrays are read-only views of the file, and its data
    is not verified. Damage raises `FormatError`.

    `like` is a value of the same structure. It gives the classes, the containers, the
    `Transient` fields, and each array's framework, devices and sharding.
    """
    if not isinstance(path, str | os.PathLike):
        fix = "for bytes, use extgen.loads"
        raise TypeError(f"load takes a path, got {describe(path)}; {fix}")
    loader = Loader(cls, like, ignore_extra)
    try:
        with opened(path) as (file, size):
            contents = loader.read(file, size, mmap)
    except OSError as error:
        if error.errno != errno.EMFILE or not mmap or _UNTRACKED:
            raise
        reason = (
            f"{error.strerror}: in this Python, a file that is loaded with mmap=True "
            "stays open while any of its arrays lives; load without mmap, raise "
            "`ulimit -n`, or use Python 3.13 or later"
        )
        raise OSError(error.errno, reason, os.fspath(path)) from None
    return loader.result(contents)


@overload
def loads(data: _Data, cls: type[_T], *, ignore_extra: bool = False) -> _T: ...
@overload
def loads(data: _Data, *, like: NodeSpec[_T], ignore_extra: bool = False) -> _T: ...
@overload
def loads(data: _Data, *, like: _T, ignore_extra: bool = False) -> _T: ...
@overload
def loads(data: _Data, cls: None = None, *, ignore_extra: bool = False) -> Any: ...
def loads(
    data: _Data, cls: Any = None, *, like: Any = None, ignore_extra: bool = False
) -> Any:
    """As `load`, for the bytes that `dumps` gave. The arrays are writable copies."""
    if not isinstance(data, bytes | bytearray | memoryview):
        fix = "for a path, use extgen.load"
        raise TypeError(f"loads takes bytes, got {describe(data)}; {fix}")
    loader = Loader(cls, like, ignore_extra)
    with named("the data"):
        contents = loader.read(io.BytesIO(data), memoryview(data).nbytes, False)
    return loader.result(contents)


def _read_arrays(file: Any, contents: Contents) -> None:
    """Give each array memory of its own, so that keeping one does not keep the rest."""
    header = contents.header
    verified = header.data_checksum is not None
    size = header.tensors[-1].end if header.tensors and verified else 0
    buffers = [np.empty(each.end - each.start, np.uint8) for each in header.tensors]
    with Checksum(size) as checksum:
        for buffer in buffers:
            for start in range(0, len(buffer), PIECE_SIZE):
                piece = buffer.data[start : start + PIECE_SIZE]
                if file.readinto(piece) != len(piece):
                    raise FormatError("it was cut short while it was being read")
                if verified:
                    checksum.add(piece)
    if verified and checksum.value != header.data_checksum:
        raise FormatError(
            "its data fails its checksum, so it is damaged; "
            "load(path, mmap=True) reads it unverified"
        )
    for tensor, buffer in zip(header.tensors, buffers, strict=True):
        if not has_valid_text(_filled(contents, tensor, buffer)):
            reason = "it has characters beyond Unicode"
            raise FormatError(f"tensor {tensor.name!r} is damaged: {reason}")


def _map_arrays(file: BinaryIO, contents: Contents) -> None:
    if isinstance(file, io.BytesIO):
        whole: Any = file.getvalue()
    else:
        whole = maps.mmap(file.fileno(), 0, access=maps.ACCESS_READ, **_UNTRACKED)
    # Unlike np.ndarray, frombuffer stops the map from being closed under its arrays.
    data = np.frombuffer(whole, np.uint8)[contents.header.data_start :]
    for tensor in contents.header.tensors:
        _filled(contents, tensor, data[tensor.start : tensor.end])


def _filled(contents: Contents, tensor: Tensor, data: Any) -> Any:
    if tensor.type == "F4":  # two to a byte, low bits first; NumPy gives each its own
        data, is_writable = np.stack([data & 15, data >> 4], 1), data.flags.writeable
        data.flags.writeable = is_writable
    stored = contents.arrays[tensor.name]
    stored.value = array_over(data, *stored.value)
    return stored.value


class Loader(Rebuilder):
    """Rebuilds a stored value by the rules of `load`."""

    extra_field_fix = (
        "pass ignore_extra=True to drop it, or mark its successor Renamed({name!r})"
    )

    def __init__(self, cls: Any, like: Any, ignore_extra: bool) -> None:
        cls = erased(cls)
        if cls is not None and like is not None:
            raise TypeError("`like` gives the class, so pass either `cls` or `like`")
        if isinstance(like, type):
            raise TypeError(f"`like` takes a value, so pass cls={like.__name__}")
        is_record = isinstance(cls, type) and issubclass(cls, Record)
        if not (cls is None or is_record or cls in [*registry.composites]):
            wanted = "a generated record class or a composite"
            raise TypeError(f"cls must be {wanted}, got {cls!r}")
        super().__init__(cls, ignore_extra=ignore_extra)
        self.cls, self.like = cls, like

    def read(self, file: BinaryIO, size: int, mmap: bool) -> Contents:
        """A file with its arrays. One that cannot give a `cls` is refused before them."""
        contents = read_contents(file, size)
        root, cls = contents.root, self.cls
        is_one = isinstance(root, StoredNode) and root.kind != "node"
        if cls is not None and not is_one and contents.header.tree is not None:
            reason = f"expected one {cls.__name__}, but the saved value is {noun(root)}"
            raise wrong_type("", reason, "load it without a class")
        (_map_arrays if mmap else _read_arrays)(file, contents)
        return contents

    def result(self, contents: Contents) -> Any:
        """The value of a file whose arrays have been read."""
        root, cls, like = contents.root, self.cls, self.like
        is_record = cls is not None or isinstance(like, Record | NodeSpec)
        if is_record and contents.header.tree is None:
            root = StoredNode(None, root)
        try:
            if like is not None:
                name = type(like).__name__ if is_node(like) else root_name(root)
                restore = explains_depth(Restorer(self).value)
                value = restore(root, like, UNDECLARED, name)
            elif cls in (None, Record, Packed):
                value = self.value(root, UNDECLARED, root_name(root))
            else:
                value = self.as_class(root, cls, cls.__name__)
        except ShapeError as error:
            if like is None:
                error.add_note(
                    "if it was saved so, as after vmap, load it with `like=`"
                )
            raise
        self.warn_of_unknown(stacklevel=3)
        return self.packed(value) if cls is Packed else value

    def array(self, array: Any, kinds: list[field_types.Array], path: str) -> Any:
        """A tensor, where the field takes only a framework's."""
        kinds = [kind for kind in kinds if kind.dtype.admits(array.dtype)] or kinds
        if not kinds or any(kind.framework is None for kind in kinds):
            return array
        for kind in kinds:
            if kind.framework in sys.modules:
                exact = field_types.Array(kind.dtype.exact)
                array = exact.convert(array, path, Context())
                return as_tensor(array, kind.framework, path)
        name = str(kinds[0].framework)
        fix = f"loading imports nothing, so import {name} first"
        raise wrong_type(path, f"a {TENSOR_CLASSES[name]} needs its framework", fix)
