import subprocess
import sys
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[2] / "example_specs"


def run(name, folder):
    command = [sys.executable, str(EXAMPLES / name / "run.py")]
    result = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    assert list(folder.iterdir()) == []
    return result.stdout.splitlines()


def test_jax_training_recovers_the_weights_and_the_sensors_means(tmp_path):
    *_, weights, fill = run("jax_training", tmp_path)
    assert weights == "weights: 2.0 -1.0 0.5"
    assert fill == "fill: 1.0 2.0 -1.5"


def test_dask_statistics_agree_with_numpy(tmp_path):
    days = []
    for day in range(8):
        rng = np.random.default_rng(day)
        readings = rng.normal((101.3, 98, 250), (0.5, 2, 10), size=(50_000, 3))
        days.append(np.ma.array(readings, mask=rng.random(readings.shape) <= 0.1))
    assert run("dask_statistics", tmp_path) == [
        f"sensor {sensor}: {x.mean():.3f} ± {x.std():.3f} kPa, n={x.count()}"
        for sensor, x in enumerate(np.ma.concatenate(days).T)
    ]
