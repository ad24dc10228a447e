"""Chooses a variant for each value, by what its place declares and what the value is."""

import enum
import functools
import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, assert_never

import numpy as np
import pyarrow as pa

from extgen.backends.random_keys import is_random_key
from extgen.convert.anonymous import AnonymousRecord
from extgen.convert.cells import nested_tuples
from extgen.convert.leaf_conversion import read_tensor
from extgen.convert.leaf_values import numpy_values
from extgen.declarations.candidates import UNDECLARED, Candidates, candidates_of
from extgen.runtime.interface import (
    PER_SAMPLE,
    FieldType,
    FrozenMapping,
    Refusal,
    field_place,
    field_types,
    format_path,
    framework_of,
    has_schema,
    is_array,
    registry,
    schema_of,
    wrong_type,
)
from extgen.storage.class_matching import require_loadable
from extgen.storage.dtype_names import DType, encode_dtype
from extgen.storage.named_tuples import saved_name
from extgen.storage.rebuilding import located
from extgen.storage.stored import StoredEnum, is_generated, origin_of
from extgen.tables import images
from extgen.tables.declared import hinted, is_open, items_of, takes_none
from extgen.tables.elements import is_opaque, is_time
from extgen.tables.encoded import encode
from extgen.tables.layout import CHOICE_PREFIX, NO_NOTE, Note
from extgen.tables.variants import (
    LEAF,
    SCALAR_TYPES,
    ArrayVariant,
    Cell,
    Joined,
    ListVariant,
    ScalarVariant,
    StructVariant,
    Tally,
    Variant,
    struct_of,
)

# Beyond these a value is encoded, since readers refuse types that are nested 64 deep.
_MOST_LEVELS = 12
_MOST_DIMENSIONS = 8
_ndarray = np.ndarray


class Surroundings(NamedTuple):
    """What a place inherits from those around it."""

    tally: Tally
    mode: Literal["declared", "static", "dynamic", "any"] = "declared"
    depth: int = 0
    classes: tuple[type, ...] = ()
    """The records that it lies in. One that holds its own kind has no Arrow type."""
    batch_rank: int = 0
    is_for_parquet: bool = False
    may_be_null: bool = False


class Place:
    """A column, or a part of one. It has a variant for each type of value that it meets."""

    def __init__(self, kinds: Candidates, path: str, around: Surroundings) -> None:
        if around.mode == "declared" and is_open(kinds):
            forms = {kind.form for kind in kinds.types}
            if forms == {"static"}:
                around = around._replace(mode="static")
            else:
                around = around._replace(mode="dynamic" if "tree" in forms else "any")
        if len(kinds.types) > 1 or is_open(kinds):
            around = around._replace(may_be_null=True)
        self.kinds, self.path, self.tally = kinds, path, around.tally
        self.around = around._replace(depth=around.depth + 1)
        self._last: dict[Any, Variant] = {}
        """The one to try first, for a type or for a dtype and a rank."""
        self.last_array: ArrayVariant | None = None
        """One of those that takes any array of its dtype and rank, without a lookup."""
        self._variants: dict[Hashable, Variant] = {}
        self._used: dict[Variant, int] = {}
        """Each one's first row."""
        self._first_with_nat: Variant | None = None
        stored = functools.partial(encode, path=path, is_static=around.mode == "static")
        note = Note("encoded")
        self._encoded = ScalarVariant("encoded", note, self.tally, bytes, stored)

    def cell(self, value: Any) -> Cell:
        """What to keep of the value."""
        cls = type(value)
        variant = self._last.get((value.dtype, value.ndim) if cls is _ndarray else cls)
        if variant is not None:
            try:
                return variant.cell(value)
            except Refusal:
                pass
        self.tally.is_usual = False
        try:
            variant, taken = self._choose(value)
            cell = variant.cell(taken)
        except Refusal as refusal:
            if self.around.mode == "declared":
                reason, cause = f"cannot be stored: {refusal.reason}", refusal.__cause__
                raise wrong_type(self.path, reason, refusal.fix, " ") from cause
            variant, taken = self._encoded, value
            cell = variant.cell(value)
        if variant not in self._used:
            self.tally.undo.append(functools.partial(self._forget, variant))
            if self.around.mode == "dynamic":
                self._require_structure(variant)
            self._used[variant] = self.tally.row
        if type(taken) is _ndarray:
            key: Any = taken.dtype, taken.ndim
            is_typical = bool(taken.ndim) or not is_time(taken.dtype)
        else:
            key, is_typical = cls, cls is not dict or type(variant) is StructVariant
        if is_typical and variant is not self._encoded:
            self._last[key] = variant
        if type(variant) is ArrayVariant and not variant.may_refuse:
            self.last_array = variant
        return cell

    def _forget(self, variant: Variant) -> None:
        self._used.pop(variant, None)
        self._last, self.last_array = {}, None
        self._variants = {k: v for k, v in self._variants.items() if v is not variant}

    def _require_structure(self, new: Variant) -> None:
        """Or else keys that are data would add columns without end."""
        first, row = next(iter(self._used.items()), (new, self.tally.row))
        is_leaf = new.noun == LEAF and any(each.noun == LEAF for each in self._used)
        if row == self.tally.row or is_leaf:
            return
        path, here, before = self.path, new.noun, first.noun
        if here == before == "a dict":
            ours, theirs = (getattr(each, "places", {}).keys() for each in (new, first))
            path = format_path(path, (key := min(ours ^ theirs),))
            here, before = ("new", "absent") if key in ours else ("missing", "present")
        raise ValueError(
            f"{path} is {here} here but {before} in the first row, and a Dynamic field "
            "must keep one structure in a table; give every row the same containers and "
            "keys, or declare the field as an optional, a tuple or a Mapping"
        )

    def column(self, cells: Sequence[Cell]) -> Joined:
        """The cells, joined, in a type that holds every value so far."""
        if len(shown := self._shown()) == 1:
            has_all = shown == [*self._used]
            return shown[0].column(cells) if has_all else _spread(shown[0], cells)
        if not shown:
            return pa.nulls(len(cells)), NO_NOTE
        parts: dict[str, Joined] = {}
        for variant in shown:
            name = CHOICE_PREFIX + variant.label
            while name in parts:
                name += "_"
            parts[name] = _spread(variant, cells)
        mask = pa.array([cell[0] is None for cell in cells], pa.bool_())
        return struct_of(parts, Note("choice"), mask)

    def _shown(self) -> list[Variant]:
        """Those that were used, and one for each other declared type that implies one.

        So the shards of one class agree, whichever values each of them holds.
        """
        shown = [each for each in self._used if each.label]
        met = [kind for each in shown for kind in each.kinds]
        shown += self._all_implied(kind for kind in self.kinds.types if kind not in met)
        hints = self._all_implied(hinted(self.kinds).types)
        if set(shown) <= set(hints) and not self.around.batch_rank:
            shown = hints
        return sorted(dict.fromkeys(shown), key=operator.attrgetter("label"))

    def _all_implied(self, kinds: Iterable[Any]) -> list[Variant]:
        return [variant for kind in kinds for variant in self._implied(kind)]

    def _implied(self, kind: field_types.Each) -> list[Variant]:
        match kind:
            case field_types.Scalar():
                classes = [kind.kind]
            case field_types.Literal():
                classes = list(map(type, kind.members))
            case field_types.ShapeValue() | field_types.DtypeValue():
                return [self._encoded]
            case field_types.OfClass():
                classes = [c for c in kind.classes() if _implies_variant(c)]
            case field_types.Tuple() | field_types.Sequence():
                return [self._for_sequence(tuple, len(kind.parts()))]
            case field_types.Mapping():
                return [self._for_mapping(FrozenMapping)]
            case field_types.Array():
                is_text = kind.dtype.name in ("str_", "bytes_")
                dtype = kind.dtype.fallback if is_text else kind.dtype.exact
                if dtype is None or kind.shape is None or not kind.has_rank:
                    return []
                rank = self.around.batch_rank + kind.shape.rank
                return [self._for_array(dtype, rank)]
            case (
                field_types.Dynamic()
                | field_types.Hashable()
                | field_types.PerSampleValues()
                | field_types.Union()
            ):
                return []
            case _:
                assert_never(kind)
        return [self._for_class(cls) for cls in classes if cls is not type(None)]

    def _choose(self, value: Any) -> tuple[Variant, Any]:
        """The variant for a value, and the value as that takes it."""
        cls, is_dynamic = type(value), self.around.mode == "dynamic"
        is_scalar = isinstance(value, np.generic) and not is_dynamic
        if is_array(value) and not is_scalar and not is_random_key(value):
            array = self._in_numpy(value)
            encode_dtype(array.dtype)  # which refuses what a file could not name
            variant = self._for_array(array.dtype, array.ndim)
            if not array.ndim and is_time(array.dtype) and np.isnat(array):
                # It is null, so a null must mean nothing else here.
                self._first_with_nat = self._first_with_nat or variant
                if takes_none(self.kinds) or self._first_with_nat is not variant:
                    variant = self._encoded
            return variant, array
        if cls is tuple or cls is list:
            return self._for_sequence(cls, len(value)), value
        if cls is dict and is_dynamic and _are_names(value):
            return self._for_dict(value), value
        if cls is dict or cls is FrozenMapping:
            return self._for_mapping(cls), value
        if cls is AnonymousRecord and (value._origin_ or ["record"])[0] == "record":
            key = (value._origin_, frozenset(value._fields_))
            make = functools.partial(anonymous_variant, value, self.path, self.around)
            return self._container(key, make) if key[1] else self._encoded, value
        return self._for_class(cls), value

    def _in_numpy(self, leaf: Any) -> Any:
        if framework_of(leaf) is None:
            return numpy_values(leaf)
        rules = [k.dtype for k in self.kinds.only(field_types.Array) if k.admits(leaf)]
        array = read_tensor(leaf, rules)
        if not rules or any(rule.admits(array.dtype) for rule in rules):
            return array
        return array.astype(rules[0].fallback)  # JAX may hold it in 32 bits

    def _variant(
        self,
        key: Hashable,
        make: Callable[[], Variant],
        kinds: Sequence[FieldType] = (),
    ) -> Variant:
        if key not in self._variants:
            self._variants[key] = make()
            self._variants[key].kinds = kinds
        return self._variants[key]

    def _container(self, *arguments: Any) -> Variant:
        is_deep = self.around.depth > _MOST_LEVELS
        return self._encoded if is_deep else self._variant(*arguments)

    def _inner(self, kinds: Candidates, path: str) -> "Place":
        is_declared = self.around.mode == "declared"
        return Place(kinds if is_declared else UNDECLARED, path, self.around)

    def _for_array(self, dtype: DType, rank: int) -> Variant:
        if rank > _MOST_DIMENSIONS or not (dtype.itemsize or dtype.kind in "US"):
            return self._encoded
        if dtype.kind in "US":
            dtype = np.dtype(dtype.str[:2])
        arrays, around = self.kinds.only(field_types.Array), self.around
        kinds = [kind for kind in arrays if _may_hold(kind, dtype, rank)]
        # Without the metadata, which tools drop, only a declared dtype tells what bytes are.
        if is_opaque(dtype) and all(kind.dtype.exact is None for kind in kinds):
            return self._encoded

        def make() -> Variant:
            declared = [_fixed_sizes(kind, rank) for kind in kinds] or [[None] * rank]
            ranks = {kind.encoded and kind.shape and kind.shape.rank for kind in kinds}
            if ranks == {rank}:
                channels = declared[0][2] or 0 if rank == 3 else 0
                note = Note("image", dtype=dtype, channels=channels)
                return ScalarVariant("image", note, self.tally, bytes, images.to_png)
            # Older versions of pyarrow cannot read a null fixed-size list from Parquet.
            has_nulls = around.may_be_null and around.is_for_parquet
            if around.mode != "declared" or has_nulls:
                declared.append([None] * rank)
            axes = zip(*declared, strict=True)
            sizes = [each[0] if len(set(each)) == 1 else None for each in axes]
            return ArrayVariant(dtype, sizes, self.tally)

        return self._variant((dtype, rank), make, kinds)

    def _for_sequence(self, cls: type, length: int) -> Variant:
        def make_list() -> Variant:
            item = self._inner(items_of(self.kinds), f"{self.path}[:]")
            return ListVariant(cls.__name__, self.tally, item, f"a {cls.__name__}")

        def parts_of(value: tuple[Any, ...]) -> tuple[Any, ...]:
            if len(value) != length:
                raise Refusal("it has another length")
            return value

        def make_struct() -> Variant:
            places = {
                str(n): self._inner(kinds, format_path(self.path, (n,)))
                for n, kinds in enumerate(self.kinds.of_items(length))
            }
            label, noun = f"tuple{length}", f"a tuple of {length}"
            return StructVariant(label, Note("tuple"), places, parts_of, noun)

        mode = self.around.mode
        is_fixed = mode == "declared" and not self.kinds.only(field_types.Sequence)
        if not is_fixed and not (mode == "dynamic" and cls is tuple):
            return self._container(cls, make_list)
        # Parquet has no struct without fields.
        return self._container((cls, length), make_struct) if length else self._encoded

    def _for_mapping(self, cls: type) -> Variant:
        def make() -> Variant:
            keys, items = self.kinds.of_entries()
            around = self.around
            if around.mode != "declared":
                keys, around = UNDECLARED, around._replace(mode="static")
            places = {
                "key": Place(keys, field_place(self.path, "keys()"), around),
                "value": self._inner(items, field_place(self.path, "values()")),
            }
            sort = "dict" if cls is dict else "mapping"
            entry = StructVariant("", Note(sort), places, tuple, "")
            return ListVariant(sort, self.tally, entry, f"a {sort} with other keys")

        return self._container(cls, make)

    def _for_dict(self, first: dict[str, Any]) -> Variant:
        def make() -> Variant:
            places = {
                key: self._inner(UNDECLARED, format_path(self.path, (key,)))
                for key in first
            }
            return StructVariant(
                "dict", Note("dict"), places, _by_keys(places), "a dict"
            )

        return self._container(frozenset(first), make)

    def _for_class(self, cls: Any) -> Variant:
        name, tally, around = cls.__name__, self.tally, self.around
        if cls is type(None):
            return self._variant(None, lambda: Variant("", NO_NOTE, tally))
        if cls in SCALAR_TYPES:
            note = Note("scalar")
            return self._variant(cls, lambda: ScalarVariant(name, note, tally, cls))
        # Elsewhere its name would pass for text, once a tool had dropped the metadata.
        if issubclass(cls, enum.Enum) and around.mode == "declared":
            sort = "flag" if issubclass(cls, enum.Flag) else "enum"
            note = Note(sort, saved_name(cls))
            variant = ScalarVariant(name, note, tally, str, _member_name)
            return self._variant(cls, lambda: variant)
        if cls in around.classes or not stored_fields(cls):
            return self._encoded
        if not is_generated(cls) and cls not in self.kinds.classes():
            return self._encoded  # a column would have the name of its base
        require_loadable(self.kinds, cls, self.path)
        declared = self.kinds.only(field_types.OfClass)
        kinds = [kind for kind in declared if issubclass(cls, (*kind.classes(),))]
        if shapes := [rule for k in kinds if (rule := getattr(k, "shape", None))]:
            around = around._replace(batch_rank=around.batch_rank + shapes[0].rank)
        make = functools.partial(record_variant, cls, self.path, around)
        return self._container(cls, make, kinds)


def _spread(variant: Variant, cells: Sequence[Cell]) -> Joined:
    """The column of one variant's cells, with a null for each of the others."""
    array, note = variant.column([c for c in cells if c[0] is variant])
    is_own = np.array([cell[0] is variant for cell in cells], bool)
    return array.take(pa.array(np.cumsum(is_own) - is_own, mask=~is_own)), note


def _implies_variant(cls: type) -> bool:
    return has_schema(cls) or issubclass(cls, enum.Enum) or cls in registry.composites


def _member_name(member: enum.Enum) -> str:
    return StoredEnum.of(member).name


def _are_names(keys: dict[Any, Any]) -> bool:
    if not all(type(key) is str and key.isprintable() and key for key in keys):
        return False
    # The key "a/b" would name the same place as "b" inside "a".
    starts = (
        key[:n] for key in keys if "/" in key for n, c in enumerate(key) if c == "/"
    )
    return bool(keys) and keys.keys().isdisjoint(starts)


def _by_keys(names: Iterable[str]) -> Callable[[dict[str, Any]], Sequence[Any]]:
    """What gives the values of a dict that has just these keys, in this order."""
    keys = [*names]
    types, read = [str] * len(keys), operator.itemgetter(*keys, keys[0])

    def values_of(values: dict[str, Any]) -> Sequence[Any]:
        try:
            if [*map(type, values)] == types:
                return read(values)  # type: ignore[no-any-return]
        except KeyError:
            pass
        raise Refusal("it has other keys")

    return values_of


def _may_hold(kind: field_types.Array, dtype: DType, rank: int) -> bool:
    is_text = dtype.kind in "US" and dtype.kind == getattr(kind.dtype.exact, "kind", "")
    has_room = kind.shape is None or kind.shape.rank <= rank
    return has_room and (is_text or kind.dtype.admits(dtype))


def _fixed_sizes(kind: field_types.Array, rank: int) -> list[int | None]:
    """A fixed size of 0 is left open, because Parquet would lose it."""
    sizes: list[int | None] = [None] * rank
    for index, size in kind.shape.constraints if kind.shape else ():
        if index < 0 and type(size) is int:  # the others depend on the batch shape
            sizes[index] = size or None
    return sizes


def stored_fields(cls: Any) -> list[str]:
    """The fields that have a column; none unless it is a generated class."""
    fields = schema_of(cls).fields if has_schema(cls) else {}
    return [name for name, kind in fields.items() if not kind.is_transient]


def record_variant(cls: Any, path: str, around: Surroundings) -> StructVariant:
    """The variant for a generated class that has stored fields."""
    schema, names = schema_of(cls), stored_fields(cls)
    around = around._replace(mode="declared", classes=(*around.classes, cls))
    places = {
        n: Place(candidates_of(schema)[n], field_place(path, n), around) for n in names
    }
    rebuild = schema.cls.replace
    has_cells = any(kind.form == PER_SAMPLE for kind in schema.fields.values())
    slots = [slot for name, slot, _ in schema.table.slots if name in places]
    read = operator.attrgetter(*slots, "__class__")  # so that one slot gives a tuple

    def parts_of(record: Any) -> Sequence[Any]:
        try:  # maps and `unflatten` check nothing, and reading will
            record = rebuild(record)
        except Exception:
            with located(cls, path):
                raise
        if not has_cells:
            return read(record)
        shape = record.batch_shape
        return [
            nested_tuples(part, shape, places[n].path) if form == PER_SAMPLE else part
            for n, part, form in zip(
                schema.fields, *schema.take_apart(record), strict=True
            )
            if n in places
        ]

    origin = origin_of(cls, None)
    assert origin is not None
    note = Note("record", origin.name, origin.bases, cls=cls)
    return StructVariant(cls.__name__, note, places, parts_of, f"a {cls.__name__}")


def anonymous_variant(
    first: AnonymousRecord, path: str, around: Surroundings
) -> StructVariant:
    """The variant for anonymous records that have the fields and the name of this one."""
    around, origin = around._replace(mode="any"), first._origin_
    places = {
        n: Place(UNDECLARED, field_place(path, n), around) for n in first._fields_
    }

    values_of = _by_keys(places)

    def parts_of(record: AnonymousRecord) -> Sequence[Any]:
        if record._origin_ != origin:
            raise Refusal("it has another stored name")
        return values_of(record._fields_)

    note = Note("record", *(origin or ())[1:])
    return StructVariant("record", note, places, parts_of, "an anonymous record")
