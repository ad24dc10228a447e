"""Typed records of arrays, generated from annotated stubs."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

# Names load on first use, so that neither the command line nor a generated module
# pays for the parts that it does not need.
_HOMES = {
    "AnonymousRecord": "runtime.anonymous",
    "ArraySpec": "runtime.array_spec",
    "FieldTypeError": "runtime.errors",
    "FormatError": "runtime.errors",
    "OptionsStub": "runtime.stubs",
    "Packed": "runtime.packing",
    "Record": "runtime.record",
    "RecordStub": "runtime.stubs",
    "Renamed": "runtime.markers",
    "Shape": "runtime.shape",
    "ShapeError": "runtime.errors",
    "SpecStub": "runtime.stubs",
    "Static": "runtime.markers",
    "accepts": "runtime.accepts",
    "as_dict": "runtime.description",
    "assign": "runtime.batch",
    "concat": "runtime.batch",
    "dumps": "runtime.storage",
    "enable": "runtime.frameworks",
    "fields": "runtime.description",
    "is_packed": "runtime.packing",
    "is_traced": "runtime.frameworks",
    "load": "runtime.storage",
    "loads": "runtime.storage",
    "pack": "runtime.packing",
    "pad_stack": "runtime.batch",
    "register_composite": "runtime.registry",
    "reinterpret": "runtime.reinterpret",
    "reshape": "runtime.batch",
    "save": "runtime.storage",
    "spec_from_json": "runtime.spec_json",
    "spec_of": "runtime.record_spec",
    "spec_to_json": "runtime.spec_json",
    "stack": "runtime.batch",
    "to_framework": "runtime.frameworks",
    "unpack": "runtime.packing",
    "unstack": "runtime.batch",
    "zeros": "runtime.batch",
}
_MODULES = ("decorators", "introspect", "nest", "options", "registry")

if _TYPE_CHECKING:
    from extgen.runtime.accepts import accepts as accepts
    from extgen.runtime.anonymous import AnonymousRecord as AnonymousRecord
    from extgen.runtime.array_spec import ArraySpec as ArraySpec
    from extgen.runtime.batch import assign as assign
    from extgen.runtime.batch import concat as concat
    from extgen.runtime.batch import pad_stack as pad_stack
    from extgen.runtime.batch import reshape as reshape
    from extgen.runtime.batch import stack as stack
    from extgen.runtime.batch import unstack as unstack
    from extgen.runtime.batch import zeros as zeros
    from extgen.runtime.description import as_dict as as_dict
    from extgen.runtime.description import fields as fields
    from extgen.runtime.errors import FieldTypeError as FieldTypeError
    from extgen.runtime.errors import FormatError as FormatError
    from extgen.runtime.errors import ShapeError as ShapeError
    from extgen.runtime.frameworks import enable as enable
    from extgen.runtime.frameworks import is_traced as is_traced
    from extgen.runtime.frameworks import to_framework as to_framework
    from extgen.runtime.markers import Renamed as Renamed
    from extgen.runtime.markers import Static as Static
    from extgen.runtime.packing import Packed as Packed
    from extgen.runtime.packing import is_packed as is_packed
    from extgen.runtime.packing import pack as pack
    from extgen.runtime.packing import unpack as unpack
    from extgen.runtime.record import Record as Record
    from extgen.runtime.record_spec import spec_of as spec_of
    from extgen.runtime.registry import register_composite as register_composite
    from extgen.runtime.reinterpret import reinterpret as reinterpret
    from extgen.runtime.shape import Shape as Shape
    from extgen.runtime.spec_json import spec_from_json as spec_from_json
    from extgen.runtime.spec_json import spec_to_json as spec_to_json
    from extgen.runtime.storage import dumps as dumps
    from extgen.runtime.storage import load as load
    from extgen.runtime.storage import loads as loads
    from extgen.runtime.storage import save as save
    from extgen.runtime.stubs import OptionsStub as OptionsStub
    from extgen.runtime.stubs import RecordStub as RecordStub
    from extgen.runtime.stubs import SpecStub as SpecStub

    from . import decorators as decorators
    from . import introspect as introspect
    from . import nest as nest
    from . import options as options
    from . import registry as registry
else:
    __all__ = [*_HOMES, *_MODULES]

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
