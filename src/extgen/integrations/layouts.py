"""Takes values apart one level at a time, as every framework's pytrees do.

A record's children are its fields that hold leaves. So a nested record is a node of its
own, which `is_leaf` can stop at, and key paths are those of a dataclass.
"""

import sys
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from extgen.integrations.branches import (
    Branch,
    KeyedBranch,
    NamedBranch,
    as_branch,
)
from extgen.runtime.interface import (
    BY_TAG,
    FORM_SLOT,
    PER_SAMPLE,
    TREES,
    VALUE_SLOT,
    Exact,
    FieldName,
    FieldType,
    Form,
    FrozenMapping,
    Keys,
    Node,
    flatten_node,
    for_transforms,
    form_contains,
    form_in,
    from_sorted,
    item_forms,
    join,
    leaf_count,
    schema_of,
    sorted_keys,
    split,
    unflatten_node,
)

_NUMBERS = {bool, int, float}


class Layout:
    """How one class comes apart. The static part is hashable, and `==` on it is exact."""

    step_kind: Literal["attribute", "index", "key"]

    def __init__(self, cls: Any, *, opens_trees: bool) -> None:
        self.cls = cls
        self.opens_trees = opens_trees
        """Our table takes `Dynamic` values apart. JAX does that itself, as for flax."""

    def as_child(self, value: Any, form: Form) -> Any:
        """A field or an item, as the framework is to see it."""
        if form == "tree":
            return as_branch(value) if self.opens_trees else value
        if isinstance(form, str):
            return value
        if not (
            form_contains(form, "static")
            or (self.opens_trees and form_contains(form, "tree"))
        ):
            return value
        if type(value) is tuple:
            return MixedTuple(value, form)
        return MixedMapping(value, form) if type(value) is FrozenMapping else value

    def prepare(self) -> None:
        """Do now what would be done on first use, when all classes are defined."""

    def flatten(self, value: Any) -> tuple[list[Any], Any]:
        """The children and the static part."""
        raise NotImplementedError

    def unflatten(self, static: Any, children: Iterable[Any]) -> Any:
        """The inverse of `flatten`. The children may be anything."""
        raise NotImplementedError

    def steps(self, value: Any) -> Sequence[Any]:
        """Each child's attribute name, index or key."""
        raise NotImplementedError


class GeneratedLayout(Layout):
    """A generated record. This runs on every call of a jitted function."""

    step_kind = "attribute"

    def __init__(self, cls: Any, *, opens_trees: bool) -> None:
        super().__init__(cls, opens_trees=opens_trees)
        self.slots: list[tuple[str, str, Form | None]] | None = None
        """For each field: where its value and form are kept, and a declared form."""
        self.is_flat = False
        """Each field is one array or static, so the generated methods do the job."""
        self.is_plain = False
        """Static values that are equal are the same, but for 0.0 and -0.0."""
        self.has_floats = False

    def prepare(self) -> None:
        if self.slots is not None:
            return
        fields: dict[str, FieldType] = self.cls._schema_.fields
        types = [kind.static_types() for kind in fields.values()]
        self.is_flat = all(kind.form in ("leaf", "static") for kind in fields.values())
        self.is_plain = all(object not in t and len(t & _NUMBERS) < 2 for t in types)
        self.has_floats = any(float in each for each in types)
        self.slots = [
            (sys.intern(VALUE_SLOT + name), sys.intern(FORM_SLOT + name), kind.form)
            for name, kind in fields.items()
        ]

    def flatten(self, value: Any) -> tuple[list[Any], Any]:
        if self.slots is None:
            self.prepare()
        if self.is_flat:
            children, static = value.flatten()
        else:
            children, static = [], ()
            for slot, form_slot, form in self.slots or ():
                if form is None:
                    form = getattr(value, form_slot)
                    static += (form,)
                if form == "leaf":
                    children.append(getattr(value, slot))
                elif form == "static":
                    static += (getattr(value, slot),)
                elif form == PER_SAMPLE:
                    static += (_snapshot(value, slot.removeprefix(VALUE_SLOT)),)
                else:
                    children.append(self.as_child(getattr(value, slot), form))
        if self.is_plain and not (self.has_floats and 0.0 in static):
            return children, static
        return children, Exact(static)

    def unflatten(self, static: Any, children: Iterable[Any]) -> Any:
        if self.slots is None:
            self.prepare()
        if type(static) is Exact:
            static = static.value
        if self.is_flat:
            return self.cls.unflatten(static, children)
        entries, rest = iter(static), iter(children)
        values, forms = [], []
        for _, _, declared in self.slots or ():
            form = declared or next(entries)
            is_static = form == "static" or form == PER_SAMPLE
            values.append(next(entries) if is_static else _as_value(next(rest)))
            forms.append(form)
        return schema_of(self.cls).build(self.cls, values, forms)

    def steps(self, value: Any) -> Sequence[Any]:
        schema = self.cls._schema_
        return [
            name
            for name in schema.fields
            if schema.form(value, name) not in (PER_SAMPLE, "static")
        ]


class OpenLayout(Layout):
    """A record without a field table, which only its own methods can take apart."""

    step_kind = "attribute"

    def flatten(self, value: Any) -> tuple[list[Any], Any]:
        leaves, static = value.flatten()
        rest = iter(leaves)
        children = [
            self.as_child(join(part, rest), form_in(part))
            for part in self.cls._structures_(static).values()
            if leaf_count(part)
        ]
        return children, Exact(for_transforms(static))

    def unflatten(self, static: Any, children: Iterable[Any]) -> Any:
        leaves: list[Any] = []
        rest = iter(children)
        for name, part in self.cls._structures_(static.value).items():
            if not leaf_count(part):
                continue
            child = _as_value(next(rest))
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
        parts = self.cls._structures_(value.flatten()[1])
        return [name for name, part in parts.items() if leaf_count(part)]


class CompositeLayout(Layout):
    """A class given to `register_composite`."""

    step_kind = "index"

    def flatten(self, value: Any) -> tuple[list[Any], Any]:
        leaves, static = flatten_node(value)
        return leaves, Exact(static)

    def unflatten(self, static: Any, children: Iterable[Any]) -> Any:
        return unflatten_node(self.cls, static.value, list(children))

    def steps(self, value: Any) -> Sequence[Any]:
        return range(len(flatten_node(value)[0]))


class MappingLayout(Layout):
    """A stored mapping. As with a dict, each value is a child."""

    step_kind = "key"

    def flatten(self, value: Any) -> tuple[list[Any], Any]:
        keys = sorted_keys(value)
        return [value[key] for key in keys], Exact(tuple(keys), keys.order)

    def unflatten(self, static: Any, children: Iterable[Any]) -> Any:
        return from_sorted(Keys.of(static.order), children)

    def steps(self, value: Any) -> Sequence[Any]:
        return sorted_keys(value)


class Mixed:
    """Stands in for a container that holds static values too, so that they stay static.

    It exists only while a tree is taken apart: unflattening gives the container.
    """

    __slots__ = ("container", "forms", "keys")

    def __init__(self, container: Any, form: Form) -> None:
        self.container = container
        is_tuple = type(container) is tuple
        self.keys = range(len(container)) if is_tuple else sorted_keys(container)
        self.forms = item_forms(form, len(container))


class MixedTuple(Mixed):
    """As in `tuple[int, np.ndarray]`."""

    __slots__ = ()


class MixedMapping(Mixed):
    """As in `Mapping[str, np.ndarray | None]`."""

    __slots__ = ()


class MixedLayout(Layout):
    """A `MixedTuple`, whose steps are indices, or a `MixedMapping`."""

    def __init__(self, cls: Any, *, opens_trees: bool) -> None:
        super().__init__(cls, opens_trees=opens_trees)
        self.step_kind = "index" if cls is MixedTuple else "key"

    def flatten(self, value: Any) -> tuple[list[Any], Any]:
        children = []
        entries: list[tuple[Any] | None] = []
        for key, form in zip(value.keys, value.forms, strict=True):
            item = value.container[key]
            if form == "static":
                entries.append((item,))
            else:
                entries.append(None)
                children.append(self.as_child(item, form))
        order = value.keys.order if self.step_kind == "key" else None
        return children, Exact((tuple(value.keys), tuple(entries)), order)

    def unflatten(self, static: Any, children: Iterable[Any]) -> Any:
        (_, entries), order = static
        rest = iter(children)
        items = [_as_value(next(rest)) if e is None else e[0] for e in entries]
        return tuple(items) if order is None else from_sorted(Keys.of(order), items)

    def steps(self, value: Any) -> Sequence[Any]:
        pairs = zip(value.keys, value.forms, strict=True)
        return [key for key, form in pairs if form != "static"]


class BranchLayout(Layout):
    """A `Branch`."""

    def __init__(self, cls: Any, *, opens_trees: bool) -> None:
        super().__init__(cls, opens_trees=opens_trees)
        self.step_kind = cls.step_kind

    def flatten(self, value: Any) -> tuple[list[Any], Any]:
        container = TREES.of(value.container)
        if container is None:
            return [], None
        children, shell = container.split(value.container)
        cls, order = type(value.container), None
        if (
            cls is dict or cls is FrozenMapping
        ):  # `torch.export` takes only plain tuples
            order, shell = shell.order, tuple(shell)
        static = Exact((container.tag, cls, shell), order)
        return [as_branch(child) for child in children], static

    def unflatten(self, static: Any, children: Iterable[Any]) -> Any:
        if static is None:
            return None
        tag, cls, shell = static.value
        if static.order is not None:
            shell = BY_TAG[tag].split(cls(dict.fromkeys(static.order)))[1]
        return BY_TAG[tag].join(cls, shell, [_as_value(child) for child in children])

    def steps(self, value: Any) -> Sequence[Any]:
        container = TREES.of(value.container)
        entries = [] if container is None else container.entries(value.container)
        return [
            str(step) if type(step) is FieldName else step for (step,), _ in entries
        ]


def _snapshot(record: Any, name: str) -> Any:
    return for_transforms(schema_of(record).snapshots(record.flatten()[1])[name])


def _as_value(child: Any) -> Any:
    # A stand-in comes back from functions that go only one level deep.
    return child.container if isinstance(child, (Mixed, Branch)) else child


OWN_CLASSES: dict[type, type[Layout]] = {
    FrozenMapping: MappingLayout,
    MixedTuple: MixedLayout,
    MixedMapping: MixedLayout,
    Branch: BranchLayout,
    KeyedBranch: BranchLayout,
    NamedBranch: BranchLayout,
}


def layout_of(cls: type, *, opens_trees: bool) -> Layout:
    """The layout of a record class, a composite or one of `OWN_CLASSES`."""
    layout: type[Layout] = OpenLayout if issubclass(cls, Node) else CompositeLayout
    if hasattr(cls, "_schema_"):
        layout = GeneratedLayout
    return OWN_CLASSES.get(cls, layout)(cls, opens_trees=opens_trees)
