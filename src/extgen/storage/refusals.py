"""Finds out, when a value is saved, whether its own classes would refuse to load it."""

from typing import Any

from extgen.convert.leaf_conversion import to_framework
from extgen.convert.leaf_values import without_tensors
from extgen.convert.packing import Packed, unpack
from extgen.runtime.interface import (
    Context,
    FieldTypeError,
    Record,
    ShapeError,
    format_path,
    has_schema,
    outermost,
    same_rows,
    schema_of,
    shell_of,
    split_node,
)


def first_refusal(value: Any, path: str) -> FieldTypeError | ShapeError | None:
    """The error for the first record whose dtypes or shapes do not fit its class."""
    for steps, record in outermost(value):
        if not isinstance(record, Record):
            continue
        if isinstance(record, Packed):
            record = unpack(to_framework(record, "numpy"))
        place = format_path(path, steps)
        kinds = schema_of(record).fields if has_schema(record) else {}
        if kinds and _own_refusal(record, place):
            # A tensor's dtype is never converted, but that of the array in the file is.
            leaves, structure = split_node(record)
            arrays = without_tensors(leaves, structure, place)
            as_saved = record.unflatten(same_rows(shell_of(structure)), arrays)
            if error := _own_refusal(as_saved, place):
                return error
        for name, field in record._values_().items():
            kind = kinds.get(name)
            if kind and (kind.is_transient or kind.form in ("leaf", "static")):
                continue
            if error := first_refusal(field, f"{place}.{name}"):
                return error
    return None


def _own_refusal(record: Record, path: str) -> FieldTypeError | ShapeError | None:
    try:
        values = record._values_().values()
        schema_of(record).convert(values, path, Context(record._batchable_))
    except (FieldTypeError, ShapeError) as error:
        return error
    return None
