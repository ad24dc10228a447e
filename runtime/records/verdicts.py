"""Construction that remembers which dtypes and shapes have passed.

A generated constructor handles NumPy arrays of the declared dtype. All else comes here:
tensors, numbers and lists. Whether they pass depends on little more than their types,
dtypes and shapes, which a loop sees again and again. So the general path judges each
combination once. Nothing here refuses a value: in any doubt, the general path decides.
"""

import functools
import operator
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from extgen.runtime.base.tensors import framework_of, is_array
from extgen.runtime.base.torch_tracing import is_compiling
from extgen.runtime.fields.base import Shortcut
from extgen.runtime.fields.candidates import Candidates
from extgen.runtime.records.schema import Schema

_MOST_PLANS = 64
_MOST_VERDICTS = 1024  # for each plan
_Conversions = Sequence[tuple[int, Callable[[Any], Any]]]
_array = np.array


class _Plan:
    """What to do with one combination of Python types."""

    def __init__(
        self, schema: Schema, shortcuts: list[Shortcut], values: Sequence[Any]
    ) -> None:
        pairs = list(enumerate(shortcuts))
        self.shortcuts = shortcuts
        self.types = list(enumerate(map(type, values)))
        self.slots = [(index, each[1]) for index, each in enumerate(schema.slots)]
        self.numbers = [(index, *each.number) for index, each in pairs if each.number]
        self.conversions = [(i, each.convert) for i, each in pairs if each.convert]
        arrays = [index for index, each in pairs if each.is_array]
        # A JAX array finds its dtype and its shape there, each by a call of its own.
        self.avals = [
            i
            for i in arrays
            if framework_of(values[i]) == "jax" and hasattr(values[i], "aval")
        ]
        self.arrays = [index for index in arrays if index not in self.avals]
        self.facts = [(index, each.fact) for index, each in pairs if each.fact]
        self.facts += [(index, _itself) for index in schema.size_positions]
        for index, marker in schema.default_markers:
            self.facts.append((index, functools.partial(operator.is_, marker)))
        self.jax_config: Any = None
        """Which dtypes JAX may narrow depends on a flag that can change."""
        declared = Candidates(schema.fields.values()).types
        if "jax" in (
            *map(framework_of, values),
            *[getattr(kind, "framework", None) for kind in declared],
        ):
            self.jax_config = getattr(sys.modules.get("jax"), "config", None)
        self.passed: dict[Hashable, _Conversions] = {}
        """For each set of facts that has passed, the arrays that then need a cast."""


def _itself(value: Any) -> Any:
    return value


def assign(record: Any, *values: Any) -> None:
    """Convert and check one value for each field, and store them."""
    schema = record._schema_
    if is_compiling():
        schema.assign(record, values)
        return
    plan = schema.last_plan
    if plan is not None:
        for index, cls in plan.types:
            if type(values[index]) is not cls:
                plan = None
                break
    if plan is None:
        plan = schema.last_plan = schema.plans.get((*map(type, values),))
        if plan is None:
            schema.assign(record, values)
            _add_plan(schema, values, record._batchable_)
            return

    # Each `if` spares an empty loop, which costs as much as a field does.
    stored, key = [*values], None
    try:
        if plan.numbers:
            for index, least, most, dtype in plan.numbers:
                value = stored[index]
                if not least <= value <= most:
                    raise ValueError
                stored[index] = _array(value, dtype)
        if plan.conversions:
            for index, convert in plan.conversions:
                stored[index] = convert(stored[index])
        facts: Any = ()
        for index in plan.arrays:
            value = stored[index]
            facts += value.dtype, value.shape
        if plan.jax_config is not None:
            facts += (plan.jax_config.jax_enable_x64,)
            for index in plan.avals:
                value = stored[index].aval
                facts += value.dtype, value.shape
        if plan.facts:
            for index, fact in plan.facts:
                facts += (fact(stored[index]),)
        casts = plan.passed.get(facts)
        if casts is not None:
            if casts:
                for index, convert in casts:
                    stored[index] = convert(stored[index])
            for index, slot in plan.slots:
                setattr(record, slot, stored[index])
            return
        key = facts
    except Exception:  # the general path explains, or finds another way
        pass
    schema.assign(record, values)
    if key is not None:
        _remember(plan, key, stored, record)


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


def _remember(plan: _Plan, key: Hashable, values: list[Any], record: Any) -> None:
    """Keep a verdict, if the plan's values are those that the general path stored."""
    casts = []
    for index, (shortcut, value) in enumerate(zip(plan.shortcuts, values, strict=True)):
        stored = getattr(record, plan.slots[index][1])
        if stored is value:
            continue
        if (
            shortcut.recast
            and stored.shape == value.shape
            and stored.dtype != value.dtype
        ):
            casts.append((index, shortcut.recast))
        elif not (shortcut.convert or shortcut.number) or not _alike(stored, value):
            return
    if len(plan.passed) >= _MOST_VERDICTS:
        plan.passed.clear()
    plan.passed[key] = casts


def _alike(a: Any, b: Any) -> bool:
    if type(a) is not type(b):
        return False
    return not is_array(a) or (a.dtype, a.shape) == (b.dtype, b.shape)
