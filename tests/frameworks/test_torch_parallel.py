"""DDP and FSDP2 on two real processes, which meet over loopback."""

import json
import os
import subprocess
import sys

import pytest

from tests.frameworks import parallel_cases

PLACES = ["flat", "nested", "tuple", "mapping", "bare mapping", "composite"]
PLACES += ["dynamic", "custom init", "labelled", "shape", "lost labels", "anonymous"]


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parallel")
    (folder / "carried_stub.py").write_text(parallel_cases.STUB)
    subprocess.run([sys.executable, "-m", "extgen", "build"], cwd=folder, check=True)
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    processes = [
        subprocess.Popen(
            [sys.executable, parallel_cases.__file__, str(rank), str(folder)],
            env={**os.environ, "GLOO_SOCKET_IFNAME": loopback},
        )
        for rank in range(2)
    ]
    try:
        assert [process.wait(500) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]


@pytest.mark.parametrize("mode", ["ddp", "enabled", "fsdp", "mixed"])
def test_the_losses_are_those_of_a_dataclass(ranks, mode):
    for found in ranks:
        expected = found[f"{mode} dataclass"]
        assert expected[0] > expected[1] > expected[2]
        got = {place: found[f"{mode} {place}"] for place in PLACES}
        assert got == dict.fromkeys(PLACES, expected)


def test_mixed_precision_is_refused_for_a_field_of_one_dtype(ranks):
    assert ranks[0]["mixed dataclass"] != ranks[0]["fsdp dataclass"]
    refusals = ranks[0]["refusals"]
    assert [text.partition(":")[0] for text in refusals] == ["Exact.x", "Boxed.x"]
    for text in refusals:
        assert "float32" in text and "bfloat16" in text
        assert text.endswith("np.floating, which takes any float")
