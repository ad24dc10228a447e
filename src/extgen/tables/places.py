"""Chooses a variant for each value, by what its place declares and what the value is."""

import enum
import functools
import itertools
import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, assert_never

import numpy as np
import pyarrow as pa

from extgen.backends.random_keys import is_random_key
from extgen.convert.anonymous import AnonymousRecord
from extgen.convert.leaf_conversion import read_tensor
from extgen.convert.leaf_values import numpy_values
from extgen.runtime.interface import (
    PER_SAMPLE,
    UNDECLARED,
    Candidates,
    FieldType,
    FrozenMapping,
    Refusal,
    field_place,
    field_types,
    format_path,
    framework_of,
    has_schema,
    is_array,
    nested_tuples,
    of_node,
    registry,
    schema_of,
    wrong_type,
)
from extgen.storage.class_matching import require_loadable
from extgen.storage.dtype_names import DType, encode_dtype
from extgen.storage.rebuilding import located
from extgen.storage.stored import origin_of
from extgen.tables import variants
from extgen.tables.declared import any_item, hinted, is_open, items_of, takes_none
from extgen.tables.elements import is_opaque, is_time
from extgen.tables.layout import CHOICE_PREFIX, NO_NOTE, Note, inside
from extgen.tables.structures import OneStructure
from extgen.tables.variants import SCALAR_TYPES, Joined, Tally, Variant

# Beyond these a value is encoded, since readers refuse types that are nested 64 deep.
_MOST_LEVELS = 12
_MOST_DIMENSIONS = 8
_ndarray = np.ndarray
_ABSENT = (None, None)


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
        self._by_type: dict[Any, Variant] = {}
        """For values whose type, or dtype and rank, is enough to choose by."""
        self._variants: dict[Hashable, Variant] = {}
        self._kinds_of: dict[Variant, list[FieldType]] = {}
        self._used: set[Variant] = set()
        self._first_with_nat: Variant | None = None

    def cell(self, value: Any) -> tuple[Any, Any]:
        """The value's variant, and what that keeps of it."""
        if value is None:
            self.tally.size += 1
            return _ABSENT
        cls = type(value)
        key = (value.dtype, value.ndim) if cls is _ndarray else cls
        try:
            variant = self._by_type.get(key)
            if variant is None:
                variant, value = self._choose(value)
            cell = variant.cell(value)
        except Refusal as refusal:
            if self.around.mode == "declared":
                reason, cause = f"cannot be stored: {refusal.reason}", refusal.__cause__
                raise wrong_type(self.path, reason, refusal.fix, " ") from cause
            variant = self._encoded()
            cell = variant.cell(value)
        if variant not in self._used:
            self._used.add(variant)
            self.tally.undo.append(functools.partial(self._used.remove, variant))
        return variant, cell

    def column(self, cells: Sequence[tuple[Any, Any]], where: str) -> Joined:
        """The cells, joined, in a type that holds every value so far."""
        present = {variant for variant, _ in cells}
        shown = self._shown()
        if len(shown) == 1 and None not in present:
            return shown[0].column([cell for _, cell in cells], where)
        if len(shown) == 1:
            return _spread(shown[0], cells, where)
        if not shown:
            return pa.nulls(len(cells)), NO_NOTE
        arrays, notes = [], dict[str, Note]()
        for variant in shown:
            name = CHOICE_PREFIX + variant.label
            while name in notes:
                name += "_"
            array, notes[name] = _spread(variant, cells, inside(where, name))
            arrays.append(array)
        mask = pa.array([variant is None for variant, _ in cells], pa.bool_())
        choice = pa.StructArray.from_arrays(arrays, list(notes), mask=mask)
        return choice, Note("choice", parts=notes)

    def block(self, arrays: Any, where: str) -> Joined | None:
        """As `column`, straight from stacked arrays; None if they need a cell each."""
        variant = self._by_type.get((arrays.dtype, arrays.ndim - 1))
        if type(variant) is not variants.ArrayVariant or self._shown() != [variant]:
            return None
        is_plain = arrays.size and not (variant.is_text or variant.is_time)
        return variant.block(arrays, where) if is_plain else None

    def _shown(self) -> list[Variant]:
        """Those that were used, and one for each other declared type that implies one.

        So the shards of one class agree, whichever values each of them holds.
        """
        shown = [each for each in self._variants.values() if each in self._used]
        met = [kind for each in shown for kind in self._kinds_of.get(each, [])]
        for kind in self.kinds.types:
            if kind not in met:
                shown += [each for each in self._implied(kind) if each not in shown]
        hints = [v for kind in hinted(self.kinds).types for v in self._implied(kind)]
        if hints and set(shown) <= set(hints) and not self.around.batch_rank:
            shown = list(dict.fromkeys(hints))
        return sorted(shown, key=operator.attrgetter("label"))

    def _implied(self, kind: field_types.Each) -> list[Variant]:
        match kind:
            case field_types.Scalar():
                classes = [kind.kind]
            case field_types.Literal():
                classes = list(dict.fromkeys(map(type, kind.members)))
            case field_types.ShapeValue() | field_types.DtypeValue():
                return [self._encoded()]
            case field_types.OfClass():
                classes = [c for c in kind.classes() if _implies_variant(c)]
            case field_types.Tuple() | field_types.Sequence():
                return [self._for_sequence(tuple, len(kind.parts()))]
            case field_types.Mapping():
                return [self._for_mapping(FrozenMapping)]
            case field_types.Array():
                dtype = kind.dtype.exact
                if kind.dtype.name in ("str_", "bytes_"):
                    dtype = kind.dtype.fallback
                if dtype is None or kind.shape is None or not kind.has_rank:
                    return []
                return [
                    self._for_array(dtype, self.around.batch_rank + kind.shape.rank)
                ]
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
        cls = type(value)
        is_scalar = isinstance(value, np.generic) and self.around.mode != "dynamic"
        if is_array(value) and not is_scalar and not is_random_key(value):
            return self._choose_for_array(self._in_numpy(value))
        if cls is tuple or cls is list:
            return self._for_sequence(cls, len(value)), value
        if cls is dict and self.around.mode == "dynamic" and _are_names(value):
            return self._for_dict(value), value
        if cls is dict or cls is FrozenMapping:
            return self._for_mapping(cls), value
        if cls is AnonymousRecord:
            return self._for_anonymous(value), value
        self._by_type[cls] = self._for_class(cls)
        return self._by_type[cls], value

    def _in_numpy(self, leaf: Any) -> Any:
        if framework_of(leaf) is None:
            return numpy_values(leaf)
        rules = [
            kind.dtype
            for kind in self.kinds.only(field_types.Array)
            if kind.admits(leaf)
        ]
        array = read_tensor(leaf, rules)
        if not rules or any(rule.admits(array.dtype) for rule in rules):
            return array
        return array.astype(rules[0].fallback)  # JAX may hold it in 32 bits

    def _choose_for_array(self, array: Any) -> tuple[Variant, Any]:
        encode_dtype(array.dtype)  # which refuses what a file could not name
        variant = self._for_array(array.dtype, array.ndim)
        if array.ndim or not is_time(array.dtype):
            self._by_type[array.dtype, array.ndim] = variant
        elif np.isnat(array):  # it is null, so a null must mean nothing else here
            self._first_with_nat = self._first_with_nat or variant
            if takes_none(self.kinds) or self._first_with_nat is not variant:
                variant = self._encoded()
        return variant, array

    def _variant(
        self,
        key: Hashable,
        make: Callable[[], Variant],
        kinds: Iterable[FieldType] = (),
    ) -> Variant:
        if key not in self._variants:
            self._variants[key] = make()
            self._kinds_of[self._variants[key]] = list(kinds)
        return self._variants[key]

    def _encoded(self) -> Variant:
        is_static = self.around.mode == "static"
        return self._variant(
            None, lambda: variants.EncodedVariant(self.path, is_static, self.tally)
        )

    def _inner(self, kinds: Candidates, path: str) -> "Place":
        is_declared = self.around.mode == "declared"
        return Place(kinds if is_declared else UNDECLARED, path, self.around)

    def _for_array(self, dtype: DType, rank: int) -> Variant:
        if rank > _MOST_DIMENSIONS or not (dtype.itemsize or dtype.kind in "US"):
            return self._encoded()
        if dtype.kind in "US":
            dtype = np.dtype(dtype.str[:2])
        kinds = [
            k for k in self.kinds.only(field_types.Array) if _may_hold(k, dtype, rank)
        ]
        # Without the metadata, which tools drop, only a declared dtype tells what bytes are.
        if is_opaque(dtype) and all(kind.dtype.exact is None for kind in kinds):
            return self._encoded()
        declared = [_fixed_sizes(kind, rank) for kind in kinds] or [[None] * rank]
        if kinds and all(k.encoded and k.shape and k.shape.rank == rank for k in kinds):
            channels = declared[0][2] or 0 if rank == 3 else 0
            note = Note("image", dtype=dtype, channels=channels)
            make = functools.partial(variants.ImageVariant, note, self.tally)
            return self._variant((dtype, rank), make, kinds)
        # Older versions of pyarrow cannot read a null fixed-size list from Parquet.
        around = self.around
        if around.mode != "declared" or (around.may_be_null and around.is_for_parquet):
            declared.append([None] * rank)
        sizes = [
            s[0] if len(set(s)) == 1 else None for s in zip(*declared, strict=True)
        ]
        return self._variant(
            (dtype, rank),
            lambda: variants.ArrayVariant(dtype, sizes, self.tally),
            kinds,
        )

    def _for_sequence(self, cls: type, length: int) -> Variant:
        if self.around.depth > _MOST_LEVELS:
            return self._encoded()
        mode = self.around.mode
        is_fixed = mode == "declared" and not self.kinds.only(field_types.Sequence)
        if not is_fixed and not (mode == "dynamic" and cls is tuple):
            return self._variant(
                cls,
                lambda: variants.ListVariant(
                    cls.__name__,
                    self._inner(items_of(self.kinds), any_item(self.path)),
                    self.tally,
                ),
            )
        if not length:  # Parquet has no struct without fields
            return self._encoded()

        def make() -> Variant:
            kinds = enumerate(self.kinds.of_items(length))
            places = {
                str(n): self._inner(each, format_path(self.path, (n,)))
                for n, each in kinds
            }
            return variants.StructVariant(
                f"tuple{length}", Note("tuple"), places, tuple
            )

        return self._variant((cls, length), make)

    def _for_mapping(self, cls: type) -> Variant:
        def make() -> Variant:
            keys, items = self.kinds.of_entries()
            key = self._inner(keys, field_place(self.path, "keys()"))
            if key.around.mode != "declared":
                key.around = key.around._replace(mode="static")
            sort = "dict" if cls is dict else "mapping"
            value = self._inner(items, field_place(self.path, "values()"))
            return variants.MappingVariant(sort, key, value, self.tally)

        is_deep = self.around.depth > _MOST_LEVELS
        return self._encoded() if is_deep else self._variant(cls, make)

    def _for_dict(self, first: dict[str, Any]) -> Variant:
        def make() -> Variant:
            places = {
                key: self._inner(UNDECLARED, format_path(self.path, (key,)))
                for key in first
            }
            return variants.StructVariant(
                "dict", Note("dict"), places, lambda value: [value[k] for k in places]
            )

        is_deep = self.around.depth > _MOST_LEVELS
        return self._encoded() if is_deep else self._variant(frozenset(first), make)

    def _for_anonymous(self, first: AnonymousRecord) -> Variant:
        origin = first._origin_
        is_record = origin is None or origin[0] == "record"
        if self.around.depth > _MOST_LEVELS or not (is_record and first._fields_):
            return self._encoded()
        return self._variant(
            (origin, frozenset(first._fields_)),
            lambda: anonymous_variant(first, self.path, self.around),
        )

    def _for_class(self, cls: Any) -> Variant:
        if cls in SCALAR_TYPES:
            return self._variant(cls, lambda: variants.ScalarVariant(cls, self.tally))
        # Elsewhere its name would pass for text, once a tool had dropped the metadata.
        if issubclass(cls, enum.Enum) and self.around.mode == "declared":
            return self._variant(cls, lambda: variants.EnumVariant(cls, self.tally))
        around = self.around
        kinds = [
            k
            for k in self.kinds.only(field_types.OfClass)
            if issubclass(cls, (*k.classes(),))
        ]
        is_deep = around.depth > _MOST_LEVELS or cls in around.classes
        if is_deep or not stored_fields(cls):
            return self._encoded()
        require_loadable(self.kinds, of_node(cls, None, 0), self.path)
        shapes = [rule for kind in kinds if (rule := getattr(kind, "shape", None))]
        if shapes:
            around = around._replace(batch_rank=around.batch_rank + shapes[0].rank)
        return self._variant(cls, lambda: record_variant(cls, self.path, around), kinds)


def _spread(variant: Variant, cells: Sequence[tuple[Any, Any]], where: str) -> Joined:
    """The column of one variant's cells, with a null for each of the others."""
    array, note = variant.column([c for v, c in cells if v is variant], where)
    is_own = np.array([each is variant for each, _ in cells], bool)
    return array.take(pa.array(np.cumsum(is_own) - is_own, mask=~is_own)), note


def _implies_variant(cls: type) -> bool:
    return has_schema(cls) or issubclass(cls, enum.Enum) or cls in registry.composites


def _are_names(keys: dict[Any, Any]) -> bool:
    if not all(type(key) is str and key.isprintable() and key for key in keys):
        return False
    # The key "a/b" would name the same place as "b" inside "a".
    starts = (
        key[:n] for key in keys if "/" in key for n, c in enumerate(key) if c == "/"
    )
    return bool(keys) and keys.keys().isdisjoint(starts)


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


def record_variant(cls: Any, path: str, around: Surroundings) -> variants.StructVariant:
    """The variant for a generated class that has stored fields."""
    schema, names = schema_of(cls), stored_fields(cls)
    around = around._replace(mode="declared", classes=(*around.classes, cls))
    places = {
        n: Place(schema.candidates[n], field_place(path, n), around) for n in names
    }
    stored = [name in places for name in schema.fields]
    forms = [
        (n, schema.fields[name].form, places[name]) for n, name in enumerate(names)
    ]
    cells = [(n, place.path) for n, form, place in forms if form == PER_SAMPLE]
    trees = [
        (n, OneStructure(place.path, around.tally))
        for n, form, place in forms
        if form == "tree"
    ]

    def parts_of(record: Any) -> list[Any]:
        try:  # maps and `unflatten` check nothing, and reading will
            record = schema.cls.replace(record)
        except Exception:
            with located(cls, path):
                raise
        parts = list(itertools.compress(schema.take_apart(record)[0], stored))
        for index, place in cells:
            parts[index] = nested_tuples(parts[index], record.batch_shape, place)
        for index, structure in trees:
            structure.require(parts[index])
        return parts

    origin = origin_of(cls, None)
    assert origin is not None
    note = Note("record", origin.name, origin.bases, cls=cls)
    return variants.StructVariant(cls.__name__, note, places, parts_of)


def anonymous_variant(
    first: AnonymousRecord, path: str, around: Surroundings
) -> variants.StructVariant:
    """The variant for anonymous records that have the fields of this one."""
    around = around._replace(mode="any")
    places = {
        n: Place(UNDECLARED, field_place(path, n), around) for n in first._fields_
    }
    note = Note("record", *(first._origin_ or ())[1:])
    return variants.StructVariant(
        "record", note, places, lambda record: [record._fields_[n] for n in places]
    )
