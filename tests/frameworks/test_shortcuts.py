"""The fast paths agree with the general ones on tensors too."""

import random

import jax
import numpy as np
import pytest
import torch

import extgen
from extgen import FieldTypeError
from extgen.backends.for_torch import BACKEND as TORCH
from tests import batch_reference
from tests.shortcut_samples import (
    STUB,
    agree,
    arguments,
    container_arguments,
    fingerprint,
    numpy_value,
    ragged_arguments,
)

CONVERT = {"torch": torch.tensor, "jax": jax.numpy.asarray}


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


@pytest.mark.parametrize("framework", CONVERT)
@pytest.mark.parametrize("declared", [False, True])
def test_construction(build, framework, declared):
    def convert(rng, array):
        is_tensor = rng.random() < 0.9
        return CONVERT[framework](array) if is_tensor else numpy_value(rng, array)

    tensor = {"torch": "torch.Tensor", "jax": "jax.Array"}[framework]
    stub = STUB.replace("NDArray[np.float32], S", f"{tensor}, np.float32, S")
    m, rng = build(f"import {framework}\n{stub}" if declared else STUB), random.Random(
        0
    )
    for cls in (m.Step, m.Loose, m.Sized, m.Holder):
        outcomes = {agree(cls, arguments(m, cls, rng, convert)) for _ in range(150)}
        assert outcomes == {True, False}


@pytest.mark.parametrize("name", ["Ragged", "Summed"])
def test_sizes_that_keep_changing(m, name):
    cls, rng = getattr(m, name), random.Random(name)
    tensors = (ragged_arguments(cls, rng, torch.tensor) for _ in range(500))
    assert {agree(cls, values) for values in tensors} == {True, False}


@pytest.mark.parametrize("framework", CONVERT)
@pytest.mark.parametrize("name", ["Containers", "Sealed"])
def test_containers_and_unions(m, framework, name):
    cls, rng = getattr(m, name), random.Random(name)
    given = (container_arguments(m, rng, CONVERT[framework]) for _ in range(300))
    assert {agree(cls, values) for values in given} == {True, False}


def test_a_verdict_does_not_outlive_the_x64_flag(m):
    narrow = [jax.numpy.ones(2, "f4"), jax.numpy.int32(1), jax.numpy.float32(1), 7]
    assert agree(m.Step, narrow)
    with jax.enable_x64(True), pytest.raises(FieldTypeError, match=r"Step\.action"):
        m.Step(*narrow)
    assert agree(m.Step, narrow)


@pytest.mark.parametrize("fullgraph", [True, False])
def test_learning_causes_no_recompilation(build, fullgraph):
    m, graphs = build(STUB), []
    torch.compiler.reset()

    def backend(graph, _):
        graphs.append(graph)
        return graph

    def make(x):
        return m.Step(x[:, None], x.long(), x, 7)[1:]

    compiled = torch.compile(make, fullgraph=fullgraph, dynamic=True, backend=backend)
    others = [([1.0], 1, 1.0), (np.ones(2), 1, 1), (torch.ones(2), np.int64(1), 0.5)]
    for size, other in zip((4, 4, 5, 6, 7, 8), others * 2, strict=True):
        assert compiled(torch.ones(size)) == make(torch.ones(size))
        for _ in range(3):  # so that the class's latest plan is another
            m.Step(*other, 7)
    assert len(graphs) == 1


def test_a_constructor_checks_after_a_break_in_the_graph(m):
    def make(x, action):
        return m.Step(x[:, None] * 2, action, x.tolist(), 7)

    compiled, x = torch.compile(make, backend="eager"), torch.ones(3)
    for _ in range(3):
        assert make(x, x.long()) == compiled(x, x.long())
    with pytest.raises(extgen.ShapeError, match=r"Step\.action"):
        compiled(x, x.long()[1:])


@pytest.mark.parametrize("check", batch_reference.CHECKS)
def test_batches(build_once, check):
    module = build_once(batch_reference.STUB)
    passed = [check(module, seed, torch.tensor) for seed in range(120)]
    assert 20 < sum(passed) < 110


@pytest.mark.parametrize("seed", range(40))
def test_to_torch(seed, monkeypatch):
    rng = random.Random(seed)
    array = np.arange(6).astype(
        rng.choice(["?", "u1", "u4", "i8", "f2", ">f4", "c8", "U1"])
    )
    array = rng.choice([array, array, array[::-1], array[::2], array[0, ...]])
    array.flags.writeable = rng.random() < 0.8
    record = extgen.AnonymousRecord(x=array, y=np.ones(2))
    quick = extgen.to_framework(record, "torch")
    monkeypatch.setattr(TORCH, "from_plain_arrays", lambda _: None)
    general = extgen.to_framework(record, "torch")
    assert fingerprint(quick) == fingerprint(general)
    assert (
        len({np.shares_memory(np.asarray(r.x), array) for r in (quick, general)}) == 1
    )
