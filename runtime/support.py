"""All that generated modules use of the runtime. Not for hand-written code."""

import importlib as _importlib
from typing import TYPE_CHECKING as _TYPE_CHECKING

from extgen.runtime.base.on_demand import FOR_GENERATED_CODE as _FROM_LIBRARY
from extgen.runtime.fields.base import FieldType
from extgen.runtime.records.construction import (
    KEEP,
    any_signature,
    assign_inherited,
    assign_spec,
    check,
    constructor,
    convert,
    counted,
    default,
    form_at,
    wrong_count,
)
from extgen.runtime.records.factories import DEFAULT, FACTORY, factory
from extgen.runtime.records.record import Record
from extgen.runtime.records.verdicts import assign
from extgen.runtime.tree.cells import per_sample
from extgen.runtime.tree.forms import form_in, form_of, join, split
from extgen.runtime.tree.record_spec import NodeSpec, RecordSpec, SpecField

# A class reads its field table on first use, so most modules need none of these at import.
_LOADED_LATE = {
    "fields.arrays": "Array",
    "fields.containers": "FrozenSet Mapping Sequence Tuple Union",
    "fields.dynamic": "Dynamic",
    "fields.instances": "Nested OfClass Unseen",
    "fields.per_sample": "PerSampleValues",
    "fields.values": "DtypeValue Hashable Literal Scalar ShapeValue",
    "records.union_members": "keeps_members",
}

if _TYPE_CHECKING:
    from extgen.batch.record import BatchRecord, BatchSpec
    from extgen.declarations.array_variable import Values
    from extgen.declarations.installed import installed
    from extgen.options.base import Option, Options
    from extgen.runtime.fields.arrays import Array
    from extgen.runtime.fields.containers import (
        FrozenSet,
        Mapping,
        Sequence,
        Tuple,
        Union,
    )
    from extgen.runtime.fields.dynamic import Dynamic
    from extgen.runtime.fields.instances import Nested, OfClass, Unseen
    from extgen.runtime.fields.per_sample import PerSampleValues
    from extgen.runtime.fields.values import (
        DtypeValue,
        Hashable,
        Literal,
        Scalar,
        ShapeValue,
    )
    from extgen.runtime.records.union_members import keeps_members
else:

    def __getattr__(name: str) -> object:
        if name in _FROM_LIBRARY:
            return globals().setdefault(name, _FROM_LIBRARY[name]())
        for home, names in _LOADED_LATE.items():
            if name in names.split():
                module = _importlib.import_module(f"extgen.runtime.{home}")
                return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "DEFAULT",
    "FACTORY",
    "KEEP",
    "Array",
    "BatchRecord",
    "BatchSpec",
    "DtypeValue",
    "Dynamic",
    "FieldType",
    "FrozenSet",
    "Hashable",
    "Literal",
    "Mapping",
    "Nested",
    "NodeSpec",
    "OfClass",
    "Option",
    "Options",
    "PerSampleValues",
    "Record",
    "RecordSpec",
    "Scalar",
    "Sequence",
    "ShapeValue",
    "SpecField",
    "Tuple",
    "Union",
    "Unseen",
    "Values",
    "any_signature",
    "assign",
    "assign_inherited",
    "assign_spec",
    "check",
    "constructor",
    "convert",
    "counted",
    "default",
    "factory",
    "form_at",
    "form_in",
    "form_of",
    "installed",
    "join",
    "keeps_members",
    "per_sample",
    "split",
    "wrong_count",
]
