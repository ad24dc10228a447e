"""All that generated modules use of the runtime. Not for hand-written code.

Users commit generated modules, so every name here keeps its meaning for ever, as do
the slot prefixes and the underscored members that the templates define or call.
"""

from extgen.runtime.batch.record import BatchRecord, BatchSpec
from extgen.runtime.construction import (
    KEEP,
    assign,
    assign_inherited,
    assign_spec,
    check,
    constructor,
    convert,
    counted,
    default,
    wrong_count,
)
from extgen.runtime.field_types.arrays import Array
from extgen.runtime.field_types.base import FieldType
from extgen.runtime.field_types.containers import Mapping, Sequence, Tuple, Union
from extgen.runtime.field_types.instances import Nested, OfClass, Unseen
from extgen.runtime.field_types.values import (
    DtypeValue,
    Hashable,
    Literal,
    Scalar,
    ShapeValue,
)
from extgen.runtime.options.base import Option, Options
from extgen.runtime.record import Record
from extgen.runtime.record_spec import NodeSpec, RecordSpec
from extgen.runtime.structure import form_in, form_of, join, split

__all__ = [
    "KEEP",
    "Array",
    "BatchRecord",
    "BatchSpec",
    "DtypeValue",
    "FieldType",
    "Hashable",
    "Literal",
    "Mapping",
    "Nested",
    "NodeSpec",
    "OfClass",
    "Option",
    "Options",
    "Record",
    "RecordSpec",
    "Scalar",
    "Sequence",
    "ShapeValue",
    "Tuple",
    "Union",
    "Unseen",
    "assign",
    "assign_inherited",
    "assign_spec",
    "check",
    "constructor",
    "convert",
    "counted",
    "default",
    "form_in",
    "form_of",
    "join",
    "split",
    "wrong_count",
]
