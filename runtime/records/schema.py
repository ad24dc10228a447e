"""A generated class's fields at run time: the slow, general path behind its fast code."""

import functools
import inspect
import itertools
import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from extgen.runtime.base.display import describe
from extgen.runtime.base.errors import ShapeError, wrong_type
from extgen.runtime.base.on_demand import BATCH_DEFAULTS, CELLS
from extgen.runtime.base.tensors import has_elements
from extgen.runtime.base.torch_tracing import is_compiling, untraced
from extgen.runtime.fields.base import Context, FieldType, first_batch_shape
from extgen.runtime.records.factories import LazyDefaults, Made
from extgen.runtime.records.stored_names import current_names
from extgen.runtime.tree.cells import PER_SAMPLE, Cell, Snapshot, cell_of, is_known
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
    from extgen.runtime.records.field_table import FieldTable

VALUE_SLOT = "_f_"
"""Before a field's name: the slot that holds its value."""
FORM_SLOT = "_u_"
"""Before a field's name: the slot that remembers which union members it took."""


class Schema:
    """The fields of one generated class. Its table is read on first use."""

    def __init__(
        self, cls: Any, name: str, deep_freeze: bool, fill: Callable[..., None]
    ) -> None:
        self.cls = cls
        self.name = name
        self.deep_freeze = deep_freeze
        self.constructors = (cls.__init__, cls.Spec.__init__)
        """The record's and its spec's, before any class decorator wraps them."""
        self.plans: dict[tuple[Any, ...], Any] = {}
        """What `verdicts` has learned about its constructor's arguments."""
        self.fill = fill
        """Converts, checks and stores those: `assign`, or a quicker way of `verdicts`."""
        self._table: FieldTable | None = None

    @property
    def table(self) -> "FieldTable":
        """All that follows from the fields' types and defaults."""
        _read_table(self)
        return self._table  # type: ignore[return-value]

    @property
    def fields(self) -> dict[str, FieldType]:
        """Each field's type, in declared order."""
        _read_table(self)  # not through `table`, which would be one more call
        return self._table.fields  # type: ignore[union-attr]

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
    def defaults(self) -> Mapping[str, Any]:
        """The converted default of each field that has one. Reading may run a factory."""
        table = self.table
        if table.factories:
            return LazyDefaults(table.defaults, self._make_default)
        return table.defaults

    def default_beside(self, name: str, values: Mapping[str, Any]) -> Any:
        """A field's default as a record with these other fields holds it."""
        kind, batchable = self.fields[name], self.cls._batchable_
        value = self.defaults[name]
        others = [(k, values[n]) for n, k in self.fields.items() if n in values]
        shape = first_batch_shape(others) if batchable else None
        if name in self.table.per_sample:
            return self._default_cell(name, value, shape or ())
        if not kind.can_repeat():
            return value
        value = kind.convert(value, f"{self.cls.__name__}.{name}", Context(batchable))
        return BATCH_DEFAULTS().repeated(kind, value, shape, others)

    def _make_default(self, name: str) -> Any:
        kind, path = self.fields[name], f"{self.cls.__name__}.{name}"
        made = self.table.factories[name]()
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
        table = self.table
        given = dict(zip(table.fields, values, strict=True))
        left_out = []
        for name, marker in () if context.rechecking else table.markers.items():
            value = given[name]
            if value is marker or type(value) is Made:
                left_out.append(name)
                given[name] = self.defaults[name] if value is marker else value.value
        converted = self._convert_each(given, left_out, owner, context)
        has_equations = bool(context.equations)
        try:
            context.finish()
        except ShapeError as error:
            if not has_equations:
                raise
            # A union or an empty list may have chosen before a later field gave a size.
            again = Context(
                context.batchable, specs=context.specs, rechecking=context.rechecking
            )
            again.foreseen = context.sizes()
            try:
                converted = self._convert_each(given, left_out, owner, again)
                again.finish()
            except ShapeError:
                raise error from None
        return converted

    def _convert_each(
        self, given: dict[str, Any], left_out: list[str], owner: str, context: Context
    ) -> list[Any]:
        table, converted = self.table, dict(given)
        fields = table.fields
        for name, kind in fields.items():
            if name not in left_out:
                path = field_place(owner, name)
                value = converted[name] = kind.convert(given[name], path, context)
                if name in table.sizes and type(value) is int:
                    context.bind(name, value, path)
        if left_out:
            shape = context.batch_shape()
            others = [(k, converted[n]) for n, k in fields.items() if n not in left_out]
            for name in left_out:
                kind, path, value = fields[name], field_place(owner, name), given[name]
                if shape and kind.can_repeat():
                    value = kind.convert(value, path, Context(True))
                    value = BATCH_DEFAULTS().repeated(kind, value, shape, others)
                value = converted[name] = kind.convert(value, path, context)
                if name in table.sizes and type(value) is int:
                    context.bind(name, value, path)
        for name in table.per_sample:
            value, shape = converted[name], context.batch_shape()
            if name in left_out:
                converted[name] = self._default_cell(name, value, shape)
            else:
                path = field_place(owner, name)
                converted[name] = CELLS().in_cell(value, shape, path, context)
        return list(converted.values())

    def _default_cell(self, name: str, value: Any, shape: tuple[Any, ...]) -> Cell:
        if factory := self.table.factories.get(name):  # a new value for each sample
            more = map(operator.call, itertools.repeat(factory))
            made = itertools.chain([value], more)
            return cell_of(made, shape if is_known(shape) else ())
        if is_compiling() or not is_known(shape):
            return self.table.stand_ins[name]  # type: ignore[no-any-return]
        return cell_of(itertools.repeat(value), shape)

    def assign(self, record: Any, values: Iterable[Any]) -> None:
        """Convert the values and put them in the record's slots."""
        cls = type(record)
        converted = self.convert(values, cls.__name__, Context(cls._batchable_))
        for index, (_, slot, form) in enumerate(self.table.slots):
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

    def take_apart(self, record: Any) -> tuple[list[Any], tuple[Form, ...]]:
        """What a record stores for each field, in declared order, and the form of each."""
        table = self.table
        values = [getattr(record, slot) for _, slot, _ in table.slots]
        if not table.form_slots:
            return values, table.forms
        forms = list(table.forms)
        for index, slot in table.form_slots.items():
            forms[index] = getattr(record, slot)
        return values, tuple(forms)

    def build(
        self, cls: Any, values: Sequence[Any], forms: Sequence[Form], record: Any = None
    ) -> Any:
        """The inverse of `take_apart`, with no checks. It fills `record` if one is given."""
        record = object.__new__(cls) if record is None else record
        table = self.table
        for index, (_, slot, _) in enumerate(table.slots):
            value = values[index]
            if self.deep_freeze:
                value = refrozen(value, forms[index])
            setattr(record, slot, value)
        for index, slot in table.form_slots.items():
            setattr(record, slot, forms[index])
        if table.per_sample:
            self.settle(record, dict(zip(table.fields, values, strict=True)))
        return record

    def interleave(
        self, cls: Any, static: Iterable[Any], holders: Iterable[Any]
    ) -> Any:
        """As `build`, from the values that hold leaves, and apart from them all else.

        `static` has the other values, and each remembered form in its field's place.
        """
        record, table = object.__new__(cls), self.table
        entries, rest = iter(static), iter(holders)
        for name, slot, form in table.slots:
            if form is None:
                form = next(entries)
                setattr(record, FORM_SLOT + name, form)
            is_static = form == "static" or form == PER_SAMPLE
            setattr(record, slot, next(entries if is_static else rest))
        if self.deep_freeze or table.per_sample:
            self.build(cls, *self.take_apart(record), record)
        return record

    def snapshots(self, static: Any) -> dict[str, Any]:
        """The snapshot of each `PerSample` field, from the `static` that `flatten` gave."""
        structures = self.structures(static)
        return {name: snapshot_in(structures[name]) for name in self.table.per_sample}

    def settle(self, record: Any, given: Mapping[str, Any], leaves: Any = None) -> None:
        """Give a rebuilt record what it may keep of the snapshots that it was given."""
        for name in self.table.per_sample:
            if type(given[name]) is Snapshot:
                leaves = record.flatten()[0] if leaves is None else leaves
                setattr(record, VALUE_SLOT + name, arrived(given[name], leaves, record))

    def form(self, record: Any, name: str) -> Form:
        """Where one field of a live record keeps its leaves."""
        return self.fields[name].form or getattr(record, FORM_SLOT + name)

    def batch_shape(self, values: Mapping[str, Any]) -> tuple[Any, ...] | None:
        """The batch shape of a record's or a spec's fields; None without arrays."""
        return first_batch_shape([(k, values[name]) for name, k in self.fields.items()])

    def batch_shape_of(self, record: Any) -> tuple[Any, ...] | None:
        """The same for a live record, of which it reads no more fields than it must."""
        table = self.table
        for name, slot, _ in table.slots:
            shape = table.fields[name].batch_shape(getattr(record, slot))
            if shape is not None:
                return shape
        return None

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
        entries = []
        for name, kind in self.fields.items():
            if kind.form == "static":
                entries.append(static_value(structures[name]))
            elif kind.form != "leaf":
                entries.append(structures[name])
        return tuple(entries)

    def structure(self, cls: type, structures: Mapping[str, Structure]) -> Structure:
        """The structure of a record of this class, or a subclass, from its fields'."""
        count = sum(map(leaf_count, structures.values()))
        return of_node(cls, self.static(structures), count)

    def current_names(self, stored: Iterable[str]) -> dict[str, str]:
        """For each field that was stored, perhaps before a rename, its stored name."""
        return current_names(stored, self.fields)


def has_schema(cls_or_record: object) -> bool:
    """Whether it is a generated class, a subclass of one, or a record of either."""
    return hasattr(cls_or_record, "_schema_")


def schema_of(cls_or_record: Any) -> Schema:
    """Its schema, whose `cls` is the generated class, if `has_schema` says there is one."""
    return cls_or_record._schema_  # type: ignore[no-any-return]


@untraced
def _read_table(schema: Schema) -> None:
    # Never while `torch.compile` traces: it may see a stand-in for the constructor.
    if schema._table is None:
        from extgen.runtime.records.field_table import FieldTable

        schema._table = FieldTable(schema)
