"""`load` and `loads`."""

import errno
import io
import mmap as memory_maps
import os
import sys
from typing import Any, BinaryIO, TypeVar, overload

import numpy as np

from extgen.convert.leaf_values import as_tensor
from extgen.convert.packing import Packed
from extgen.runtime.interface import (
    TENSOR_CLASSES,
    UNDECLARED,
    Context,
    FormatError,
    NodeSpec,
    Record,
    describe,
    erased,
    explains_depth,
    field_types,
    is_node,
    registry,
    wrong_type,
)
from extgen.storage.array_bytes import array_over, has_valid_text
from extgen.storage.checksum import PIECE_SIZE, Checksum
from extgen.storage.contents import Contents, named, opened, read_contents
from extgen.storage.rebuilding import Rebuilder, root_name
from extgen.storage.restoring import Restorer
from extgen.storage.stored import StoredArray, StoredNode, StoredPacked, noun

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
        raise TypeError(
            f"load takes a path, got {describe(path)}; for bytes, use extgen.loads"
        )
    loader = Loader(cls, like, ignore_extra)
    try:
        with opened(path) as (file, size):
            contents = read_contents(file, size)
            loader.check_root(contents)
            (_map_arrays if mmap else _read_arrays)(file, contents)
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
        raise TypeError(
            f"loads takes bytes, got {describe(data)}; for a path, use extgen.load"
        )
    loader = Loader(cls, like, ignore_extra)
    stream = io.BytesIO(data)
    with named("the data"):
        contents = read_contents(stream, memoryview(data).nbytes)
        loader.check_root(contents)
        _read_arrays(stream, contents)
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
        _fill(contents.arrays[tensor.name], buffer)
        if not has_valid_text(contents.arrays[tensor.name].value):
            raise FormatError(
                f"tensor {tensor.name!r} is damaged: it has characters beyond Unicode"
            )


def _map_arrays(file: BinaryIO, contents: Contents) -> None:
    if isinstance(file, io.BytesIO):
        whole: Any = file.getvalue()
    else:
        whole = memory_maps.mmap(
            file.fileno(), 0, access=memory_maps.ACCESS_READ, **_UNTRACKED
        )
    # Unlike np.ndarray, frombuffer stops the map from being closed under its arrays.
    data = np.frombuffer(whole, np.uint8)[contents.header.data_start :]
    for tensor in contents.header.tensors:
        _fill(contents.arrays[tensor.name], data[tensor.start : tensor.end])


def _fill(stored: StoredArray, data: Any) -> None:
    stored.value = array_over(data, *stored.value)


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
            raise TypeError(
                f"`like` takes a value; for a class, pass cls={like.__name__}"
            )
        if cls is not None and not (
            isinstance(cls, type)
            and (issubclass(cls, Record) or cls in registry.composites)
        ):
            raise TypeError(
                f"cls must be a generated record class or a composite, got {cls!r}"
            )
        super().__init__(cls, ignore_extra=ignore_extra)
        self.cls, self.like = cls, like

    def check_root(self, contents: Contents) -> None:
        """Refuse a file that cannot give a `cls`, before its data is read."""
        is_node = isinstance(contents.root, StoredNode | StoredPacked)
        if self.cls is not None and not is_node and contents.header.tree is not None:
            raise wrong_type(
                "",
                f"expected one {self.cls.__name__}, but the saved value is "
                f"{noun(contents.root)}",
                "load it without a class",
            )

    def result(self, contents: Contents) -> Any:
        """The value of a file whose arrays have been read."""
        root, cls = contents.root, self.cls
        like = self.like
        is_record = cls is not None or isinstance(like, Record | NodeSpec)
        if is_record and contents.header.tree is None:
            root = StoredNode(None, dict(root.pairs))
        record = root.record if isinstance(root, StoredPacked) else root
        if like is not None:
            name = type(like).__name__ if is_node(like) else root_name(record)
            value = explains_depth(Restorer(self).value)(root, like, UNDECLARED, name)
        elif cls is None or cls is Record:
            value = self.value(root, UNDECLARED, root_name(record))
        elif cls is Packed:
            value = self.packed(self.value(record, UNDECLARED, root_name(record)))
        else:
            value = self.as_class(record, cls, cls.__name__)
        self.warn_of_unknown(stacklevel=3)
        return value

    def array(self, array: Any, kinds: list[field_types.Array], path: str) -> Any:
        """A tensor, where the field takes only a framework's."""
        kinds = [kind for kind in kinds if kind.dtype.admits(array.dtype)] or kinds
        if not kinds or any(kind.framework is None for kind in kinds):
            return array
        for kind in kinds:
            if kind.framework in sys.modules:
                converted = field_types.Array(kind.dtype.exact).convert(
                    array, path, Context()
                )
                return as_tensor(converted, kind.framework, path)
        framework = str(kinds[0].framework)
        raise wrong_type(
            path,
            f"a {TENSOR_CLASSES[framework]} needs its framework, and "
            "loading imports nothing",
            f"import {framework} first",
        )
