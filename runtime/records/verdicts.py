"""Construction that remembers which dtypes and shapes have passed.

A generated constructor handles NumPy arrays of the declared dtype. All else comes here:
tensors, numbers and lists. Whether they pass depends on little more than their types,
dtypes and shapes, which a loop sees again and again. So the general path judges each
combination once, or once for all whose sizes agree in the same way. Nothing here refuses a
value: in any doubt, the general path decides.
"""

import functools
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from extgen.runtime.base.tensors import is_array
from extgen.runtime.base.torch_tracing import is_compiling, traced_as
from extgen.runtime.base.tracebacks import hiding_frames
from extgen.runtime.fields.base import Shortcut, items_in
from extgen.runtime.records.schema import Schema
from extgen.runtime.tree.cells import Cell
from extgen.runtime.tree.forms import form_of
from extgen.runtime.tree.freezing import frozen_copy

_MOST_PLANS = 64
_MOST_VERDICTS = 1024  # for each plan; fewer, if they are about many arrays
_Casts = Sequence[tuple[str, Callable[[Any], Any]]]
# The slots are filled on the way. If the values do not pass, the general path fills them
# all again, or raises.
_FILL = """
def fill(record, {values}):
    facts = None
    try:
        if {tests}:
            {stores}
            facts = ({facts})
            if facts == plan.last_passed or plan.knows(record, facts):
                return
    except Exception:
        facts = None
    judge(record, ({values}), plan, facts)
"""


class _Plan:
    """What to do with one combination of Python types."""

    def __init__(
        self, schema: Schema, shortcuts: list[Shortcut], values: Sequence[Any]
    ) -> None:
        self.shortcuts = shortcuts
        self.fill = _straight_line(self, schema, values)
        self.fixed_sizes = _fixed_sizes(schema)
        """None if more matters about the other sizes than which of them are equal."""
        self.passed: dict[Hashable, _Casts] = {}
        """For each set of facts that has passed, the arrays that then need a cast."""
        self.last_passed: Any = None
        """To compare facts with these is quicker than to hash them."""

    def knows(self, record: Any, facts: tuple[Any, ...]) -> bool:
        """Whether such facts have passed. If so, the record gets the casts that they need."""
        casts = self.passed.get(facts)
        if casts is None:
            if (casts := self.passed.get(self.pattern(facts))) is None:
                return False
            self.keep(facts, casts)
        self.last_passed = None if casts else facts
        for slot, convert in casts:
            setattr(record, slot, convert(getattr(record, slot)))
        return True

    def pattern(self, facts: tuple[Any, ...]) -> tuple[Any, ...]:
        """The facts with each free size as a negative number, in order of appearance."""
        if self.fixed_sizes is None:
            return facts
        numbers, pattern = self.fixed_sizes.copy(), []
        for fact in facts:
            if isinstance(fact, tuple) or hasattr(fact, "rank"):  # TensorFlow's shape
                for size in fact:
                    if type(size) is not int:  # as under `torch.jit.trace`
                        return facts
                    pattern.append(numbers.setdefault(size, -len(numbers)))
                fact = ...  # ends the shape
            pattern.append(fact)
        return tuple(pattern)

    def keep(self, key: tuple[Any, ...], casts: _Casts) -> None:
        if len(self.passed) >= _MOST_VERDICTS / (1 + len(key) // 64):
            self.passed.clear()
        self.passed[key] = casts


def _fixed_sizes(schema: Schema) -> dict[int, int] | None:
    declared = [each for kind in schema.fields.values() for each in kind.walk()]
    rules = [rule for kind in declared if (rule := getattr(kind, "shape", None))]
    if any(rule.computed for rule in rules):
        return None
    sizes = [size for rule in rules for size in rule.dimensions if type(size) is int]
    return {size: size for size in (0, *sizes)}  # an empty list has rules of its own


def _straight_line(plan: _Plan, schema: Schema, values: Sequence[Any]) -> Any:
    """What `assign` does, for values of these types. It hands any other values to that.

    Only a call shows those types, so the build cannot write it. As in `dataclasses`, it
    is compiled from text: a loop over the fields would take twice as long.
    """
    names = {"__name__": __name__, "plan": plan, "judge": _judge}
    names |= {"array": np.array, "countOf": operator.countOf}
    tests, stores, facts = [], [], []
    table = schema.table
    for i, (name, slot, form) in enumerate(table.slots):
        each = plan.shortcuts[i]
        names |= {f"type{i}": type(values[i]), f"convert{i}": each.convert}
        tests.append(f"type(v{i}) is type{i}")
        stored = f"v{i}"
        if each.number:
            names[f"least{i}"], names[f"most{i}"], names[f"dtype{i}"] = each.number
            tests.append(f"least{i} <= v{i} <= most{i}")
            stores.append(f"record.{slot} = array(v{i}, dtype{i})")
        elif each.convert:
            stored = f"made{i}"
            stores.append(f"record.{slot} = {stored} = convert{i}(v{i})")
        else:
            stores.append(f"record.{slot} = v{i}")
        if each.holds:
            names[f"holds{i}"] = each.holds
            items = f"v{i}.values()" if isinstance(values[i], dict) else f"v{i}"
            tests.append(f"countOf(map(type, {items}), holds{i}) == len(v{i})")
            own = "".join([f"{fact.format('x')}, " for fact in each.facts])
            facts += [f"len(v{i})", f"*[f for x in {items} for f in ({own})]"]
        else:
            facts += [fact.format(stored) for fact in each.facts]
        if each.fact:
            names[f"fact{i}"] = each.fact
            facts.append(f"fact{i}({stored})")
        if name in table.sizes and (form == "static" or type(values[i]) is int):
            facts.append(f"({stored},)")
        if name in table.markers:
            names[f"marker{i}"] = table.markers[name]
            # No plan serves a default that is made for each record.
            conditions = tests if name in table.factories else facts
            conditions.append(f"v{i} is not marker{i}")
    for i, setting in enumerate({each.setting for each in plan.shortcuts} - {None}):
        names[f"setting{i}"] = setting
        facts.append(f"setting{i}()")
    text = _FILL.format(
        values="".join(f"v{i}, " for i in range(len(values))),
        tests=" and ".join(tests),
        stores="; ".join(stores),
        facts="".join(f"{fact}, " for fact in facts),
    )
    exec(compile(text, "<extgen's checks>", "exec"), names)
    return traced_as(_assign_in_full, names["fill"])


def _assign_in_full(record: Any, *values: Any) -> None:
    record._schema_.assign(record, values)


def assign(record: Any, *values: Any) -> None:
    """Convert and check one value for each field, and store them.

    It is a class's first `Schema.fill`, which is then the plan that was last of use.
    """
    _judge(record, values, None, None)


traced_as(_assign_in_full, assign)


@hiding_frames
def _judge(record: Any, values: tuple[Any, ...], tried: Any, facts: Any) -> None:
    """`facts` are those of a plan that filled the slots, but knows no verdict."""
    schema = record._schema_
    if is_compiling():
        return schema.assign(record, values)  # type: ignore[no-any-return]
    types = tuple([(type(v), type(next(iter(items_in(v)), ...))) for v in values])
    plan = schema.plans.get(types)
    if plan is not None and plan is not tried:
        schema.fill = plan.fill
        return plan.fill(record, *values)  # type: ignore[no-any-return]
    planned = None if facts is None else record._values_()
    schema.assign(record, values)
    if planned is not None:
        _remember(tried, facts, planned, record)
    elif types not in schema.plans:
        if len(schema.plans) >= _MOST_PLANS:
            schema.plans.clear()
        schema.plans[types] = _plan_for(schema, values, record._batchable_)


def _plan_for(schema: Schema, values: Sequence[Any], batchable: bool) -> _Plan | None:
    shortcuts = []
    for kind, value in zip(schema.fields.values(), values, strict=True):
        if (shortcut := kind.shortcut(value, batchable)) is None:
            return None
        shortcuts.append(shortcut)
    return _Plan(schema, shortcuts, values)


def _remember(plan: _Plan, facts: Any, values: dict[str, Any], record: Any) -> None:
    """Keep a verdict, if the plan's values are those that the general path stored."""
    casts, freezes = [], record._schema_.deep_freeze
    fields = zip(record._schema_.table.slots, plan.shortcuts, strict=True)
    for (name, slot, form), shortcut in fields:
        stored, value = getattr(record, slot), values[name]
        if stored is value:
            continue
        changes = shortcut.convert or shortcut.number or freezes
        if (
            shortcut.recast
            and stored.shape == value.shape
            and stored.dtype != value.dtype
        ):
            casts.append((slot, shortcut.recast))
        elif not (changes and _alike(stored, value, shortcut)):
            return
        if freezes:
            own = form or form_of(stored)
            casts.append((slot, functools.partial(frozen_copy, form=own)))
    plan.keep(plan.pattern(facts), casts)


def _alike(a: Any, b: Any, shortcut: Shortcut) -> bool:
    if type(a) is not type(b):
        return False
    if shortcut.holds:
        return all(map(operator.is_, items_in(a), items_in(b)))
    if type(a) is Cell:
        a, b = a.array, b.array
    return not is_array(a) or (a.dtype, a.shape) == (b.dtype, b.shape)
