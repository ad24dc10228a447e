"""Makes a valid record from its class's field table, and from a source of choices."""

import enum
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar, assert_never, cast

import numpy as np

from extgen.backends import ragged_and_sparse
from extgen.backends.optional import load_with
from extgen.convert.anonymous import AnonymousRecord
from extgen.convert.leaf_values import as_tensor
from extgen.declarations.generics import erased
from extgen.plain.codec import named_class
from extgen.runtime.interface import (
    BATCH,
    PER_SAMPLE,
    Context,
    DtypeRule,
    FieldType,
    Record,
    Shape,
    as_identifier,
    cell_of,
    checked_size,
    describe,
    did_you_mean,
    field_types,
    has_schema,
    is_variadic,
    schema_of,
    solved,
    wrong_shape,
    wrong_type,
)
from extgen.static_values import read_text, text_form

_T = TypeVar("_T")
Sizes = tuple[int, ...]

_DEEPEST = 3  # records within records, after which a class that recurs is cut short
# What stands for each category in a family of dtypes, the plainest first.
_DTYPES = {
    "float": ("float32", "float64", "float16"),
    "int": ("int64", "int32", "int8"),
    "uint": ("uint32", "uint8"),
    "complex": ("complex64", "complex128"),
    "bool": ("bool",),
    "str": ("U5",),
    "bytes": ("S5",),
    "datetime": ("M8[s]",),
    "timedelta": ("m8[s]",),
    "void": ("V4",),
}


class Source(Protocol):
    """Where the choices come from."""

    def size(self, name: str | None, least: int = 0) -> int:
        """The size of a dimension, or without a name also the length of a container."""

    def rank(self) -> int:
        """How many dimensions an open shape has."""

    def pick(self, options: Sequence[_T]) -> _T:
        """One of the ways to lay a record out. The first is the plainest."""

    def keeps_default(self, kind: FieldType) -> bool:
        """Whether a field that has a default is left to it."""

    def scalar(self, cls: type, shared: bool) -> Any:
        """A Python value. `shared` says that all the samples of a batch have the same."""

    def member(self, options: Sequence[_T], shared: bool) -> _T:
        """As `scalar`, for one of a few values."""

    def array(self, dtype: np.dtype[Any], shape: Sizes, below: int | None) -> Any:
        """An array. With `below`, of indexes into that many."""


class Rejected(Exception):
    """A class's own checks refused what was made. Another try may pass."""


class _Place(NamedTuple):
    path: str
    leading: Sizes
    """The batch shape."""
    batchable: bool
    sizes: dict[str, Any]
    """Those of the innermost record, which grow as names come up."""
    indexed: frozenset[str]
    depth: int

    def at(self, step: str) -> "_Place":
        return self._replace(path=self.path + step)


def record_class(given: Any, keywords: Iterable[str], function: str) -> Any:
    """The class, if each keyword is a field or a dimension, here or in a nested record."""
    if not (isinstance(cls := erased(given), type) and has_schema(cls)):
        wanted = "a generated record class"
        raise TypeError(f"{function} takes {wanted}, got {describe(given)}")
    known = dict.fromkeys([*schema_of(cls).fields, *_dimensions(cls, set())])
    for name in map(as_identifier, keywords):
        if name not in known:
            fix = did_you_mean(name, known, f"it has {', '.join(known)}")
            raise TypeError(
                f"{function}: {cls.__name__} has no field or dimension {name!r}; {fix}"
            )
    return cls


def _dimensions(cls: Any, seen: set[type]) -> list[str]:
    seen.add(cls)
    names = []
    for kind in _all_types(cls):
        names += [name.lstrip("*") for name in kind.dimension_names()]
        if has_schema(inner := named_class(kind)) and inner not in seen:
            names += _dimensions(inner, seen)
    return names


def _all_types(cls: Any) -> list[FieldType]:
    return [each for kind in schema_of(cls).fields.values() for each in kind.walk()]


def make(
    cls: Any, source: Source, batch_shape: Any, keywords: Mapping[str, Any]
) -> Any:
    """A record with these sizes and fields. Raises `Rejected`."""
    leading, fields = _as_sizes(batch_shape), schema_of(cls).fields
    if leading and not cls._batchable_:
        fix = "give its stub `batchable=True`"
        raise wrong_shape("", f"{cls.__name__} has no batch shape", fix)
    keywords = {as_identifier(name): value for name, value in keywords.items()}
    given = {name: value for name, value in keywords.items() if name in fields}
    sizes = {name: value for name, value in keywords.items() if name not in fields}
    return _Maker(source, sizes).record(cls, cls.__name__, leading, 0, given)


def _as_sizes(given: Any) -> Sizes:
    many = isinstance(given, Sequence) or getattr(given, "ndim", 0) == 1
    return tuple([checked_size(x, "an int") for x in (given if many else [given])])


class _Maker:
    def __init__(self, source: Source, sizes: Mapping[str, Any]) -> None:
        self._source = source
        self._sizes = sizes

    def record(
        self, cls: Any, path: str, leading: Sizes, depth: int, given: dict[str, Any]
    ) -> Any:
        schema, kinds = schema_of(cls), _all_types(cls)
        dimensions = {name for kind in kinds for name in kind.dimension_names()}
        sizes = _sizes_in(given, cls, dimensions, path)
        fixed = sizes.pop(BATCH, leading)
        if leading not in ((), fixed):
            reason = f"the batch shape is {fixed} in the given fields"
            raise wrong_shape(path, f"{reason}, and cannot also be {leading}")
        leading = fixed
        indexed = frozenset(
            k.indexes for k in kinds if isinstance(k, field_types.Array) and k.indexes
        )
        place = _Place(path, leading, cls._batchable_, sizes, indexed, depth)
        for name in dimensions:
            if (size := self._sizes.get(name.lstrip("*"))) is not None:
                is_many = name.startswith("*")
                size = _as_sizes(size) if is_many else checked_size(size, "an int")
                if sizes.setdefault(name, size) != size:
                    reason = f"dimension {name!r} is {sizes[name]} in the given fields"
                    raise wrong_shape(path, f"{reason}, and cannot also be {size}")
        values = dict(given)
        # First the `int` fields that name a dimension, since they give it its size.
        for name in sorted(schema.fields, key=lambda name: name not in dimensions):
            kind = schema.fields[name]
            if name in given:
                continue
            if name in dimensions and kind.form == "static" and kind.takes_as_is(1):
                default = schema.defaults.get(name)
                if type(default) is int and self._source.keeps_default(kind):
                    sizes.setdefault(name, default)
                values[name] = self._size(name, place)
            elif name not in schema.defaults or (
                _can_make(kind) and not self._source.keeps_default(kind)
            ):
                values[name] = self._value(kind, place.at(f".{name}"))
        try:
            record = schema.construct(cls, values)
            if cls._batchable_ and record.batch_shape != leading:
                reason = f"its batch shape is {record.batch_shape}, not {leading}"
                raise wrong_shape(path, reason)
        except Exception as error:  # `__validate__` may raise anything
            raise Rejected from error
        return record

    def _value(self, kind: FieldType, place: _Place) -> Any:
        source, shared = self._source, place.batchable
        if len(members := kind.alternatives()) > 1:
            return self._value(self._member(kind, place), place)
        match each := cast(field_types.Each, kind):
            case field_types.Array():
                return self._array(each, place)
            case field_types.OfClass():
                return self._instance(each, place)
            case field_types.Tuple():
                pairs = enumerate(each.items)
                return tuple([self._value(k, place.at(f"[{i}]")) for i, k in pairs])
            case field_types.Mapping():
                return dict(self._rows(each, place))
            case field_types.Sequence():
                cls = frozenset if isinstance(each, field_types.FrozenSet) else tuple
                return cls(row[0] for row in self._rows(each, place))
            case field_types.PerSampleValues():
                texts = [source.scalar(str, False) for _ in np.ndindex(place.leading)]
                return cell_of(texts, place.leading)
            case field_types.Dynamic():
                shape = (*place.leading, source.size(None))
                return source.array(np.dtype(np.float32), shape, None)
            case field_types.Scalar():
                is_none = each.kind is type(None)
                return None if is_none else source.scalar(each.kind, shared)
            case field_types.Literal():
                return source.member(each.members, shared)
            case field_types.ShapeValue():
                return Shape(*[source.size(None) for _ in range(source.rank())])
            case field_types.DtypeValue():
                return self._dtype(DtypeRule(np.number), None)
            case field_types.Hashable() if each.declared is not None:
                return self._value(each.declared, place)
            case field_types.Hashable():  # whose annotation only type checkers know
                return source.scalar(str, shared)
            case field_types.Union():  # of one member
                return self._value(members[0], place)
        assert_never(each)

    def _member(self, union: FieldType, place: _Place) -> FieldType:
        source, is_deep = self._source, place.depth >= _DEEPEST
        members = [*filter(_can_make, union.alternatives())] or union.alternatives()
        if union.form == "static":
            filled = [each for each in members if not each.takes_as_is(None)]
            empty = source.pick([None, *[m for m in members if m not in filled]])
            return empty or source.member(filled or members, place.batchable)
        members.sort(key=lambda each: (each.form == "static") != is_deep)
        return members[0] if is_deep else source.pick(members)

    def _rows(self, kind: FieldType, place: _Place) -> list[Any]:
        is_empty = place.depth >= _DEEPEST or not all(map(_can_make, kind.parts()))
        return [
            [self._value(part, place.at("[...]")) for part in kind.parts()]
            for _ in range(0 if is_empty else self._source.size(None))
        ]

    def _instance(self, kind: field_types.OfClass, place: _Place) -> Any:
        if issubclass(cls := named_class(kind), enum.Enum) and len(cls):
            return self._source.member(list(cls), place.batchable)
        if isinstance(kind, field_types.Nested):
            return self._nested(kind, place)
        if form := text_form(cls):
            return read_text(cls, form.example)
        raise _cannot_make(kind, place.path)

    def _array(self, kind: field_types.Array, place: _Place) -> Any:
        shape = place.leading + self._shape(kind, place)
        below = None if kind.indexes is None else self._size(kind.indexes, place)
        dtype = self._dtype(kind.dtype, kind.framework)
        array = self._source.array(dtype, shape, below)
        return as_tensor(array, kind.framework, place.path) if kind.framework else array

    def _dtype(self, rule: DtypeRule, framework: str | None) -> np.dtype[Any]:
        dtype = rule.exact
        if dtype is None:
            categories = [each for each in _DTYPES if each in rule.categories]
            # Any array is an array of numbers, to most code.
            names = [name for each in categories[:5] for name in _DTYPES[each]]
            dtype = np.dtype(self._source.pick(names))
        if framework is None:
            return dtype
        backend = load_with(framework, f"backends.for_{framework}").BACKEND
        return np.dtype(backend.canonical_name(dtype)) if backend.may_narrow else dtype

    def _shape(
        self, kind: field_types.Array | field_types.Nested, place: _Place
    ) -> Sizes:
        shape: list[int] = []
        rule = kind.shape
        for each in (...,) if rule is None else rule.dimensions:
            if is_variadic(each):
                name = each if isinstance(each, str) else None
                known: dict[Any, Any] = place.sizes if name else {}
                if name not in known:
                    rank = range(self._source.rank())
                    sizes = [self._source.size(name and f"{name}{i}") for i in rank]
                    known[name] = tuple(sizes)
                shape += known[name]
            elif isinstance(each, str) and rule is not None:
                expression = rule.expressions[each]
                known = {name: self._size(name, place) for name in expression.names}
                shape.append(expression.value(known))
            else:
                shape.append(each if isinstance(each, int) else self._source.size(None))
        return tuple(shape)

    def _size(self, name: str, place: _Place) -> int:
        if name not in place.sizes:
            place.sizes[name] = self._source.size(name, int(name in place.indexed))
        return int(place.sizes[name])

    def _nested(self, kind: field_types.Nested, place: _Place) -> Any:
        cls = kind.resolve(place.path)
        own = () if kind.shape is None else self._shape(kind, place)
        leading = place.leading + own
        if (spec := kind.spec) is not None:
            leaves = []
            for each in spec.component_specs:
                sizes = None if each.shape is None else Shape(*each.shape)
                shape = leading + self._shape(field_types.Array(shape=sizes), place)
                leaves.append(self._source.array(each.dtype, shape, None))
            value = spec.from_components(leaves)
            try:
                return value.validate() if isinstance(value, Record) else value
            except Exception as error:
                raise Rejected from error
        if has_schema(cls) and place.depth < 10 * _DEEPEST:
            return self.record(cls, place.path, leading, place.depth + 1, {})
        if cls in (Record, AnonymousRecord) and not (place.batchable or leading):
            return AnonymousRecord(value=self._array(field_types.Array(), place))
        if not ragged_and_sparse.is_either(cls):
            raise _cannot_make(kind, place.path)
        dense = self._array(field_types.Array(np.float32, Shape(None, None)), place)
        rows, columns = dense.shape
        lengths = self._source.array(np.dtype(np.int64), (rows,), columns + 1)
        return ragged_and_sparse.from_rows(cls, dense, lengths)


def _sizes_in(
    given: Mapping[str, Any], cls: Any, dimensions: set[str], path: str
) -> dict[str, Any]:
    """The sizes that these fields fix. A bad value is refused here, once and for all."""
    context = Context(cls._batchable_)
    for name, value in given.items():
        value = schema_of(cls).fields[name].convert(value, f"{path}.{name}", context)
        if type(value) is int and name in dimensions:
            context.bind(name, value, f"{path}.{name}")
    context.finish()
    return solved(context.sizes(), [each[:2] for each in context.equations])


def _can_make(kind: FieldType) -> bool:
    """Whether the type says enough about its values."""
    if len(members := kind.alternatives()) > 1:
        return any(map(_can_make, members))
    if isinstance(kind, field_types.Hashable):
        return kind.declared is not None and _can_make(kind.declared)
    if isinstance(kind, field_types.Nested):
        cls = named_class(kind)
        is_known = issubclass(cls, Record | enum.Enum) or kind.spec is not None
        return is_known or ragged_and_sparse.is_either(cls)
    if isinstance(kind, field_types.Tuple):
        return all(map(_can_make, kind.items))
    return kind.form not in ("tree", PER_SAMPLE)


def _cannot_make(kind: FieldType, path: str) -> Exception:
    field = path.split(".")[1].partition("[")[0]
    reason = f"its declaration does not say how to make {kind.describe()}"
    return wrong_type(path, reason, f"pass {field}=..., or give it a default")
