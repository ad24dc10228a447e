"""What one record does, on each workload."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from benchmarks.answers import WrongAnswer, plain
from benchmarks.cases import Candidate, Case, Statement
from benchmarks.peers import (
    ATTRS,
    EQUINOX,
    EXTGEN,
    FLAX,
    JAX,
    MSGSPEC,
    OPTREE,
    PYDANTIC,
    SLOTS,
    TENSORDICT,
    TENSORFLOW,
    Library,
)
from benchmarks.workloads.values import FIVE, NESTED, WORKLOADS, Workload, identity


@dataclass(frozen=True)
class Subject:
    """One workload in one library."""

    library: Library
    workload: Workload

    def record(self, **variation: int) -> Any:
        """A new record. A `seed` varies its elements, and a `size` its shapes."""
        fields = self.workload.fields(**variation)
        return self.library.record(self.workload.class_name, fields)

    def statement(self, template: str, setup: str) -> Statement:
        """The template, filled in. Each field's value has the field's name."""
        fields = self.library.own(self.workload.fields())
        changed = self.workload.replaced
        names = self.library.names | fields
        names |= {
            "Cls": names[self.workload.class_name],
            "record": self.record(),
            "twin": self.record(),
            "new": self.library.own(self.workload.fields(seed=1))[changed],
            "function": identity,
            "dumps": pickle.dumps,
            "loads": pickle.loads,
        }
        exec(setup, names)
        text = template.format(
            positional=", ".join(fields),
            keywords=", ".join(f"{name}={name}" for name in fields),
            field=changed,
            others=", ".join(f"{n}=record.{n}" for n in fields if n != changed),
        )
        return Statement(text, names)


Answer = Callable[[Subject, Statement], object]


def _value(subject: Subject, statement: Statement) -> object:
    return plain(statement.run())


def _constructed(subject: Subject, statement: Statement) -> object:
    for fault in subject.workload.faults:
        _must_refuse(subject, statement, fault)
    return plain(statement.run())


def _replaced(subject: Subject, statement: Statement) -> object:
    for fault in subject.workload.faults:
        if subject.workload.replaced in fault:
            _must_refuse(subject, statement, {"new": fault[subject.workload.replaced]})
    return plain(statement.run())


def _must_refuse(subject: Subject, statement: Statement, fault: dict[str, Any]) -> None:
    if not subject.library.checks:
        return
    changes = subject.library.own(fault)
    try:
        statement.run(**changes)
    except (TypeError, ValueError):
        return
    raise WrongAnswer(f"{subject.library.label} lets {statement.text} take {fault}")


def _leaves(subject: Subject, statement: Statement) -> object:
    result = statement.run()
    return plain(result[0] if isinstance(result, tuple) else result)


def _mapped(subject: Subject, statement: Statement) -> object:
    return plain(statement.run(function=lambda leaf: _changed(subject, leaf)))


def _changed(subject: Subject, leaf: Any) -> Any:
    array = np.asarray(leaf)
    return subject.library.own(np.asarray(array + 1).astype(array.dtype))


def _hashes_agree(subject: Subject, statement: Statement) -> object:
    others = subject.record(seed=1), subject.record(size=9)
    return [statement.run() == statement.run(record=other) for other in others]


def _verdicts(subject: Subject, statement: Statement) -> object:
    twins = subject.record(), subject.record(seed=1)
    return [bool(statement.run(twin=twin)) for twin in twins]


@dataclass(frozen=True)
class Operation:
    """A statement for each library, ours first, and how to get comparable answers."""

    label: str
    statements: dict[Library, str]
    answer: Answer = _value
    targets: dict[Library, float] = field(default_factory=dict)
    setups: dict[Library, str] = field(default_factory=dict)
    nested_targets: dict[Library, float] = field(default_factory=dict)

    def cases(self, targets_only: bool) -> Iterator[Case]:
        """A case for each workload. `targets_only` saves loading the other peers."""
        for workload in WORKLOADS:
            by_label = {FIVE.label: self.targets, NESTED.label: self.nested_targets}
            targets = by_label.get(workload.label, {})
            candidates = [
                self._candidate(Subject(library, workload), targets.get(library))
                for library in self.statements
                if not targets_only or library is EXTGEN or library in targets
                if workload.class_name in library.names
            ]
            if len(candidates) > 1:
                yield Case(self.label, workload.label, candidates)

    def _candidate(self, subject: Subject, target: float | None) -> Candidate:
        library = subject.library
        setup = self.setups.get(library, "")
        statement = subject.statement(self.statements[library], setup)
        is_checked = self.answer in (_constructed, _replaced) and library is not EXTGEN
        name = library.label_with_checks if is_checked else library.label
        return statement.candidate(name, target, partial(self.answer, subject))


_PYTREES = (JAX, FLAX, EQUINOX)

CONSTRUCTION = Operation(
    "construction",
    dict.fromkeys((EXTGEN, MSGSPEC, TENSORFLOW, ATTRS), "Cls({positional})")
    | {PYDANTIC: "Cls({keywords})", EQUINOX: "Cls({positional})"}
    | dict.fromkeys((SLOTS, JAX, FLAX), "Cls({positional})")
    | {TENSORDICT: "Cls({keywords})"},
    _constructed,
    {MSGSPEC: 1.25, TENSORFLOW: 0.1},
    nested_targets={MSGSPEC: 2},
)
KEYWORDS = Operation(
    "construction by keyword",
    dict.fromkeys((EXTGEN, MSGSPEC), "Cls({keywords})"),
    _constructed,
)
REPLACE = Operation(
    "replace",
    {
        EXTGEN: "record.replace({field}=new)",
        MSGSPEC: "replace(record, {field}=new)",
        TENSORFLOW: "Cls({field}=new, {others})",
        ATTRS: "evolve(record, {field}=new)",
        PYDANTIC: "Cls({field}=new, {others})",  # `model_copy` checks nothing
        EQUINOX: "Cls({field}=new, {others})",  # nor does `tree_at`
        FLAX: "record.replace({field}=new)",
        TENSORDICT: "record.replace({field}=new)",
    },
    _replaced,
    {MSGSPEC: 1.6},
)
FLATTEN = Operation(
    "flatten",
    {EXTGEN: "record.flatten()"}
    | dict.fromkeys(_PYTREES, "tree_flatten(record)")
    | {
        OPTREE: "tree_flatten(record, namespace='bench')",
        TENSORFLOW: "flatten(record, True)",
    },
    _leaves,
    {JAX: 0.4},
    nested_targets={JAX: 1},
)
UNFLATTEN = Operation(
    "unflatten",
    {EXTGEN: "Cls.unflatten(static, leaves)"}
    | dict.fromkeys((*_PYTREES, OPTREE), "treedef.unflatten(leaves)")
    | {TENSORFLOW: "pack_sequence_as(record, leaves, True)"},
    targets={JAX: 0.3},
    setups={EXTGEN: "leaves, static = record.flatten()"}
    | dict.fromkeys(_PYTREES, "leaves, treedef = tree_flatten(record)")
    | {
        OPTREE: "leaves, treedef = tree_flatten(record, namespace='bench')",
        TENSORFLOW: "leaves = flatten(record, True)",
    },
)
MAP = Operation(
    "map",
    {EXTGEN: "map_structure(function, record)"}
    | dict.fromkeys(_PYTREES, "tree_map(function, record)")
    | {
        OPTREE: "tree_map(function, record, namespace='bench')",
        TENSORFLOW: "map_structure(function, record, expand_composites=True)",
        TENSORDICT: "record.apply(function)",
    },
    _mapped,
    {JAX: 0.5},
)
SPEC = Operation(
    "spec and its hash",
    {
        EXTGEN: "hash(spec_of(record))",
        JAX: "hash(signature(record))",
        TENSORFLOW: "hash(spec_of(record))",
    },
    _hashes_agree,
    {JAX: 1.0},
)
EQUALITY = Operation(
    "equality",
    {
        EXTGEN: "record == twin",
        JAX: "equal(record, twin)",
        EQUINOX: "tree_equal(record, twin)",
        TENSORFLOW: "record == twin",
        TENSORDICT: "(record == twin).all()",
    },
    _verdicts,
    {JAX: 0.6},
)
PICKLE = Operation(
    "pickle round trip",
    dict.fromkeys(
        (EXTGEN, MSGSPEC, ATTRS, PYDANTIC, SLOTS, TENSORFLOW, TENSORDICT),
        "loads(dumps(record, 5))",
    ),
    targets={MSGSPEC: 1.2},
)
READ = Operation(
    "attribute read",
    dict.fromkeys((EXTGEN, SLOTS, MSGSPEC, PYDANTIC, TENSORDICT), "record.{field}"),
)
