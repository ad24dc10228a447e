"""Rewrites the figures of the two pages that hold them, between their markers."""

import itertools
import re
import textwrap
from collections.abc import Iterable, Sequence

from benchmarks.cases import Row
from benchmarks.figures import quantity, significant
from benchmarks.processes import ROOT

PAGES = (ROOT / "docs" / "performance.md", ROOT / "benchmarks" / "README.md")
CHART = PAGES[0].with_suffix(".svg")

_BLOCK = re.compile(r"(<!-- figures: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_ALWAYS_SHOWN = ("ExtensionType, same checks", "dm-tree")  # whose jobs extgen does
_IN_COLUMNS = ("records", "containers")
_UNPUBLISHED = ("scaling",)  # it guards the code, and helps nobody choose


def with_figures(
    texts: list[str], tables: dict[str, list[Row]], machine: str
) -> list[str]:
    """The pages with each marked block replaced, and their prose as it was."""
    blocks = {
        name: _by_workload(rows) if name in _IN_COLUMNS else _listed(rows)
        for name, rows in tables.items()
        if name not in _UNPUBLISHED
    }
    blocks["machine"] = textwrap.fill(machine, 100, break_on_hyphens=False)
    marked = {match[2] for text in texts for match in _BLOCK.finditer(text)}
    if odd := sorted(marked ^ blocks.keys()):
        raise ValueError(f"markers and figures do not match for {odd}")
    return [
        _BLOCK.sub(lambda m: f"{m[1]}\n{blocks[m[2]]}\n\n{m[3]}", text)
        for text in texts
    ]


def _listed(rows: list[Row]) -> str:
    """A line for each job, with all its peers."""
    lines = []
    for job, group in itertools.groupby(rows, lambda r: (r.operation, r.workload)):
        own = list(group)
        peers = "; ".join(f"**{_ratio(row)}** {row.peer}" for row in own)
        lines.append([*job, quantity(own[0].ours, own[0].unit), peers])
    return _table(["Operation", "Workload", "Ours", "Ratio, beside"], lines, labels=4)


def _by_workload(rows: list[Row]) -> str:
    """A column for each workload, beside an operation's first peers."""
    workloads = _distinct(row.workload for row in rows)
    lines = []
    for operation in _distinct(row.operation for row in rows):
        own = [row for row in rows if row.operation == operation]
        first = own[0].peer
        for peer in _distinct(r.peer for r in own if r.peer in (first, *_ALWAYS_SHOWN)):
            cells = {row.workload: _ratio(row) for row in own if row.peer == peer}
            lines.append([operation, peer, *(cells.get(w, "") for w in workloads)])
    return _table(["Operation", "Beside", *workloads], lines, labels=2)


def _ratio(row: Row) -> str:
    return significant(row.ratio, 2 if row.ratio < 1 else 3)


def _distinct(labels: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(labels))


def _table(head: Sequence[str], lines: list[list[str]], labels: int) -> str:
    rule = ["---"] * labels + ["--:"] * (len(head) - labels)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [head, rule, *lines])
