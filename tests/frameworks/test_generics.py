"""Generic records and `ArrayT` with real frameworks, at run time and to checkers."""

import importlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import extgen
from extgen import FieldTypeError
from tests.conftest import PRELUDE

STUB = """
from typing import Generic, TypeVar

import torch

from extgen import ArrayT

Obs = TypeVar("Obs")

class Target(RecordStub, Generic[ArrayT], batchable=True):
    label: Annotated[ArrayT, np.int64, Shape()]

class Sample(RecordStub, Generic[ArrayT], batchable=True):
    x: Annotated[ArrayT, np.float32, Shape("n")]
    target: Target[ArrayT]
    weight: Annotated[ArrayT, np.float32, Shape()] | None = None

class OnDevice(Sample[torch.Tensor]):
    name: str = ""

class TimeStep(RecordStub, Generic[Obs]):
    observation: Obs

class Output(RecordStub):
    logits: Annotated[torch.FloatTensor, Shape("n")]
    ids: torch.LongTensor | None = None
"""
TRAINING = """
from typing import Any, assert_type

import jax
import numpy as np
import torch
from numpy.typing import NDArray

import extgen
from samples import Output, Sample, Target

def read(index: int) -> Sample:
    sample = Sample(np.full(3, index, np.float32), Target(index % 2))
    return sample.replace(x=sample.x.astype(np.float32) / 4)

def train_step(model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> float:
    rows = extgen.stack([read(index) for index in range(4)])
    batch = extgen.to_framework(rows, Sample[torch.Tensor])
    batch = batch.replace(x=batch.x.clamp(min=0).to("cpu"))
    logits = model(batch.x.float())
    loss = torch.nn.functional.cross_entropy(logits, batch.target.label, reduction="none")
    if batch.weight is not None:
        loss = loss * batch.weight.unsqueeze(0)
    optimizer.zero_grad()
    torch.autograd.backward(loss.mean())
    optimizer.step()
    return loss.mean().item()

def jax_loss(w: jax.Array, batch: Sample[jax.Array]) -> jax.Array:
    return (batch.x.at[0].set(0) @ w - batch.target.label).sum()

def jax_step(w: jax.Array) -> Any:
    batch = extgen.to_framework(extgen.stack([read(0), read(1)]), Sample[jax.Array])
    return jax.jit(jax.grad(jax_loss))(w, batch)

def never_run(tensor: torch.Tensor, array: jax.Array) -> None:
    assert_type(read(0).target.label, NDArray[Any])
    assert_type(Sample(tensor, Target(tensor))[0], Sample[torch.Tensor])
    assert_type(Sample(array, Target(array), array).target.label, jax.Array)
    assert_type(Output(tensor).logits, torch.Tensor)
    batch = extgen.to_framework(read(0), Sample[torch.Tensor])
    batch.x.astype(np.float32)  # wrong
    read(0).x.clamp(min=0)  # wrong
    jax_loss(array, batch)  # wrong
"""


@pytest.fixture(scope="module")
def m(build_once):
    build_once.files(type_checked(), frameworks=("jax", "torch"))
    return importlib.import_module("samples")


def type_checked():
    return {"samples_stub.py": PRELUDE + STUB, "training_steps.py": TRAINING}


def test_the_checked_steps_run(m):
    steps = importlib.import_module("training_steps")
    model = torch.nn.Linear(3, 2)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    assert steps.train_step(model, optimizer) > steps.train_step(model, optimizer)
    assert steps.jax_step(jnp.ones(3)).tolist() == [0.25] * 3


def test_the_array_type_may_be_an_arguments_argument(m):
    step = m.TimeStep(m.Target(1))
    moved = extgen.to_framework(step, m.TimeStep[m.Target[torch.Tensor]])
    assert moved.observation.label.dtype == torch.int64
    assert extgen.to_framework(moved, m.TimeStep[m.Target[np.ndarray]]) == step


def test_jax_traces_a_variables_tree(m):
    def move(step):
        return m.TimeStep[dict]({"x": step.observation["x"] * 2})

    assert jax.grad(lambda s: move(s).observation["x"])(m.TimeStep({"x": 1.0})) == (
        m.TimeStep({"x": jnp.float32(2)})
    )


def test_torch_compiles_generic_classes_whole(m):
    @torch.compile(fullgraph=True, backend="eager")
    def step(sample):
        doubled = m.Sample(sample.x * 2, m.Target(sample.target.label))
        return m.TimeStep(doubled.replace(weight=sample.x.sum()))

    result = step(m.Sample(torch.ones(2), m.Target(torch.tensor(1)))).observation
    assert (result.x.tolist(), result.weight.item()) == ([2, 2], 2)


def test_torchs_typed_tensors_are_families(m):
    for dtype in (torch.float32, torch.bfloat16, torch.float64):
        assert (
            m.Output(torch.ones(2, dtype=dtype), torch.arange(2)).logits.dtype == dtype
        )
    with pytest.raises(FieldTypeError, match=r"Output\.logits: expected floating"):
        m.Output(torch.arange(2))
    with pytest.raises(FieldTypeError, match=r"Output\.ids: expected int64"):
        m.Output(torch.ones(2), torch.ones(2, dtype=torch.int32))
