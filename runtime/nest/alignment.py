"""Walks two structures together, pairing the second's parts with the first's leaves."""

from collections.abc import Mapping, Sequence
from typing import Any

from extgen.runtime.nest.levels import level_of
from extgen.runtime.nest.mismatches import (
    Mismatch,
    a_leaf,
    a_node,
    a_sized,
    in_records,
    keys_only_in,
)
from extgen.runtime.nest.outline import IsLeaf, Outline, Part
from extgen.runtime.nest.record_containers import RECORD, RecordContainer
from extgen.runtime.tree.cells import Snapshot
from extgen.runtime.tree.containers import Container, NamedTupleContainer, in_order
from extgen.runtime.tree.depth import refuse_cycle_or_depth
from extgen.runtime.tree.forms import Form
from extgen.runtime.tree.paths import Path
from extgen.runtime.tree.statics import statics_equal
from extgen.runtime.tree.table import ContainerTable, Proxy

_LOOSER = "check_types=False lets the types of containers differ"


class _TupleOverNamedTuple(TypeError, ValueError):
    """A mismatch of types, for which dm-tree's `flatten_up_to` raises ValueError."""


def _may_pair(a: Any, b: Any) -> bool:
    """For static values. `PerSample` values that a map has lost fit any that it would lose."""
    if type(a) is type(b) is Snapshot and None in (a.shape, b.shape):
        return not (a.shared() or b.shared())
    return statics_equal(a, b)


class Alignment:
    """One comparison. With `up_to`, the second may go on below the first's leaves."""

    __slots__ = ("check_types", "found", "table", "up_to")

    def __init__(self, table: ContainerTable, check_types: bool, up_to: bool) -> None:
        self.table = table
        self.check_types = check_types
        self.up_to = up_to
        self.found: list[Any] = []

    def run(self, first: Any, second: Any, position: int = 1) -> list[Any]:
        """What stands in `second` at each leaf of `first`.

        `position` counts the second among several, from 1, for the error message.
        """
        self.found = []
        try:
            self._walk(first, second)
        except RecursionError:
            refuse_cycle_or_depth(first)
            raise
        except Mismatch as mismatch:
            raise mismatch.explained(self.roles(position)) from None
        return self.found

    def run_outline(
        self, first: Outline, second: Any, roles: tuple[str, str], path: Path = ()
    ) -> list[Any]:
        """As `run`, for the leaves of an outline. `second` is at `path` in its whole."""
        self.found = []
        try:
            self._walk_part(first.root, second, "leaf", first.is_leaf)
        except RecursionError:
            refuse_cycle_or_depth(first.root.value)
            raise
        except Mismatch as mismatch:
            raise mismatch.under(*path).explained(roles) from None
        return self.found

    def roles(self, position: int = 1) -> tuple[str, str]:
        """What a message calls both structures."""
        if self.up_to:
            return "the shallow one", (
                f"input {position}" if position > 1 else "the input"
            )
        return "the first", f"number {position}" if position > 2 else "the second"

    def _walk(self, first: Any, second: Any) -> None:
        cls, leaves, found = type(first), self.table.leaves, self.found
        is_same_class = type(second) is cls
        if is_same_class and cls is dict and first.keys() == second.keys():
            for key in in_order(first):
                a, b = first[key], second[key]
                if type(a) in leaves and type(b) in leaves:
                    found.append(b)
                    continue
                try:
                    self._walk(a, b)
                except Mismatch as mismatch:
                    mismatch.under(key)
                    raise
            return

        if (
            is_same_class
            and (cls is list or cls is tuple)
            and len(first) == len(second)
        ):
            ours, theirs = first, second
        elif (container := self.table.of(first)) is None:
            if not self.up_to and self.table.of(second) is not None:
                raise Mismatch(ValueError, a_leaf(first), a_node(second))
            found.append(second)
            return
        elif is_same_class and container is RECORD:
            (ours, our_static), (theirs, static) = first.flatten(), second.flatten()
            if not statics_equal(our_static, static) or len(ours) != len(theirs):
                return self._walk_fields(first, second)
        elif isinstance(container, RecordContainer):
            other = self.table.of(second)
            if not isinstance(other, RecordContainer):
                raise self._unlike(first, second)
            (ours, structure), (theirs, own) = container.split(first), other.split(
                second
            )
            if not statics_equal(structure, own):
                return self._walk_fields(first, second)
        else:
            ours, theirs = self._pair(first, second)
        index = 0
        for a in ours:
            b = theirs[index]
            if type(a) in leaves and type(b) in leaves:
                found.append(b)
            else:
                try:
                    self._walk(a, b)
                except Mismatch as mismatch:
                    entries = (self.table.of(first) or Container()).entries(first)
                    mismatch.under(*entries[index][0])
                    raise
            index += 1  # noqa: SIM113 - faster than enumerate or zip

    def _walk_fields(self, first: Any, second: Any) -> None:
        """For records that differ: a leaf may stand over a part, or else it raises."""
        self._walk_part(Outline(first, self.table).root, second, "leaf", None)

    def _walk_part(self, first: Part, second: Any, form: Form, is_leaf: IsLeaf) -> None:
        """`_walk`, by one level of a record at a time. `form` is the second's."""
        value, ours = first.value, first.level
        if first.form == "static" or form == "static":
            if first.form != form or not _may_pair(value, second):
                raise in_records(value, first.form, second, form)
            return
        if ours is None and (self.up_to or first.is_stop):
            self.found.append(second)
            return
        theirs = level_of(second, form, self.table)
        if ours is None:
            if theirs is not None and not (is_leaf and is_leaf(second)):
                raise Mismatch(ValueError, a_leaf(value), a_node(second))
            self.found.append(second)
            return

        if ours.form == "leaf":
            children = self._pair(value, second)[1]
            by_step = {s: f for s, _, f in theirs.entries()} if theirs else {}
            forms: Sequence[Form] = [by_step.get(step, "leaf") for step in ours.steps]
        elif first.form == "leaf" and not (theirs and theirs.form == "node"):
            raise self._unlike(value, second)
        elif theirs is None or not statics_equal(
            (ours.rest, *ours.steps), (theirs.rest, *theirs.steps)
        ):
            raise in_records(value, first.form, second, form)
        else:
            children, forms = theirs.children, theirs.forms
        for step, part, child, its_form in zip(
            ours.steps, first.parts, children, forms, strict=True
        ):
            try:
                self._walk_part(part, child, its_form, is_leaf)
            except Mismatch as mismatch:
                mismatch.under(step)
                raise

    def _unlike(self, node: Any, second: Any) -> Mismatch:
        """For a node against a leaf, or a record against a container."""
        if self.table.of(second) is not None:
            return Mismatch(TypeError, a_node(node), a_node(second))
        error = TypeError if self.up_to else ValueError
        return Mismatch(error, a_node(node), a_leaf(second))

    def _containers(self, first: Any, second: Any) -> tuple[Any, Any, Any, Any]:
        """Both nodes, out of any proxies, each with its kind of container."""
        while type(container := self.table.of(first)) is Proxy:
            first = first.__wrapped__
        while type(other := self.table.of(second)) is Proxy:
            second = second.__wrapped__
        if other is None or isinstance(other, RecordContainer):
            raise self._unlike(first, second)
        return first, container, second, other

    def _pair(self, first: Any, second: Any) -> tuple[Sequence[Any], Sequence[Any]]:
        """The children of a container and of its match, in the order of the first's."""
        first, container, second, other = self._containers(first, second)
        if self.check_types:
            self._check_types(first, container, second, other)

        (ours, our_shell), (theirs, shell) = container.split(first), other.split(second)
        our_names = container.names(type(first), our_shell)
        their_names = other.names(type(second), shell)
        has_keys = isinstance(first, Mapping) or isinstance(second, Mapping)
        if self.up_to and has_keys:  # a list's indexes serve as its keys
            our_names = range(len(ours)) if our_names is None else our_names
            their_names = range(len(theirs)) if their_names is None else their_names
        if our_names is not None and their_names is not None:
            by_name = dict(zip(their_names, theirs, strict=True))
            agree = by_name.keys() == set(our_names)
            if agree and (has_keys or self.up_to):
                return ours, [by_name[name] for name in our_names]
            if has_keys:
                raise Mismatch(
                    ValueError,
                    keys_only_in(our_names, their_names),
                    keys_only_in(their_names, our_names),
                )
        if len(ours) != len(theirs):
            raise Mismatch(ValueError, a_sized(first, ours), a_sized(second, theirs))
        return ours, theirs

    def _check_types(
        self, first: Any, container: Container, second: Any, other: Container
    ) -> None:
        error: type[Exception] = TypeError
        if isinstance(container, NamedTupleContainer) and isinstance(
            other, NamedTupleContainer
        ):
            ours, theirs = [
                f"{a_node(x)}({', '.join(x._fields)})" for x in (first, second)
            ]
            if ours == theirs or (self.up_to and isinstance(second, type(first))):
                return
            raise Mismatch(error, ours, theirs, _LOOSER)
        if type(first) is type(second) or any(
            isinstance(first, family) and isinstance(second, family)
            for family in (list, Mapping)
        ):
            return
        if self.up_to and isinstance(second, type(first)):
            if not isinstance(other, NamedTupleContainer):
                return
            error = _TupleOverNamedTuple
        raise Mismatch(error, a_node(first), a_node(second), _LOOSER)


class Selection(Alignment):
    """dm-tree's rule for a map up to a shallow structure: the second may hold more."""

    __slots__ = ()

    def _pair(self, first: Any, second: Any) -> tuple[Sequence[Any], Sequence[Any]]:
        first, container, second, other = self._containers(first, second)
        ours, theirs = dict(container.entries(first)), dict(other.entries(second))
        if not ours.keys() <= theirs.keys():
            a, b = ([step for (step,) in each] for each in (ours, theirs))
            raise Mismatch(ValueError, keys_only_in(a, b), keys_only_in(b, a))
        return [*ours.values()], [theirs[steps] for steps in ours]
