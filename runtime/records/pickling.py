"""The state of a pickled record: its fields by name, so that reordering them is safe."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from extgen.runtime.records.schema import FORM_SLOT, Schema
from extgen.runtime.tree.cells import PER_SAMPLE, as_cell
from extgen.runtime.tree.forms import Form, form_of, map_leaves, split
from extgen.runtime.tree.freezing import frozen_leaf
from extgen.runtime.tree.statics import with_one_nan

# NumPy's pickles before protocol 5 make every array native. This key starts like the
# forms' keys, so that it can be no field's name.
_BYTE_ORDERS = FORM_SLOT + "_byte_orders"


class _Shortcut:
    """The state of a class whose values need no care: `(names, values)`.

    The names are one string, which pickles much faster than a dict's keys.
    """

    def __init__(self, schema: Schema) -> None:
        self.names = " ".join(schema.fields)
        self.slots = [slot for _, slot, _ in schema.slots]
        self.applies = (
            len(self.slots) > 1  # or `attrgetter` gives no tuple
            and not schema.deep_freeze
            and all(kind.pickles_as_is() for kind in schema.fields.values())
        )
        self.read = operator.attrgetter(*self.slots or [""])


def _shortcut(schema: Schema) -> _Shortcut:
    shortcut = schema.pickling_shortcut = _Shortcut(schema)
    return shortcut


def get_state(record: Any) -> Any:
    """The record's fields, by name."""
    shortcut = record._schema_.pickling_shortcut or _shortcut(record._schema_)
    if shortcut.applies:
        return shortcut.names, shortcut.read(record)
    return _full_state(record)


def set_state(record: Any, state: Any) -> None:
    """Fill a new record, with no conversion or checks."""
    if type(state) is tuple:
        names, values = state
        shortcut = record._schema_.pickling_shortcut or _shortcut(record._schema_)
        if shortcut.applies and names == shortcut.names:
            for index, slot in enumerate(shortcut.slots):
                setattr(record, slot, values[index])
            return
        state = dict(zip(names.split(), values, strict=True))
    _set_full_state(record, state)


def _full_state(record: Any) -> dict[str, Any]:
    """The fields, the forms that the record remembers, and any foreign byte orders."""
    state = {}
    leaves = []
    schema: Schema = record._schema_
    for name, slot, form in schema.slots:
        value = state[name] = getattr(record, slot)
        if form == "leaf":
            leaves.append(value)
        elif form not in (PER_SAMPLE, "static"):
            if form is None:
                form = state[FORM_SLOT + name] = getattr(record, FORM_SLOT + name)
            place = f"{type(record).__name__}.{name}" if form == "tree" else ""
            split(value, form, leaves, place)
    for leaf in leaves:
        if type(leaf) is np.ndarray and not leaf.dtype.isnative:
            state[_BYTE_ORDERS] = _foreign_dtypes(record)
            break
    return state


def _foreign_dtypes(record: Any) -> dict[str, list[Any]]:
    """For each field, the dtype of each leaf that is not native, else None."""
    dtypes = {}
    for name, value in record._values_().items():
        leaves: list[Any] = []
        split(value, record._schema_.form(record, name), leaves)
        dtypes[name] = [
            a.dtype if type(a) is np.ndarray and not a.dtype.isnative else None
            for a in leaves
        ]
    return dtypes


def _set_full_state(record: Any, state: dict[str, Any]) -> None:
    schema: Schema = record._schema_
    dtypes = None
    if state.keys() != schema.fields.keys():
        state = _by_current_names(schema, state)
        dtypes = state.get(_BYTE_ORDERS)
    for name, slot, form in schema.slots:
        value = state[name]
        if form == PER_SAMPLE:  # it may be a default, or have been a static field
            value = as_cell(value)
        elif form not in ("leaf", "tree") and type(value) is not str:
            value = with_one_nan(value)
        if form is None:
            form = state.get(FORM_SLOT + name) or form_of(value)
            setattr(record, FORM_SLOT + name, form)
        if dtypes and any(dtype is not None for dtype in dtypes.get(name, ())):
            value = _with_dtypes(value, form, iter(dtypes[name]))
        if schema.deep_freeze:
            value = map_leaves(frozen_leaf, value, form)
        setattr(record, slot, value)


def _with_dtypes(value: Any, form: Form, dtypes: Iterator[Any]) -> Any:
    def restored(leaf: Any) -> Any:
        dtype = next(dtypes)
        return leaf if dtype is None else leaf.astype(dtype, copy=False)

    return map_leaves(restored, value, form)


def _by_current_names(schema: Schema, state: dict[str, Any]) -> dict[str, Any]:
    """Follow renames and apply new defaults, for a pickle of an earlier class."""
    state = dict(state)
    stored = schema.current_names(state)
    given = {name: state.pop(old) for name, old in stored.items()}
    for name in schema.fields:
        if name in stored:
            state[name] = given[name]
            if FORM_SLOT + stored[name] in state:
                state[FORM_SLOT + name] = state.pop(FORM_SLOT + stored[name])
        elif name in schema.defaults:
            state[name] = schema.default_beside(name, given)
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
