"""Makes a batch of zeros, from a class or a spec."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from extgen.batch.declarations import (
    Declaration,
    Dimension,
    declaration_of,
    own_dimensions,
    with_solved_names,
)
from extgen.batch.flat import Flat, not_batchable
from extgen.batch.plan import planned
from extgen.batch.record import Batch, BatchRecord, BatchSpec
from extgen.declarations.candidates import Candidates
from extgen.declarations.declared_leaves import declared_leaves
from extgen.declarations.generics import erased
from extgen.runtime.interface import (
    LEAF,
    NUMBERS,
    PER_SAMPLE,
    Context,
    FieldName,
    FieldType,
    FieldTypeError,
    LeafType,
    NodeSpec,
    Path,
    ShapeError,
    Structure,
    as_identifier,
    backend_named,
    cell_of,
    checked_size,
    children_of,
    describe,
    explained,
    explains_depth,
    field_types,
    form_of,
    format_path,
    leaf_count,
    leaf_type,
    of_container,
    open_family,
    schema_of,
    shell_of,
    spec_fields,
    split,
    static_value,
    structure_of,
    wrong_shape,
    wrong_type,
)

_NEEDS_SPEC = "pass a spec in place of the class, such as extgen.spec_of(sample)"


@explains_depth
def zeros(
    cls_or_spec: type[Batch] | BatchSpec[Batch],
    batch_shape: Sequence[int] | int = (),
    /,
    **sizes_and_static_fields: object,
) -> Batch:
    """A batch whose arrays are NumPy zeros, to be filled with `assign`.

    Keywords give the sizes of named dimensions and the values of static fields, which
    otherwise take their defaults. A spec settles what a class leaves open: dtypes, the
    width of text, unnamed sizes, and which arrays are present. `__validate__` is not
    called, since zeros are not samples yet.
    """
    cls = erased(cls_or_spec)
    if isinstance(cls, NodeSpec):
        cls = cls.value_type
    if not isinstance(cls, type):
        raise TypeError(
            f"zeros takes a batchable class or its spec, got {describe(cls)}; "
            "for a batch like a record, pass extgen.spec_of(record)"
        )
    if not issubclass(cls, BatchRecord):
        raise not_batchable(cls, "zeros")
    given: Any = batch_shape
    many = isinstance(given, Sequence) or getattr(given, "ndim", 0) == 1
    leading = tuple([checked_size(s, "an int") for s in (given if many else [given])])

    layout = _Layout(cls, sizes_and_static_fields)
    if isinstance(cls_or_spec, BatchSpec):
        structure, rank = layout.follow_spec(cls_or_spec)
    else:
        structure, rank = layout.follow_class(cls, (), 0, ()), 0
    batch = cls.unflatten(shell_of(structure), layout.zeros(structure, rank, leading))
    batch = layout.for_each_sample(batch)
    if leading:
        Flat(batch, "zeros").require_arrays()
    # The constructor's checks without its hook: a size may contradict an `int` field.
    schema_of(cls).convert(batch._values_().values(), cls.__name__, Context(True))
    return batch  # type: ignore[no-any-return]


class _Layout:
    """Collects the structure, the leaves' types and the sizes of one call.

    `rank` counts the dimensions that the fields of enclosing records put before a leaf's.
    """

    def __init__(self, cls: type, keywords: dict[str, Any]) -> None:
        self.owner = cls.__name__
        self.keywords = {as_identifier(name): each for name, each in keywords.items()}
        self.known: set[str] = set()
        """The keywords that would have meant something."""
        self.given: dict[Path, Any] = {}
        """The fields that keywords gave."""
        self.leaves: list[LeafType] = []

    def follow_spec(self, spec: BatchSpec[Any]) -> tuple[Structure, int]:
        """The spec's structure with the given static fields, and its batch rank."""
        schema = schema_of(spec._type_)
        parts = dict(children_of(structure_of(spec)))
        for name, kind in schema.fields.items():
            if kind.form in (PER_SAMPLE, "static") and self._is_keyword(name):
                parts[name] = self._of_keyword(kind, (FieldName(name),))
        self.leaves += spec._leaves_
        rank = len(schema.batch_shape(spec_fields(spec)) or ())
        return schema.structure(spec._type_, parts), rank

    def follow_class(
        self, cls: type, path: Path, rank: int, enclosing: tuple[type, ...]
    ) -> Structure:
        """The structure that a class declares. Enclosing records take keywords first."""
        schema, parts = schema_of(cls), {}
        dimensions = {n for k in schema.fields.values() for n in k.dimension_names()}
        taken = {n for outer in enclosing for n in schema_of(outer).fields} - dimensions
        for name, kind in schema.fields.items():
            here = (*path, FieldName(name))
            settable = kind.form in (PER_SAMPLE, "static", None) and name not in taken
            if settable and self._is_keyword(name):
                parts[name] = self._of_keyword(kind, here)
            elif kind.form == PER_SAMPLE:
                parts[name] = split(None, PER_SAMPLE, [])
            elif name in schema.defaults and kind.form != "leaf":
                parts[name] = self._of_default(kind, schema.defaults[name], here, rank)
            elif kind.form == "static":
                fix = f"pass {name}=..." if settable else _NEEDS_SPEC
                raise TypeError(f"{self._place(here)} has no default; {fix}")
            else:
                parts[name] = self._of_type(kind, here, rank, (*enclosing, cls))
        return schema.structure(cls, parts)

    def _is_keyword(self, name: str) -> bool:
        self.known.add(name)
        return name in self.keywords

    def _of_keyword(self, kind: FieldType, path: Path) -> Structure:
        value = kind.convert(self.keywords[path[-1]], self._place(path), Context())
        structure = split(value, kind.form or form_of(value), [])
        if leaf_count(structure):
            raise self._open(path, "keywords give sizes and static values, not arrays")
        self.given[path] = value
        return structure

    def _of_default(
        self, kind: FieldType, value: Any, path: Path, rank: int
    ) -> Structure:
        """A default says which arrays are present; their sizes are the declared ones."""
        arrays: list[Any] = []
        structure = split(value, kind.form or form_of(value), arrays)
        leaves = declared_leaves(structure, Candidates([kind]))
        for leaf, declared in zip(arrays, leaves, strict=True):
            is_number = type(leaf) in NUMBERS
            found = ((), np.dtype(type(leaf))) if is_number else leaf_type(leaf)
            if found is None:
                reason = f"only arrays have zeros, got {describe(leaf)}"
                raise wrong_type(self._place(path + declared.path), reason, _NEEDS_SPEC)
            shape = found[0] or ()
            if declared.arrays and declared.arrays[0].has_rank:
                shape = (None,) * len(shape)
            self.leaves.append(((None,) * rank + shape, found[1]))
        return structure

    def _of_type(
        self, kind: FieldType, path: Path, rank: int, enclosing: tuple[type, ...]
    ) -> Structure:
        choices = [each for each in kind.alternatives() if each.form != "static"]
        only = choices[0] if len(choices) == 1 else None
        if isinstance(only, field_types.Array):
            if only.dtype.exact is None:
                reason = "leaves the precision or the width open"
                raise self._open(path, f"its dtype, {only.dtype.name}, {reason}")
            if not only.has_rank:
                raise self._open(path, "its rank is open")
            rank += len(own_dimensions(only, ()))
            self.leaves.append(((None,) * rank, only.dtype.exact))
            return LEAF
        if isinstance(only, field_types.Tuple):
            items = [
                self._of_type(item, (*path, index), rank, enclosing)
                for index, item in enumerate(only.items)
            ]
            return of_container("tuple", tuple, None, items)
        if isinstance(only, field_types.Nested):
            rank += len(own_dimensions(only, ()))
            if (spec := only.spec) is not None:
                for shape, dtype in spec._leaves_:
                    sizes = None if shape is None else (None,) * rank + shape
                    self.leaves.append((sizes, dtype))
                return structure_of(spec)
            cls = only.resolve(self._place(path))
            if issubclass(cls, BatchRecord) and cls not in enclosing:
                return self.follow_class(cls, path, rank, enclosing)
        raise self._open(path, f"{kind.describe()} does not say what it holds")

    def zeros(
        self, structure: Structure, rank: int, leading: tuple[int, ...]
    ) -> list[Any]:
        """Each leaf's zeros."""
        leaves = list(zip(declared_leaves(structure), self.leaves, strict=True))
        declared = [declaration_of(*pair, rank) for pair in leaves]
        sizes, arrays = self._sizes(structure, declared), []
        for (leaf, (shape, dtype)), each in zip(leaves, declared, strict=True):
            dtype = self._checked_dtype(leaf.widened(dtype), each)
            array = np.zeros(leading + self._shape(shape, each, sizes), dtype)
            # A field may take only one framework's tensors.
            arrays.append(backend_named(each.array.framework).from_numpy(array))
        return arrays

    def _sizes(
        self, structure: Structure, declared: list[Declaration]
    ) -> dict[Dimension, int]:
        """Size each name from its `int` field, its keyword or the spec."""
        axes = [
            (each.path, dimension, size)
            for each, (shape, _) in zip(declared, self.leaves, strict=True)
            for size, dimension in _axes(shape, each)
            if isinstance(dimension, Dimension)
        ]
        names = dict.fromkeys(part for _, each, _ in axes for part in each.parts)
        self.known.update(text for each in names for text in (each.name, each.key))
        for name in self.keywords.keys() - self.known:
            raise TypeError(
                f"zeros: {self.owner} has no dimension or static field {name!r}; "
                f"it has {', '.join(sorted(self.known)) or 'none'}"
            )
        chosen = {d: n for d in names if (n := self._chosen(structure, d)) is not None}
        fixed = {}
        for path, each, size in axes:
            if size is not None:
                fixed[each], wanted = size, each.size_among(chosen)
                if wanted not in (None, size):
                    reason = (
                        f"dimension {each.name!r} is {size} in the spec, not {wanted}"
                    )
                    raise wrong_shape(self._place(path), reason)
        return with_solved_names(chosen | fixed)

    def _chosen(self, structure: Structure, dimension: Dimension) -> int | None:
        for step in (*dimension.owner, dimension.name):
            structure = dict(children_of(structure)).get(step, LEAF)
        if type(field := static_value(structure)) is int:
            return checked_size(field, "an int")
        for name in (dimension.key, dimension.name):
            if name in self.keywords:
                try:
                    return checked_size(self.keywords[name], "an int")
                except (FieldTypeError, ShapeError) as error:
                    reason = f"zeros: {name}: {error.reason}"
                    raise explained(type(error), "", reason) from None
        return None

    def _checked_dtype(self, dtype: Any, declared: Declaration) -> np.dtype[Any]:
        place = self._place(declared.path)
        if not isinstance(dtype, np.dtype):
            fix = "hold jax.random.key_data(key) in a buffer"
            raise TypeError(f"{place}: NumPy has no zeros of {dtype}; {fix}")
        if open_family(dtype):
            fix = 'give the spec one, such as "U16" or "datetime64[ms]"'
            raise TypeError(f"{place}: the dtype {dtype} has no width or unit; {fix}")
        if not declared.array.dtype.admits(dtype):
            reason = f"expected {declared.array.describe()}, but the spec has {dtype}"
            raise wrong_type(place, reason)
        return dtype

    def _shape(
        self, given: Any, declared: Declaration, sizes: dict[Dimension, int]
    ) -> tuple[int, ...]:
        shape = []
        for size, dimension in _axes(given, declared):
            if isinstance(dimension, Dimension):
                if (size := sizes.get(dimension, dimension.size_among(sizes))) is None:
                    name = next(d.name for d in dimension.parts if d not in sizes)
                    reason = f"dimension {name!r} has no size; pass {name}=..."
                    raise TypeError(f"{self._place(declared.path)}: {reason}")
            elif size is None and dimension is None:
                reason = "a dimension has neither a size nor a name"
                raise self._open(declared.path, reason)
            shape.append(dimension if size is None else size)
        return tuple(shape)

    def for_each_sample(self, batch: Any) -> Any:
        """Give each sample its own zero for a tree's scalar, and its own `PerSample` value.

        That value is the field's keyword, its plain default, or None.
        """
        plan, values = planned(batch)
        for at, owner in plan.in_trees.items():
            if values[at].ndim < len(shape := values[owner].batch_shape):
                values[at] = np.zeros(shape, values[at].dtype)
        paths = plan.paths[len(plan.leaves) :]
        for path, (at, owner) in zip(paths, plan.cells.items(), strict=True):
            schema, name = schema_of(values[owner]), path[-1]
            default = (
                None if name in schema.table.factories else schema.defaults.get(name)
            )
            value = self.given.get(path, default)
            values[at] = cell_of(repeat(value), values[owner].batch_shape)
        return plan.build(values)

    def _open(self, path: Path, reason: str) -> TypeError:
        return TypeError(f"{self._place(path)}: {reason}; {_NEEDS_SPEC}")

    def _place(self, path: Path) -> str:
        return format_path(self.owner, path)


def _axes(shape: Any, declared: Declaration) -> list[tuple[Any, Any]]:
    """Each size of a leaf, where it is known, with what is declared for it."""
    dimensions = () if shape == () else declared.dimensions  # a tree's scalar has none
    sizes = (None,) * len(dimensions) if shape is None else shape
    undeclared = (None,) * (len(sizes) - len(dimensions))
    return list(zip(sizes, undeclared + dimensions, strict=True))
