"""Walks two structures together, pairing the second's parts with the first's leaves."""

from collections.abc import Mapping, Sequence
from typing import Any

from extgen.runtime.base.display import describe
from extgen.runtime.nest.record_containers import RECORD, RecordContainer
from extgen.runtime.tree.containers import Container, NamedTupleContainer, in_order
from extgen.runtime.tree.depth import refuse_cycle_or_depth
from extgen.runtime.tree.paths import Path, format_path
from extgen.runtime.tree.statics import statics_equal
from extgen.runtime.tree.structure import (
    class_of,
    describe_structure,
    first_difference,
    leaf_count,
)
from extgen.runtime.tree.table import ContainerTable

_MOST_KEYS_SHOWN = 8
_LOOSER = "check_types=False lets the types of containers differ"


class _Mismatch(Exception):
    """Gathers its path on the way out, so that matching structures never build one."""

    def __init__(
        self, error: type[Exception], ours: str, theirs: str, fix: str = ""
    ) -> None:
        self.error, self.ours, self.theirs, self.fix = error, ours, theirs, fix
        self.path: Path = ()


class _TupleOverNamedTuple(TypeError, ValueError):
    """A mismatch of types, for which dm-tree's `flatten_up_to` raises ValueError."""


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
        except _Mismatch as mismatch:
            if self.up_to:
                ours = "the shallow one"
                theirs = f"input {position}" if position > 1 else "the input"
            else:
                ours = "the first"
                theirs = f"number {position}" if position > 2 else "the second"
            raise mismatch.error(
                f"the structures differ at {format_path('structure', mismatch.path)}: "
                f"{ours} has {mismatch.ours}, but {theirs} has {mismatch.theirs}"
                + (f"; {mismatch.fix}" if mismatch.fix else "")
            ) from None
        return self.found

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
                except _Mismatch as mismatch:
                    mismatch.path = (key, *mismatch.path)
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
                raise _Mismatch(ValueError, _leaf(first), _node(second))
            found.append(second)
            return
        elif is_same_class and container is RECORD:
            (ours, our_static), (theirs, static) = first.flatten(), second.flatten()
            if not statics_equal(our_static, static) or len(ours) != len(theirs):
                self._pair(first, container, second)  # raises, with the field
        else:
            ours, theirs = self._pair(first, container, second)
        index = 0
        for a in ours:
            b = theirs[index]
            if type(a) in leaves and type(b) in leaves:
                found.append(b)
            else:
                try:
                    self._walk(a, b)
                except _Mismatch as mismatch:
                    steps = (self.table.of(first) or Container()).entries(first)[index][
                        0
                    ]
                    mismatch.path = (*steps, *mismatch.path)
                    raise
            index += 1  # noqa: SIM113 - faster than enumerate or zip

    def _pair(
        self, first: Any, container: Container, second: Any
    ) -> tuple[Sequence[Any], Sequence[Any]]:
        """The children of both nodes, in the order of the first's."""
        other = self.table.of(second)
        if other is None:
            error = TypeError if self.up_to else ValueError
            raise _Mismatch(error, _node(first), _leaf(second))
        if isinstance(container, RecordContainer) and isinstance(
            other, RecordContainer
        ):
            return _pair_records(first, container, second, other)
        if isinstance(container, RecordContainer) or isinstance(other, RecordContainer):
            raise _Mismatch(TypeError, _node(first), _node(second))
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
                raise _Mismatch(
                    ValueError,
                    _keys_only_in(our_names, their_names),
                    _keys_only_in(their_names, our_names),
                )
        if len(ours) != len(theirs):
            raise _Mismatch(ValueError, _sized(first, ours), _sized(second, theirs))
        return ours, theirs

    def _check_types(
        self, first: Any, container: Container, second: Any, other: Container
    ) -> None:
        error: type[Exception] = TypeError
        if isinstance(container, NamedTupleContainer) and isinstance(
            other, NamedTupleContainer
        ):
            ours, theirs = [
                f"{_node(x)}({', '.join(x._fields)})" for x in (first, second)
            ]
            if ours == theirs or (self.up_to and isinstance(second, type(first))):
                return
            raise _Mismatch(error, ours, theirs, _LOOSER)
        if type(first) is type(second) or any(
            isinstance(first, family) and isinstance(second, family)
            for family in (list, Mapping)
        ):
            return
        if self.up_to and isinstance(second, type(first)):
            if not isinstance(other, NamedTupleContainer):
                return
            error = _TupleOverNamedTuple
        raise _Mismatch(error, _node(first), _node(second), _LOOSER)


def _pair_records(
    first: Any, container: RecordContainer, second: Any, other: RecordContainer
) -> tuple[Sequence[Any], Sequence[Any]]:
    ours, our_structure = container.split(first)
    theirs, their_structure = other.split(second)
    difference = first_difference(our_structure, their_structure)
    if difference is None:
        return ours, theirs
    path, a, b = difference
    texts = [describe_structure(a), describe_structure(b)]
    if texts[0] == texts[1] and class_of(a) is not None:
        if class_of(a) is class_of(b):
            texts = [f"{texts[0]} with {leaf_count(each)} leaves" for each in (a, b)]
        else:
            texts[1] = f"another class named {class_of(b).__name__}"
    mismatch = _Mismatch(ValueError, *texts)
    mismatch.path = path
    raise mismatch


def _leaf(value: Any) -> str:
    return f"a leaf ({describe(value)})"


def _node(value: Any) -> str:
    return f"a {type(value).__name__}"


def _sized(node: Any, children: Sequence[Any]) -> str:
    return f"{_node(node)} of {len(children)}"


def _keys_only_in(ours: Sequence[Any], theirs: Sequence[Any]) -> str:
    shared = set(theirs)
    own = [repr(key) for key in ours if key not in shared]
    if not own:
        return f"only the {len(ours)} shared key{'s' * (len(ours) != 1)}"
    rest = len(own) - _MOST_KEYS_SHOWN
    shown = ", ".join(own[:_MOST_KEYS_SHOWN]) + (
        f" and {rest} more" if rest > 0 else ""
    )
    return f"the key{'s' * (len(own) > 1)} {shown}"
