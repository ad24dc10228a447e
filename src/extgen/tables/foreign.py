"""What other tools do to values on their way into a table, and how to undo it."""

import contextlib
import functools
import json
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from extgen.runtime.interface import Refusal
from extgen.tables import buffers

_KNOWN_EXTENSIONS = ("arrow.fixed_shape_tensor", "arrow.bool8", "datasets.features.")


class Pandas(NamedTuple):
    """What pandas says of a table."""

    columns: frozenset[str] = frozenset()
    """Those that it wrote, with a null for each NaN."""
    name: str | None = None
    """That of an evenly spaced index, which has no column."""
    ids: range = range(0)


@functools.lru_cache(maxsize=64)
def pandas_in(metadata: bytes | None) -> Pandas:
    """From the schema's metadata of that name."""
    found = Pandas()
    with contextlib.suppress(ValueError, TypeError, LookupError):  # it is only a help
        written = json.loads(metadata or b"{}")
        found = Pandas(frozenset(each["field_name"] for each in written["columns"]))
        match written["index_columns"]:
            case [{"kind": "range", "name": str(name)} as index]:
                ids = range(index["start"], index["stop"], index["step"])
                return Pandas(found.columns, name, ids)
    return found


def unreadable_type(field: Any) -> str | None:
    """The name of the field's type, if its values would read as bare numbers."""
    kind = field.type
    name = getattr(kind, "extension_name", None)
    name = name or (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    kind = getattr(kind, "storage_type", kind)
    is_plain = buffers.is_text(kind) or buffers.is_bytes(kind)
    if name and not is_plain and not name.startswith(_KNOWN_EXTENSIONS):
        return str(name)
    if hasattr(kind, "value_field"):
        return unreadable_type(kind.value_field)
    if hasattr(kind, "value_type"):  # a dictionary, or runs
        return unreadable_type(pa.field("", kind.value_type))
    return str(kind) if pa.types.is_interval(kind) else None


def with_rank(array: Any, rank: int) -> Any:
    """Arrays again, if all were empty and so lost their type in pandas."""
    if not pa.types.is_null(buffers.rank_and_inner(array.type)[1]):
        return array
    kind = pa.uint8()  # which converts to any number
    for _ in range(rank):
        kind = pa.list_(kind)
    return array.cast(kind)


def with_nans(array: Any) -> Any:
    """Numbers that pandas wrote, with NaN for null again."""
    has_lost = array.null_count and pa.types.is_floating(array.type)
    return pa.array(array.to_numpy(False)) if has_lost else array


def without_decimals(array: Any, wanted: set[type]) -> Any:
    """Decimals as numbers that NumPy has."""
    if not pa.types.is_decimal(kind := array.type):
        return array
    if (kind.scale > 0 or float in wanted) and wanted & {int, float} != {int}:
        return array.cast(pa.string()).cast(pa.float64())  # which rounds only once
    try:
        return array.cast(pa.int64())
    except pa.ArrowInvalid:
        reason = f"not all in its column of {kind} are ints of 64 bits"
        raise Refusal(reason, "round and cast the column, or declare floats") from None


def conversion(kind: Any, wanted: set[type]) -> Callable[[Any], Any] | None:
    """What gives a decimal as a number, and ints that a join made floats as ints.

    It takes a scalar or an array, and leaves what would change for the constructor to refuse.
    """
    needs_int = wanted & {int, float} == {int}
    if pa.types.is_decimal(kind) and wanted & {int, float} and Decimal not in wanted:
        is_whole = needs_int or kind.scale <= 0
        return lambda x: int(x) if is_whole and x == int(x) else float(x)
    if not (needs_int and pa.types.is_floating(kind)):
        return None
    # Up to here the type has every int, so none has been rounded.
    limit = 2.0 ** (np.finfo(kind.to_pandas_dtype()).nmant + 1)

    def whole(x: Any) -> Any:
        if type(x) is float:
            return int(x) if abs(x) < limit and x.is_integer() else x
        is_whole = np.all((np.abs(x) < limit) & (x == np.trunc(x)))
        return np.asarray(x, np.int64) if is_whole else x

    return whole
