"""A generated class's fields at run time: the slow, general path behind its fast code."""

import functools
import inspect
import itertools
import operator
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from extgen.runtime.base.display import describe
from extgen.runtime.base.errors import ShapeError, wrong_type
from extgen.runtime.base.on_demand import BATCH_DEFAULTS
from extgen.runtime.base.tensors import has_elements
from extgen.runtime.base.torch_tracing import is_compiling, untraced
from extgen.runtime.base.tracebacks import hiding_frames
from extgen.runtime.fields.base import Context, FieldType, first_batch_shape
from extgen.runtime.fields.sizes import BATCH
from extgen.runtime.records.factories import (
    DEFAULT,
    DEFAULT_ATTRIBUTE,
    FACTORY,
    FACTORY_ATTRIBUTE,
    LazyDefaults,
    Made,
)
from extgen.runtime.records.stored_names import current_names
from extgen.runtime.tree.cells import Cell, Snapshot, as_cell, cell_of, is_known
from extgen.runtime.tree.depth import refuse_cycle_or_depth
from extgen.runtime.tree.forms import Form, form_of, split
from extgen.runtime.tree.freezing import frozen_copy, refrozen
from extgen.runtime.tree.paths import field_place
from extgen.runtime.tree.rows import arrived
from extgen.runtime.tree.structure import (
    LEAF,
    Structure,
    leaf_count,
    of_node,
    of_static,
    snapshot_in,
    static_value,
)

if TYPE_CHECKING:
    from extgen.runtime.fields.per_sample import PerSampleValues

VALUE_SLOT = "_f_"
"""Before a field's name: the slot that holds its value."""
FORM_SLOT = "_u_"
"""Before a field's name: the slot that remembers which union members it took."""


class Schema:
    """The fields of one generated class. Its table is read on first use."""

    def __init__(self, cls: Any, name: str, deep_freeze: bool) -> None:
        self.cls = cls
        self.name = name
        self.deep_freeze = deep_freeze
        self.constructors = (cls.__init__, cls.Spec.__init__)
        """The record's and its spec's, before any class decorator wraps them."""
        self.plans: dict[tuple[type, ...], Any] = {}
        """What `verdicts` has learned about its constructor's arguments."""
        self.last_plan: Any = None
        self._fields: dict[str, FieldType] | None = None
        self._size_fields: tuple[str, ...] = ()
        self._choices: tuple[str, ...] = ()
        self._slots: list[tuple[str, str, Form | None]] = []
        self._forms: tuple[Any, ...] = ()
        self._form_slots: list[tuple[int, str]] = []
        self._positional: tuple[str, ...] = ()
        self._defaults: dict[str, Any] = {}
        self._factories: dict[str, Callable[[], Any]] = {}
        self._left_out: dict[str, Any] = {}
        self._per_sample: dict[str, PerSampleValues] = {}
        self._default_cells: dict[str, Cell] = {}
        self._may_hold_cells = False
        self.stand_ins: dict[str, Any] = {}
        """What a custom `__init__` reads back for a default that may yet be repeated."""

    @property
    def fields(self) -> dict[str, FieldType]:
        """Each field's type, in declared order."""
        _read_table(self)
        return self._fields  # type: ignore[return-value]

    @property
    def slots(self) -> list[tuple[str, str, Form | None]]:
        """Each field's name, slot and form."""
        _read_table(self)
        return self._slots

    @property
    def stored_slots(self) -> list[str]:
        """The slots of its values and then of its forms, as `_refilled_` takes them."""
        return [slot for _, slot, _ in self.slots] + [s for _, s in self._form_slots]

    @property
    def choices(self) -> tuple[str, ...]:
        """The fields in which an array could pass from one member of a union to another."""
        _read_table(self)
        return self._choices

    @property
    def size_positions(self) -> list[int]:
        """The positions of the fields that give a dimension its size."""
        return [
            i
            for i, name in enumerate(self.fields)
            if name in self._size_fields and self.fields[name].form == "static"
        ]

    @property
    def default_markers(self) -> list[tuple[int, Any]]:
        """Each value that, at its position, stands for a default to be fitted to a batch."""
        names = list(self.fields)
        return [(names.index(name), each) for name, each in self._left_out.items()]

    @property
    def may_hold_cells(self) -> bool:
        """Whether it has a `PerSample` field, or one where a record with such may be."""
        _read_table(self)
        return self._may_hold_cells

    def makes_for_one_sample(self, name: str) -> bool:
        """Whether what this field's factory makes is yet to be fitted to the batch."""
        return self._left_out.get(name) is FACTORY and self.fields[name].can_repeat()

    @property
    def initialize(self) -> Callable[..., None]:
        """The generated constructor, which a custom `__init__` does not replace."""
        return self.cls._assign_  # type: ignore[no-any-return]

    @functools.cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        """That constructor's parameter for each field, without reading the table."""
        return dict([*inspect.signature(self.initialize).parameters.items()][1:])

    @property
    def names(self) -> tuple[str, ...]:
        """The fields' names, in declared order, without reading the table."""
        bases = self.cls.__mro__[::-1]
        slots = [slot for base in bases for slot in vars(base).get("__slots__", ())]
        names = [s.removeprefix(VALUE_SLOT) for s in slots if s.startswith(VALUE_SLOT)]
        return tuple(dict.fromkeys([*names, *self.parameters]))  # some have no slots

    @property
    def positional(self) -> tuple[str, ...]:
        """The fields that the generated constructor takes by position."""
        _read_table(self)
        return self._positional

    @property
    def defaults(self) -> Mapping[str, Any]:
        """The converted default of each field that has one. Reading may run a factory."""
        _read_table(self)
        if self._factories:
            return LazyDefaults(self._defaults, self._make_default)
        return self._defaults

    @property
    def factories(self) -> Mapping[str, Callable[[], Any]]:
        """The function of each field whose default is made for each record."""
        _read_table(self)
        return self._factories

    def default_beside(self, name: str, values: Mapping[str, Any]) -> Any:
        """A field's default as a record with these other fields holds it."""
        kind, batchable = self.fields[name], self.cls._batchable_
        value = self.defaults[name]
        others = [(k, values[n]) for n, k in self.fields.items() if n in values]
        shape = first_batch_shape(others) if batchable else None
        if name in self._per_sample:
            return self._default_cell(name, value, shape or ())
        if not kind.can_repeat():
            return value
        value = kind.convert(value, f"{self.cls.__name__}.{name}", Context(batchable))
        return BATCH_DEFAULTS().repeated(kind, value, shape, others)

    def _make_default(self, name: str) -> Any:
        kind, path = self.fields[name], f"{self.cls.__name__}.{name}"
        made = self._factories[name]()
        value = kind.convert(made, path, Context(self.cls._batchable_))
        if self.deep_freeze:
            return frozen_copy(value, kind.form or form_of(value))
        return value

    def construct(self, cls: type[Any], values: Mapping[str, Any]) -> Any:
        """A converted, validated record. Defaults apply; a custom `__init__` does not."""
        record = object.__new__(cls)
        record._assign_(**values)
        return record

    def convert(self, values: Iterable[Any], owner: str, context: Context) -> list[Any]:
        """Convert and check a value for each field, and the sizes that they share."""
        given = dict(zip(self.fields, values, strict=True))
        left_out = []
        for name, marker in () if context.rechecking else self._left_out.items():
            value = given[name]
            if value is marker or type(value) is Made:
                left_out.append(name)
                given[name] = self.defaults[name] if value is marker else value.value
        converted = self._convert_each(given, left_out, owner, context)
        if not context.equations:
            context.finish()
            return converted
        try:
            context.finish()
        except ShapeError:
            # A union or an empty list may have chosen before a later field gave a size.
            again = Context(
                context.batchable, specs=context.specs, rechecking=context.rechecking
            )
            again.foreseen = context.sizes()
            try:
                converted = self._convert_each(given, left_out, owner, again)
                again.finish()
            except ShapeError:
                pass
            else:
                return converted
            raise
        return converted

    def _convert_each(
        self, given: dict[str, Any], left_out: list[str], owner: str, context: Context
    ) -> list[Any]:
        fields, converted = self.fields, dict(given)
        for name, kind in fields.items():
            if name not in left_out:
                path = _place(owner, name)
                value = converted[name] = kind.convert(given[name], path, context)
                if name in self._size_fields and type(value) is int:
                    context.bind(name, value, path)
        if left_out:
            shape = context.bound[BATCH][0] if BATCH in context.bound else None
            others = [(k, converted[n]) for n, k in fields.items() if n not in left_out]
            for name in left_out:
                kind, path, value = fields[name], _place(owner, name), given[name]
                if shape and kind.can_repeat():
                    value = kind.convert(value, path, Context(True))
                    value = BATCH_DEFAULTS().repeated(kind, value, shape, others)
                value = converted[name] = kind.convert(value, path, context)
                if name in self._size_fields and type(value) is int:
                    context.bind(name, value, path)
        if self._per_sample:
            self._fill_cells(converted, left_out, owner, context)
        return list(converted.values())

    def _fill_cells(
        self, values: dict[str, Any], left_out: list[str], owner: str, context: Context
    ) -> None:
        shape = context.bound[BATCH][0] if BATCH in context.bound else ()
        for name, kind in self._per_sample.items():
            value, path = values[name], _place(owner, name)
            if name not in left_out:
                values[name] = kind.in_cell(value, shape, path, context)
            else:
                values[name] = self._default_cell(name, value, shape)

    def _default_cell(self, name: str, value: Any, shape: tuple[Any, ...]) -> Cell:
        if name in self._factories:  # each sample gets a value of its own
            more = map(operator.call, itertools.repeat(self._factories[name]))
            made = itertools.chain([value], more)
            return cell_of(made, shape if is_known(shape) else ())
        if is_compiling() or not is_known(shape):
            return self._default_cells[name]
        return cell_of(itertools.repeat(value), shape)

    @hiding_frames
    def assign(self, record: Any, values: Iterable[Any]) -> None:
        """Convert the values and put them in the record's slots."""
        cls = type(record)
        converted = self.convert(values, cls.__name__, Context(cls._batchable_))
        for index, (_, slot, form) in enumerate(self.slots):
            value = converted[index]
            if self.deep_freeze:
                value = frozen_copy(value, form or form_of(value))
            setattr(record, slot, value)

    def check(self, record: Any) -> None:
        """Check a live record as it is, converting nothing."""
        cls = type(record)
        values = record._values_()
        context = Context(cls._batchable_, rechecking=True)
        try:
            self.convert(values.values(), cls.__name__, context)
        except RecursionError:
            refuse_cycle_or_depth(record)
            raise
        for name, kind in self.fields.items():
            if kind.form is None:  # a placeholder may pass for another member
                leaves: list[Any] = []
                split(values[name], self.form(record, name), leaves)
                for leaf in leaves:
                    if not has_elements(leaf):
                        raise wrong_type(
                            f"{cls.__name__}.{name}",
                            f"expected an array as its leaf, got {describe(leaf)}",
                        )

    def values(self, record: Any) -> list[Any]:
        """What a record stores for each field, in declared order."""
        return [getattr(record, slot) for _, slot, _ in self.slots]

    def take_apart(self, record: Any) -> tuple[list[Any], tuple[Form, ...]]:
        """Those values, and the form of each."""
        values = self.values(record)
        if not self._form_slots:
            return values, self._forms
        forms = list(self._forms)
        for index, slot in self._form_slots:
            forms[index] = getattr(record, slot)
        return values, tuple(forms)

    def build(
        self, cls: Any, values: Sequence[Any], forms: Sequence[Form], record: Any = None
    ) -> Any:
        """The inverse of `take_apart`, with no checks. It fills `record` if one is given."""
        record = object.__new__(cls) if record is None else record
        for index, (_, slot, _) in enumerate(self.slots):
            value = values[index]
            if self.deep_freeze and forms[index] != "static":
                value = refrozen(value)
            setattr(record, slot, value)
        for index, slot in self._form_slots:
            setattr(record, slot, forms[index])
        if self._per_sample:
            self.settle(record, dict(zip(self.fields, values, strict=True)))
        return record

    def snapshots(self, static: Any) -> dict[str, Any]:
        """The snapshot of each `PerSample` field, from the `static` that `flatten` gave."""
        structures = self.structures(static)
        return {name: snapshot_in(structures[name]) for name in self._per_sample}

    def settle(self, record: Any, given: Mapping[str, Any], leaves: Any = None) -> None:
        """Give a rebuilt record what it may keep of the snapshots that it was given."""
        for name in self._per_sample:
            if type(given[name]) is Snapshot:
                leaves = record.flatten()[0] if leaves is None else leaves
                setattr(record, VALUE_SLOT + name, arrived(given[name], leaves, record))

    def form(self, record: Any, name: str) -> Form:
        """Where one field of a live record keeps its leaves."""
        return self.fields[name].form or getattr(record, FORM_SLOT + name)

    def batch_shape(self, values: Mapping[str, Any]) -> tuple[Any, ...] | None:
        """The batch shape of a record's or a spec's fields; None without arrays."""
        return first_batch_shape([(k, values[name]) for name, k in self.fields.items()])

    def structures(self, static: Any) -> dict[str, Structure]:
        """Each field's structure, from the `static` that `flatten` gave."""
        entries = iter(static)
        structures = {}
        for name, kind in self.fields.items():
            if kind.form == "leaf":
                structures[name] = LEAF
            elif kind.form == "static":
                structures[name] = of_static(next(entries))
            else:
                structures[name] = next(entries)
        return structures

    def static(self, structures: Mapping[str, Structure]) -> Hashable:
        """The inverse of `structures`."""
        return tuple(
            [
                (
                    static_value(structures[name])
                    if kind.form == "static"
                    else structures[name]
                )
                for name, kind in self.fields.items()
                if kind.form != "leaf"
            ]
        )

    def structure(self, cls: type, structures: Mapping[str, Structure]) -> Structure:
        """The structure of a record of this class, or a subclass, from its fields'."""
        count = sum(map(leaf_count, structures.values()))
        return of_node(cls, self.static(structures), count)

    def current_names(self, stored: Iterable[str]) -> dict[str, str]:
        """For each field that was stored, perhaps before a rename, its stored name."""
        return current_names(stored, self.fields)


def _place(owner: str, name: str) -> str:
    return field_place(owner, name) if is_compiling() else _known_place(owner, name)


_known_place = functools.lru_cache(maxsize=4096)(field_place)


def has_schema(cls_or_record: object) -> bool:
    """Whether it is a generated class, a subclass of one, or a record of either."""
    return hasattr(cls_or_record, "_schema_")


def schema_of(cls_or_record: Any) -> Schema:
    """Its schema, whose `cls` is the generated class, if `has_schema` says there is one."""
    return cls_or_record._schema_  # type: ignore[no-any-return]


@untraced
def _read_table(schema: Schema) -> None:
    if schema._fields is None:
        from extgen.runtime.fields.dynamic import check_class_options, settled

        cls = schema.cls
        fields = {name: settled(kind) for name, kind in cls._field_types_().items()}
        check_class_options(fields, cls.__name__, schema.deep_freeze, cls._batchable_)
        used = [name for kind in fields.values() for name in kind.dimension_names()]
        schema._size_fields = tuple(
            [n for n, kind in fields.items() if n in used and kind.form != "tree"]
        )
        schema._slots = [
            (n, sys.intern(VALUE_SLOT + n), kind.form) for n, kind in fields.items()
        ]
        schema._forms = tuple([kind.form for kind in fields.values()])
        schema._form_slots = [
            (index, sys.intern(FORM_SLOT + name))
            for index, (name, kind) in enumerate(fields.items())
            if kind.form is None
        ]
        schema._choices = tuple([n for n, kind in fields.items() if kind.has_choice()])
        _read_signature(schema, fields)
        _read_per_sample(schema, fields)
        schema._fields = fields


def _read_per_sample(schema: Schema, fields: dict[str, FieldType]) -> None:
    from extgen.runtime.fields.per_sample import PerSampleValues

    forms = [kind.form for kind in fields.values()]
    schema._may_hold_cells = any(form not in ("leaf", "static") for form in forms)
    for name, kind in fields.items():
        if isinstance(kind, PerSampleValues):
            schema._per_sample[name] = kind
            if name in schema._defaults and name not in schema._factories:
                cell = schema._default_cells[name] = as_cell(schema._defaults[name])
                cell.array.flags.writeable = False
                schema.stand_ins[name] = cell


def _read_signature(schema: Schema, fields: dict[str, FieldType]) -> None:
    # Never while `torch.compile` traces: it may see a stand-in for the constructor.
    parameters = schema.parameters.values()
    schema._positional = tuple([p.name for p in parameters if p.kind != p.KEYWORD_ONLY])
    schema._defaults = {
        p.name: p.default for p in parameters if p.default is not p.empty
    }
    schema._factories = {
        name: getattr(schema.cls, FACTORY_ATTRIBUTE + name)
        for name, value in schema._defaults.items()
        if value is FACTORY
    }
    for name, marker in schema._defaults.items():
        if marker is DEFAULT:
            schema._defaults[name] = getattr(schema.cls, DEFAULT_ATTRIBUTE + name)
        if schema.cls._batchable_ and fields[name].form != "static":
            default, leaves = schema._defaults[name], list[Any]()
            form = fields[name].form or form_of(default)
            if marker is not FACTORY and fields[name].can_repeat():
                split(default, form, leaves)
            if leaves:
                schema.stand_ins[name] = frozen_copy(default, form)
            # A tree is never repeated, but its marker arrives if an alias hid it from the build.
            if leaves or marker is FACTORY or marker is DEFAULT:
                schema._left_out[name] = marker
