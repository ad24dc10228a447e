"""The base class of records with `by_key=True`."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar, Self

from extgen.runtime.interface import (
    Context,
    Record,
    as_dataclass,
    has_schema,
    schema_of,
    show_call,
)


class ByKeyRecord(Record, Mapping[str, Any]):
    """A record that is also a read-only mapping of its fields."""

    __slots__ = ()
    _keys_: ClassVar[tuple[str, ...]]
    """The fields as they were declared. The field table has them sorted, like the leaves."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        schema = schema_of(cls) if has_schema(cls) else None
        if schema and schema.cls is cls and schema.constructors[0] is schema.initialize:
            takes_original = hasattr(cls.__init__, as_dataclass.TAKES_ORIGINAL)
            cls.__init__ = _taking_entries(schema.initialize)
            if takes_original:
                as_dataclass.take_original(cls)

    def __getitem__(self, key: str) -> Any:
        if key not in self._keys_:
            raise KeyError(key)
        return getattr(self, key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys_)

    def __len__(self) -> int:
        return len(self._keys_)

    def __repr__(self) -> str:
        if all(hasattr(self, key) for key in self._keys_):
            return show_call(type(self).__name__, dict(self))
        return super().__repr__()

    @classmethod
    def from_tuple(cls, values: Iterable[Any]) -> Self:
        """The record with these values, in declared order. Defaults fill the rest."""
        given = tuple(values)
        if len(given) > len(cls._keys_):
            raise TypeError(
                f"{cls.__name__} has {len(cls._keys_)} fields, got {len(given)} values"
            )
        record: Any = object.__new__(cls)
        record._assign_(**dict(zip(cls._keys_, given, strict=False)))
        return record  # type: ignore[no-any-return]

    def to_tuple(self) -> tuple[Any, ...]:
        """The fields' values, in declared order."""
        return tuple(self.values())


def _taking_entries(constructor: Any) -> Any:
    """tf.nest, dm-tree and PyTorch rebuild a mapping by calling its class as a dict's."""

    @functools.wraps(constructor, updated=())
    def __init__(self: Any, /, *args: Any, **kwargs: Any) -> None:
        if len(args) == 1 and not kwargs and _are_entries(args[0], schema_of(self)):
            kwargs, args = dict(args[0]), ()
        self._assign_(*args, **kwargs)

    return __init__


def _are_entries(given: Any, schema: Any) -> bool:
    """Whether a lone argument holds entries, and cannot be meant for the first field."""
    if isinstance(given, Iterator) or not schema.table.positional:
        return True
    first = schema.table.positional[0]
    if schema.fields.keys() - schema.defaults - {first}:  # which the call would lack
        return isinstance(given, Mapping)
    if type(given) is not dict or given.keys() != schema.fields.keys():
        return False
    if schema.fields[first].may_take(given, Context()):
        # PyTorch would swallow a TypeError, and go on with a plain dict.
        raise ValueError(
            f"{schema.cls.__name__}: this dict may be all the fields, or the value of "
            f"{first}; pass `**it` or `{first}=it`, or if a library makes this call, "
            "give the stub `kw_only=True`"
        )
    return True
