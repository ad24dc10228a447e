"""Draws each library's time for each operation on the five-array record."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from benchmarks.cases import Row
from benchmarks.figures import quantity
from benchmarks.record_speed import KEYWORDS
from benchmarks.workloads.values import FIVE

_OURS, _THEIRS, _GRID = "#c2410c", "#475569", "#e2e8f0"
_TICKS = {1e-8: "10 ns", 1e-6: "1 µs", 1e-4: "100 µs", 1e-2: "10 ms"}
_COLUMNS = 3
_STYLE: Any = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "extgen"}


def draw(rows: list[Row], path: Path) -> None:
    """Write the chart, with a panel for each operation and one scale for all."""
    panels: dict[str, dict[str, float]] = {}
    for row in rows:
        if row.workload == FIVE.label and row.operation != KEYWORDS.label:
            panels.setdefault(row.operation, {"extgen": row.ours})[
                row.peer
            ] = row.theirs
    lines = [list(panels)[n : n + _COLUMNS] for n in range(0, len(panels), _COLUMNS)]
    heights = [max(len(panels[name]) for name in line) for line in lines]
    with matplotlib.rc_context(_STYLE):
        figure = Figure((11, 8.5), layout="constrained")
        figure.suptitle(
            "Time for one operation on a record of five arrays\n"
            "Log scale: left is faster. A hollow dot constructs with no checks.",
            fontsize=11,
        )
        spacing = {"height_ratios": heights, "hspace": 0.06, "wspace": 0.05}
        axes = figure.subplots(len(lines), _COLUMNS, gridspec_kw=spacing)
        for number, (operation, times) in enumerate(panels.items()):
            _panel(axes.flat[number], operation, times, heights[number // _COLUMNS])
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def _panel(axes: Any, title: str, times: dict[str, float], height: int) -> None:
    names = sorted(times, key=times.__getitem__)
    axes.set(xscale="log", xlim=(5e-9, 3e-1), ylim=(height - 0.5, -0.7))
    axes.set_title(title, loc="left", fontweight="bold", fontsize=10)
    axes.set_xticks(list(_TICKS), list(_TICKS.values()))
    axes.set_yticks(range(len(names)), [name.partition(",")[0] for name in names])
    axes.tick_params(which="both", length=0)
    axes.grid(axis="x", color=_GRID)
    axes.spines[:].set_visible(False)
    for place, (name, label) in enumerate(
        zip(names, axes.get_yticklabels(), strict=True)
    ):
        is_ours, point = name == "extgen", (times[name], place)
        colour = _OURS if is_ours else _THEIRS
        style = {"color": colour, "fontweight": "bold" if is_ours else "normal"}
        label.set(**style)
        fill = "white" if name.endswith("unchecked") else colour
        axes.plot(*point, "o", color=colour, markerfacecolor=fill)
        text = quantity(times[name], "s")
        axes.annotate(
            text, point, (6, 0), textcoords="offset points", va="center", **style
        )
