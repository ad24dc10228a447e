"""Computes statistics over saved shards on a Dask cluster.

To use several machines, give `Client` their scheduler's address. The workers need the
shards on a shared file system, and `sensor_log.py` on their import path.
"""

import tempfile
from pathlib import Path

import dask.bag
import numpy as np
from distributed import Client, LocalCluster
from sensor_log import Moments, Shard

import extgen

MEANS = (101.3, 98.0, 250.0)
DEVIATIONS = (0.5, 2.0, 10.0)


def write_shard(folder: Path, day: int) -> Path:
    """Save a day of made-up readings, a tenth of them invalid."""
    rng = np.random.default_rng(day)
    readings = rng.normal(MEANS, DEVIATIONS, size=(50_000, len(MEANS)))
    valid = rng.random(readings.shape) > 0.1
    path = folder / f"day-{day}.safetensors"
    extgen.save(path, Shard(day, np.where(valid, readings, -1.0), valid))
    return path


def summarise(path: Path) -> Moments:
    """Runs on a worker. The shard is mapped, and only its small summary travels."""
    return extgen.load(path, Shard, mmap=True).moments()


def main() -> None:
    """Write shards, summarise each on a worker, and merge the summaries."""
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
        paths = [write_shard(Path(folder), day) for day in range(8)]
        summaries = dask.bag.from_sequence(paths).map(summarise)
        total: Moments = summaries.fold(Moments.merge).compute()

    rows = zip(total.count, total.mean, total.deviation, strict=True)
    for sensor, (count, mean, deviation) in enumerate(rows):
        print(f"sensor {sensor}: {mean:.3f} ± {deviation:.3f} {total.unit}, n={count}")


if __name__ == "__main__":
    main()
