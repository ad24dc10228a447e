"""`take` for rows of one size: one gather for each array, and no record for each row.

It explains nothing: in any doubt it leaves the work to `stack`.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from extgen.runtime.interface import PER_SAMPLE, Exact, field_types, schema_of
from extgen.tables.array_reading import Getter
from extgen.tables.reading import Reader

_Build = Callable[[Iterator[Any]], Any]


class _Uneven(Exception):
    """The rows may differ in more than their elements."""


class _OneByOne:
    """Values that are read one at a time, behind the `take` of an array."""

    def __init__(self, get: Getter, join: Callable[[list[Any]], Any]) -> None:
        self.get, self.join = get, join

    def take(self, rows: Any, axis: int) -> Any:
        return self.join([*map(self.get, rows.tolist())])


def _objects(items: list[Any]) -> Any:
    return np.fromiter(items, object, len(items))


class Gathering:
    """How to make a batch of any rows of one reader."""

    def __init__(self, reader: Reader) -> None:
        self.blocks: list[Any] = []
        self._facts: list[Any] = []
        self.build = self._record(reader)
        """Takes an iterator over what was gathered from each block."""
        self.facts = Exact(tuple(self._facts))
        """Equal for readers whose gathered arrays can be joined."""

    def _record(self, reader: Reader) -> _Build:
        cls = reader.cls
        if reader.fields is None or not cls._batchable_:
            raise _Uneven
        self._facts += [cls, *reader.fields]
        kinds, construct = schema_of(cls).fields, schema_of(cls).construct
        builds = [(n, self._field(own, kinds[n])) for n, own in reader.fields.items()]
        return lambda arrays: construct(cls, {n: build(arrays) for n, build in builds})

    def _field(self, reader: Reader, kind: Any) -> _Build:
        if kind.form == PER_SAMPLE:
            return self._block(_OneByOne(reader.get, _objects), object)
        if reader.fields is not None:
            return self._record(reader)
        if reader.block is not None:
            block = reader.block
            return self._block(block, (block.dtype, block.shape[1:]))
        if (
            type(kind) is field_types.Array
        ):  # text, or sizes that the chosen rows may yet share
            return self._block(_OneByOne(reader.get, _stacked), None)
        if not _is_constant(reader.array, kind.form == "static"):
            raise _Uneven
        value = reader.get(0)
        self._facts.append(value)
        return lambda arrays: value

    def _block(self, block: Any, fact: Any) -> _Build:
        self.blocks.append(block)
        self._facts.append(fact)
        return next


def _stacked(arrays: list[Any]) -> Any:
    if len({(array.shape, _without_width(array.dtype)) for array in arrays}) > 1:
        raise _Uneven
    return np.array(arrays, _without_width(arrays[0].dtype))


def _without_width(dtype: Any) -> Any:
    """Text widens when it is joined. No other dtype may change."""
    return dtype.str[:2] if dtype.kind in "US" else dtype


def _is_constant(array: Any, is_static: bool) -> bool:
    if array is None or array.null_count == len(array):
        return array is not None
    return (
        is_static and not pa.types.is_nested(array.type) and len(pc.unique(array)) == 1
    )


def gathering_of(reader: Reader) -> Gathering | None:
    """None if the rows must be read one by one."""
    try:
        reader.get(0)  # in a batch, a row's missing dimension would go unnoticed
        return Gathering(reader)
    except Exception:
        return None


def gathered_from(one: Gathering | None, rows: Any) -> Any:
    """The batch of these rows; None if `stack` must make it."""
    try:
        return one and one.build(iter([block.take(rows, 0) for block in one.blocks]))
    except Exception:
        return None


def gathered(parts: Iterable[tuple[Gathering | None, Any]], order: Any) -> Any:
    """As `gathered_from`, for each part's rows, put in this order. It holds one at a time."""
    taken, facts = [], None
    for each, rows in parts:
        if each is None or not (
            facts is None or each.facts is facts or each.facts == facts
        ):
            return None
        # Sharing them makes the next comparison cost nothing.
        facts = each.facts = each.facts if facts is None else facts
        try:
            taken.append([block.take(rows, 0) for block in each.blocks])
        except Exception:
            return None
        build = each.build
    try:
        return build(_joined(own).take(order, 0) for own in zip(*taken, strict=True))
    except Exception:
        return None


def _joined(arrays: tuple[Any, ...]) -> Any:
    if len({_without_width(array.dtype) for array in arrays}) > 1:
        raise _Uneven
    if arrays[0].dtype.kind in "US":
        return np.concatenate(arrays)
    return np.concatenate(arrays, dtype=arrays[0].dtype, casting="no")
