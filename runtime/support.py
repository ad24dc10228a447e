"""All that generated modules use of the runtime. Not for hand-written code.

A module imports this one as `RUNTIME_3`. Raise that number, here and in the build, with
any change that the modules of the last release would not survive.
"""

import importlib
import sys
from typing import TYPE_CHECKING

import numpy as np

from extgen.runtime.base.on_demand import FOR_GENERATED_CODE
from extgen.runtime.base.stub_link import Stub as Stub
from extgen.runtime.fields.base import FieldType as FieldType
from extgen.runtime.records import construction
from extgen.runtime.records.construction import any_signature as any_signature
from extgen.runtime.records.construction import assign_inherited as assign_inherited
from extgen.runtime.records.construction import assign_spec as assign_spec
from extgen.runtime.records.construction import constructor as constructor
from extgen.runtime.records.construction import convert as convert
from extgen.runtime.records.construction import counted as counted
from extgen.runtime.records.construction import default as default
from extgen.runtime.records.construction import form_at as form_at
from extgen.runtime.records.construction import validated as validated
from extgen.runtime.records.construction import wrong_count as wrong_count
from extgen.runtime.records.factories import DEFAULT as DEFAULT
from extgen.runtime.records.factories import FACTORY as FACTORY
from extgen.runtime.records.factories import factory as factory
from extgen.runtime.records.movable import Movable as Movable
from extgen.runtime.records.record import Record as Record
from extgen.runtime.records.verdicts import assign as assign
from extgen.runtime.tree.cells import per_sample as per_sample
from extgen.runtime.tree.forms import form_in as form_in
from extgen.runtime.tree.forms import form_of as form_of
from extgen.runtime.tree.forms import join as join
from extgen.runtime.tree.forms import split as split
from extgen.runtime.tree.record_spec import NodeSpec as NodeSpec
from extgen.runtime.tree.record_spec import RecordSpec as RecordSpec
from extgen.runtime.tree.record_spec import SpecField as SpecField

# A module imports these by name, since its hot paths read a global faster.
_KEEP, _ndarray, _new = construction.KEEP, np.ndarray, object.__new__
_BOOL, _UINT8 = np.dtype(np.bool_), np.dtype(np.uint8)
_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)
_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class Late:
    """Stands for a module, which it imports when a name in it is first read."""

    def __init__(self, name: str, package: str | None = None) -> None:
        self.__place = name, package

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):  # tools probe whatever a module holds for these
            raise AttributeError(name)
        return getattr(importlib.import_module(*self.__place), name)


# A class reads its field table on first use, so most modules need none of these at import.
_LOADED_LATE = {
    "fields.arrays": "Array",
    "fields.containers": "FrozenSet Mapping Sequence Tuple Union",
    "fields.dynamic": "Dynamic",
    "fields.instances": "Nested OfClass Unseen",
    "fields.per_sample": "PerSampleValues",
    "fields.values": "DtypeValue Hashable Literal Scalar ShapeValue",
    "records.by_key": "ByKeyRecord",
}

if TYPE_CHECKING:
    from extgen.batch.record import BatchRecord as BatchRecord
    from extgen.batch.record import BatchSpec as BatchSpec
    from extgen.declarations.array_variable import Values as Values
    from extgen.declarations.installed import installed as installed
    from extgen.declarations.union_members import keeps_members as keeps_members
    from extgen.options.base import Options as Options
    from extgen.options.declaration import Option as Option
    from extgen.runtime import support
    from extgen.runtime.fields.arrays import Array as Array
    from extgen.runtime.fields.containers import FrozenSet as FrozenSet
    from extgen.runtime.fields.containers import Mapping as Mapping
    from extgen.runtime.fields.containers import Sequence as Sequence
    from extgen.runtime.fields.containers import Tuple as Tuple
    from extgen.runtime.fields.containers import Union as Union
    from extgen.runtime.fields.dynamic import Dynamic as Dynamic
    from extgen.runtime.fields.instances import Nested as Nested
    from extgen.runtime.fields.instances import OfClass as OfClass
    from extgen.runtime.fields.instances import Unseen as Unseen
    from extgen.runtime.fields.per_sample import PerSampleValues as PerSampleValues
    from extgen.runtime.fields.values import DtypeValue as DtypeValue
    from extgen.runtime.fields.values import Hashable as Hashable
    from extgen.runtime.fields.values import Literal as Literal
    from extgen.runtime.fields.values import Scalar as Scalar
    from extgen.runtime.fields.values import ShapeValue as ShapeValue
    from extgen.runtime.records.by_key import ByKeyRecord as ByKeyRecord

    RUNTIME_3 = support
else:
    RUNTIME_3 = sys.modules[__name__]

    def __getattr__(name: str) -> object:
        if name.startswith("RUNTIME_") or name in ("KEEP", "check"):  # of 0.1 and 0.2
            raise ImportError(
                "this module was generated by another version of extgen; "
                "run `extgen build`"
            )
        if name in FOR_GENERATED_CODE:
            return globals().setdefault(name, FOR_GENERATED_CODE[name]())
        for home, names in _LOADED_LATE.items():
            if name in names.split():
                module = importlib.import_module(f"extgen.runtime.{home}")
                return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
