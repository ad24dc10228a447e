"""Every benchmark, by the name that `--only` takes. Each loads only what it needs."""

import importlib
from collections.abc import Iterator

from benchmarks.cases import Case

# For each table of the performance page: its benchmarks, and where their cases live.
TABLES = {
    "inputs": {
        "cartpole": "real_inputs.cartpole",
        "tensors": "real_inputs.tensors",
        "python-values": "real_inputs.python_values",
        "harder-tensors": "real_inputs.harder_tensors",
    },
    "records": {
        "construction": "record_speed.CONSTRUCTION",
        "keywords": "record_speed.KEYWORDS",
        "replace": "record_speed.REPLACE",
        "flatten": "record_speed.FLATTEN",
        "unflatten": "record_speed.UNFLATTEN",
        "map": "record_speed.MAP",
        "spec": "record_speed.SPEC",
        "equality": "record_speed.EQUALITY",
        "pickle": "record_speed.PICKLE",
        "read": "record_speed.READ",
    },
    "containers": {"nest": "container_speed.cases"},
    "batches": {
        "stack": "batch_speed.stacking",
        "row": "batch_speed.row_index",
        "slice": "batch_speed.selections",
        "assign": "batch_speed.assignment",
        "tensor-batches": "tensor_batches.cases",
    },
    "nested": {"nested-batches": "nested_batches.cases"},
    "kinds": {"batch-cliffs": "batch_cliffs.cases"},
    "scaling": {"scaling": "scaling.cases"},
    "jit": {"jit": "jit_speed.cases"},
    "import": {"import": "import_speed.cases"},
    "storage": {"storage": "storage_speed.cases"},
    "tables": {
        "tables": "table_speed.cases",
        "table-passes": "table_passes.cases",
        "table-columns": "table_columns.cases",
    },
    "build": {"build": "build_speed.cases"},
}
TABLE_OF = {name: table for table, homes in TABLES.items() for name in homes}
NAMES = tuple(TABLE_OF)


def cases(name: str, targets_only: bool = False) -> Iterator[Case]:
    """A benchmark's cases. Check each before taking the next, which may need its files."""
    module, _, attribute = TABLES[TABLE_OF[name]][name].partition(".")
    home = getattr(importlib.import_module(f"benchmarks.{module}"), attribute)
    for case in home() if callable(home) else home.cases(targets_only):
        if kept := case.with_targets_only() if targets_only else case:
            yield kept
