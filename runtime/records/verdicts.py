"""Construction that remembers which dtypes and shapes have passed.

A generated constructor handles NumPy arrays of the declared dtype. All else comes here:
tensors, numbers and lists. Whether they pass depends on little more than their types,
dtypes and shapes, which a loop sees again and again. So the general path judges each
combination once, or once for all whose sizes agree in the same way. Nothing here refuses a
value: in any doubt, the general path decides.
"""

import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from extgen.runtime.base.tensors import is_array
from extgen.runtime.base.torch_tracing import COMPILER_MODULE, is_compiling
from extgen.runtime.fields.base import Shortcut
from extgen.runtime.records.schema import Schema
from extgen.runtime.tree.cells import Cell

_MOST_PLANS = 64
_MOST_VERDICTS = 1024  # for each plan
_modules = sys.modules
_Casts = Sequence[tuple[str, Callable[[Any], Any]]]


class _Plan:
    """What to do with one combination of Python types."""

    def __init__(
        self, schema: Schema, shortcuts: list[Shortcut], values: Sequence[Any]
    ) -> None:
        self.shortcuts = shortcuts
        self.fill = _straight_line(schema, shortcuts, values)
        self.fixed_sizes = _fixed_sizes(schema)
        """None if more matters about the other sizes than which of them are equal."""
        self.passed: dict[Hashable, _Casts] = {}
        """For each set of facts that has passed, the arrays that then need a cast."""
        self.last_passed: Any = None

    def pattern(self, facts: tuple[Any, ...]) -> Hashable:
        """The facts with each free size as a negative number, in order of appearance."""
        if self.fixed_sizes is None:
            return facts
        numbers, pattern = self.fixed_sizes.copy(), []
        for fact in facts:
            if isinstance(fact, tuple):
                for size in fact:
                    if type(size) is not int:  # as under `torch.jit.trace`
                        return facts
                    pattern.append(numbers.setdefault(size, -len(numbers)))
                fact = ...  # ends the shape
            pattern.append(fact)
        return tuple(pattern)

    def keep(self, key: Hashable, casts: _Casts) -> None:
        if len(self.passed) >= _MOST_VERDICTS:
            self.passed.clear()
        self.passed[key] = casts


def _fixed_sizes(schema: Schema) -> dict[int, int] | None:
    declared = [each for kind in schema.fields.values() for each in kind.alternatives()]
    rules = [rule for kind in declared if (rule := getattr(kind, "shape", None))]
    if any(rule.computed for rule in rules):
        return None
    sizes = [size for rule in rules for size in rule.dimensions if type(size) is int]
    return {size: size for size in (0, *sizes)}  # an empty list has rules of its own


def _straight_line(
    schema: Schema, shortcuts: list[Shortcut], values: Sequence[Any]
) -> Callable[[Any, Sequence[Any]], Any]:
    """A function that fills a record and gives the facts; None for values of other types.

    Only a call shows those types, so the build cannot write it. As in `dataclasses`, it
    is compiled from text: a loop over the fields would take twice as long.
    """
    names: dict[str, Any] = {"array": np.array}
    tests, stores, facts = [], [], []
    table = schema.table
    for i, (name, slot, form) in enumerate(table.slots):
        each = shortcuts[i]
        names |= {f"type{i}": type(values[i]), f"convert{i}": each.convert}
        tests.append(f"type(v{i}) is type{i}")
        stored = f"v{i} = convert{i}(v{i})" if each.convert else f"v{i}"
        if each.number:
            names[f"least{i}"], names[f"most{i}"], names[f"dtype{i}"] = each.number
            tests.append(f"least{i} <= v{i} <= most{i}")
            stored = f"array(v{i}, dtype{i})"
        stores.append(f"record.{slot} = {stored}")
        facts += [fact.format(f"v{i}") for fact in each.facts]
        if each.fact:
            names[f"fact{i}"] = each.fact
            facts.append(f"fact{i}(v{i})")
        if name in table.sizes and form == "static":
            facts.append(f"(v{i},)")
        if name in table.markers:
            names[f"marker{i}"] = table.markers[name]
            facts.append(f"v{i} is marker{i}")
    for i, setting in enumerate({each.setting for each in shortcuts if each.setting}):
        names[f"setting{i}"] = setting
        facts.append(f"setting{i}()")
    text = f"""def fill(record, values):
        {"".join(f"v{i}, " for i in range(len(values)))} = values
        if {" and ".join(tests)}:
            {"; ".join(stores)}
            return ({"".join(f"{fact}, " for fact in facts)})"""
    exec(text, names)
    return names["fill"]  # type: ignore[no-any-return]


def assign(record: Any, *values: Any) -> None:
    """Convert and check one value for each field, and store them."""
    schema = record._schema_
    if COMPILER_MODULE in _modules and is_compiling():  # a call is a tenth of it all
        schema.assign(record, values)
        return
    plan = schema.last_plan
    # The slots are filled on the way. If the values do not pass, the general path fills
    # them all again, or raises.
    try:
        if plan is None or (facts := plan.fill(record, values)) is None:
            plan = schema.last_plan = schema.plans[(*map(type, values),)]
            facts = tuple(plan.fill(record, values))  # raises if out of bounds
        if facts == plan.last_passed:  # which is quicker than to hash them
            return
        casts = plan.passed.get(facts)
        if casts is None:
            casts = plan.passed.get(plan.pattern(facts))
            if casts is not None:
                plan.keep(facts, casts)
        if casts is not None:
            plan.last_passed = None if casts else facts
            for slot, convert in casts:
                setattr(record, slot, convert(getattr(record, slot)))
            return
        planned = record._values_()
    except Exception:  # no plan for these types, or a value for the general path
        planned = None
    schema.assign(record, values)
    if planned is None:
        _add_plan(schema, values, record._batchable_)
    else:
        _remember(plan, facts, planned, record)


def _add_plan(schema: Schema, values: Sequence[Any], batchable: bool) -> None:
    types = (*map(type, values),)
    if types not in schema.plans:
        if len(schema.plans) >= _MOST_PLANS:
            schema.plans.clear()
        schema.plans[types] = _plan_for(schema, values, batchable)


def _plan_for(schema: Schema, values: Sequence[Any], batchable: bool) -> _Plan | None:
    shortcuts = []
    for kind, value in zip(schema.fields.values(), values, strict=True):
        if schema.deep_freeze or (shortcut := kind.shortcut(value, batchable)) is None:
            return None
        shortcuts.append(shortcut)
    return _Plan(schema, shortcuts, values)


def _remember(plan: _Plan, facts: Any, values: dict[str, Any], record: Any) -> None:
    """Keep a verdict, if the plan's values are those that the general path stored."""
    casts = []
    fields = zip(record._schema_.table.slots, plan.shortcuts, strict=True)
    for (name, slot, _), shortcut in fields:
        stored, value = getattr(record, slot), values[name]
        if stored is value:
            continue
        if (
            shortcut.recast
            and stored.shape == value.shape
            and stored.dtype != value.dtype
        ):
            casts.append((slot, shortcut.recast))
        elif not (shortcut.convert or shortcut.number) or not _alike(stored, value):
            return
    plan.keep(plan.pattern(facts), casts)


def _alike(a: Any, b: Any) -> bool:
    if type(a) is not type(b):
        return False
    if type(a) is Cell:
        a, b = a.array, b.array
    return not is_array(a) or (a.dtype, a.shape) == (b.dtype, b.shape)
