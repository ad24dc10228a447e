"""The state of a pickled record: its fields by name, so that reordering them is safe."""

import functools
import operator
from typing import Any

import numpy as np

from extgen.runtime.records.schema import FORM_SLOT, Schema
from extgen.runtime.records.stored_names import matched_names
from extgen.runtime.tree.cells import PER_SAMPLE, as_cell
from extgen.runtime.tree.forms import form_of, map_leaves, split
from extgen.runtime.tree.statics import with_one_nan

# NumPy's pickles before protocol 5 make every array native. This key starts like the
# other keys that are no fields, so a release that does not know it passes over it.
_BYTE_ORDERS = FORM_SLOT + "_byte_orders"


@functools.lru_cache(maxsize=1024)
def _shortcut(schema: Schema) -> tuple[Any, Any, Any]:
    """If no value needs care: the names as one text, which pickles fast, and the slots."""
    slots = [slot for _, slot, _ in schema.table.slots]
    is_plain = all(kind.pickles_as_is() for kind in schema.fields.values())
    if len(slots) < 2 or schema.deep_freeze or not is_plain:  # one gives no tuple
        return None, None, None
    return " ".join(schema.fields), operator.attrgetter(*slots), [*enumerate(slots)]


def get_state(record: Any) -> Any:
    """The fields, the forms that the record remembers, and any foreign byte orders."""
    names, read, _ = _shortcut(schema := record._schema_)
    if names:
        return names, read(record)
    values, forms = schema.take_apart(record)
    state: dict[str, Any] = {}
    for index, (name, _, declared) in enumerate(schema.table.slots):
        value, form = values[index], forms[index]
        state[name], leaves = value, [value] if form == "leaf" else []
        if declared is None:
            state[FORM_SLOT + name] = form
        if form not in ("leaf", "static", PER_SAMPLE):
            place = f"{type(record).__name__}.{name}" if form == "tree" else ""
            split(value, form, leaves, place)
        for leaf in leaves:
            if type(leaf) is np.ndarray and not leaf.dtype.isnative:
                dtypes = [x.dtype if type(x) is np.ndarray else None for x in leaves]
                state.setdefault(_BYTE_ORDERS, {})[name] = dtypes
                break
    return state


def set_state(record: Any, state: Any) -> None:
    """Fill a new record, with no conversion or checks."""
    cls, schema = type(record), record._schema_
    if type(state) is tuple:
        (names, values), (own_names, _, slots) = state, _shortcut(schema)
        if names == own_names:
            for index, slot in slots:
                setattr(record, slot, values[index])
            return
        # A dataclass with slots, since converted to a record, left no names.
        state = dict(zip(names.split(), values, strict=True)) if names else values
    elif type(state) is list:  # a frozen one left its values by position
        if len(state) != len(schema.names):
            reason = f"a pickle of {cls.__name__} has {len(state)} values by position"
            raise TypeError(f"{reason}; open it with the fields that it was made with")
        state = dict(zip(schema.names, state, strict=True))
    stored, given = {}, state
    if state.keys() != schema.fields.keys():
        names = [name for name in state if not name.startswith(FORM_SLOT)]
        place = f"a pickle of {cls.__name__}"
        stored = matched_names(names, cls, place, schema.defaults, error=TypeError)
        given = {name: state[old] for name, old in stored.items()}
    byte_orders, values, forms = state.get(_BYTE_ORDERS, ()), [], []
    for name, _, form in schema.table.slots:
        value = given[name] if name in given else schema.default_beside(name, given)
        if form == PER_SAMPLE:  # it may be a default, or have been a static field
            value = as_cell(value)
        elif form not in ("leaf", "tree") and type(value) is not str:
            value = with_one_nan(value)
        form = form or state.get(FORM_SLOT + stored.get(name, name)) or form_of(value)
        if byte_orders and any(dtypes := byte_orders.get(stored.get(name, name), ())):
            value = map_leaves(functools.partial(_as_next, iter(dtypes)), value, form)
        values.append(value)
        forms.append(form)
    schema.build(cls, values, forms, record)


def _as_next(dtypes: Any, leaf: Any) -> Any:
    return leaf if (dtype := next(dtypes)) is None else leaf.astype(dtype, copy=False)
