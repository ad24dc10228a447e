"""Plans how to read a batch of Arrow's, so that a row then costs little but its record.

Classes and fields are matched once for the batch, by the very code that `load` runs
for each record: it is given columns in place of values, and gives readers back.
"""

import enum
import functools
import re
from collections.abc import Collection, Container
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from extgen.convert.anonymous import AnonymousRecord, Origin
from extgen.declarations.candidates import Candidates
from extgen.runtime.interface import (
    FieldTypeError,
    FormatError,
    FrozenMapping,
    Refusal,
    ShapeError,
    field_place,
    field_types,
    format_path,
    has_schema,
    schema_of,
    with_one_nan,
    wrong_type,
)
from extgen.storage.loading import Loader
from extgen.storage.rebuilding import located, root_name
from extgen.storage.stored import StoredEnum, StoredNode
from extgen.tables import buffers, elements, encoded, foreign, guessing, images, layout
from extgen.tables.array_reading import Arrays, Getter, refusing, then
from extgen.tables.column import Column
from extgen.tables.declared import items_of, named_types, takes_none
from extgen.tables.layout import Note, Shapes

_new = object.__new__
_SEQUENCES = {"tuple": tuple, "list": list}
_NOT_LETTERS = re.compile(r"[\W_]")


class Reader(NamedTuple):
    """What gives a column's values. All but `get` is for reading many at once."""

    get: Getter
    array: Any = None
    block: Any = None
    """All the entries as one NumPy array."""
    cls: Any = None
    fields: dict[str, "Reader"] | None = None
    """Those of a record of `cls`."""
    columns: Container[str] = ()
    """For a table's rows, the columns that it reads."""


def plan(batch: Any, cls: Any, ignore_extra: bool, copies: bool = False) -> Reader:
    """The reader of a batch's rows. With `copies`, no row keeps the batch alive."""
    metadata = batch.schema.metadata or {}
    root = Column(batch, layout.note_in(metadata))
    columns = root.fields()
    shapes: Shapes = {}
    if (hidden := columns.pop(layout.SHAPES, None)) is not None:
        for own in layout.shapes_in(hidden.array).values():
            for where, each in own.items():
                shapes.setdefault(where, []).extend(each)
    pandas = foreign.pandas_in(metadata.get(b"pandas"))
    planner = _Planner(cls, ignore_extra, shapes, copies)
    if pandas.name is not None and has_schema(planner.cls):
        if not schema_of(planner.cls).current_names([pandas.name]):
            columns.pop(pandas.name, None)
        elif pandas.name not in columns:
            raise FormatError(
                f"pandas made no column for its index {pandas.name!r}, and the rows have "
                "changed since; call reset_index() on the frame, or save it with index=True"
            )
    named = {
        name: column._replace(has_lost_nans=name in pandas.columns)
        for name, column in columns.items()
        if not name.startswith(layout.PANDAS_INDEX)
    }
    node = StoredNode(_origin(root.note), named)
    if planner.cls is None:
        reader = planner.node(node, [], root_name(node) if node.origin else "row")
    else:
        reader = planner.as_class(node, planner.cls, planner.cls.__name__)
    planner.warn_of_unknown(stacklevel=5)
    return reader._replace(columns=planner.used)  # type: ignore[no-any-return]


def _origin(note: Note) -> Origin | None:
    is_named = note.sort == "record" and note.name is not None
    return Origin("record", str(note.name), note.bases) if is_named else None


class _Planner(Loader):
    missing_field_fix = 'add that column, give it a default, or mark it Renamed("old")'
    transient_fix = "give it a default"

    def __init__(self, cls: Any, ignore_extra: bool, shapes: Shapes, copies: bool):
        super().__init__(cls, None, ignore_extra)
        self.shapes, self.copies = shapes, copies
        self.used: set[str] = set()
        self.path, self.owner = "", None
        """Those of the record that is being planned."""

    @functools.cached_property
    def loader(self) -> Loader:
        """For the values that no plan covers."""
        loader = Loader(self.cls, None, self.ignore_extra)
        loader.transient_fix = self.transient_fix
        return loader

    def value(self, stored: Column, candidates: Candidates, path: str) -> Reader:
        self.used.add(stored.where)
        if stored.field and (name := foreign.unreadable_type(stored.field)):
            reason = f"no field holds the values of a column of {name}"
            raise wrong_type(path, reason, "convert it to timestamps, numbers or lists")
        array = buffers.plain(stored.array)
        if stored.has_lost_nans and float in (wanted := named_types(candidates)):
            array = array if type(None) in wanted else foreign.with_nans(array)
        is_uuid = getattr(stored.array.type, "extension_name", None) == "arrow.uuid"
        if is_uuid and str in named_types(candidates):  # DuckDB's, as it saves them
            array = pa.array([each and str(each) for each in stored.array.to_pylist()])
        reader = self._present(stored, array, candidates, path)._replace(array=array)
        if (nulls := buffers.nulls(array)) is None:
            return reader
        get, is_null, block = reader.get, nulls.data, reader.block
        is_optional = takes_none(candidates)
        are_times = block is not None and block.ndim == 1 and block.dtype.kind in "mM"
        if are_times and (stored.note.has_nat or not is_optional):
            return reader
        if is_optional:
            return Reader(lambda i: None if is_null[i] else get(i), array)

        def required(index: int) -> Any:
            if is_null[index]:
                fix = "fill it in, filter the row out, or declare the field `| None`"
                raise wrong_type(path, "is null, but its field is required", fix, " ")
            return get(index)

        return Reader(required)

    def _part(
        self, part: Column, outer: Candidates, own: Candidates, path: str
    ) -> Getter:
        """For what a container holds. All that lies in a tree is a tree."""
        return self.value(part, outer if outer.is_tree else own, path).get

    def _present(
        self, stored: Column, plain: Any, kinds: Candidates, path: str
    ) -> Reader:
        """The reader of the entries that are not null."""
        if shapes := self.shapes.get(stored.where):
            plain = foreign.with_rank(plain, len(shapes[0]))
        column = stored._replace(array=plain)
        axes = buffers.tensor_axes(stored.array.type)
        sort = "array" if axes else guessing.sort_of(plain.type, column.note, kinds)
        if sort not in ("record", "array"):
            return Reader(self._getter(sort, column, kinds, path))

        def planned() -> Reader:
            if sort == "array":
                return self._arrays(column, kinds, path, axes)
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
        self, sort: str, column: Column, kinds: Candidates, path: str
    ) -> Getter:
        is_struct = pa.types.is_struct(column.array.type)
        match sort:
            case "choice":
                return self._choice(column, kinds, path)
            case "image":
                get = images.getter(column.array, column.note, kinds)
                return self._as_tensors(refusing(get, path), kinds, path)
            case "tuple" if is_struct:
                return self._struct_as_tuple(column, kinds, path)
            case "mapping" | "dict" if is_struct:
                return self._struct_as_dict(column, kinds, path)
            case "mapping" | "dict":
                return self._mappings(column, kinds, path, sort == "dict")
            case "tuple" | "list":
                sizes, items = column.items()
                at, cls = buffers.bounds(sizes, len(column.array)), _SEQUENCES[sort]
                get = self._part(items, kinds, items_of(kinds), f"{path}[:]")
                return lambda index: cls(map(get, range(at[index], at[index + 1])))
        get = elements.scalars(column.array)
        if sort in ("enum", "flag"):
            return self._members(get, column.note, kinds, path)
        if sort == "scalar":
            is_ours = column.note.sort == sort
            wanted = set() if is_ours else named_types(kinds)
            return then(get, foreign.conversion(column.array.type, wanted))

        def decoded(cell: bytes) -> Any:
            is_plain = sort == "unsure" and not cell.startswith(encoded.MARK)
            return cell if is_plain else self._live(encoded.decode(cell), kinds, path)

        return then(get, decoded)

    def _arrays(
        self, column: Column, kinds: Candidates, path: str, axes: list[int] | None
    ) -> Reader:
        shapes = self.shapes.get(column.where, [])
        try:
            arrays = Arrays(column, kinds, path, shapes, self.owner)
        except Refusal as refusal:
            raise wrong_type(path, refusal.reason, refusal.fix) from None
        get, block = arrays.get, arrays.block
        if axes:
            ends = range(-len(axes), 0)
            get, block = then(get, lambda array: np.moveaxis(array, axes, ends)), None
        get = then(get, _copied if self.copies else None)
        takes_items = items_of(kinds).types or not kinds.only(field_types.Array)
        if takes_items and arrays.levels and block is None and not column.note.sort:
            # Nothing says that they are arrays, so a row may have nulls or be ragged.
            sort = "list" if kinds.is_tree else "tuple"
            get = _or_else(get, self._getter(sort, column, kinds, path))
        return Reader(self._as_tensors(get, kinds, path), block=block)

    def _as_tensors(self, get: Getter, kinds: Candidates, path: str) -> Getter:
        """Where the field takes only those."""
        declared = kinds.only(field_types.Array)
        if not declared or any(kind.framework is None for kind in declared):
            return get
        return then(
            get, lambda a: self.array(a, declared, path) if type(a) is np.ndarray else a
        )

    def _choice(self, column: Column, kinds: Candidates, path: str) -> Getter:
        options, count = [], np.zeros(len(column.array), np.int64)
        chosen = np.full(len(column.array), -1)
        for index, (name, part) in enumerate(column.fields().items()):
            own, array = kinds, buffers.plain(part.array)
            if not part.note.sort:
                note, own = guessing.note_for_choice(name, kinds)
                part = part._replace(note=note)
            options.append(self._present(part, array, own, path).get)
            is_present = array.is_valid().to_numpy(False)
            chosen[is_present | ((chosen < 0) & part.note.has_nat)] = index
            count += is_present
        chosen[count > 1] = -1

        def get(index: int) -> Any:
            if (option := chosen[index]) < 0:
                reason = f"one of its `as_` fields must be set, not {count[index]}"
                raise wrong_type(path, reason)
            return options[option](index)

        return get

    def _struct_as_tuple(self, column: Column, kinds: Candidates, path: str) -> Getter:
        fields = column.fields()
        numbers = [str(number) for number in range(len(fields))]
        names = numbers if set(numbers) == set(fields) else list(fields)
        getters = [
            self._part(fields[names[n]], kinds, own, format_path(path, (n,)))
            for n, own in enumerate(kinds.of_items(len(names)))
        ]
        return lambda index: tuple([get(index) for get in getters])

    def _struct_as_dict(self, column: Column, kinds: Candidates, path: str) -> Getter:
        own = kinds.of_entries()[1]
        parts = column.fields()
        getters = {
            key: self._part(part, kinds, own, format_path(path, (key,)))
            for key, part in parts.items()
        }
        # Other tools that hold dicts as structs give a null for a key that a row lacks.
        if takes_none(own) or column.note.sort == "dict":
            return lambda index: {key: get(index) for key, get in getters.items()}
        has = {
            key: part.array.is_valid().to_numpy(False) for key, part in parts.items()
        }
        return lambda i: {key: get(i) for key, get in getters.items() if has[key][i]}

    def _mappings(
        self, column: Column, kinds: Candidates, path: str, is_dict: bool
    ) -> Getter:
        sizes, entries = column.entries()
        at, fields = buffers.bounds(sizes, len(column.array)), entries.fields()
        key, value = (
            self._part(fields[name], kinds, own, field_place(path, f"{name}s()"))
            for name, own in zip(("key", "value"), kinds.of_entries(), strict=True)
        )

        def get(index: int) -> Any:
            span = range(at[index], at[index + 1])
            items = {with_one_nan(key(entry)): value(entry) for entry in span}
            if len(items) < len(span):
                raise wrong_type(path, "two of its entries have the same key")
            return items if is_dict else FrozenMapping(items)

        return get

    def _members(self, get: Getter, note: Note, kinds: Candidates, path: str) -> Getter:
        # Other tools store a member's value. A name goes before a value that is like it.
        enums = [cls for cls in kinds.classes() if issubclass(cls, enum.Enum)]
        names = {name for cls in enums for name in cls.__members__}
        values = [] if note.sort else [(m.value, m) for cls in enums for m in cls]
        members = {
            str(v): m for v, m in values if isinstance(m, int | str) or type(v) is str
        }
        members = {text: m for text, m in members.items() if text not in names}
        declared = any(issubclass(cls, enum.Flag) for cls in kinds.classes())
        is_flag = note.sort == "flag" or (declared and note.sort != "enum")

        def member(index: int) -> Any:
            if (name := str(get(index))) not in members:
                parts = [
                    int(p) if p.lstrip("-").isdecimal() else p for p in name.split("|")
                ]
                stored = StoredEnum(
                    note.name or "", tuple(filter(None, parts)) if is_flag else name
                )
                members[name] = self._live(stored, kinds, path)
            return members[name]

        return member

    def _live(self, stored: Any, kinds: Candidates, path: str) -> Any:
        value = self.loader.value(stored, kinds, path)
        self.loader.warn_of_unknown(stacklevel=1)
        self.loader.unknown.clear()
        return value

    def as_class(self, node: StoredNode, cls: Any, path: str) -> Any:
        if has_schema(cls) and node.fields.keys() != schema_of(cls).fields.keys():
            _require_spelling(schema_of(cls), node.fields, path)
        outer = self.path, self.owner
        self.path, self.owner = path, cls
        try:
            return super().as_class(node, cls, path)
        finally:
            self.path, self.owner = outer

    def record(self, cls: Any, values: dict[str, Reader]) -> Reader:
        schema, path = schema_of(cls), self.path
        initialize = schema.initialize
        getters = [reader.get for reader in values.values()]
        by_position = tuple(values) == schema.table.positional[: len(values)]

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


def _require_spelling(schema: Any, columns: Collection[str], path: str) -> None:
    """Refuse `Split` for `split`, which a default and `ignore_extra` would pass over."""
    found = schema.current_names(columns)
    unused = {_folded(name): name for name in set(columns) - set(found.values())}
    for name, kind in schema.fields.items():
        alike = unused.keys() & map(_folded, (name, *kind.old_names))
        if alike and name not in found and not kind.is_transient:
            column = unused[min(alike)]
            raise ValueError(
                f"{path}: there is a column {column!r} but none for the field {name!r}; "
                f"mark the field Renamed({column!r}), or rename the column"
            )


def _folded(name: str) -> str:
    return _NOT_LETTERS.sub("", name).casefold()


def _or_else(get: Getter, other: Getter) -> Getter:
    def either(index: int) -> Any:
        try:
            return get(index)
        except (FieldTypeError, ShapeError):
            return other(index)

    return either


def _copied(array: Any) -> Any:
    if type(array) is np.ndarray:
        array = array.copy()
        array.flags.writeable = False
    return array
