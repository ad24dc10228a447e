"""Typed records of arrays, generated from annotated stubs."""

import sys as _sys
from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

# Names load on first use, so that neither the command line nor a generated module
# pays for the parts that it does not need.
_HOMES = {
    "AnonymousRecord": "convert.anonymous",
    "ArraySpec": "runtime.tree.array_spec",
    "ArrayT": "declarations.array_variable",
    "Dynamic": "declarations.markers",
    "Encoded": "declarations.markers",
    "Factory": "declarations.markers",
    "FieldTypeError": "runtime.base.errors",
    "FormatError": "runtime.base.errors",
    "Indexes": "declarations.markers",
    "OptionsStub": "declarations.stubs",
    "Packed": "convert.packing",
    "PerSample": "declarations.markers",
    "Record": "runtime.records.record",
    "RecordStub": "declarations.stubs",
    "Renamed": "declarations.markers",
    "Shape": "runtime.base.shape",
    "ShapeError": "runtime.base.errors",
    "SpecStub": "declarations.stubs",
    "StaleModuleError": "runtime.base.stub_link",
    "Static": "declarations.markers",
    "Transient": "declarations.markers",
    "accepts": "convert.accepts",
    "as_dict": "declarations.description",
    "assign": "batch.assignment",
    "concat": "batch.stacking",
    "concat_along": "batch.ragged",
    "dumps": "storage.saving",
    "enable": "integrations.enabling",
    "fields": "declarations.description",
    "from_dict": "plain.dicts",
    "is_packed": "convert.packing",
    "is_traced": "convert.tracing",
    "load": "storage.loading",
    "loads": "storage.loading",
    "pack": "convert.packing",
    "pad_stack": "batch.padding",
    "padding_mask": "batch.unpadding",
    "register_composite": "runtime.tree.registry",
    "reinterpret": "storage.reinterpret",
    "reshape": "batch.reshaping",
    "save": "storage.saving",
    "select_along": "batch.entries",
    "set_at": "batch.updating",
    "spec_from_json": "storage.spec_json",
    "spec_of": "runtime.tree.record_spec",
    "spec_to_json": "storage.spec_json",
    "split": "batch.reshaping",
    "split_along": "batch.ragged",
    "stack": "batch.stacking",
    "to": "convert.moving",
    "to_dict": "plain.dicts",
    "to_framework": "convert.leaf_conversion",
    "unchecked": "convert.placeholders",
    "unpack": "convert.packing",
    "unpad": "batch.unpadding",
    "unstack": "batch.reshaping",
    "where": "batch.choosing",
    "zeros": "batch.allocation",
}
# Private, but pickles name them as `extgen.NAME`, wherever they are defined.
_HELD_BY_PICKLES = {
    "ArgSpec": "introspect.argspecs",
    "Branch": "integrations.stand_ins",
    "DictKeys": "runtime.tree.containers",
    "Exact": "runtime.tree.exact",
    "Field": "declarations.description",
    "FieldName": "runtime.tree.paths",
    "FrozenMapping": "runtime.base.frozen_mapping",
    "KeyedBranch": "integrations.stand_ins",
    "Keys": "runtime.base.frozen_mapping",
    "MixedMapping": "integrations.stand_ins",
    "MixedTuple": "integrations.stand_ins",
    "NamedBranch": "integrations.stand_ins",
    "NumberType": "convert.packing",
    "Opaque": "runtime.tree.containers",
    "Snapshot": "runtime.tree.cells",
    "StoredEnum": "storage.stored",
    "_Keep": "runtime.records.construction",
    "cell_of": "runtime.tree.cells",
    "lost_cell": "runtime.tree.cells",
    "restore_anonymous": "convert.anonymous",
    "restore_packed": "convert.packing",
    "restore_spec": "runtime.tree.record_spec",
    "stand_in": "storage.named_tuples",
}
_MODULES = (
    "decorators",
    "introspect",
    "mixins",
    "nest",
    "options",
    "registry",
    "tables",
    "tensorflow",
    "testing",
)


def _publish(module: str, *names: str) -> None:
    """Have pickles name these of a public module's members by it, since files may move."""
    for name in names:
        value = getattr(_sys.modules[module], name)
        if getattr(value, "__name__", "") == name and value.__module__.startswith(
            "extgen."
        ):
            value.__module__ = module


class _OldPaths:
    """Python asks this last, for a module that it cannot find, as an old pickle's may be."""

    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> _Any:
        if not name.startswith("extgen.runtime."):
            return None
        return _import_module("extgen.old_paths").spec_for(name)


_sys.meta_path.append(_OldPaths)

if _TYPE_CHECKING:
    from extgen.batch.allocation import zeros as zeros
    from extgen.batch.assignment import assign as assign
    from extgen.batch.choosing import where as where
    from extgen.batch.entries import select_along as select_along
    from extgen.batch.padding import pad_stack as pad_stack
    from extgen.batch.ragged import concat_along as concat_along
    from extgen.batch.ragged import split_along as split_along
    from extgen.batch.reshaping import reshape as reshape
    from extgen.batch.reshaping import split as split
    from extgen.batch.reshaping import unstack as unstack
    from extgen.batch.stacking import concat as concat
    from extgen.batch.stacking import stack as stack
    from extgen.batch.unpadding import padding_mask as padding_mask
    from extgen.batch.unpadding import unpad as unpad
    from extgen.batch.updating import set_at as set_at
    from extgen.convert.accepts import accepts as accepts
    from extgen.convert.anonymous import AnonymousRecord as AnonymousRecord
    from extgen.convert.leaf_conversion import to_framework as to_framework
    from extgen.convert.moving import to as to
    from extgen.convert.packing import Packed as Packed
    from extgen.convert.packing import is_packed as is_packed
    from extgen.convert.packing import pack as pack
    from extgen.convert.packing import unpack as unpack
    from extgen.convert.placeholders import unchecked as unchecked
    from extgen.convert.tracing import is_traced as is_traced
    from extgen.declarations.array_variable import ArrayT as ArrayT
    from extgen.declarations.description import as_dict as as_dict
    from extgen.declarations.description import fields as fields
    from extgen.declarations.markers import Dynamic as Dynamic
    from extgen.declarations.markers import Encoded as Encoded
    from extgen.declarations.markers import Factory as Factory
    from extgen.declarations.markers import Indexes as Indexes
    from extgen.declarations.markers import PerSample as PerSample
    from extgen.declarations.markers import Renamed as Renamed
    from extgen.declarations.markers import Static as Static
    from extgen.declarations.markers import Transient as Transient
    from extgen.declarations.stubs import OptionsStub as OptionsStub
    from extgen.declarations.stubs import RecordStub as RecordStub
    from extgen.declarations.stubs import SpecStub as SpecStub
    from extgen.integrations.enabling import enable as enable
    from extgen.plain.dicts import from_dict as from_dict
    from extgen.plain.dicts import to_dict as to_dict
    from extgen.runtime.base.errors import FieldTypeError as FieldTypeError
    from extgen.runtime.base.errors import FormatError as FormatError
    from extgen.runtime.base.errors import ShapeError as ShapeError
    from extgen.runtime.base.shape import Shape as Shape
    from extgen.runtime.base.stub_link import StaleModuleError as StaleModuleError
    from extgen.runtime.records.record import Record as Record
    from extgen.runtime.tree.array_spec import ArraySpec as ArraySpec
    from extgen.runtime.tree.record_spec import spec_of as spec_of
    from extgen.runtime.tree.registry import register_composite as register_composite
    from extgen.storage.loading import load as load
    from extgen.storage.loading import loads as loads
    from extgen.storage.reinterpret import reinterpret as reinterpret
    from extgen.storage.saving import dumps as dumps
    from extgen.storage.saving import save as save
    from extgen.storage.spec_json import spec_from_json as spec_from_json
    from extgen.storage.spec_json import spec_to_json as spec_to_json

    from . import decorators as decorators
    from . import introspect as introspect
    from . import mixins as mixins
    from . import nest as nest
    from . import options as options
    from . import registry as registry
    from . import tables as tables
    from . import tensorflow as tensorflow
    from . import testing as testing
else:
    # No modules: `from extgen import *` must not replace a program's own `options`.
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return _import_module(f"extgen.{name}")
        if name == "load_ipython_extension":  # what `%load_ext extgen` looks for
            return _import_module(
                "extgen.codegen.commands.notebook"
            ).load_ipython_extension
        home = _HOMES.get(name) or _HELD_BY_PICKLES.get(name)
        if home is None:
            raise AttributeError(f"module 'extgen' has no attribute {name!r}")
        value = globals()[name] = getattr(_import_module(f"extgen.{home}"), name)
        _publish(__name__, name)
        if type(value) is type(_publish):
            _import_module("extgen.runtime.base.autograph").unconverted(value)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, *_MODULES} - _HELD_BY_PICKLES.keys())
