import dataclasses
import os
import pickle
import subprocess
import sys

import dask
import numpy as np
import pytest
from dask.base import tokenize
from dask.sizeof import sizeof
from distributed import Client, LocalCluster, wait
from distributed.protocol import deserialize, serialize

import extgen
from tests.frameworks import zoo_samples as samples
from tests.frameworks.zoo_samples import vector


@pytest.fixture(scope="module")
def client(zoo_folder, tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=str(tmp_path_factory.mktemp("dask")),
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_dask_does_not_rebuild_a_record_as_a_dataclass(zoo):
    record = zoo.Remade(vector())
    passed = dask.delayed(lambda r: r)(record)
    assert dask.compute(passed, {"beside": record}, scheduler="sync") == (
        record,
        {"beside": record},
    )


def test_dask_would_run_a_custom_constructor_twice():
    """If this fails, integrations/dataclass_view.py may no longer need to know Dask."""

    @dataclasses.dataclass
    class Doubled:
        x: int

        def __init__(self, x):
            self.x = x * 2

    assert dask.compute(dask.delayed(0), Doubled(1), scheduler="sync")[1].x == 4


@pytest.fixture
def large(zoo):
    values = np.arange(2**20, dtype=np.float32)
    return zoo.Holder(zoo.Masked(values, values < 4))


LARGE_BYTES = 5 * 2**20


def test_a_record_travels_from_worker_to_worker(client, zoo):
    first, second = client.scheduler_info()["workers"]
    tree = client.scatter(samples.tree(zoo), workers=[first])
    doubled = client.submit(
        extgen.nest.map_structure, samples.doubled, tree, workers=[second]
    )
    assert doubled.result() == samples.doubled_tree(zoo)
    assert client.who_has([doubled])[doubled.key] == (second,)
    assert client.submit(os.getpid).result() != os.getpid()


def test_a_batch_is_one_object(client, zoo):
    steps = samples.steps(zoo)
    assert client.scatter(steps).result() == steps
    assert dask.delayed(extgen.concat)([steps[:1], steps[1:]]).compute() == steps


def test_the_scheduler_knows_the_size(client, large):
    future = client.submit(lambda r: r.replace(), client.scatter(large))
    wait(future)
    assert 0 < client.nbytes(summary=False)[future.key] - LARGE_BYTES < 200


def test_buffers_go_out_of_band(large):
    header, frames = serialize(large)
    assert len(frames[0]) < 1000
    assert np.shares_memory(np.frombuffer(frames[1], np.uint8), large.held.values)
    received = deserialize(header, frames)
    assert received == large
    assert np.shares_memory(received.held.values, large.held.values)


@pytest.mark.parametrize("framework", ["numpy", "jax", "torch", "tensorflow"])
def test_size_and_token_with_any_leaves(large, framework):
    one, two = (extgen.to_framework(large, framework) for _ in range(2))
    assert 0 < sizeof(one) - LARGE_BYTES < 200
    assert tokenize(one, ensure_deterministic=True) == tokenize(two)
    assert (tokenize(one) == tokenize(large)) == (framework == "numpy")


def test_the_size_of_other_records(zoo, large):
    assert 0 < sizeof(extgen.pack(large)) - LARGE_BYTES < 500
    assert 0 < sizeof(extgen.AnonymousRecord(it=large)) - LARGE_BYTES < 500
    assert sizeof(zoo.Logged.unflatten((), [None])) < 200


def test_the_token_ignores_memory_layout(zoo):
    square = np.arange(4, dtype=np.float32).reshape(2, 2)
    record = zoo.Dense(square, square[:, 0])
    turned = record.replace(w=np.asfortranarray(square))
    assert tokenize(record) == tokenize(turned)
    assert tokenize(record) == tokenize(pickle.loads(pickle.dumps(record)))
    assert tokenize(record) != tokenize(record.replace(w=square.T))


def test_the_token_follows_class_and_content(zoo):
    records = [
        zoo.Logged(vector()),
        zoo.Logged(vector(2)),
        zoo.Frozen(vector()),
        zoo.Positive(np.float32(1)),
        zoo.Positive(np.float64(1)),
        zoo.Positive(np.ones(1)),
        extgen.AnonymousRecord(x=vector()),
        extgen.AnonymousRecord(y=vector()),
        extgen.pack(zoo.Logged(vector())),
        extgen.pack(zoo.Frozen(vector())),
        *[make(zoo, n) for make, _ in samples.PLACES.values() for n in (1, True, 1.0)],
    ]
    tokens = {tokenize(record, ensure_deterministic=True) for record in records}
    assert len(tokens) == len(records)


def test_the_token_is_the_same_in_every_process(zoo):
    records = [samples.tree(zoo), zoo.Tagged(vector(), frozenset("abcdef"))]
    script = (
        "import pickle, sys, dask.base;"
        "print(dask.base.tokenize(pickle.load(sys.stdin.buffer)))"
    )
    for seed in "12":
        output = subprocess.check_output(
            [sys.executable, "-c", script],
            input=pickle.dumps(records),
            cwd=os.path.dirname(zoo.__file__),
            env={**os.environ, "PYTHONHASHSEED": seed},
        )
        assert output.decode().strip() == tokenize(records)
