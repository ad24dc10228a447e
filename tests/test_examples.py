"""The examples that need only NumPy print what they should."""

import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "example_specs"


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        (
            "masked_array",
            [
                "filled: [2. 0. 4.] mean: 3.0",
                "is rainfall: True",
                "refused: Masked.mask",
            ],
        ),
        (
            "toy_store",
            [
                "revenue: 160.0 at 20% off: 128.0",
                "survives saving: True",
                "refused: ToyStore.sales['bear']",
            ],
        ),
        (
            "graph",
            [
                "in-degree: [1 1 2]",
                "node c receives: [0.5 1.  0. ]",
                "batched senders: [0 1 2 0 4]",
                "as if one by one: True",
                "refused: Graph.labels",
            ],
        ),
        ("survey", ["gain: 1.5", "refused: Star.position"]),
    ],
)
def test_example(name, lines, tmp_path):
    command = [sys.executable, EXAMPLES / name / "run.py"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert [line for line in lines if line not in run.stdout] == []
