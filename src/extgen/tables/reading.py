"""Plans how to read a batch of Arrow's, so that a row then costs little but its record.

Classes and fields are matched once for the batch, by the very code that `load` runs
for each record: it is given columns in place of values, and gives readers back.
"""

import enum
import functools
import math
import re
from collections.abc import Callable, Collection, Container
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from extgen.convert.anonymous import AnonymousRecord, Origin
from extgen.runtime.interface import (
    Candidates,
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
from extgen.tables.array_reading import Arrays, Getter
from extgen.tables.column import Column
from extgen.tables.declared import any_item, items_of, named_types, takes_none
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


def plan(
    batch: Any, shapes: list[Shapes], cls: Any, ignore_extra: bool, copies: bool = False
) -> Reader:
    """The reader of a batch's rows. With `copies`, no row keeps the batch alive.

    `shapes` has those of its rows, in order, if they are in no column.
    """
    metadata = batch.schema.metadata or {}
    root = Column(batch, layout.note_in(metadata))
    columns = root.fields()
    if (column := columns.pop(layout.SHAPES, None)) is not None:
        shapes = shapes or layout.shapes_in(column.array)
    pandas = foreign.pandas_in(metadata.get(b"pandas"))
    planner = _Planner(cls, ignore_extra, shapes, pandas.columns, copies)
    if pandas.index is not None and has_schema(planner.cls):
        if not schema_of(planner.cls).current_names([pandas.index]):
            columns.pop(pandas.index, None)
        elif pandas.index not in columns:
            raise FormatError(
                f"pandas made no column for its index {pandas.index!r}, and the rows have "
                "changed since; call reset_index() on the frame, or save it with index=True"
            )
    named = {n: c for n, c in columns.items() if not n.startswith(layout.PANDAS_INDEX)}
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

    def __init__(
        self,
        cls: Any,
        ignore_extra: bool,
        shapes: list[Shapes],
        of_pandas: Container[str],
        copies: bool,
    ) -> None:
        super().__init__(cls, None, ignore_extra)
        self.shapes: Shapes = {}
        for row in shapes:
            for where, own in row.items():
                self.shapes.setdefault(where, []).extend(own)
        self.of_pandas, self.copies = of_pandas, copies
        self.used: set[str] = set()
        self.path, self.owner = "", None
        """Those of the record that is being planned."""

    @functools.cached_property
    def loader(self) -> Loader:
        """For the values that no plan covers."""
        loader = Loader(self.cls, None, self.ignore_extra)
        loader.transient_fix = self.transient_fix
        return loader

    def _has_lost_nans(self, column: Column) -> bool:
        where = column.where
        return where in self.of_pandas or where.partition("/")[0] in self.of_pandas

    def value(self, stored: Column, candidates: Candidates, path: str) -> Reader:
        self.used.add(stored.where)
        if stored.field and (name := foreign.unreadable_type(stored.field)):
            reason = f"no field holds the values of a column of {name}"
            raise wrong_type(path, reason, "convert it to timestamps, numbers or lists")
        array = buffers.plain(stored.array)
        if array.null_count and self._has_lost_nans(stored):
            wanted = named_types(candidates)
            if wanted & {float, type(None)} == {float}:
                array = foreign.with_nans(array)
        column, nulls = stored._replace(array=array), buffers.nulls(array)
        if axes := buffers.tensor_axes(stored.array.type):
            sort, reader = "array", self._arrays(column, candidates, path, axes)
        else:
            sort = guessing.sort_of(array.type, column.note, candidates)
            reader = self._present(sort, column, candidates, path)
        reader = reader._replace(array=array)
        if nulls is None:
            return reader
        may_be_nat = column.note.has_nat or not takes_none(candidates)
        if sort == "array" and may_be_nat and _are_times(reader):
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
        self, sort: str, column: Column, kinds: Candidates, path: str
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
        self, sort: str, column: Column, kinds: Candidates, path: str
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
            sizes, items = column.items()
            at, cls = buffers.bounds(sizes, len(column.array)), _SEQUENCES[sort]
            get = self.value(items, items_of(kinds), any_item(path)).get
            return lambda index: cls(map(get, range(at[index], at[index + 1])))
        if sort == "image":
            return self._finished(_images(column, kinds, path), kinds, path)
        get = _scalars(column.array)
        if sort in ("enum", "flag"):
            return self._members(get, column.note, kinds, path)
        if sort != "scalar":
            return self._decoded(get, sort, kinds, path)
        if column.note.sort == sort:
            return get
        convert = foreign.scalar_conversion(column.array.type, named_types(kinds))
        return get if convert is None else lambda index: convert(get(index))

    def _arrays(
        self, column: Column, kinds: Candidates, path: str, axes: Any = None
    ) -> Reader:
        shapes, has_lost = self.shapes.get(column.where, []), self._has_lost_nans(
            column
        )
        try:
            arrays = Arrays(column, kinds, path, shapes, self.owner, has_lost)
        except Refusal as refusal:
            raise wrong_type(path, refusal.reason, refusal.fix) from None
        get, block = arrays.get, arrays.block
        if axes:
            get = _then(get, lambda array: _transposed(array, axes))
            block = None if block is None else _transposed(block, axes)
        if self.copies:
            get = _then(get, _copied)
        takes_items = items_of(kinds).types or not kinds.only(field_types.Array)
        if takes_items and arrays.levels and block is None and not column.note.sort:
            # Nothing says that they are arrays, so a row may have nulls or be ragged.
            sort = "list" if kinds.is_tree else "tuple"
            get = _or_else(get, self._getter(sort, column, kinds, path))
        return Reader(self._finished(get, kinds, path), block=block)

    def _finished(self, get: Getter, kinds: Candidates, path: str) -> Getter:
        """With tensors for arrays, where the field takes only those."""
        declared = kinds.only(field_types.Array)
        if not declared or any(kind.framework is None for kind in declared):
            return get
        return _then(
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

    def _struct_as_tuple(self, column: Column, kinds: Candidates, path: str) -> Getter:
        fields = column.fields()
        numbers = [str(number) for number in range(len(fields))]
        names = numbers if set(numbers) == set(fields) else list(fields)
        getters = [
            self.value(fields[name], own, format_path(path, (int(number),))).get
            for number, name, own in zip(
                numbers, names, kinds.of_items(len(names)), strict=True
            )
        ]
        return lambda index: tuple([get(index) for get in getters])

    def _struct_as_dict(self, column: Column, kinds: Candidates, path: str) -> Getter:
        own = kinds.of_entries()[1]
        # Other tools that hold dicts as structs give a null for a key that a row lacks.
        is_none = takes_none(own) or column.note.sort == "dict"
        parts = [
            (
                key,
                self.value(part, own, format_path(path, (key,))).get,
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
        self, column: Column, kinds: Candidates, path: str, is_dict: bool
    ) -> Getter:
        sizes, entries = column.entries()
        at, fields = buffers.bounds(sizes, len(column.array)), entries.fields()
        key_kinds, value_kinds = kinds.of_entries()
        key = self.value(fields["key"], key_kinds, field_place(path, "keys()")).get
        value = self.value(
            fields["value"], value_kinds, field_place(path, "values()")
        ).get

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


def _require_spelling(schema: Any, columns: Collection[str], path: str) -> None:
    """Refuse `Split` for `split`, which a default and `ignore_extra` would pass over."""
    found = schema.current_names(columns)
    unused = {_folded(name): name for name in set(columns) - set(found.values())}
    for name, kind in schema.fields.items():
        alike = [
            unused[n] for n in map(_folded, (name, *kind.old_names)) if n in unused
        ]
        if alike and name not in found and not kind.is_transient:
            raise ValueError(
                f"{path}: there is a column {alike[0]!r} but none for the field {name!r}; "
                f"mark the field Renamed({alike[0]!r}), or rename the column"
            )


def _folded(name: str) -> str:
    return _NOT_LETTERS.sub("", name).casefold()


def _then(get: Getter, change: Callable[[Any], Any]) -> Getter:
    return lambda index: change(get(index))


def _or_else(get: Getter, other: Getter) -> Getter:
    def either(index: int) -> Any:
        try:
            return get(index)
        except (FieldTypeError, ShapeError):
            return other(index)

    return either


def _transposed(array: Any, axes: list[int]) -> Any:
    return np.moveaxis(array, axes, range(-len(axes), 0))


def _copied(array: Any) -> Any:
    if type(array) is np.ndarray:
        array = array.copy()
        array.flags.writeable = False
    return array


def _images(column: Column, kinds: Candidates, path: str) -> Getter:
    """With the channels of the field if it fixes them, or else those that were stored."""
    rules = [kind.shape for kind in kinds.only(field_types.Array) if kind.has_rank]
    last = {(*rule.dimensions, 0)[2] for rule in rules if rule and rule.rank in (2, 3)}
    channels: Any = column.note.channels if column.note.sort == "image" else None
    if len(last) == 1 and last <= {0, 1, 2, 3, 4}:
        channels = last.pop()
    is_struct = pa.types.is_struct(column.array.type)

    def get(index: int) -> Any:
        cell = column.array[index].as_py()
        data, name = (cell["bytes"], cell["path"]) if is_struct else (cell, None)
        try:
            return images.decoded(data, name, channels)
        except Refusal as refusal:
            raise wrong_type(path, refusal.reason, refusal.fix) from refusal.__cause__

    return get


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
