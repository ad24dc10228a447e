"""Plans how to read a batch of Arrow's, so that a row then costs little but its record.

Classes and fields are matched once for the batch, by the very code that `load` runs
for each record: it is given columns in place of values, and gives readers back.
"""

import enum
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from extgen.convert.anonymous import AnonymousRecord, Origin
from extgen.runtime.interface import (
    Candidates,
    FormatError,
    FrozenMapping,
    Refusal,
    field_types,
    with_one_nan,
    wrong_type,
)
from extgen.storage.loading import Loader
from extgen.storage.rebuilding import located, root_name
from extgen.storage.stored import StoredEnum, StoredNode
from extgen.tables import buffers, elements, encoded, guessing, layout
from extgen.tables.array_reading import Arrays, Getter
from extgen.tables.declared import items_of, takes_none
from extgen.tables.layout import ITEM, Note, Shapes

_PANDAS_INDEX = "__index_level_"
_new = object.__new__


class Reader(NamedTuple):
    """What gives a column's values. All but `get` is for reading many at once."""

    get: Getter
    array: Any = None
    block: Any = None
    """All the entries as one NumPy array."""
    cls: Any = None
    fields: dict[str, "Reader"] | None = None
    """Those of a record of `cls`."""


class _Column(NamedTuple):
    array: Any
    note: Note
    where: str

    def part(self, name: str, array: Any) -> "_Column":
        return _Column(array, self.note.part(name), layout.inside(self.where, name))

    def fields(self) -> dict[str, "_Column"]:
        """A struct's parts, with a null wherever it has one."""
        names = [field.name for field in self.array.type]
        _require_distinct(names)
        parts = zip(names, self.array.flatten(), strict=True)
        return {name: self.part(name, array) for name, array in parts}


def plan(batch: Any, shapes: list[Shapes], cls: Any, ignore_extra: bool) -> Reader:
    """The reader of a batch's rows. `shapes` has those of its rows, in order."""
    root = _Column(None, layout.note_in(batch.schema.metadata), "")
    _require_distinct(batch.schema.names)
    columns = {
        name: root.part(name, array)
        for name, array in zip(batch.schema.names, batch.columns, strict=True)
        if name != layout.SHAPES and not name.startswith(_PANDAS_INDEX)
    }
    planner = _Planner(cls, ignore_extra, shapes)
    node = StoredNode(_origin(root.note), columns)
    if planner.cls is None:
        reader = planner.node(node, [], root_name(node) if node.origin else "row")
    else:
        reader = planner.as_class(node, planner.cls, planner.cls.__name__)
    planner.warn_of_unknown(stacklevel=6)
    return reader  # type: ignore[no-any-return]


def _require_distinct(names: list[str]) -> None:
    if repeated := [name for name in set(names) if names.count(name) > 1]:
        raise FormatError(f"it has two columns named {repeated[0]!r}; rename one")


def _origin(note: Note) -> Origin | None:
    is_named = note.sort == "record" and note.name is not None
    return Origin("record", str(note.name), note.bases) if is_named else None


class _Planner(Loader):
    missing_field_fix = 'add that column, give it a default, or mark it Renamed("old")'
    transient_fix = "give it a default"

    def __init__(self, cls: Any, ignore_extra: bool, shapes: list[Shapes]) -> None:
        super().__init__(cls, None, ignore_extra)
        self.loader = Loader(cls, None, ignore_extra)
        """For the values that no plan covers."""
        self.loader.transient_fix = self.transient_fix
        self.shapes = shapes
        self.path = ""

    def value(self, stored: _Column, candidates: Candidates, path: str) -> Reader:
        if guessing.is_span_of_time(stored.array.type):
            reason = f"no field holds the values of a column of {stored.array.type}"
            raise wrong_type(path, reason, "convert it to timestamps or to numbers")
        column = stored._replace(array=buffers.plain(stored.array))
        nulls = buffers.nulls(column.array)
        sort = guessing.sort_of(column.array.type, column.note, candidates)
        reader = self._present(sort, column, candidates, path)._replace(
            array=column.array
        )
        may_be_nat = column.note.has_nat or not takes_none(candidates)
        if nulls is None or (sort == "array" and may_be_nat and _are_times(reader)):
            return reader
        get, is_null = reader.get, nulls.data
        if takes_none(candidates):
            return Reader(lambda i: None if is_null[i] else get(i), column.array)

        def required(index: int) -> Any:
            if is_null[index]:
                fix = "fill it in, filter the row out, or declare the field `| None`"
                raise wrong_type(path, "is null, but its field is required", fix, " ")
            return get(index)

        return Reader(required)

    def _present(
        self, sort: str, column: _Column, kinds: Candidates, path: str
    ) -> Reader:
        """The reader of the entries that are not null."""
        if sort not in ("record", "array"):
            return Reader(self._getter(sort, column, kinds, path))

        def planned() -> Reader:
            if sort == "array":
                return self._arrays(column, kinds, path)
            node = StoredNode(_origin(column.note), column.fields())
            return self.node(node, kinds.classes(), path)  # type: ignore[no-any-return]

        try:
            return planned()
        except FormatError:
            raise
        except (TypeError, ValueError):
            # It may be a union's member that no row has, so only a row can be refused.
            return Reader(lambda index: planned())

    def _getter(
        self, sort: str, column: _Column, kinds: Candidates, path: str
    ) -> Getter:
        if sort == "choice":
            return self._choice(column, kinds, path)
        if pa.types.is_struct(column.array.type):
            by_parts = (
                self._struct_as_tuple if sort == "tuple" else self._struct_as_dict
            )
            return by_parts(column, kinds, path)
        if sort in ("mapping", "dict"):
            return self._mappings(column, kinds, path, sort == "dict")
        if sort in ("tuple", "list"):
            sizes, items = buffers.level(column.array)
            at, cls = buffers.bounds(sizes, len(column.array)), {"list": list}.get(
                sort, tuple
            )
            get = self.value(
                column.part(ITEM, items), items_of(kinds), f"{path}[:]"
            ).get
            return lambda index: cls(map(get, range(at[index], at[index + 1])))
        get = _scalars(column.array)
        if sort in ("enum", "flag"):
            return self._members(get, column.note, kinds, path)
        return get if sort == "scalar" else self._decoded(get, sort, kinds, path)

    def _arrays(self, column: _Column, kinds: Candidates, path: str) -> Reader:
        declared = kinds.only(field_types.Array)
        shapes = [shape for row in self.shapes for shape in row.get(column.where, ())]
        try:
            arrays = Arrays(column.array, column.note, declared, path, shapes)
        except Refusal as refusal:
            raise wrong_type(path, refusal.reason, refusal.fix) from None
        get = arrays.get
        if not declared or any(kind.framework is None for kind in declared):
            return Reader(get, block=arrays.block)

        def tensor(index: int) -> Any:
            value = get(index)
            return value if type(value) is list else self.array(value, declared, path)

        return Reader(tensor, block=arrays.block)

    def _choice(self, column: _Column, kinds: Candidates, path: str) -> Getter:
        options, count = [], np.zeros(len(column.array), np.int64)
        chosen = np.full(len(column.array), -1)
        for index, (name, part) in enumerate(column.fields().items()):
            own, array = kinds, buffers.plain(part.array)
            if not part.note.sort:
                note, own = guessing.note_for_choice(name, kinds)
                part = part._replace(note=note)
            sort = guessing.sort_of(array.type, part.note, own)
            options.append(
                self._present(sort, part._replace(array=array), own, path).get
            )
            is_present = array.is_valid().to_numpy(False)
            chosen[is_present | ((chosen < 0) & part.note.has_nat)] = index
            count += is_present
        chosen[count > 1] = -1

        def get(index: int) -> Any:
            if (option := chosen[index]) < 0:
                reason = (
                    f"exactly one of its `as_` fields must be set, not {count[index]}"
                )
                raise wrong_type(path, reason)
            return options[option](index)

        return get

    def _struct_as_tuple(self, column: _Column, kinds: Candidates, path: str) -> Getter:
        fields = column.fields()
        numbers = [str(number) for number in range(len(fields))]
        names = numbers if set(numbers) == set(fields) else list(fields)
        getters = [
            self.value(fields[name], own, f"{path}[{number}]").get
            for number, name, own in zip(
                numbers, names, kinds.of_items(len(names)), strict=True
            )
        ]
        return lambda index: tuple([get(index) for get in getters])

    def _struct_as_dict(self, column: _Column, kinds: Candidates, path: str) -> Getter:
        own = kinds.of_entries()[1]
        # Other tools that hold dicts as structs give a null for a key that a row lacks.
        is_none = takes_none(own) or column.note.sort == "dict"
        parts = [
            (
                key,
                self.value(part, own, f"{path}[{key!r}]").get,
                None if is_none else buffers.nulls(part.array),
            )
            for key, part in column.fields().items()
        ]
        return lambda index: {
            key: get(index)
            for key, get, lacks in parts
            if lacks is None or not lacks[index]
        }

    def _mappings(
        self, column: _Column, kinds: Candidates, path: str, is_dict: bool
    ) -> Getter:
        sizes, entries = buffers.level(column.array)
        at, (key_kinds, value_kinds) = (
            buffers.bounds(sizes, len(column.array)),
            kinds.of_entries(),
        )
        if pa.types.is_map(column.array.type):  # whose fields may have any names
            entries = pa.StructArray.from_arrays(entries.flatten(), ["key", "value"])
        fields = column._replace(array=entries).fields()
        key = self.value(fields["key"], key_kinds, f"{path}.keys()").get
        value = self.value(fields["value"], value_kinds, f"{path}.values()").get

        def get(index: int) -> Any:
            span = range(at[index], at[index + 1])
            items = {with_one_nan(key(entry)): value(entry) for entry in span}
            if len(items) < len(span):
                raise wrong_type(path, "two of its entries have the same key")
            return items if is_dict else FrozenMapping(items)

        return get

    def _members(self, get: Getter, note: Note, kinds: Candidates, path: str) -> Getter:
        members: dict[str, Any] = {}
        declared = any(issubclass(cls, enum.Flag) for cls in kinds.classes())
        is_flag = note.sort == "flag" or (declared and note.sort != "enum")

        def member(index: int) -> Any:
            if (name := get(index)) not in members:
                parts = [
                    int(p) if p.lstrip("-").isdecimal() else p for p in name.split("|")
                ]
                stored = StoredEnum(
                    note.name or "", tuple(filter(None, parts)) if is_flag else name
                )
                members[name] = self._live(stored, kinds, path)
            return members[name]

        return member

    def _decoded(self, get: Getter, sort: str, kinds: Candidates, path: str) -> Getter:
        def decoded(index: int) -> Any:
            cell = get(index)
            if sort == "unsure" and not cell.startswith(encoded.MARK):
                return cell
            return self._live(encoded.decode(cell), kinds, path)

        return decoded

    def _live(self, stored: Any, kinds: Candidates, path: str) -> Any:
        value = self.loader.value(stored, kinds, path)
        self.loader.warn_of_unknown(stacklevel=1)
        self.loader.unknown.clear()
        return value

    def as_class(self, node: StoredNode, cls: Any, path: str) -> Any:
        outer, self.path = self.path, path
        try:
            return super().as_class(node, cls, path)
        finally:
            self.path = outer

    def record(self, cls: Any, values: dict[str, Reader]) -> Reader:
        schema, path = cls._schema_, self.path
        initialize = schema.initialize
        getters = [reader.get for reader in values.values()]
        by_position = tuple(values) == schema.positional[: len(values)]

        def get(index: int) -> Any:
            record = _new(cls)
            parts = [get(index) for get in getters]
            try:
                if by_position:
                    initialize(record, *parts)
                else:
                    initialize(record, **dict(zip(values, parts, strict=True)))
            except Exception:
                with located(cls, path):
                    raise
            return record

        return Reader(get, cls=cls, fields=values)

    def anonymous_record(
        self, fields: dict[str, Reader], origin: Origin | None
    ) -> Reader:
        getters = [(name, reader.get) for name, reader in fields.items()]
        return Reader(
            lambda i: AnonymousRecord._of_({n: get(i) for n, get in getters}, origin)
        )


def _are_times(reader: Reader) -> bool:
    block = reader.block
    return block is not None and block.ndim == 1 and block.dtype.kind in "mM"


def _scalars(array: Any) -> Callable[[int], Any]:
    """What gives each entry as Python's own value."""
    kind = array.type
    if buffers.is_text(kind) or buffers.is_bytes(kind):
        return buffers.texts(array)
    if not elements.are_numbers(kind):
        return lambda index: array[index].as_py()
    if pa.types.is_boolean(kind):
        return array.fill_null(False).to_numpy(False).item  # type: ignore[no-any-return]
    item = elements.from_elements(array, None).item
    if pa.types.is_integer(kind):
        return item  # type: ignore[no-any-return]
    return lambda index: x if (x := item(index)) == x else math.nan
