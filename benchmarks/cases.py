"""A comparison of candidates: first of their answers, then of their cost."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from benchmarks.answers import difference, plain, require
from benchmarks.timing import Meter, least, statement_meter


@dataclass(frozen=True)
class Candidate:
    """One way to do a job. `target` is the most that our cost may be over this one's."""

    name: str
    answer: Callable[[], object]
    meter: Meter
    target: float | None = None


@dataclass(frozen=True)
class Row:
    """Our cost beside one peer's."""

    operation: str
    workload: str
    peer: str
    ours: float
    theirs: float
    target: float | None
    unit: str

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def missed(self) -> bool:
        return self.target is not None and self.ratio > self.target


@dataclass(frozen=True)
class Case:
    """One job on one workload. The first candidate is ours."""

    operation: str
    workload: str
    candidates: Sequence[Candidate]
    rounds: int = 60
    unit: str = "s"

    def check(self) -> None:
        """Raise `WrongAnswer` unless all candidates give the same answer."""
        first, *others = self.candidates
        place = f"{self.operation}, {self.workload}"
        require(others, f"{place}: {first.name} has no peer")
        expected = first.answer()
        for other in others:
            found = difference(expected, other.answer())
            require(not found, f"{place}: {first.name} and {other.name} differ{found}")

    def with_targets_only(self) -> "Case | None":
        """Without the peers that have no target; None if that is all of them."""
        ours, *peers = self.candidates
        kept = [peer for peer in peers if peer.target is not None]
        return replace(self, candidates=[ours, *kept]) if kept else None

    def measure(self) -> list[Row]:
        """A row for each peer."""
        ours, *costs = least([each.meter for each in self.candidates], self.rounds)
        place = self.operation, self.workload
        return [
            Row(*place, peer.name, ours, theirs, peer.target, self.unit)
            for peer, theirs in zip(self.candidates[1:], costs, strict=True)
        ]


@dataclass(frozen=True)
class Statement:
    """Source text, so that the very code which is timed is the code which is checked."""

    text: str
    names: dict[str, Any]

    def run(self, **changed_names: Any) -> Any:
        """The value of the text, as an expression."""
        return eval(self.text, self.names | changed_names)

    def answer(self) -> object:
        """The value, as plain data."""
        return plain(self.run())

    def candidate(
        self,
        name: str,
        target: float | None = None,
        answer: Callable[["Statement"], object] = answer,
    ) -> Candidate:
        """The statement as one way to do a job."""
        meter = statement_meter(self.text, self.names)
        return Candidate(name, lambda: answer(self), meter, target)
