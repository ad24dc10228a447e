"""Typed records of arrays, generated from annotated stubs."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

# Names load on first use, so that neither the command line nor a generated module
# pays for the parts that it does not need.
_HOMES = {
    "AnonymousRecord": "runtime.records.anonymous",
    "ArraySpec": "runtime.tree.array_spec",
    "ArrayT": "runtime.fields.array_variable",
    "Dynamic": "runtime.fields.markers",
    "Factory": "runtime.fields.markers",
    "FieldTypeError": "runtime.base.errors",
    "FormatError": "runtime.base.errors",
    "Indexes": "runtime.fields.markers",
    "OptionsStub": "runtime.records.stubs",
    "Packed": "runtime.convert.packing",
    "PerSample": "runtime.fields.markers",
    "Record": "runtime.records.record",
    "RecordStub": "runtime.records.stubs",
    "Renamed": "runtime.fields.markers",
    "Shape": "runtime.base.shape",
    "ShapeError": "runtime.base.errors",
    "SpecStub": "runtime.records.stubs",
    "Static": "runtime.fields.markers",
    "Transient": "runtime.fields.markers",
    "accepts": "runtime.records.accepts",
    "as_dict": "runtime.records.description",
    "assign": "runtime.batch.assignment",
    "concat": "runtime.batch.stacking",
    "concat_along": "runtime.batch.ragged",
    "dumps": "runtime.storage.saving",
    "enable": "runtime.frameworks.enabling",
    "fields": "runtime.records.description",
    "from_dict": "runtime.plain.dicts",
    "is_packed": "runtime.convert.packing",
    "is_traced": "runtime.convert.tracing",
    "load": "runtime.storage.loading",
    "loads": "runtime.storage.loading",
    "pack": "runtime.convert.packing",
    "pad_stack": "runtime.batch.padding",
    "register_composite": "runtime.tree.registry",
    "reinterpret": "runtime.storage.reinterpret",
    "reshape": "runtime.batch.reshaping",
    "save": "runtime.storage.saving",
    "set_at": "runtime.batch.updating",
    "spec_from_json": "runtime.storage.spec_json",
    "spec_of": "runtime.tree.record_spec",
    "spec_to_json": "runtime.storage.spec_json",
    "split": "runtime.batch.reshaping",
    "split_along": "runtime.batch.ragged",
    "stack": "runtime.batch.stacking",
    "to": "runtime.convert.moving",
    "to_dict": "runtime.plain.dicts",
    "to_framework": "runtime.convert.leaf_conversion",
    "unchecked": "runtime.records.placeholders",
    "unpack": "runtime.convert.packing",
    "unstack": "runtime.batch.reshaping",
    "where": "runtime.batch.choosing",
    "zeros": "runtime.batch.allocation",
}
_MODULES = (
    "decorators",
    "introspect",
    "nest",
    "options",
    "registry",
    "tables",
    "tensorflow",
    "testing",
)

if _TYPE_CHECKING:
    from extgen.runtime.base.errors import FieldTypeError as FieldTypeError
    from extgen.runtime.base.errors import FormatError as FormatError
    from extgen.runtime.base.errors import ShapeError as ShapeError
    from extgen.runtime.base.shape import Shape as Shape
    from extgen.runtime.batch.allocation import zeros as zeros
    from extgen.runtime.batch.assignment import assign as assign
    from extgen.runtime.batch.choosing import where as where
    from extgen.runtime.batch.padding import pad_stack as pad_stack
    from extgen.runtime.batch.ragged import concat_along as concat_along
    from extgen.runtime.batch.ragged import split_along as split_along
    from extgen.runtime.batch.reshaping import reshape as reshape
    from extgen.runtime.batch.reshaping import split as split
    from extgen.runtime.batch.reshaping import unstack as unstack
    from extgen.runtime.batch.stacking import concat as concat
    from extgen.runtime.batch.stacking import stack as stack
    from extgen.runtime.batch.updating import set_at as set_at
    from extgen.runtime.convert.leaf_conversion import to_framework as to_framework
    from extgen.runtime.convert.moving import to as to
    from extgen.runtime.convert.packing import Packed as Packed
    from extgen.runtime.convert.packing import is_packed as is_packed
    from extgen.runtime.convert.packing import pack as pack
    from extgen.runtime.convert.packing import unpack as unpack
    from extgen.runtime.convert.tracing import is_traced as is_traced
    from extgen.runtime.fields.array_variable import ArrayT as ArrayT
    from extgen.runtime.fields.markers import Dynamic as Dynamic
    from extgen.runtime.fields.markers import Factory as Factory
    from extgen.runtime.fields.markers import Indexes as Indexes
    from extgen.runtime.fields.markers import PerSample as PerSample
    from extgen.runtime.fields.markers import Renamed as Renamed
    from extgen.runtime.fields.markers import Static as Static
    from extgen.runtime.fields.markers import Transient as Transient
    from extgen.runtime.frameworks.enabling import enable as enable
    from extgen.runtime.plain.dicts import from_dict as from_dict
    from extgen.runtime.plain.dicts import to_dict as to_dict
    from extgen.runtime.records.accepts import accepts as accepts
    from extgen.runtime.records.anonymous import AnonymousRecord as AnonymousRecord
    from extgen.runtime.records.description import as_dict as as_dict
    from extgen.runtime.records.description import fields as fields
    from extgen.runtime.records.placeholders import unchecked as unchecked
    from extgen.runtime.records.record import Record as Record
    from extgen.runtime.records.stubs import OptionsStub as OptionsStub
    from extgen.runtime.records.stubs import RecordStub as RecordStub
    from extgen.runtime.records.stubs import SpecStub as SpecStub
    from extgen.runtime.storage.loading import load as load
    from extgen.runtime.storage.loading import loads as loads
    from extgen.runtime.storage.reinterpret import reinterpret as reinterpret
    from extgen.runtime.storage.saving import dumps as dumps
    from extgen.runtime.storage.saving import save as save
    from extgen.runtime.storage.spec_json import spec_from_json as spec_from_json
    from extgen.runtime.storage.spec_json import spec_to_json as spec_to_json
    from extgen.runtime.tree.array_spec import ArraySpec as ArraySpec
    from extgen.runtime.tree.record_spec import spec_of as spec_of
    from extgen.runtime.tree.registry import register_composite as register_composite

    from . import decorators as decorators
    from . import introspect as introspect
    from . import nest as nest
    from . import options as options
    from . import registry as registry
    from . import tables as tables
    from . import tensorflow as tensorflow
    from . import testing as testing
else:
    # `from extgen import *` must not replace a program's own `tensorflow`.
    __all__ = [name for name in (*_HOMES, *_MODULES) if name != "tensorflow"]

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return _import_module(f"extgen.{name}")
        if name == "load_ipython_extension":  # what `%load_ext extgen` looks for
            return _import_module(
                "extgen.codegen.commands.notebook"
            ).load_ipython_extension
        if name not in _HOMES:
            raise AttributeError(f"module 'extgen' has no attribute {name!r}")
        value = getattr(_import_module(f"extgen.{_HOMES[name]}"), name)
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
