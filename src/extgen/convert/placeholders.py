"""Builds records that hold placeholders in place of their arrays."""

from collections.abc import Mapping
from typing import Any, TypeVar

from extgen.convert.cells import in_cell
from extgen.declarations.candidates import Candidates
from extgen.declarations.generics import erased
from extgen.runtime.interface import (
    PER_SAMPLE,
    Context,
    FieldType,
    Form,
    FrozenMapping,
    Record,
    as_identifier,
    describe,
    did_you_mean,
    form_of,
    has_items,
    has_schema,
    is_node,
    item_forms,
    schema_of,
    sorted_keys,
    with_one_nan,
)

_R = TypeVar("_R", bound=Record)


def unchecked(cls_or_record: type[_R] | _R, /, **fields: object) -> _R:
    """A record with these fields, and no conversion, checks or `__validate__`.

    It is for `in_axes`, shardings and other placeholders. The remaining fields are the
    given record's, or else the class's defaults. A copy keeps the record's structure,
    so None for an optional that is present is a placeholder too.
    """
    cls_or_record = erased(cls_or_record)
    source = None if isinstance(cls_or_record, type) else cls_or_record
    cls: Any = cls_or_record if source is None else type(source)
    if not has_schema(cls):
        raise TypeError(
            "unchecked takes a generated record class or one of its records, "
            f"got {describe(cls_or_record)}"
        )
    schema = schema_of(cls)
    fields = {as_identifier(name): value for name, value in fields.items()}
    for name in fields:
        if name not in schema.fields:
            fix = did_you_mean(
                name, schema.fields, f"it has {', '.join(schema.fields)}"
            )
            raise TypeError(f"unchecked: {cls.__name__} has no field {name!r}; {fix}")
    kept = None if source is None else [*zip(*schema.take_apart(source), strict=True)]
    values = []
    forms: list[Any] = []
    for index, (name, kind) in enumerate(schema.fields.items()):
        value, form = (None, kind.form) if kept is None else kept[index]
        if name in fields:
            value = _in_containers(fields[name], Candidates([kind]))
            if kind.form is None:
                form = _form(value, Candidates([kind]), form)
            elif kind.form == PER_SAMPLE:
                shape = getattr(source, "batch_shape", ())
                value = in_cell(value, shape, name, Context(specs=True))
            if form not in ("leaf", "tree"):
                value = with_one_nan(value)
        elif source is None and name in schema.defaults:
            value = schema.default_beside(name, {})
            form = form or form_of(value)
        elif source is None:
            raise TypeError(
                f"unchecked: {cls.__name__}.{name} has no default; pass {name}=..., or "
                "pass a record to copy in place of the class"
            )
        values.append(value)
        forms.append(form)
    return schema.build(cls, values, forms)  # type: ignore[no-any-return]


def _in_containers(value: Any, candidates: Candidates) -> Any:
    """The value in a record's own containers where those are declared, so trees match."""
    if type(value) in (list, tuple) and any(
        kind.item_types(len(value)) is not None for kind in candidates.types
    ):
        return tuple(map(_in_containers, value, candidates.of_items(len(value))))
    inner = candidates.of_entries()[1]
    if isinstance(value, Mapping) and inner.types:
        return FrozenMapping({k: _in_containers(v, inner) for k, v in value.items()})
    return value


def _form(value: Any, candidates: Candidates, old: Form | None) -> Form:
    """Where a union's value keeps its leaves. `old` is that of the value it replaces."""
    holders = [kind for kind in candidates.types if kind.form != "static"]
    if not holders:
        return "static"
    if type(value) is tuple or type(value) is FrozenMapping:
        if isinstance(value, tuple):
            items, inner = list(value), candidates.of_items(len(value))
        else:
            items = [value[key] for key in sorted_keys(value)]
            inner = [candidates.of_entries()[1]] * len(items)
        if all(each.types for each in inner):
            fits = old is not None and has_items(value, old)
            olds = item_forms(old, len(items)) if old and fits else [None] * len(items)
            forms = list(map(_form, items, inner, olds))
            return "static" if set(forms) <= {"static"} else ("items", *forms)
    if is_node(value):
        return "node"
    if form_of(value) == "leaf":
        return "leaf"
    if old not in (None, "static"):
        return old
    if any(_is_static_member(value, kind) for kind in candidates.types):
        return "static"
    return holders[0].form or "leaf"


def _is_static_member(value: Any, kind: FieldType) -> bool:
    return kind.form == "static" and kind.may_take(value, Context())
