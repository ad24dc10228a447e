"""What a table's metadata adds to its Arrow types. docs/table-columns.md defines it."""

import contextlib
import dataclasses
import functools
import operator
import reprlib
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from extgen.runtime.interface import FormatError
from extgen.storage.dtype_names import decode_dtype, encode_dtype
from extgen.storage.strict_json import parse_json, write_json

SUFFIXES = (".arrow", ".arrows", ".feather", ".ipc", ".parq", ".parquet", ".pq")
"""Of the files in a folder that are its shards."""

FORMAT = 2
FORMAT_KEY = b"extgen.table_format"
CLASS_KEY = b"extgen.class"
NOTE_KEY = b"extgen.note"
WRITER_KEY = b"extgen.writer"
SHAPES = "extgen.shapes"
"""A column, and in format 1 a key of a shard's metadata."""
PANDAS_INDEX = "__index_level_"
"""Before the number of a column that holds an index without a name."""

CHOICE_PREFIX = "as_"
"""Before each field's name, in the struct for a place whose values differ in type."""
ITEM = "item"

_SORTS = {"array", "choice", "dict", "encoded", "enum", "flag", "list", "mapping"}
_SORTS |= {"image", "record", "scalar", "tuple"}
_BLANK: dict[str, Any] = {"is": "", "name": None, "nat": False, "channels": 0}
_BLANK |= {"bases": [], "parts": {}}

Shapes: TypeAlias = dict[str, list[list[int]]]
"""For each place of one row, the shapes of the arrays whose empty lists hide a size."""


@dataclasses.dataclass(frozen=True)
class Note:
    """What the values at one place were. Without a sort, nothing is known."""

    sort: str = ""
    name: str | None = None
    """A record's class, or an enum."""
    bases: tuple[str, ...] = ()
    dtype: np.dtype[Any] | None = None
    has_nat: bool = False
    """Whether a null stands for NaT, and not for None."""
    parts: Mapping[str, "Note"] = dataclasses.field(default_factory=dict)
    """By the name of a struct's field; `item`, or `key` and `value`, for a list."""
    channels: int = 0
    """An image's, if it has a dimension for them."""
    cls: type | None = None
    """While writing, a record's class. It is not stored."""
    hider: object = None
    """While writing, an array's variant, if its lists can hide a size. Nor is that."""

    def part(self, name: str) -> "Note":
        """The note for a place inside."""
        return self.parts.get(name, NO_NOTE)


NO_NOTE = Note()


def metadata_for(note: Note) -> dict[bytes, str]:
    """The schema's metadata for a table whose rows have this note."""
    metadata = {FORMAT_KEY: str(FORMAT), NOTE_KEY: write_json(_as_json(note))}
    return metadata if note.name is None else {CLASS_KEY: note.name, **metadata}


def _as_json(note: Note) -> dict[str, Any]:
    entries = {
        "is": note.sort,
        "name": note.name,
        "bases": list(note.bases),
        "dtype": None if note.dtype is None else encode_dtype(note.dtype),
        "nat": note.has_nat,
        "channels": note.channels,
        "parts": {name: _as_json(part) for name, part in note.parts.items()},
    }
    return {key: value for key, value in entries.items() if value}


def note_in(metadata: Mapping[bytes, bytes] | None) -> Note:
    """The note for a table's rows. Another tool's table has none."""
    if not metadata or (FORMAT_KEY not in metadata and NOTE_KEY not in metadata):
        return NO_NOTE
    number = metadata.get(FORMAT_KEY, b"")
    if not number.isdigit() or len(number) > 9 or not int(number):
        raise FormatError("its metadata is damaged: it has no format number")
    if int(number) > FORMAT:
        raise FormatError(
            f"it has table format {int(number)}, and this extgen reads up to {FORMAT}; "
            "run `pip install -U extgen`"
        )
    try:
        return _parsed(metadata.get(NOTE_KEY, b""))
    except RecursionError:
        raise FormatError("its metadata is nested too deeply") from None


@functools.lru_cache(maxsize=64)
def _parsed(text: bytes) -> Note:
    return _from_json(parse_json(text, "its metadata"))


def _from_json(written: Any) -> Note:
    match _BLANK | written if type(written) is dict else None:
        case {
            "is": str(sort),
            "name": str() | None as name,
            "bases": [*bases],
            "nat": bool(has_nat),
            "channels": (0 | 1 | 2 | 3 | 4) as channels,
            "parts": dict(parts),
        } if (not sort or sort in _SORTS) and all(type(b) is str for b in bases):
            dtype = decode_dtype(written["dtype"]) if "dtype" in written else None
            # NumPy would take the bytes for pointers, or read more than there are.
            if dtype is None or not (dtype.hasobject or dtype.shape):
                inner = {key: _from_json(part) for key, part in parts.items()}
                return Note(sort, name, tuple(bases), dtype, has_nat, inner, channels)
    raise FormatError(f"its metadata is damaged at {reprlib.repr(written)}")


def shapes_column(shapes: Mapping[int, Any], rows: range) -> Any:
    """The column for these rows, of which some have shapes."""
    import pyarrow as pa  # `extgen.tables` imports this module without it

    texts = [write_json(shapes[row]) if row in shapes else None for row in rows]
    return pa.array(texts, pa.string())


def shapes_in(column: Any) -> dict[int, Shapes]:
    """Those of a `shapes_column`, for each row that has some."""
    texts = column.to_pylist() if column.null_count < len(column) else []
    return {row: _checked(text) for row, text in enumerate(texts) if text}


def _checked(text: object) -> Shapes:
    written: Shapes = parse_json(str(text), SHAPES)
    with contextlib.suppress(AttributeError, TypeError):
        shapes = [shape for each in written.values() for shape in each]
        if all(min(s, default=1) == 0 and {*map(type, s)} == {int} for s in shapes):
            return written
    raise FormatError(f"its {SHAPES} are damaged at {reprlib.repr(written)}")


def shapes_in_footer(text: bytes) -> dict[int, Any]:
    """Those of format 1, unchecked, for a `shapes_column`."""
    try:
        return {operator.index(row): own for row, own in parse_json(text, SHAPES)}
    except (TypeError, ValueError):
        raise FormatError(f"its {SHAPES} are damaged") from None


def inside(place: str, name: str) -> str:
    """The name of a place, among a table's `Shapes`."""
    return f"{place}/{name}" if place else name
