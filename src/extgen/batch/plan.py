"""How to take apart and rebuild the records of one structure, worked out once.

A plan lays a record out as one list of *values*: the record itself, and after it what
each record and container inside holds, side by side. It keeps no array, no static value
and no verdict on a record, so a first call and a later one check the same.

Loops over a plan would cost twice what the indexing does, so it is also written out as
straight-line code, in which `v3` is `values[3]`. No text of a user's goes into that.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from extgen.backends.backend import PLAIN_LENGTHS
from extgen.runtime.interface import (
    LEAF,
    NUMBERS,
    PER_SAMPLE,
    TREES,
    Path,
    Structure,
    children_of,
    exactly_equal,
    flatten_node,
    frozen_leaf,
    has_elements,
    has_schema,
    is_compiling,
    leaf_count,
    leaf_paths,
    registry,
    schema_of,
    split_node,
    tag_of,
    tree_positions,
    unflatten_node,
)

PLANS: dict[type, tuple["Plan", ...]] = {}
"""For each class, newest first. Entries are only ever replaced, so threads need no lock."""
registry.class_listeners.append(lambda _: PLANS.clear())  # it may replace an old one
_MOST_CLASSES, _MOST_PLANS_EACH = 1024, 32
_MOST_DIMENSIONS = 32
_READ = """
def function(v0):
    READ
    return [{}]
"""
_READ_ALL = """
def function(records):
    values = []
    for v0 in records:
        READ
        values += {0}
    return [values[at::{1}] for at in range({1})]
"""
_compiled = functools.lru_cache(maxsize=1024)(compile)


class Plan:
    """Where each part of such a record is among its values. `at` is such a place."""

    def __init__(self, values: list[Any]) -> None:
        """Follow the record that is alone in the list, and append its values."""
        structure = split_node(values[0])[1]
        self.leaves: list[int] = []
        """In flattening order. A *position* counts these, and then the cells."""
        self.cells: dict[int, int] = {}
        """The values of each `PerSample` field, and the record that has the field."""
        self.paths: list[Path] = []
        """By position."""
        self.in_trees: set[int] = set()
        """The leaves of `Dynamic` fields, which may be Python numbers."""
        self.statics: dict[Path, int] = {}
        self.leafless: list[Path] = []
        """The parts that hold no leaves, such as an absent optional."""
        self.can_change = False
        """Whether such a record may come to hold other things, as through a dict."""
        self.anchor = self.anchor_rank = 0
        """The leaf that shows the batch shape, if any, and its rank in one sample."""
        self.declared: Any = None
        self.dimensions: Any = None
        self.select: Any = None
        """These three are made when first needed, by the modules that use them."""
        self._reads: list[str] = []
        self._names: dict[str, Any] = {}
        self._builds: list[tuple[int, Any, slice]] = []
        self._frozen: list[int] = []
        self._cell_paths: list[Path] = []
        self._follow(structure, values, 0, (), False)
        self.size, self.arrays = len(values), [*self.leaves, *self.cells]
        self.paths += self._cell_paths

    def _follow(
        self, structure: Structure, values: list[Any], at: int, path: Path, frozen: bool
    ) -> None:
        tag, value, start = tag_of(structure), values[at], len(values)
        self.leafless += [] if leaf_count(structure) else [path]
        if tag == "leaf":
            self.leaves.append(at)
            self.paths.append(path)
            self.in_trees.update([] if structure == LEAF else [at])
            self._frozen += [at] if frozen else []
        elif tag == "static":
            self.statics[path] = at
            if value is None:  # which is all that a tree has for a static value
                self._reads.append(f"if v{at} is not None: return")
        else:
            children = children_of(structure)
            if has_schema(value):
                schema = schema_of(value)
                steps, frozen = list(schema.fields), frozen or schema.deep_freeze
            else:
                if tag == "node":  # it flattens itself, however deep its leaves lie
                    children = [(n, LEAF) for n in range(leaf_count(structure))]
                steps = [step for step, _ in children]
                self.can_change |= tag not in ("tuple", "mapping")
            make = self._open(values, at, tag, steps)
            span, places = slice(start, len(values)), {
                s: n for n, s in enumerate(steps)
            }
            for step, child in children:
                inner = start + places[step], (*path, step)
                if tag_of(child) == PER_SAMPLE:
                    self.cells[inner[0]] = at
                    self._cell_paths.append(inner[1])
                else:
                    self._follow(child, values, *inner, frozen)
            self._builds.append((at, make, span))
            if tag == "node" and children and not has_schema(value):
                self.paths[-len(children) :] = [path + p for p in leaf_paths(structure)]
                self.in_trees.update([start + n for n in tree_positions(structure)])

    def _open(self, values: list[Any], at: int, tag: str, steps: list[Any]) -> Any:
        """Append what one value holds. Gives the function that makes another like it."""
        value, start, reads, names = values[at], len(values), self._reads, self._names
        cls = names[f"class{at}"] = type(value)
        reads.append(f"if type(v{at}) is not class{at}: return")
        if has_schema(cls):
            for place, slot in enumerate(schema_of(cls).table.stored_slots, start):
                values.append(getattr(value, slot))
                reads.append(f"v{place} = v{at}.{slot}")
                if place >= start + len(steps):
                    names[f"form{place}"] = values[place]
                    reads.append(f"if v{place} != form{place}: return")
            return _refiller(value, values[start:])
        is_mapping = cls is dict or tag == "mapping"
        if cls in (tuple, list) or (
            is_mapping and all(isinstance(s, str) for s in steps)
        ):
            reads.append(f"if len(v{at}) != {len(steps)}: return")
            for place, step in enumerate(steps, start):
                values.append(value[step])
                names[f"key{place}"] = step
                reads.append(f"v{place} = v{at}[key{place}]")
            return (
                functools.partial(_refilled_mapping, steps) if is_mapping else _refilled
            )
        names[f"take{at}"], make = _through_hooks(value, tag == "node")
        values += names[f"take{at}"](value)
        reads.append(f"{listed(range(start, len(values)))} = take{at}(v{at})")
        return make

    def find_anchor(self, values: list[Any]) -> None:
        """Ask `batch_shape` of a record whose arrays tell their places by their shapes."""
        probe = values.copy()
        for at in set(self.leaves) - self.in_trees:
            probe[at] = np.empty((at,) + (0,) * (_MOST_DIMENSIONS - 1))
        if shape := self.build(probe).batch_shape:
            self.anchor, self.anchor_rank = shape[0], _MOST_DIMENSIONS - len(shape)

    def function(self, template: str, **names: Any) -> Any:
        """The `function` of this code, in which a line may be `READ` or `BUILD`.

        `READ` returns None if `v0` has another structure. It does not look at leaves.
        """
        reads = [f"    {line}" for line in self._reads]
        builds = [f"v{at} = frozen_leaf(v{at})" for at in self._frozen]
        for at, make, span in self._builds:
            names[f"make{at}"] = make
            builds.append(
                f"v{at} = make{at}(v{at}, ({listed(range(self.size)[span])}))"
            )
        blocks = {"READ": ["try:", *reads, "except KeyError: return"], "BUILD": builds}
        lines = []
        for line in template.splitlines():
            indent = line.removesuffix(line.lstrip())
            lines += [
                indent + each for each in blocks.get(line.strip(), [line.strip()])
            ]
        names |= self._names | {"frozen_leaf": frozen_leaf}
        exec(_compiled("\n".join(lines), "<extgen's plan>", "exec"), names)
        return names["function"]

    @functools.cached_property
    def read(self) -> Callable[[Any], Any]:
        """Gives a record's values, or None."""
        return self.function(_READ.format(listed(range(self.size))))  # type: ignore[no-any-return]

    @functools.cached_property
    def read_all(self) -> Callable[[list[Any]], Any]:
        """The same for several records, with a column in place of each value."""
        return self.function(_READ_ALL.format(listed(range(self.size)), self.size))  # type: ignore[no-any-return]

    def build(self, values: list[Any]) -> Any:
        """The inverse of `read`, for values with other leaves. It uses up the list."""
        for at in self._frozen:
            values[at] = frozen_leaf(values[at])
        for at, make, span in self._builds:
            values[at] = make(values[at], values[span])
        return values[0]


def listed(places: Iterable[int]) -> str:
    """The code for a tuple of these values."""
    return "".join([f"v{at}, " for at in places])


def planned(record: Any) -> tuple[Plan, list[Any]]:
    """A record's plan and values. `torch.compile` follows it anew, and keeps nothing."""
    cls, keeps = type(record), not is_compiling()
    known = PLANS.get(cls, ()) if keeps else ()
    for plan in known:
        values = plan.read(record)
        if values is not None and _has_only_leaves(plan, values):
            return plan, values
    plan = Plan(values := [record])
    if keeps and _has_only_leaves(plan, values):
        if cls._batchable_:
            plan.find_anchor(values)
        if len(PLANS) >= _MOST_CLASSES:
            PLANS.clear()
        PLANS[cls] = (plan, *known[: _MOST_PLANS_EACH - 1])
    return plan, values


def _has_only_leaves(plan: Plan, values: list[Any]) -> bool:
    """Where the plan has a leaf, a record of another structure may have a container."""
    for at in plan.leaves:
        cls = type(values[at])
        if not (cls in PLAIN_LENGTHS or cls in NUMBERS or has_elements(values[at])):
            return False
    return True


def _refilled(old: Any, items: Any) -> Any:
    return type(old)(items)


def _refiller(record: Any, stored: list[Any]) -> Any:
    """A batchable class's generated code for it, unless that expects more to be stored.

    The build keeps a form for each installed alias, which may turn out to need none.
    """
    refill = getattr(type(record), "_refilled_", _refilled_record)
    try:
        refill(record, stored)
    except ValueError:
        return _refilled_record
    return refill


def _refilled_record(old: Any, stored: list[Any]) -> Any:
    schema = schema_of(old)
    values, forms = schema.take_apart(old)
    return schema.build(type(old), stored[: len(values)], forms)


def _refilled_mapping(keys: list[str], old: Any, items: list[Any]) -> Any:
    new = dict(old)  # in its own order
    for index, key in enumerate(keys):
        new[key] = items[index]
    return new if type(old) is dict else type(old)(new)


def _through_hooks(like: Any, is_node: bool) -> tuple[Any, Any]:
    """For a composite or any other container. Its shell comes after its children."""
    container: Any = None if is_node else TREES.of(like)
    split = flatten_node if is_node else container.split
    join = unflatten_node if is_node else container.join
    children, shell = split(like)
    count = len(children)

    def take(value: Any) -> Any:
        own, own_shell = split(value)
        if len(own) != count or not exactly_equal(own_shell, shell):
            raise KeyError
        return (*own, own_shell)

    return take, lambda old, items: join(type(old), items[-1], items[:-1])
