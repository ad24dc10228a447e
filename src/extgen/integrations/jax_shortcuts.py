"""What a jitted call runs for a record: its layout and the integer check, in a straight line.

Only a record shows which members its unions took. So, as in `batch/plan.py`, this is
compiled from text for the first few combinations. The layout serves all others.
"""

from collections.abc import Callable
from typing import Any

from extgen.integrations import jax_integers
from extgen.integrations.layouts import GeneratedLayout
from extgen.runtime.interface import Exact

_MOST_SHORTCUTS = 8
_CODE = """
def flatten(record):
    {reads}
    if not ({same_forms}):
        return flatten_others(record)
    children, static = ({children}), ({static})
    if {needs_exact}:
        static = Exact(static)
    if {are_settled}:
        return children, static
    return children, noted(layout, record, children, static)

def unflatten(static, children):
    entries = static.value if type(static) is Exact else static
    if type(entries) is tuple and len(entries) == {count}:
        ({static}) = entries
        if {same_forms}:
            ({children}) = children
            {building}
            return record
    return unflatten_others(static, children)
"""
_Pair = tuple[Callable[..., Any], Callable[..., Any]]


def quickened(layout: GeneratedLayout) -> _Pair:
    """As `jax_integers.guarded`. JAX takes its two functions before any record exists."""
    general, unflatten = jax_integers.guarded(layout)
    tries = iter(range(_MOST_SHORTCUTS))

    def flatten(record: Any) -> Any:
        nonlocal flatten, unflatten
        if next(tries, None) is not None and layout.is_direct():
            flatten, unflatten = _shortcut(layout, record, flatten, unflatten)
        return general(record)

    return lambda record: flatten(record), lambda a, b: unflatten(a, b)


def _shortcut(layout: GeneratedLayout, record: Any, *others: Any) -> _Pair:
    """The functions for records like this one. They pass the rest on to the others."""
    table, (children, static) = layout.table, layout.slots(record)
    forms = [f"{s} == {getattr(record, s)!r}" for s in table.form_slots.values()]
    text = _CODE.format(
        reads="; ".join([f"{slot} = record.{slot}" for slot in table.stored_slots]),
        same_forms=" and ".join(forms) or True,
        children="".join([f"{slot}, " for slot in children]),
        static="".join([f"{slot}, " for slot in static]),
        count=len(static),
        needs_exact=not layout.is_plain or (layout.has_floats and "0.0 in static"),
        are_settled=" and ".join([f"type({s}) in settled" for s in children]) or True,
        building=table.building_code("record", "cls", table.stored_slots),
    )
    names = {"layout": layout, "cls": layout.cls, "Exact": Exact, "new": object.__new__}
    names |= {"settled": jax_integers.SETTLED, "noted": jax_integers.noted}
    names |= {"flatten_others": others[0], "unflatten_others": others[1]}
    exec(compile(text, "<extgen's JAX shortcut>", "exec"), names)
    return names["flatten"], names["unflatten"]
