"""Takes values apart one level at a time, as every framework's pytrees do.

A record's children are its fields that hold leaves. So a nested record is a node of its
own, which `is_leaf` can stop at, and key paths are those of a dataclass. Stored tree
definitions and programs hold the static parts, so their shapes cannot change.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from extgen.convert.cells import for_transforms
from extgen.integrations import stand_ins
from extgen.integrations.stand_ins import StepKind, as_child, as_value
from extgen.runtime.interface import (
    PER_SAMPLE,
    Exact,
    Form,
    FrozenMapping,
    Keys,
    Record,
    flatten_node,
    form_in,
    from_sorted,
    has_schema,
    join,
    leaf_count,
    schema_of,
    sorted_keys,
    split,
    unflatten_node,
)

OWN_CLASSES: tuple[type, ...] = (
    FrozenMapping,
    stand_ins.MixedTuple,
    stand_ins.MixedMapping,
    stand_ins.Branch,
    stand_ins.KeyedBranch,
    stand_ins.NamedBranch,
)
_DIRECT_FORMS = {"leaf", "static", "node", "tree"}
_NUMBERS = {bool, int, float}


class Layout:
    """How one class comes apart. This base serves a stand-in, which knows that itself."""

    step_kind: StepKind

    def __init__(self, cls: Any, opens_trees: bool) -> None:
        self.cls, self.opens_trees = cls, opens_trees
        self.step_kind = getattr(self, "step_kind", None) or cls.step_kind

    def prepare(self) -> None:
        """Do now what would be done on first use, when all classes are defined."""

    def flatten(self, value: Any) -> Any:
        """The children, and a static part that is hashable and on which `==` is exact."""
        return value.flatten()

    def unflatten(self, static: Any, children: Iterable[Any]) -> Any:
        """The inverse of `flatten`. The children may be anything."""
        return self.cls.unflatten(static, children)

    def steps(self, value: Any) -> Any:
        """Each child's attribute name, index or key."""
        return value.steps()


class GeneratedLayout(Layout):
    """A generated record."""

    step_kind = "attribute"
    is_prepared = False

    def prepare(self) -> None:
        if self.is_prepared:
            return
        self.schema = schema_of(self.cls)
        table = self.table = self.schema.table
        kinds = table.fields.values()
        # With only arrays and static values, the generated methods do the job.
        self.is_flat = {*table.forms} <= {"leaf", "static"}
        # Static values that are equal are the same, but for 0.0 and -0.0.
        types = [kind.static_types() for kind in kinds]
        self.is_plain = all(object not in t and len(t & _NUMBERS) < 2 for t in types)
        self.has_floats = any(float in each for each in types)
        self.is_prepared = True

    def is_direct(self) -> bool:
        """Whether its slots need no stand-in for JAX, no snapshot and no freezing."""
        self.prepare()
        kinds = self.table.fields.values()
        forms = {member.form for kind in kinds for member in kind.alternatives()}
        return forms <= _DIRECT_FORMS and not self.schema.deep_freeze

    def slots(self, record: Any) -> tuple[dict[str, Form], list[str]]:
        """The slot and form of each child, and the slots that make the static part."""
        children, static = {}, []
        for index, (_, slot, form) in enumerate(self.table.slots):
            if form is None:
                static.append(self.table.form_slots[index])
                form = getattr(record, static[-1])
            if form == "static" or form == PER_SAMPLE:
                static.append(slot)
            else:
                children[slot] = form
        return children, static

    def flatten(self, value: Any) -> Any:
        if not self.is_prepared:
            self.prepare()
        if self.is_flat:
            children, static = value.flatten()
        else:
            children, static = self._by_field(value)
        if self.is_plain and not (self.has_floats and 0.0 in static):
            return children, static
        return children, Exact(static)

    def _by_field(self, record: Any) -> tuple[list[Any], tuple[Any, ...]]:
        forms, slots = self.slots(record)
        static = [getattr(record, slot) for slot in slots]
        if self.table.per_sample:
            snapshots = self.schema.snapshots(record.flatten()[1])
            for name, slot, _ in self.table.slots:
                if name in snapshots:
                    static[slots.index(slot)] = for_transforms(snapshots[name])
        children = [
            as_child(getattr(record, slot), form, self.opens_trees)
            for slot, form in forms.items()
        ]
        return children, tuple(static)

    def unflatten(self, static: Any, children: Iterable[Any]) -> Any:
        if not self.is_prepared:
            self.prepare()
        if type(static) is Exact:
            static = static.value
        if self.is_flat:
            return self.cls.unflatten(static, children)
        values = [as_value(each) for each in children]
        return self.schema.interleave(self.cls, static, values)

    def steps(self, value: Any) -> Sequence[Any]:
        self.prepare()
        children = self.slots(value)[0]
        return [name for name, slot, _ in self.table.slots if slot in children]


class OpenLayout(Layout):
    """A record without a field table, which only its own methods can take apart."""

    step_kind = "attribute"

    def flatten(self, value: Any) -> Any:
        leaves, static = value.flatten()
        rest = iter(leaves)
        children = [
            as_child(join(part, rest), form_in(part), self.opens_trees)
            for part in self._parts(static).values()
        ]
        return children, Exact(for_transforms(static))

    def unflatten(self, static: Any, children: Iterable[Any]) -> Any:
        leaves: list[Any] = []
        parts = self._parts(static.value).items()
        for (name, part), child in zip(parts, map(as_value, children), strict=True):
            try:
                fits = for_transforms(split(child, form_in(part), leaves)) == part
            except (AttributeError, KeyError, ValueError):
                fits = False
            if not fits:
                raise ValueError(
                    f"{self.cls.__name__}.{name}: a tree function may replace its "
                    "arrays, but not the records and containers that hold them"
                )
        return self.cls.unflatten(static.value, leaves)

    def steps(self, value: Any) -> Sequence[Any]:
        return list(self._parts(value.flatten()[1]))

    def _parts(self, static: Any) -> dict[str, Any]:
        parts = self.cls._structures_(static)
        return {name: part for name, part in parts.items() if leaf_count(part)}


class CompositeLayout(Layout):
    """A class given to `register_composite`."""

    step_kind = "index"

    def flatten(self, value: Any) -> Any:
        leaves, static = flatten_node(value)
        return leaves, Exact(static)

    def unflatten(self, static: Any, children: Iterable[Any]) -> Any:
        return unflatten_node(self.cls, static.value, list(children))

    def steps(self, value: Any) -> Sequence[Any]:
        return range(len(flatten_node(value)[0]))


class MappingLayout(Layout):
    """A stored mapping. As with a dict, each value is a child."""

    step_kind = "key"

    def flatten(self, value: Any) -> Any:
        keys = sorted_keys(value)
        return [value[key] for key in keys], Exact(tuple(keys), keys.order)

    def unflatten(self, static: Any, children: Iterable[Any]) -> Any:
        return from_sorted(Keys.of(static.order), children)

    def steps(self, value: Any) -> Sequence[Any]:
        return sorted_keys(value)


def layout_of(cls: type, *, opens_trees: bool) -> Layout:
    """The layout of a record class, a composite or one of `OWN_CLASSES`."""
    layout: type[Layout] = CompositeLayout
    if cls in OWN_CLASSES:
        layout = MappingLayout if cls is FrozenMapping else Layout
    elif issubclass(cls, Record):
        layout = GeneratedLayout if has_schema(cls) else OpenLayout
    return layout(cls, opens_trees)
