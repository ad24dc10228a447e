"""Times extgen beside its peers, after checking that they all give the same answers.

A ratio is our cost over the peer's. A wrong answer ends the run with status 1.
"""

import argparse
import os
import sys
from collections.abc import Sequence

from benchmarks import catalogue, figures, machine, page
from benchmarks.answers import WrongAnswer
from benchmarks.cases import Row
from benchmarks.processes import ROOT, python


def main() -> None:
    """Run the command line."""
    options = _options()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("JAX_PLATFORMS", "cpu")
    os.environ.setdefault("CUDA_VISIBLE_DEVICES", "")
    try:
        if options.write:
            _publish()
        else:
            _run(options.only or catalogue.NAMES, options.targets)
    except WrongAnswer as error:
        sys.exit(f"error: {error}")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        choices=catalogue.NAMES,
        metavar="NAME",
        help=f"run some of: {', '.join(catalogue.NAMES)}",
    )
    parser.add_argument(
        "--targets", action="store_true", help="run only the rows that have a target"
    )
    parser.add_argument(
        "--write",
        action="store_true",
        help="rewrite the figures of docs/performance.md and benchmarks/README.md",
    )
    options = parser.parse_args()
    if options.write and (options.only or options.targets):
        parser.error("--write publishes one whole run; leave out --only and --targets")
    return options


def _run(names: Sequence[str], targets_only: bool) -> dict[str, list[Row]]:
    if "jit" in names:
        import jax

        # Before JAX first runs. Otherwise a call's time varies by which thread wakes first.
        jax.config.update("jax_cpu_enable_async_dispatch", False)
    tables: dict[str, list[Row]] = {}
    for name in names:
        for case in catalogue.cases(name, targets_only):
            case.check()
            rows = case.measure()
            print(f"{case.operation}, {case.workload}")
            print("\n".join(map(figures.line, rows)), flush=True)
            tables.setdefault(catalogue.TABLE_OF[name], []).extend(rows)
    targets = [row for rows in tables.values() for row in rows if row.target]
    print(f"\n{sum(not row.missed for row in targets)} of {len(targets)} targets met")
    for row in targets:
        if row.missed:
            print(f"{row.operation}, {row.workload}\n{figures.line(row)}")
    return tables


def _publish() -> None:
    # What can fail comes before the long run.
    from benchmarks import chart

    python(ROOT, "-m", "extgen", "build", "--check", "benchmarks")
    description = machine.description()
    tables = _run(catalogue.NAMES, targets_only=False)
    texts = [path.read_text("utf-8") for path in page.PAGES]
    texts = page.with_figures(texts, tables, description)
    for path, text in zip(page.PAGES, texts, strict=True):
        path.write_text(text, "utf-8")
        print(f"wrote {path.relative_to(ROOT)}")
    chart.draw(tables["records"], page.CHART)


if __name__ == "__main__":
    main()
