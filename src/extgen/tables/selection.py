"""Which of a file's columns a class needs, and those that lie outside its data."""

import contextlib
import datetime
import enum
import re
from typing import Any

import numpy as np
import pyarrow as pa

from extgen.declarations.candidates import UNDECLARED, candidates_of
from extgen.runtime.interface import FormatError, did_you_mean, has_schema, schema_of
from extgen.tables import foreign, layout, reading
from extgen.tables.buffers import empty_of
from extgen.tables.declared import named_types, record_classes

_PLAIN_INT = re.compile(r"0|-?[1-9][0-9]{0,17}")
_KEY_TYPES = [
    (int, pa.int64()),
    (bool, pa.bool_()),
    (float, pa.float64()),
    (int, pa.float64()),  # as pandas writes a key that some rows lack
    (datetime.date, pa.date32()),
    (datetime.datetime, pa.timestamp("us")),
    (datetime.datetime, pa.timestamp("us", "UTC")),
    (datetime.datetime, pa.timestamp("ns")),
]


def needed(schema: Any, cls: Any, ignore_extra: bool) -> list[str]:
    """The columns to decode. A `FormatError` says why they cannot give the class."""
    metadata = schema.metadata or {}
    pandas = foreign.pandas_in(metadata.get(b"pandas"))
    empty = with_index(empty_of(schema), 0, len(pandas.ids))
    try:
        used = reading.plan(empty, cls, ignore_extra).columns
    except FormatError:
        raise
    except ValueError as error:
        raise FormatError(f"row 0 and all after it: {error}") from None
    return [name for name in schema.names if name in used or name == layout.SHAPES]


def with_index(batch: Any, first_row: int, rows_in_source: int) -> Any:
    """The batch with a column for the named index that pandas left in its metadata."""
    _, name, ids = foreign.pandas_in((batch.schema.metadata or {}).get(b"pandas"))
    # Other tools keep the metadata when they drop rows.
    if name is None or name in batch.schema.names or len(ids) != rows_in_source:
        return batch
    own = ids[first_row : first_row + len(batch)]
    return batch.append_column(name, pa.array(np.arange(own.start, own.stop, own.step)))


def field_for(name: str, cls: Any) -> str | None:
    """The field that a column of this name fills. Without a class, each has its own."""
    fields = schema_of(cls).current_names([name]) if has_schema(cls) else [name]
    return next(iter(fields), None)


def column_path(schema: Any, cls: Any, path: str) -> list[str]:
    """The stored names that lead to a field; none if it has only its default."""
    fields, found = list(schema), []
    for step in path.split("."):
        types = {field.name: field.type for field in fields}
        own = schema_of(cls) if has_schema(cls) else None
        if step not in (known := list(types if own is None else own.fields)):
            fix = did_you_mean(step, known, f"there are {known}")
            raise KeyError(f"{path!r} names no field at {step!r}; {fix}")
        name = step if own is None else own.current_names(types).get(step)
        if name is None:
            return []
        found.append(name)
        fields = list(types[name]) if pa.types.is_struct(types[name]) else []
        classes = [] if own is None else record_classes(candidates_of(own)[step])
        cls = classes[0] if len(classes) == 1 else None
    return found


def key_values(name: str, texts: list[str | None], cls: Any) -> Any:
    """The values of a folder's `name=text` in each file, in the type of their field."""
    field = field_for(name, cls) if has_schema(cls) else None
    declared = UNDECLARED if field is None else candidates_of(schema_of(cls))[field]
    wanted = named_types(declared) - {type(None), object}
    array = pa.array(texts, pa.string())
    kinds = [kind for each, kind in _KEY_TYPES if each in wanted]
    if str in wanted or not kinds or any(issubclass(c, enum.Enum) for c in wanted):
        are_ints = all(text is None or _PLAIN_INT.fullmatch(text) for text in texts)
        takes_int = int in wanted or not wanted
        return array.cast(pa.int64()) if are_ints and takes_int else array
    for kind in kinds:
        with contextlib.suppress(pa.ArrowInvalid):
            return array.cast(kind)
    if len(distinct := set(texts)) > 1:
        for text in sorted(filter(None, distinct)):
            key_values(name, [text], cls)  # which names the one at fault
    raise FormatError(
        f"the folder {name}={texts[0]} has no value for {cls.__name__}.{field}, which is "
        f"{declared.types[0].describe()}; rename the folder, or declare a str"
    )
