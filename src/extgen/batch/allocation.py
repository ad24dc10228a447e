"""Makes a batch of zeros, from a class or a spec."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from extgen.batch.declarations import (
    Declaration,
    Dimension,
    computed_size,
    declarations,
    own_dimensions,
    with_solved_names,
)
from extgen.batch.flat import Flat, not_batchable
from extgen.batch.record import Batch, BatchRecord, BatchSpec
from extgen.declarations.candidates import Candidates
from extgen.declarations.declared_leaves import declared_leaves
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
    as_cell,
    as_identifier,
    backend_named,
    checked_size,
    children_of,
    class_of,
    describe,
    erased,
    explained,
    explains_depth,
    field_types,
    form_of,
    format_path,
    has_schema,
    leaf_count,
    leaf_type,
    of_tuple,
    open_family,
    schema_of,
    shell_of,
    spec_fields,
    split,
    static_value,
    structure_of,
    tag_of,
    with_children,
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
        structure, rank = layout.follow_class(cls, (), 0, frozenset()), 0
    declared = declarations(declared_leaves(structure), layout.leaves, rank)
    layout.learn_sizes(structure, declared)
    leaves = [
        layout.allocate(leaf, declaration, leading)
        for leaf, declaration in zip(layout.leaves, declared, strict=True)
    ]
    batch = cls.unflatten(shell_of(structure), leaves)
    if leading:
        flat = Flat(batch, "zeros")
        flat.require_arrays()
        batch = flat.rebuilt(flat.leaves)  # which gives each sample a cell of its own
    # The constructor's checks without its hook: a size may contradict an `int` field.
    schema_of(cls).convert(batch._values_().values(), cls.__name__, Context(True))
    return batch  # type: ignore[return-value]


def _number_type(leaf: Any, place: str) -> LeafType:
    if type(leaf) not in NUMBERS:
        raise wrong_type(
            place, f"only arrays have zeros, got {describe(leaf)}", _NEEDS_SPEC
        )
    return (), np.dtype(type(leaf))


def _fresh_values(cls: Any, name: str) -> Structure:
    """A `PerSample` field before any sample is written: its default, or else None."""
    schema = schema_of(cls)
    default = None if name in schema.table.factories else schema.defaults.get(name)
    return split(as_cell(default), PER_SAMPLE, [])


def _with_fresh_values(structure: Structure) -> Structure:
    """A spec's structure without the `PerSample` values of the record that it came from."""
    cls = class_of(structure)
    if not leaf_count(structure) or cls is None:
        return structure
    if tag_of(structure) == "node" and not has_schema(cls):
        return structure
    parts = {
        step: (
            _fresh_values(cls, step)
            if tag_of(part) == PER_SAMPLE
            else _with_fresh_values(part)
        )
        for step, part in children_of(structure)
    }
    return with_children(structure, parts)


class _Layout:
    """Collects the structure, the leaves' types and the sizes of one call."""

    def __init__(self, cls: type, keywords: dict[str, Any]) -> None:
        self.owner = cls.__name__
        self.keywords = {as_identifier(name): each for name, each in keywords.items()}
        self.known: set[str] = set()
        """The keywords that would have meant something."""
        self.leaves: list[LeafType] = []
        self.sizes: dict[Dimension, int] = {}
        self.enclosing: list[type] = []
        """The nested classes being followed, so that one that holds itself is noticed."""

    def follow_spec(self, spec: BatchSpec[Any]) -> tuple[Structure, int]:
        """The spec's structure with the given static fields, and its batch rank."""
        schema = schema_of(spec._type_)
        parts = dict(children_of(_with_fresh_values(structure_of(spec))))
        for name, kind in schema.fields.items():
            if kind.form in (PER_SAMPLE, "static"):
                self.known.add(name)
                if name in self.keywords:
                    parts[name] = self._of_keyword(kind, (FieldName(name),))
        self.leaves += spec._leaves_
        rank = len(schema.batch_shape(spec_fields(spec)) or ())
        return schema.structure(spec._type_, parts), rank

    def follow_class(
        self, cls: Any, path: Path, rank: int, taken: frozenset[str]
    ) -> Structure:
        """The structure that a class declares. Enclosing records took some keywords."""
        schema = schema_of(cls)
        defaults = schema.defaults
        dimensions = [n for k in schema.fields.values() for n in k.dimension_names()]
        inner_taken = taken.union(schema.fields)
        parts = {}
        for name, kind in schema.fields.items():
            here = (*path, FieldName(name))
            settable = kind.form in (PER_SAMPLE, "static", None) and (
                name in dimensions or name not in taken
            )
            if settable:
                self.known.add(name)
            if settable and name in self.keywords:
                parts[name] = self._of_keyword(kind, here)
            elif kind.form == PER_SAMPLE:
                parts[name] = _fresh_values(cls, name)
            elif name in defaults and kind.form != "leaf":
                parts[name] = self._of_default(kind, defaults[name], here, rank)
            elif kind.form == "static":
                fix = f"pass {name}=..." if settable else _NEEDS_SPEC
                raise TypeError(f"{self._place(here)} has no default; {fix}")
            else:
                parts[name] = self._of_type(kind, here, rank, inner_taken)
        return schema.structure(cls, parts)

    def _of_keyword(self, kind: FieldType, path: Path) -> Structure:
        value = kind.convert(self.keywords[path[-1]], self._place(path), Context())
        structure = split(value, kind.form or form_of(value), [])
        if leaf_count(structure):
            raise TypeError(
                f"{self._place(path)}: keywords give sizes and static values, not "
                f"arrays; {_NEEDS_SPEC}"
            )
        return structure

    def _of_default(
        self, kind: FieldType, value: Any, path: Path, rank: int
    ) -> Structure:
        """A default says which arrays are present; their sizes are the declared ones."""
        arrays: list[Any] = []
        structure = split(value, kind.form or form_of(value), arrays)
        for array, declared in zip(
            arrays, declared_leaves(structure, Candidates([kind])), strict=True
        ):
            shape, dtype = leaf_type(array) or _number_type(
                array, self._place((*path, *declared.path))
            )
            if declared.arrays and declared.arrays[0].has_rank:
                shape = (None,) * len(shape or ())
            self.leaves.append(((None,) * rank + (shape or ()), dtype))
        return structure

    def _of_array(self, kind: field_types.Array, path: Path, rank: int) -> Structure:
        if kind.dtype.exact is None:
            raise TypeError(
                f"{self._place(path)}: its dtype, {kind.dtype.name}, leaves the "
                f"precision or the width open; {_NEEDS_SPEC}"
            )
        if not kind.has_rank:
            raise TypeError(f"{self._place(path)}: its rank is open; {_NEEDS_SPEC}")
        sizes = [d if type(d) is int else None for d in own_dimensions(kind, ())]
        self.leaves.append(((*[None] * rank, *sizes), kind.dtype.exact))
        return LEAF

    def _of_type(
        self, kind: FieldType, path: Path, rank: int, taken: frozenset[str]
    ) -> Structure:
        choices = [each for each in kind.alternatives() if each.form != "static"]
        only = choices[0] if len(choices) == 1 else None
        if isinstance(only, field_types.Array):
            return self._of_array(only, path, rank)
        if isinstance(only, field_types.Tuple):
            items = [
                self._of_type(item, (*path, index), rank, taken)
                for index, item in enumerate(only.items)
            ]
            return of_tuple(items)
        if isinstance(only, field_types.Nested):
            rank += len(own_dimensions(only, ()))
            if (spec := only.spec) is not None:
                for shape, dtype in spec._leaves_:
                    sizes = None if shape is None else (None,) * rank + shape
                    self.leaves.append((sizes, dtype))
                return _with_fresh_values(structure_of(spec))
            cls = only.resolve(self._place(path))
            if issubclass(cls, BatchRecord) and cls not in self.enclosing:
                self.enclosing.append(cls)
                structure = self.follow_class(cls, path, rank, taken)
                self.enclosing.pop()
                return structure
        raise TypeError(
            f"{self._place(path)}: {kind.describe()} does not say what it "
            f"holds; {_NEEDS_SPEC}"
        )

    def learn_sizes(self, structure: Structure, declared: list[Declaration]) -> None:
        """Size each name from its `int` field, its keyword or the spec."""
        chosen_sizes: dict[Dimension, int] = {}
        for declaration, (shape, _) in zip(declared, self.leaves, strict=True):
            pairs = zip(declaration.dimensions[::-1], (shape or ())[::-1], strict=False)
            for dimension, size in pairs:
                if not isinstance(dimension, Dimension):
                    continue
                for part in dimension.parts:
                    self.known.add(part.name)
                    if (chosen := self._chosen_size(structure, part)) is not None:
                        chosen_sizes[part] = chosen
                chosen = chosen_sizes.get(
                    dimension, computed_size(dimension, chosen_sizes)
                )
                if size is not None and chosen not in (None, size):
                    raise wrong_shape(
                        self._place(declaration.path),
                        f"dimension {dimension.name!r} is {size} in the spec, not {chosen}",
                    )
                if (known := chosen if size is None else size) is not None:
                    self.sizes[dimension] = known
        self.sizes = with_solved_names(chosen_sizes | self.sizes)
        self.known.update(d.key for d in self.sizes if d.expression is None)
        for name in self.keywords:
            if name not in self.known:
                raise TypeError(
                    f"zeros: {self.owner} has no dimension or static field {name!r}; "
                    f"it has {', '.join(sorted(self.known)) or 'none'}"
                )

    def _chosen_size(self, structure: Structure, dimension: Dimension) -> int | None:
        for step in (*dimension.owner, dimension.name):
            structure = dict(children_of(structure)).get(step, LEAF)
        if type(field := static_value(structure)) is int:
            return checked_size(field, "an int")
        for name in (dimension.key, dimension.name):
            if name in self.keywords:
                try:
                    return checked_size(self.keywords[name], "an int")
                except (FieldTypeError, ShapeError) as error:
                    raise explained(
                        type(error), "", f"zeros: {name}: {error.reason}"
                    ) from None
        return None

    def allocate(
        self, leaf: LeafType, declaration: Declaration, leading: tuple[int, ...]
    ) -> Any:
        """One leaf's zeros."""
        shape, dtype = leaf[0], declaration.dtype
        place = self._place(declaration.path)
        if not isinstance(dtype, np.dtype):
            raise TypeError(
                f"{place}: NumPy has no zeros of {dtype}; "
                "hold jax.random.key_data(key) in a buffer"
            )
        if open_family(dtype):
            raise TypeError(
                f"{place}: the dtype {dtype} has no width or unit; give the spec one, "
                'such as "U16" or "datetime64[ms]"'
            )
        if not declaration.array.dtype.admits(dtype):
            raise wrong_type(
                place,
                f"expected {declaration.array.describe()}, but the spec has {dtype}",
            )
        dimensions = declaration.dimensions
        if shape is None:
            shape = (None,) * len(dimensions)
        padding = (None,) * (len(shape) - len(dimensions))
        sizes = []
        for size, dimension in zip(shape, padding + dimensions, strict=True):
            if isinstance(dimension, Dimension):
                size = self.sizes.get(dimension, computed_size(dimension, self.sizes))
                if size is None:
                    name = next(d.name for d in dimension.parts if d not in self.sizes)
                    raise TypeError(
                        f"{place}: dimension {name!r} has no size; pass {name}=..."
                    )
            elif size is None:
                size = dimension
            if size is None:
                raise TypeError(
                    f"{place}: a dimension has neither a size nor a name; {_NEEDS_SPEC}"
                )
            sizes.append(size)
        framework = declaration.array.framework  # a field may take only its tensors
        if framework is None:
            return np.zeros((*leading, *sizes), dtype)
        backend = backend_named(framework)
        return backend.from_numpy(np.zeros((*leading, *sizes), dtype), None)

    def _place(self, path: Path) -> str:
        return format_path(self.owner, path)
