"""Construction that remembers which dtypes and shapes have passed.

A generated constructor handles NumPy arrays of the declared dtype. All else comes here:
tensors, numbers and lists. Whether they pass depends on little more than their types,
dtypes and shapes, which a loop sees again and again. So the general path judges each
combination once, or once for all whose sizes agree in the same way. Nothing here refuses a
value: in any doubt, the general path decides.
"""

import functools
import operator
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from extgen.runtime.base.tensors import framework_of, is_array
from extgen.runtime.base.torch_tracing import is_compiling
from extgen.runtime.fields.base import FieldType, Shortcut
from extgen.runtime.records.schema import Schema
from extgen.runtime.tree.cells import Cell

_MOST_PLANS = 64
_MOST_VERDICTS = 1024  # for each plan
_Casts = Sequence[tuple[str, Callable[[Any], Any]]]
_array = np.array


class _Plan:
    """What to do with one combination of Python types.

    Each field is in one of five lists, as its position, type and slot and what its loop needs.
    """

    def __init__(
        self, schema: Schema, shortcuts: list[Shortcut], values: Sequence[Any]
    ) -> None:
        self.shortcuts = shortcuts
        self.kept: list[Any] = []
        self.arrays: list[Any] = []
        self.jax_arrays: list[Any] = []
        self.numbers: list[Any] = []
        self.converted: list[Any] = []
        for index, (each, value) in enumerate(zip(shortcuts, values, strict=True)):
            place = index, type(value), schema.slots[index][1]
            if each.number:
                self.numbers.append((*place, *each.number))
            elif each.convert:
                self.converted.append((*place, each.convert, each.is_array))
            elif not each.is_array:
                self.kept.append(place)
            elif framework_of(value) == "jax" and hasattr(value, "aval"):
                self.jax_arrays.append(place)
            else:
                self.arrays.append(place)
        facts = [(i, each.fact) for i, each in enumerate(shortcuts) if each.fact]
        facts += [(index, _itself) for index in schema.size_positions]
        for index, marker in schema.default_markers:
            facts.append((index, functools.partial(operator.is_, marker)))
        self.facts = [(schema.slots[index][1], fact) for index, fact in facts]
        self.jax_config: Any = None
        """Which dtypes JAX may narrow depends on a flag that can change."""
        declared = [k for each in schema.candidates.values() for k in each.types]
        if "jax" in (
            *map(framework_of, values),
            *[getattr(kind, "framework", None) for kind in declared],
        ):
            self.jax_config = getattr(sys.modules.get("jax"), "config", None)
        self.has_more = any([self.jax_arrays, self.converted, facts, self.jax_config])
        """An empty loop costs as much as a field does."""
        self.fixed_sizes = None if facts else _fixed_sizes(declared)
        """None if more matters about the other sizes than which of them are equal."""
        self.passed: dict[Hashable, _Casts] = {}
        """For each set of facts that has passed, the arrays that then need a cast."""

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
            else:
                pattern.append(fact)
        return tuple(pattern)

    def keep(self, key: Hashable, casts: _Casts) -> None:
        if len(self.passed) >= _MOST_VERDICTS:
            self.passed.clear()
        self.passed[key] = casts


def _fixed_sizes(declared: list[FieldType]) -> dict[int, int] | None:
    rules = [rule for kind in declared if (rule := getattr(kind, "shape", None))]
    if any(rule.computed for rule in rules):
        return None
    sizes = [size for rule in rules for size in rule.dimensions if type(size) is int]
    return {size: size for size in (0, *sizes)}  # an empty list has rules of its own


def _itself(value: Any) -> Any:
    return value


def assign(record: Any, *values: Any) -> None:
    """Convert and check one value for each field, and store them."""
    schema = record._schema_
    if is_compiling():
        schema.assign(record, values)
        return
    plan = tried = schema.last_plan
    # The slots are filled on the way, since a second pass would cost a fifth more. If the
    # values do not pass, the general path fills them all again, or raises.
    while True:
        facts: Any = ()
        try:
            for index, cls, slot in plan.arrays:
                value = values[index]
                if type(value) is not cls:
                    raise TypeError
                facts += value.dtype, value.shape
                setattr(record, slot, value)
            for index, cls, slot in plan.kept:
                value = values[index]
                if type(value) is not cls:
                    raise TypeError
                setattr(record, slot, value)
            for index, cls, slot, least, most, dtype in plan.numbers:
                value = values[index]
                if type(value) is not cls or not least <= value <= most:
                    raise TypeError
                setattr(record, slot, _array(value, dtype))
            if plan.has_more:
                for index, cls, slot in plan.jax_arrays:
                    value = values[index]
                    if type(value) is not cls:
                        raise TypeError
                    aval = value.aval  # its `dtype` and `shape` would each fetch this
                    facts += aval.dtype, aval.shape
                    setattr(record, slot, value)
                for index, cls, slot, convert, has_shape in plan.converted:
                    value = values[index]
                    if type(value) is not cls:
                        raise TypeError
                    value = convert(value)
                    if has_shape:
                        facts += value.dtype, value.shape
                    setattr(record, slot, value)
                if plan.jax_config is not None:
                    facts += (plan.jax_config.jax_enable_x64,)
                for slot, fact in plan.facts:
                    facts += (fact(getattr(record, slot)),)
            casts = plan.passed.get(facts)
            if casts is None:
                casts = plan.passed.get(plan.pattern(facts))
                if casts is None:
                    break
                plan.keep(facts, casts)
            if casts:
                for slot, convert in casts:
                    setattr(record, slot, convert(getattr(record, slot)))
            return
        except Exception:  # no plan yet, other types, or a value for the general path
            pass
        plan = schema.last_plan = schema.plans.get((*map(type, values),))
        if plan is None or plan is tried:
            schema.assign(record, values)
            _add_plan(schema, values, record._batchable_)
            return
        tried = plan
    planned = [getattr(record, slot) for _, slot, _ in schema.slots]
    schema.assign(record, values)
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


def _remember(plan: _Plan, facts: Any, values: list[Any], record: Any) -> None:
    """Keep a verdict, if the plan's values are those that the general path stored."""
    casts = []
    fields = zip(record._schema_.slots, plan.shortcuts, values, strict=True)
    for (_, slot, _), shortcut, value in fields:
        stored = getattr(record, slot)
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
