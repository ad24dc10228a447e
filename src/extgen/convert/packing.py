"""A record's arrays in one buffer, so that moving the record is a single transfer."""

import math
from collections.abc import Hashable, Iterable
from typing import Any, Generic, NamedTuple, Self, TypeVar, overload

import numpy as np

from extgen.backends import random_keys
from extgen.backends.rare_dtypes import dtype_named
from extgen.convert.leaf_values import as_tensor, numpy_values, without_tensors
from extgen.declarations.declared_leaves import Declared, declared_leaves
from extgen.runtime.interface import (
    LEAF,
    LeafType,
    Record,
    RecordSpec,
    Refusal,
    Structure,
    backend_of,
    counted,
    describe,
    explains_depth,
    format_path,
    framework_of,
    frozen_leaf,
    is_array,
    leaf_place,
    leaf_type,
    make_spec,
    numbers_among,
    of_node,
    of_static,
    same_rows,
    shell_of,
    show,
    split_node,
    to_numpy,
    with_one_nan,
    wrong_shape,
    wrong_type,
)

_R = TypeVar("_R", bound=Record, covariant=True)
_T = TypeVar("_T", bound=Record)
_ALIGNMENT = 16  # enough for every dtype
_BYTE = np.dtype(np.uint8)


class NumberType(NamedTuple):
    """The leaf type of a Python number, which comes out of a NumPy buffer as one again."""

    shape: tuple[()]
    dtype: Any


NumberType.__module__ = "extgen"


class Packed(Record, Generic[_R]):
    """What `pack` gives: a record whose one leaf is a contiguous `uint8` buffer.

    The fields and methods of the record inside stay readable.
    """

    # `_layout_` is the record's class, its static part, and its leaves' types.
    __slots__ = ("_buffer", "_layout_")
    __module__ = "extgen"
    _buffer: Any
    _layout_: tuple[Any, Hashable, tuple[LeafType, ...]]

    class Spec(RecordSpec[Any]):
        """The spec of a packed record, made from the exact spec of the plain one."""

        __slots__ = ()
        __module__ = "extgen"

        def __init__(self, spec: RecordSpec[Any]) -> None:
            if not isinstance(spec, RecordSpec) or spec._type_ is Packed:
                raise TypeError(
                    f"Packed.Spec takes a plain record's spec, got {describe(spec)}"
                )
            if any(shape is None or None in shape for shape, _ in spec._leaves_):
                raise wrong_shape(
                    "", f"packing needs every size to be known, got {spec!r}"
                )
            self._type_ = Packed
            self._static_ = (spec._type_, same_rows(spec._static_), spec._leaves_)
            self._leaves_ = (((_offsets(spec._leaves_)[-1],), _BYTE),)

        def __repr__(self) -> str:
            layout: Any = self._static_
            return f"Packed.Spec({make_spec(*layout)!r})"

    def __init__(self) -> None:
        raise TypeError("Packed has no constructor; call extgen.pack(record)")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"Packed has no attribute {name!r}")
        # Libraries probe for attributes such as `shape`, even beside placeholders.
        cls, static, _ = self._layout_
        if not hasattr(cls, name) and name not in cls._structures_(static):
            raise AttributeError(f"{cls.__name__} has no attribute {name!r}")
        return getattr(unpack(self), name)

    def replace(self, /, **changes: Any) -> Self:
        """A checked copy with some fields changed, packed again."""
        return pack(unpack(self).replace(**changes))  # type: ignore[return-value]

    def validate(self) -> Self:
        """Run every check on the record inside, and return this one."""
        unpack(self).validate()
        return self

    def flatten(self) -> tuple[list[Any], Hashable]:
        """The buffer, and a hashable rest."""
        return [self._buffer], self._layout_

    @classmethod
    def unflatten(cls, static: Any, leaves: Iterable[Any]) -> Self:
        """The inverse of `flatten`. It checks nothing, so the leaf may be anything."""
        packed = object.__new__(cls)
        packed._buffer = next(counted(cls, leaves, 1))
        packed._layout_ = static
        return packed

    def _values_(self) -> dict[str, Any]:
        return unpack(self)._values_()

    def _parts_(self) -> dict[str, tuple[Any, Any]]:
        return {
            "_buffer": (self._buffer, "leaf"),
            "_layout_": (self._layout_, "static"),
        }

    def _with_parts_(self, values: dict[str, Any]) -> Self:
        return self.unflatten(self._layout_, [values["_buffer"]])

    @classmethod
    def _structures_(cls, static: Any) -> dict[str, Structure]:
        return {"_buffer": LEAF, "_layout_": of_static(static)}

    def __eq__(self, other: object) -> bool:
        if type(other) is type(self) and _can_unpack(self) and _can_unpack(other):
            return bool(_on_host(self) == _on_host(other))  # bytes tell 0.0 from -0.0
        return super().__eq__(other)

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        try:
            return f"Packed({unpack(self)!r})"
        except Exception:
            return f"Packed(<{self._layout_[0].__name__}>, {show(self._buffer)})"

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        # For `torch.load`, whose protocol is 2, and which trusts nothing of NumPy's.
        buffer, layout = self._buffer, self._layout_
        if protocol == 2 and type(buffer) is np.ndarray and _can_unpack(self):
            buffer = bytearray(buffer.tobytes())
        return restore_packed, (_with_dtypes(layout, _as_text), buffer)


Packed.Spec._record_class_ = Packed


def restore_packed(layout: tuple[Any, ...], buffer: Any) -> Packed[Any]:
    """Unpickle a packed record. Pickles name this function."""
    layout = _with_dtypes(layout, lambda d: dtype_named(d) if type(d) is str else d)
    layout = (layout[0], with_one_nan(layout[1]), layout[2])
    buffer = np.frombuffer(buffer, _BYTE) if type(buffer) is bytearray else buffer
    if type(buffer) is np.ndarray and _is_frozen(_structure(layout)):
        buffer = frozen_leaf(buffer)
    return Packed.unflatten(layout, [buffer])


restore_packed.__module__ = "extgen"


def _with_dtypes(layout: tuple[Any, ...], change: Any) -> tuple[Any, ...]:
    types = [
        tuple.__new__(type(each), (each[0], change(each[1]))) for each in layout[2]
    ]
    return layout[0], layout[1], tuple(types)


def _as_text(dtype: Any) -> Any:
    if not isinstance(dtype, np.dtype) or dtype.names is not None:
        return dtype
    return dtype.name if dtype.isbuiltin == 2 else dtype.str  # 2: as bfloat16 is


@overload
def pack(record: Packed[_T]) -> Packed[_T]: ...
@overload
def pack(record: _T) -> Packed[_T]: ...
@explains_depth
def pack(record: Any) -> Any:
    """Copy a record's arrays into one NumPy buffer. A packed record stays as it is."""
    if is_packed(record):
        return record
    leaves, structure = split_node(record)
    leaves = without_tensors(leaves, structure, type(record).__name__)
    numbers = numbers_among(leaves, structure)
    arrays, types = [], []
    for index, leaf in enumerate(leaves):
        try:
            if random_keys.is_random_key(leaf):
                random_keys.implementation_of(leaf.dtype)  # or it could not come back
                array = numpy_values(random_keys.key_words(leaf))
            else:
                leaf = array = numpy_values(numbers.get(index, leaf))
        except Refusal as refusal:
            reason = f"cannot be packed: {refusal.reason}"
            raise wrong_type(
                leaf_place(structure, index), reason, refusal.fix, " "
            ) from None
        arrays.append(array)
        is_number = index in numbers
        types.append(
            NumberType((), leaf.dtype) if is_number else (leaf.shape, leaf.dtype)
        )
    *starts, size = _offsets(tuple(types))
    buffer = np.zeros(size, _BYTE)
    for array, start in zip(arrays, starts, strict=True):
        np.ndarray(array.shape, array.dtype, buffer, start)[...] = array
    buffer.flags.writeable = not _is_frozen(structure)
    layout = type(record), same_rows(shell_of(structure)), tuple(types)
    return Packed.unflatten(layout, [buffer])


@overload
def unpack(packed: Packed[_T]) -> _T: ...
@overload
def unpack(packed: _T) -> _T: ...
@explains_depth
def unpack(packed: Any) -> Any:
    """The record, its arrays views of the buffer. A plain record stays as it is.

    If the buffer has become a framework's tensor, so are the arrays. A field that is
    declared as a tensor always gets one.
    """
    if not is_packed(packed):
        return packed
    cls, static, _ = packed._layout_
    declared = list(declared_leaves(_structure(packed._layout_)))
    pairs = zip(buffer_views(packed), declared, strict=True)
    return cls.unflatten(static, [_as_declared(x, d, cls) for x, d in pairs])


def buffer_views(packed: Any) -> list[Any]:
    """The leaves of the record inside, as they lie in the buffer."""
    cls, _, types = packed._layout_
    *starts, size = _offsets(types)
    buffer = packed._buffer
    if not _can_unpack(packed):
        raise ValueError(
            f"a packed {cls.__name__} needs a uint8 buffer of shape ({size},), got "
            f"{describe(buffer)}; unpack a record before computing on its arrays"
        )
    backend = backend_of(buffer)
    if isinstance(buffer, np.ndarray):
        buffer = np.ascontiguousarray(buffer)
    leaves = []
    for index, (shape, dtype) in enumerate(types):
        start, is_number = starts[index], type(types[index]) is NumberType
        data = buffer[start : start + math.prod(shape) * dtype.itemsize]
        leaf = backend.from_bytes(data, shape, dtype, is_number)
        if leaf is None:
            fix = 'unpack extgen.to_framework(packed, "numpy") instead'
            if is_number:  # a traced int could not be checked for overflow
                narrow = backend.canonical_name(dtype)
                fix = f"pack np.{narrow}(it) in place of the Python number, or {fix}"
            raise wrong_type(
                leaf_place(_structure(packed._layout_), index),
                f"{backend.name} cannot read the buffer as {dtype}",
                fix,
            )
        leaves.append(leaf)
    return leaves


def _as_declared(view: Any, declared: Declared, cls: type) -> Any:
    if all(kind.framework is None for kind in declared.arrays):
        return view
    kinds = [kind for kind in declared.arrays if kind.admits(view)] or declared.arrays
    frameworks = [kind.framework for kind in kinds]
    if None in frameworks or framework_of(view) in frameworks:
        return view
    return as_tensor(view, frameworks[0], format_path(cls.__name__, declared.path))


def _on_host(packed: Any) -> Any:
    """The record in NumPy, which has every dtype that the buffer may hold."""
    cls, static, _ = layout = packed._layout_
    in_numpy: Any = Packed.unflatten(layout, [to_numpy(packed._buffer)])
    return cls.unflatten(static, buffer_views(in_numpy))


def _structure(layout: tuple[Any, ...]) -> Structure:
    return of_node(layout[0], layout[1], len(layout[2]))


def is_packed(value: Record) -> bool:
    """Whether a record is one that `pack` gave."""
    if not isinstance(value, Record):
        raise ValueError(f"only records are packed and unpacked, got {describe(value)}")
    return isinstance(value, Packed)


def _offsets(types: tuple[LeafType, ...]) -> list[int]:
    """Where each leaf starts, and last where the buffer ends."""
    offsets = [0]
    for shape, dtype in types:
        size = math.prod(shape) * dtype.itemsize  # type: ignore[arg-type]
        offsets.append(offsets[-1] + size + -size % _ALIGNMENT)
    return offsets


def _can_unpack(packed: Any) -> bool:
    expected = ((_offsets(packed._layout_[2])[-1],), _BYTE)
    buffer = packed._buffer
    return is_array(buffer) and leaf_type(buffer) == expected


def _is_frozen(structure: Structure) -> bool:
    """Whether some array belongs to a `deep_freeze` record."""
    return any(leaf.frozen for leaf in declared_leaves(structure))
