"""What a class's field types and its constructor's signature come to, worked out once."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

from extgen.runtime.base.tensors import backend_of, framework_of
from extgen.runtime.fields.base import FieldType
from extgen.runtime.fields.dynamic import check_class_options, settled
from extgen.runtime.records.factories import (
    DEFAULT,
    DEFAULT_ATTRIBUTE,
    FACTORY,
    FACTORY_ATTRIBUTE,
)
from extgen.runtime.records.schema import FORM_SLOT, VALUE_SLOT, Schema
from extgen.runtime.tree.cells import PER_SAMPLE, as_cell
from extgen.runtime.tree.forms import form_of, map_leaves, split
from extgen.runtime.tree.freezing import frozen_copy


class FieldTable:
    """Made on a class's first use, since its types may name classes that come later."""

    def __init__(self, schema: Schema) -> None:
        cls = schema.cls
        fields = {name: settled(kind) for name, kind in cls._field_types_().items()}
        check_class_options(fields, cls.__name__, schema.deep_freeze, cls._batchable_)
        self.fields: dict[str, FieldType] = fields
        self.forms: tuple[Any, ...] = tuple([kind.form for kind in fields.values()])
        self.slots = [
            (name, sys.intern(VALUE_SLOT + name), fields[name].form) for name in fields
        ]
        """Each field's name, slot and form."""
        self.form_slots = {
            index: sys.intern(FORM_SLOT + name)
            for index, (name, _, form) in enumerate(self.slots)
            if form is None
        }
        """By position, for each field whose form a record has to remember."""
        self.stored_slots = [s for _, s, _ in self.slots] + [*self.form_slots.values()]
        """The slots of its values and then of its forms."""
        used = [name for kind in fields.values() for name in kind.dimension_names()]
        self.sizes = [n for n in fields if n in used and fields[n].form != "tree"]
        """The fields that give a dimension its size."""
        self.choices = [name for name, kind in fields.items() if kind.has_choice()]
        """Those in which an array could pass from one member of a union to another."""
        self.per_sample = [name for name, _, form in self.slots if form == PER_SAMPLE]

        parameters = schema.parameters.values()
        self.positional = tuple(p.name for p in parameters if p.kind != p.KEYWORD_ONLY)
        """The fields that the generated constructor takes by position."""
        self.defaults: dict[str, Any] = {}
        self.factories: dict[str, Callable[[], Any]] = {}
        """The function of each field whose default is made for each record."""
        self.markers: dict[str, Any] = {}
        """The arguments that stand for a default which is to be copied or repeated."""
        self.stand_ins: dict[str, Any] = {}
        """What a custom `__init__` reads back for a default that may yet be repeated."""
        for each in parameters:
            if each.default is not each.empty:
                self._add_default(cls, each.name, each.default)

    def building_code(self, record: str, cls: str, stored: Iterable[str]) -> str:
        """Python that binds a name to a new record of that class and these `stored_slots`.

        It is `Schema.build` for compiled hot paths, and leaves freezing to them.
        """
        pairs = zip(self.stored_slots, stored, strict=True)
        stores = [f"{record}.{slot} = {value}" for slot, value in pairs]
        return "; ".join([f"{record} = new({cls})", *stores])

    def _add_default(self, cls: Any, name: str, marker: Any) -> None:
        kind, default, leaves = self.fields[name], marker, list[Any]()
        if marker is FACTORY:
            self.factories[name] = getattr(cls, FACTORY_ATTRIBUTE + name)
        elif marker is DEFAULT:
            default = getattr(cls, DEFAULT_ATTRIBUTE + name)
        self.defaults[name] = default
        if marker is not FACTORY and kind.form == PER_SAMPLE:
            cell = self.stand_ins[name] = as_cell(default)
            cell.array.flags.writeable = False
        form = kind.form or form_of(default)
        if marker is not FACTORY and form != PER_SAMPLE:
            split(default, form, leaves)
        if any(map(framework_of, leaves)):  # no tensor can be made read-only
            self.factories[name] = lambda: map_leaves(_fresh, default, form)
            self.defaults[name], self.markers[name] = FACTORY, marker
        elif cls._batchable_ and kind.form != "static":
            if repeats := bool(leaves) and kind.can_repeat():
                self.stand_ins[name] = frozen_copy(default, form)
            # A tree is never repeated, but its marker arrives if an alias hid it from the build.
            if repeats or marker is FACTORY or marker is DEFAULT:
                self.markers[name] = marker


def _fresh(leaf: Any) -> Any:
    return backend_of(leaf).fresh(leaf) if framework_of(leaf) else leaf
