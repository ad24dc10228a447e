"""Bases that keep what a converted class could do. Each follows the record's fields."""

import functools
from collections.abc import ItemsView, Iterable, Iterator, KeysView, ValuesView
from typing import Any, ClassVar, Self

import numpy as np

import extgen

__all__ = [
    "FieldsAsTuple",
    "HashedByValue",
    "PresentFields",
    "TensorBatch",
    "TupleLike",
]


class HashedByValue:
    """Hashes the fields as a frozen dataclass does, `Dynamic` ones too."""

    __slots__ = ()

    def __hash__(self: Any) -> int:
        return hash(tuple(extgen.as_dict(self).values()))


class FieldsAsTuple:
    """The positional fields to and from a tuple, for a class that is not `by_key`."""

    __slots__ = ()

    @classmethod
    def from_tuple(cls, values: Iterable[Any]) -> Self:
        """The record with these values."""
        return cls(*values)

    def to_tuple(self: Any) -> tuple[Any, ...]:
        """The values, in declared order."""
        return tuple(extgen.as_dict(self).values())


class _FieldNames:
    def __get__(self, record: object, cls: Any) -> tuple[str, ...]:
        return cls.__match_args__  # type: ignore[no-any-return]


@functools.total_ordering
class TupleLike:
    """A NamedTuple's members, over the positional fields. It is no `tuple` to isinstance."""

    __slots__ = ()
    _fields = _FieldNames()
    # NumPy then takes it as it takes any sequence, where it would refuse a record.
    __array_ufunc__: ClassVar[Any] = np.ndarray.__array_ufunc__

    def __new__(cls, /, *values: Any, **named: Any) -> Self:
        record = object.__new__(cls)
        # A named tuple's pickle passes all its values here, and calls no `__init__`.
        if values and len(values) == len(cls._fields) and not named:
            record.__init__(*values)  # type: ignore[misc]
        return record

    @classmethod
    def _make(cls, values: Iterable[Any]) -> Self:
        return cls(*values)

    def _replace(self, **changes: Any) -> Self:
        return self.replace(**changes)  # type: ignore[attr-defined, no-any-return]

    def _asdict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields}

    def __iter__(self) -> Iterator[Any]:
        return iter([getattr(self, name) for name in self._fields])

    def __len__(self) -> int:
        return len(self._fields)

    def __getitem__(self, index: int | slice) -> Any:
        return (*self,)[index]

    def count(self, value: object) -> int:
        """How many fields equal the value."""
        return (*self,).count(value)

    def index(self, value: object, *span: int) -> int:
        """The position of the first that does."""
        return (*self,).index(value, *span)

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self) and isinstance(other, tuple | TupleLike):
            return (*self,) == (*other,)
        return super().__eq__(other)

    def __hash__(self) -> int:
        return hash((*self,))

    def __lt__(self, other: Iterable[Any]) -> bool:
        return (*self,) < (*other,)

    def __add__(self, other: Any) -> Any:
        return (*self,) + other  # noqa: RUF005

    def __mul__(self, count: int) -> tuple[Any, ...]:
        return (*self,) * count

    __rmul__ = __mul__

    def __radd__(self, other: Any) -> Any:
        return other + (*self,)  # noqa: RUF005


class PresentFields:
    """The fields that are not None, by key and by position, as in a `ModelOutput`."""

    __slots__ = ()

    def _entries(self: Any) -> dict[str, Any]:
        fields = extgen.as_dict(self)
        return {name: value for name, value in fields.items() if value is not None}

    def to_tuple(self) -> tuple[Any, ...]:
        """Their values, in declared order."""
        return tuple(self.values())

    def __getitem__(self, key: str | int | slice) -> Any:
        return self._entries()[key] if isinstance(key, str) else self.to_tuple()[key]

    def __contains__(self, key: object) -> bool:
        return key in self._entries()

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries())

    def __len__(self) -> int:
        return len(self._entries())

    def get(self, key: str, default: Any = None) -> Any:
        """A field's value, or the default if it is None."""
        return self._entries().get(key, default)

    def items(self) -> ItemsView[str, Any]:
        """Their names and values."""
        return self._entries().items()

    def keys(self) -> KeysView[str]:
        """Their names."""
        return self._entries().keys()

    def values(self) -> ValuesView[Any]:
        """Their values."""
        return self._entries().values()


class TensorBatch:
    """Indexes and moves all tensors at once, as a tensorclass does.

    Each starts with the record's `batch_size`, which nothing checks.
    """

    __slots__ = ()

    def _tensors(self: Any) -> dict[str, Any]:
        return {k: v for k, v in extgen.as_dict(self).items() if hasattr(v, "shape")}

    @property
    def shape(self: Any) -> tuple[int, ...]:
        """The batch shape."""
        return tuple(self.batch_size)

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return self.shape[0] if self.shape else 0

    def __getitem__(self: Any, index: Any) -> Any:
        index = index if isinstance(index, tuple) else (index,)
        plain = [np.array(e.tolist()) if hasattr(e, "tolist") else e for e in index]
        changes = {"batch_size": np.broadcast_to(0, self.shape)[*plain].shape}
        has_dots = any(each is ... for each in index)
        for name, value in self._tensors().items():
            rest = (slice(None),) * (len(value.shape) - len(self.shape)) * has_dots
            changes[name] = value[index + rest]
        return self.replace(**changes)

    def to(self: Any, *args: Any, **kwargs: Any) -> Any:
        """The record with each tensor's `to` applied."""
        moved = {k: v.to(*args, **kwargs) for k, v in self._tensors().items()}
        return self.replace(**moved)
