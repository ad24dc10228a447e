"""Every benchmark, by the name that `--only` takes. Each loads only what it needs."""

import importlib
from collections.abc import Iterator
from operator import attrgetter

from benchmarks.cases import Case

_HOMES = {
    "construction": "record_speed:CONSTRUCTION.cases",
    "keywords": "record_speed:KEYWORDS.cases",
    "replace": "record_speed:REPLACE.cases",
    "flatten": "record_speed:FLATTEN.cases",
    "unflatten": "record_speed:UNFLATTEN.cases",
    "map": "record_speed:MAP.cases",
    "spec": "record_speed:SPEC.cases",
    "equality": "record_speed:EQUALITY.cases",
    "pickle": "record_speed:PICKLE.cases",
    "read": "record_speed:READ.cases",
    "import": "import_speed:cases",
}
NAMES = tuple(_HOMES)


def cases(name: str, targets_only: bool = False) -> Iterator[Case]:
    """A benchmark's cases. Use each before taking the next, which may remove its files."""
    module, _, function = _HOMES[name].partition(":")
    home = importlib.import_module(f"benchmarks.{module}")
    yield from attrgetter(function)(home)(targets_only)
