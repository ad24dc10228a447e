"""Writes mixins that give what a dropped base or decorator gave, and marks the rest."""

import string
from collections.abc import Mapping
from dataclasses import dataclass

import libcst as cst

from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.layout import Layout
from extgen.codegen.stubgen.live_classes import Kind, dropped_bases, kind_of
from extgen.codegen.stubgen.syntax import statements_of
from extgen.introspect.owners import getmro
from extgen.runtime.records.record import Record

_MOST_NAMES_LISTED = 8
_IMPORTS = {
    **{name: ("typing", name) for name in ("Any", "ClassVar", "Self")},
    **{
        name: ("collections.abc", name)
        for name in ("ItemsView", "Iterable", "Iterator", "KeysView", "ValuesView")
    },
    "extgen": ("extgen", None),
    "torch": ("torch", None),
}


@dataclass(frozen=True)
class _Mixin:
    name: str
    docstring: str
    body: str
    loss: str = ""


_AS_TUPLE = """
    _field_order: $ClassVar[tuple[str, ...]]

    @classmethod
    def from_tuple(cls, values: $Iterable[$Any]) -> $Self:
        return cls(**dict(zip(cls._field_order, values, strict=False)))

    def to_tuple(self) -> tuple[$Any, ...]:
        return tuple(getattr(self, name) for name in self._field_order)
"""
_AS_MAPPING = """
    def __contains__(self, key: object) -> bool:
        return key in self._entries()

    def __iter__(self) -> $Iterator[str]:
        return iter(self._entries())

    def __len__(self) -> int:
        return len(self._entries())

    def get(self, key: str, default: $Any = None) -> $Any:
        return self._entries().get(key, default)

    def items(self) -> $ItemsView[str, $Any]:
        return self._entries().items()

    def keys(self) -> $KeysView[str]:
        return self._entries().keys()

    def values(self) -> $ValuesView[$Any]:
        return self._entries().values()
"""
_FIELDS_AS_TUPLE = _Mixin("FieldsAsTuple", "The fields to and from a tuple.", _AS_TUPLE)
_FIELDS_BY_KEY = _Mixin(
    "FieldsByKey",
    "The fields by key, and to and from a tuple.",
    _AS_TUPLE + """
    def _entries(self) -> dict[str, $Any]:
        return {name: getattr(self, name) for name in self._field_order}

    def __getitem__(self, key: str) -> $Any:
        return self._entries()[key]
""" + _AS_MAPPING,
    "are no longer Mappings to isinstance, and are made from keywords, not from a dict",
)
_OUTPUT = _Mixin(
    "PresentFields",
    "The fields that are not None, by key and by position.",
    """
    def _entries(self: $Any) -> dict[str, $Any]:
        fields = $extgen.as_dict(self)
        return {name: value for name, value in fields.items() if value is not None}

    def to_tuple(self) -> tuple[$Any, ...]:
        return tuple(self._entries().values())

    def __getitem__(self, key: str | int | slice) -> $Any:
        return self._entries()[key] if isinstance(key, str) else self.to_tuple()[key]
""" + _AS_MAPPING,
    "are no longer dicts to isinstance, are not made from a dict, and take no "
    "assignment by key; use replace",
)
_TENSOR_BATCH = _Mixin(
    "TensorBatch",
    "Indexes and moves all tensors at once. Each starts with `batch_size`.",
    """
    def _tensors(self: $Any) -> dict[str, $Any]:
        fields = $extgen.as_dict(self).items()
        return {k: v for k, v in fields if $torch.is_tensor(v) or hasattr(v, "batch_size")}

    @property
    def shape(self: $Any) -> $torch.Size:
        return $torch.Size(self.batch_size)

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return self.shape[0] if self.shape else 0

    def __getitem__(self: $Any, index: $Any) -> $Any:
        index = index if isinstance(index, tuple) else (index,)
        changes = {"batch_size": $torch.empty(()).expand(self.shape)[index].shape}
        has_dots = any(each is ... for each in index)
        for name, value in self._tensors().items():
            rest = (slice(None),) * (len(value.shape) - len(self.shape)) * has_dots
            changes[name] = value[index + rest]
        return self.replace(**changes)

    def to(self: $Any, *args: $Any, **kwargs: $Any) -> $Any:
        moved = {k: v.to(*args, **kwargs) for k, v in self._tensors().items()}
        return self.replace(**moved)
""",
    "have batch_size as a plain field, which nothing checks and which stacking and tree "
    "maps do not update, and lose arithmetic, assignment by index and torch.stack; for "
    "a real batch, drop it and this mixin, and give each tensor the Shape of one "
    "sample and the class batchable=True",
)


def _mixin_for(cls: type | None) -> _Mixin | None:
    match kind_of(cls):
        case Kind.CHEX:
            return (
                _FIELDS_BY_KEY if cls and issubclass(cls, Mapping) else _FIELDS_AS_TUPLE
            )
        case Kind.OUTPUT:
            return _OUTPUT
        case Kind.TENSORCLASS:
            return _TENSOR_BATCH
    return None


def stand_in_base(draft: Draft, layout: Layout) -> str | None:
    """The mixin that the class needs and its parent lacks. Asking adds it to the stub."""
    mixin = _mixin_for(layout.cls)
    if mixin is _mixin_for(layout.parent) and mixin is not None:
        return None
    lost = _lost_names(layout, mixin)
    if mixin is None:
        if lost:
            text = f"{layout.cls.__name__} loses what its base gave: {lost}"
            draft.note(layout.source, layout.node, text)
        return None
    name = draft.claim(mixin.name, mixin)
    if name not in draft.mixins:
        subject = f"the classes with the mixin {name}"
        for loss in filter(None, (mixin.loss, lost and f"lose these members: {lost}")):
            draft.note(layout.source, layout.node, f"{subject} {loss}")
        body = string.Template(mixin.body)
        names = {each: draft.need(*_IMPORTS[each]) for each in body.get_identifiers()}
        head = f'class {name}:\n    """{mixin.docstring}"""\n\n    __slots__ = ()\n'
        draft.mixins[name] = draft.marked(
            cst.parse_statement(head + body.substitute(names))
        )
    return name


def stand_in_constants(draft: Draft, layout: Layout) -> list[cst.BaseStatement]:
    """What the mixin needs to know of this class."""
    if kind_of(layout.cls) is not Kind.CHEX:
        return []
    names = tuple(layout.name_of(each) for each in layout.fields if each.field.stored)
    annotation = f"{draft.need('typing', 'ClassVar')}[tuple[str, ...]]"
    comment = (
        "# The order of keys and tuples. That of the fields is the order of leaves."
    )
    lines = [cst.EmptyLine(), cst.EmptyLine(comment=cst.Comment(comment))]
    line = cst.parse_statement(f"_field_order: {annotation} = {names!r}")
    return [line.with_changes(leading_lines=lines)]


def _lost_names(layout: Layout, mixin: _Mixin | None) -> str:
    """The public members that came from the library, and that nothing stands in for."""
    cls = layout.cls
    givers = [base for base in getmro(cls) if base in dropped_bases(cls)]
    if kind_of(cls) is Kind.TENSORCLASS:
        givers.append(cls)
    elif not issubclass(cls, dict) or (
        layout.parent and issubclass(layout.parent, dict)
    ):
        return ""
    text = f"class Mixin:\n    ...\n{mixin.body.replace('$', '') if mixin else ''}"
    methods = statements_of(
        cst.ensure_type(cst.parse_statement(text), cst.ClassDef).body
    )
    present = {
        *dir(Record),
        *(each.name.value for each in methods if isinstance(each, cst.FunctionDef)),
        *(each.field.name for each in layout.fields),
        *(each.name for each in layout.members),
    }
    names = dict.fromkeys(name for base in givers for name in sorted(vars(base)))
    lost = [name for name in names if name not in present and not name.startswith("_")]
    more = len(lost) - _MOST_NAMES_LISTED
    return ", ".join(lost[:_MOST_NAMES_LISTED]) + f" and {more} more" * (more > 0)
