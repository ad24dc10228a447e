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
    framework_of,
    outermost,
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
        place, schema = format_path(path, steps), getattr(record, "_schema_", None)
        if schema is not None and (error := _own_refusal(record, place)):
            return error
        for name, field in record._values_().items():
            kind = schema and schema.fields[name]
            if kind and (kind.is_transient or kind.form in ("leaf", "static")):
                continue
            if error := first_refusal(field, f"{place}.{name}"):
                return error
    return None


def _own_refusal(record: Record, path: str) -> FieldTypeError | ShapeError | None:
    try:
        values = record._values_().values()
        record._schema_.convert(values, path, Context(record._batchable_))
    except (FieldTypeError, ShapeError) as error:
        # A tensor's dtype is never converted, but that of the array in the file is.
        leaves, structure = split_node(record)
        if isinstance(error, ShapeError) or not any(map(framework_of, leaves)):
            return error
        arrays = without_tensors(leaves, structure, path)
        if all(a is b for a, b in zip(arrays, leaves, strict=True)):
            return error
        return _own_refusal(record.unflatten(shell_of(structure), arrays), path)
    return None
