"""Rewrites the figures of the performance page, between its markers."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from benchmarks.cases import Row
from benchmarks.figures import quantity, significant, verdict
from benchmarks.processes import ROOT

PAGE = ROOT / "docs" / "performance.md"
CHART = PAGE.with_suffix(".svg")

_BLOCK = re.compile(r"(<!-- figures: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_BY_WORKLOAD = ("records", "containers")  # tables with a column for each workload


def with_figures(text: str, tables: dict[str, list[Row]], machine: str) -> str:
    """The page with each marked block replaced, and its prose as it was."""
    blocks = {
        name: _by_workload(rows) if name in _BY_WORKLOAD else _listed(rows)
        for name, rows in tables.items()
    }
    targets = [row for rows in tables.values() for row in rows if row.target]
    blocks["targets"] = _listed([row for row in tables["records"] if row.target])
    blocks["missed"] = _missed(targets)
    blocks["machine"] = textwrap.fill(machine, 100, break_on_hyphens=False)
    marked = {match[2] for match in _BLOCK.finditer(text)}
    if odd := sorted(marked ^ blocks.keys()):
        raise ValueError(f"{PAGE.name}: markers and figures do not match for {odd}")
    return _BLOCK.sub(lambda m: f"{m[1]}\n{blocks[m[2]]}\n\n{m[3]}", text)


def _missed(targets: list[Row]) -> str:
    missed = [row for row in targets if row.missed]
    if not missed:
        return f"This run met all {len(targets)} targets on this page."
    met = f"{len(targets) - len(missed)} of the {len(targets)} targets on this page"
    return f"This run met {met}. It missed these:\n\n{_listed(missed)}"


def _listed(rows: list[Row]) -> str:
    head = ["Operation", "Workload", "Beside", "Ours", "Theirs", "Ratio", "Target"]
    lines = [
        [
            *(row.operation, row.workload, row.peer),
            *(quantity(row.ours, row.unit), quantity(row.theirs, row.unit)),
            *(_ratio(row), verdict(row)),
        ]
        for row in rows
    ]
    width = len(head) - all(row.target is None for row in rows)
    return _table(head[:width], [line[:width] for line in lines], labels=3)


def _by_workload(rows: list[Row]) -> str:
    workloads = _distinct(row.workload for row in rows)
    lines = []
    for operation in _distinct(row.operation for row in rows):
        own = [row for row in rows if row.operation == operation]
        times = {row.workload: quantity(row.ours, row.unit) for row in own}
        lines.append([operation, "*our time*", *(times[each] for each in workloads)])
        for peer in _distinct(row.peer for row in own):
            cells = {row.workload: _cell(row) for row in own if row.peer == peer}
            lines.append(["", peer, *(cells.get(each, "") for each in workloads)])
    return _table(["Operation", "Beside", *workloads], lines, labels=2)


def _cell(row: Row) -> str:
    return f"{_ratio(row)} ({verdict(row)})" if row.target else _ratio(row)


def _ratio(row: Row) -> str:
    return significant(row.ratio, 2 if row.ratio < 1 else 3)


def _distinct(labels: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(labels))


def _table(head: Sequence[str], lines: list[list[str]], labels: int) -> str:
    rule = ["---"] * labels + ["--:"] * (len(head) - labels)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [head, rule, *lines])
