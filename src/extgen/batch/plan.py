"""How to take apart and rebuild the records of one structure, worked out once.

A plan lays a record out as one list of *values*: the record itself, and after it what
each record and container inside holds, side by side. It keeps no array, no static value
and no verdict on a record, so a first call and a later one check the same.

Loops over a plan would cost twice what the indexing does, so it is written out as
straight-line code, in which `v3` is `values[3]`. No text of a user's goes into that.
"""

import functools
from collections.abc import Iterable
from operator import countOf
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
    {}
    return [{}]
"""
_BUILD = """
def function(values, are_new=False):
    {} = values
    BUILD
    return v0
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
        self.in_trees: dict[int, int] = {}
        """The leaves of `Dynamic` fields, each with the innermost batch that holds it."""
        self.frozen: list[int] = []
        """The leaves that belong to a `deep_freeze` record."""
        self.statics: dict[Path, int] = {}
        self.leafless: list[Path] = []
        """The parts that hold no leaves, such as an absent optional."""
        self.can_change = False
        """Whether such a record may come to hold other things, as through a dict."""
        self.anchor = self.anchor_rank = 0
        """The leaf that shows the batch shape, if any, and its rank in one sample."""
        self.declared: Any = None
        self.select: Any = None
        """These two are made when first needed, by the modules that use them."""
        self._reads: list[list[str]] = []
        """Lines of code: each for one value, and for a column of them."""
        self._builds: list[str] = []
        self._names: dict[str, Any] = {"new": object.__new__}
        self._cell_paths: list[Path] = []
        self._follow(structure, values, 0, (), False, 0)
        self.size, self.arrays = len(values), [*self.leaves, *self.cells]
        self.paths += self._cell_paths

    def _follow(
        self,
        structure: Structure,
        values: list[Any],
        at: int,
        path: Path,
        frozen: bool,
        owner: int,
    ) -> None:
        tag, value, start = tag_of(structure), values[at], len(values)
        self.leafless += [] if leaf_count(structure) else [path]
        if tag == "leaf":
            self.leaves.append(at)
            self.paths.append(path)
            self.in_trees |= {} if structure == LEAF else {at: owner}
            self.frozen += [at] if frozen else []
        elif tag == "static":
            self.statics[path] = at
            if value is None:  # which is all that a tree has for a static value
                self._expect("type", at, type(None))
        else:
            children = children_of(structure)
            if has_schema(value):
                schema = schema_of(value)
                steps, frozen = list(schema.fields), frozen or schema.deep_freeze
                owner = at if value._batchable_ else owner
            else:
                if tag == "node":  # it flattens itself, however deep its leaves lie
                    children = [(n, LEAF) for n in range(leaf_count(structure))]
                steps = [step for step, _ in children]
                self.can_change |= tag not in ("tuple", "mapping")
            build = self._open(values, at, tag, steps)
            places = {step: place for place, step in enumerate(steps, start)}
            for step, child in children:
                inner = places[step], (*path, step)
                if tag_of(child) == PER_SAMPLE:
                    self.cells[inner[0]] = at
                    self._cell_paths.append(inner[1])
                else:
                    self._follow(child, values, *inner, frozen, owner)
            self._builds.append(build)
            if tag == "node" and children and not has_schema(value):
                self.paths[-len(children) :] = [path + p for p in leaf_paths(structure)]
                self.in_trees |= {start + n: owner for n in tree_positions(structure)}

    def _open(self, values: list[Any], at: int, tag: str, steps: list[Any]) -> str:
        """Append what one value holds. Gives the code that makes another like it."""
        value, start, cls = values[at], len(values), type(values[at])
        self._expect("type", at, cls)
        if has_schema(cls):
            table = schema_of(cls).table
            for place, slot in enumerate(table.stored_slots, start):
                values.append(getattr(value, slot))
                self._take(place, at, f".{slot}")
                if place >= start + len(steps):  # a form
                    self._expect("", place, values[place])
            stored = [f"v{place}" for place in range(start, len(values))]
            return table.building_code(f"v{at}", f"type(v{at})", stored)
        is_mapping = cls is dict or tag == "mapping"
        has_text_keys = is_mapping and all(isinstance(step, str) for step in steps)
        if cls in (tuple, list) or has_text_keys:
            self._expect("len", at, len(steps))
            places = range(start, start + len(steps))
            for place, step in zip(places, steps, strict=True):
                values.append(value[step])
                self._names[f"key{place}"] = step
                self._take(place, at, f"[key{place}]")
            entries = "".join([f"key{place}: v{place}, " for place in places])
            code = f"{{**v{at}, {entries}}}" if is_mapping else f"({listed(places)})"
            return f"v{at} = " + (code if cls in (dict, tuple) else f"type{at}({code})")
        take, join = _hooks(value, tag == "node")
        self._names |= {f"take{at}": take, f"join{at}": join}
        values += take(value)
        children, shell = listed(range(start, len(values) - 1)), len(values) - 1
        calls = f"take{at}(v{at})", f"zip(*map(take{at}, v{at}))"
        self._reads.append([f"{children}v{shell}, = {call}" for call in calls])
        return f"v{at} = join{at}(type{at}, v{shell}, [{children}])"

    def _take(self, place: int, at: int, step: str) -> None:
        one, column = f"v{at}{step}", f"[each{step} for each in v{at}]"
        self._reads.append([f"v{place} = {one}", f"v{place} = {column}"])

    def _expect(self, function: str, at: int, result: Any) -> None:
        """Have reading give up unless a value, or this function of it, is as it is now."""
        self._names[name := f"{function or 'form'}{at}"] = result
        one = f"{function}(v{at}) {'is not' if function == 'type' else '!='} {name}"
        column = f"map({function}, v{at})" if function else f"v{at}"
        each = f"countOf({column}, {name}) != len(v0)"
        self._reads.append([f"if {one}: return", f"if {each}: return"])

    def find_anchor(self, values: list[Any]) -> None:
        """Ask `batch_shape` of a record whose arrays tell their places by their shapes."""
        probe = values.copy()
        for at in set(self.leaves).difference(self.in_trees):
            probe[at] = np.empty((at,) + (0,) * (_MOST_DIMENSIONS - 1))
        if shape := self.build(probe).batch_shape:
            self.anchor, self.anchor_rank = shape[0], _MOST_DIMENSIONS - len(shape)

    def function(self, template: str, **names: Any) -> Any:
        """The `function` of this code, in which a line may name a block.

        `READ` returns None if `v0` has another structure. It does not look at leaves.
        `READ_ALL` does that for a list of records. `BUILD` is the inverse of `READ`,
        and `are_new` tells it whether nothing else has the arrays.
        """
        freezing = [f"v{at} = frozen_leaf(v{at}, are_new)" for at in self.frozen]
        blocks, lines = {"BUILD": freezing + self._builds}, []
        for number, name in enumerate(["READ", "READ_ALL"]):
            reads = [f"    {each[number]}" for each in self._reads]
            blocks[name] = ["try:", *reads, "except KeyError: return"]
        for line in template.splitlines():
            indent, code = line.removesuffix(line.lstrip()), line.strip()
            lines += [indent + each for each in blocks.get(code, [code])]
        names |= self._names | {"frozen_leaf": frozen_leaf, "countOf": countOf}
        exec(_compiled("\n".join(lines), "<extgen's plan>", "exec"), names)
        return names["function"]

    @functools.cached_property
    def read(self) -> Any:
        """Gives a record's values, or None."""
        return self.function(_READ.format("READ", listed(range(self.size))))

    @functools.cached_property
    def build(self) -> Any:
        """The inverse of `read`, for values with other leaves."""
        return self.function(_BUILD.format(listed(range(self.size))))

    @functools.cached_property
    def read_all(self) -> Any:
        """As `read` for several records, with a column in place of each value."""
        return self.function(_READ.format("READ_ALL", listed(range(self.size))))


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


def _hooks(like: Any, is_node: bool) -> tuple[Any, Any]:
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

    return take, join
