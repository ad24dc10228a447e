"""Writes a dataset from several Dask workers at once, and computes statistics over it.

To use several machines, give `Client` their scheduler's address. The workers need the
shards on a shared file system, and `sensor_log.py` on their import path.
"""

import functools
import tempfile
from pathlib import Path

import dask.bag
import numpy as np
from distributed import Client, LocalCluster
from sensor_log import Hour, Moments

from extgen.tables import Dataset, Writer

MEANS = (101.3, 98.0, 250.0)
DEVIATIONS = (0.5, 2.0, 10.0)


def write_day(day: int, folder: Path) -> None:
    """Runs on a worker, beside others. A tenth of the made-up readings are invalid.

    Dask may run a task twice. The second run replaces the part that the first wrote.
    """
    rng = np.random.default_rng(day)
    readings = rng.normal(MEANS, DEVIATIONS, size=(50_000, len(MEANS)))
    valid = rng.random(readings.shape) > 0.1
    with Writer(folder, Hour, part=f"day-{day}") as writer:
        for rows in np.array_split(np.arange(len(readings)), 24):
            writer.append(
                Hour(day, np.where(valid[rows], readings[rows], -1), valid[rows])
            )


def summarise(shard: Dataset[Hour]) -> Moments:
    """Runs on a worker. Only the shard's name and its small summary travel."""
    return functools.reduce(Moments.merge, map(Hour.moments, shard))


def main() -> None:
    """Write and summarise shards on the workers, and merge the summaries."""
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=folder,
        ) as cluster,
        Client(cluster),
    ):
        log = Path(folder, "log")
        dask.bag.from_sequence(range(8)).map(write_day, log).compute()
        summaries = dask.bag.from_sequence(Dataset(log, Hour).shards).map(summarise)
        total: Moments = summaries.fold(Moments.merge).compute()

    rows = zip(total.count, total.mean, total.deviation, strict=True)
    for sensor, (count, mean, deviation) in enumerate(rows):
        print(f"sensor {sensor}: {mean:.3f} ± {deviation:.3f} {total.unit}, n={count}")


if __name__ == "__main__":
    main()
