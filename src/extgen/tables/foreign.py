"""What other tools do to values on their way into a table, and how to undo it."""

import contextlib
import functools
import json
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from extgen.runtime.interface import Refusal
from extgen.tables import buffers

_KNOWN_EXTENSIONS = ("arrow.fixed_shape_tensor", "arrow.bool8", "datasets.features.")


class Pandas(NamedTuple):
    """What pandas says of a table."""

    columns: frozenset[str] = frozenset()
    """Those that it wrote, with a null for each NaN."""
    index: str | None = None
    """The name of an evenly spaced index, which has no column."""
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


def with_nans(array: Any) -> Any:
    """Numbers that pandas wrote, with NaN for null again."""
    has_lost = array.null_count and pa.types.is_floating(array.type)
    return pa.array(array.to_numpy(False)) if has_lost else array


def _whole_below(kind: Any) -> float:
    """Up to where a float type has every int, so that none has been rounded to it."""
    return float(2 ** (np.finfo(kind.to_pandas_dtype()).nmant + 1))


def as_elements(array: Any, wanted: set[type]) -> Any:
    """Decimals as NumPy's numbers, and ints that a join or a sum made floats as ints."""
    kind, needs_int = array.type, int in wanted and float not in wanted
    is_decimal = pa.types.is_decimal(kind)
    if is_decimal and kind.scale > 0 and not needs_int:
        return array.cast(pa.string()).cast(pa.float64())  # which rounds only once
    if not is_decimal and not (needs_int and pa.types.is_floating(kind)):
        return array
    with contextlib.suppress(pa.ArrowInvalid):
        whole = array.cast(pa.int64())
        if is_decimal or (pc.max(pc.abs(whole)).as_py() or 0) < _whole_below(kind):
            return whole
    raise Refusal(
        f"not all in its column of {kind} are surely ints of 64 bits",
        "round and cast the column, or declare floats",
    )


def scalar_conversion(kind: Any, wanted: set[type]) -> Callable[[Any], Any] | None:
    """As `as_elements`, for one of Python's values. The constructor judges the result."""
    needs_int = int in wanted and float not in wanted
    if pa.types.is_floating(kind) and needs_int:
        limit = _whole_below(kind)
        return lambda x: int(x) if abs(x) < limit and x.is_integer() else x
    if pa.types.is_decimal(kind) and wanted & {int, float} and Decimal not in wanted:
        is_whole = needs_int or kind.scale <= 0
        return lambda x: int(x) if is_whole and x == int(x) else float(x)
    return None
