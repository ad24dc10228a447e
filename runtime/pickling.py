"""The state of a pickled record: its fields by name, so that reordering them is safe."""

from typing import Any

from extgen.runtime.freezing import refrozen
from extgen.runtime.schema import FORM_SLOT, VALUE_SLOT, Schema
from extgen.runtime.statics import with_one_nan
from extgen.runtime.structure import form_of


def get_state(record: Any) -> dict[str, Any]:
    """The fields, and the forms that the record remembers."""
    state = {}
    for name, kind in record._schema_.fields.items():
        state[name] = getattr(record, VALUE_SLOT + name)
        if kind.form is None:
            state[FORM_SLOT + name] = getattr(record, FORM_SLOT + name)
    return state


def set_state(record: Any, state: dict[str, Any]) -> None:
    """Fill a new record, with no conversion or checks."""
    schema: Schema = record._schema_
    fields = schema.fields
    if state.keys() != fields.keys():
        state = _by_current_names(schema, state)
    for name, kind in fields.items():
        value = state[name]
        form = kind.form
        if form is None:
            form = state.get(FORM_SLOT + name) or form_of(value)
            setattr(record, FORM_SLOT + name, form)
        if form != "leaf" and type(value) is not str:
            value = with_one_nan(value)
        if schema.deep_freeze:
            value = refrozen(value, form)
        setattr(record, VALUE_SLOT + name, value)


def _by_current_names(schema: Schema, state: dict[str, Any]) -> dict[str, Any]:
    """Follow renames and apply new defaults, for a pickle of an earlier class."""
    state = dict(state)
    for name, kind in schema.fields.items():
        if name in state:
            continue
        old = next((each for each in kind.old_names if each in state), None)
        if old is not None:
            state[name] = state.pop(old)
        elif name in schema.defaults:
            state[name] = schema.defaults[name]
        else:
            raise TypeError(
                f"the pickle has no value for {schema.cls.__name__}.{name}; "
                'give the field a default, or mark it Renamed("old")'
            )
    for name in state:
        if name not in schema.fields and not name.startswith(FORM_SLOT):
            raise TypeError(
                f"the pickle has a field {name!r} that {schema.cls.__name__} lacks; "
                f"declare it again, or mark its successor Renamed({name!r})"
            )
    return state
