"""Loaders, activation checkpointing and `torch.load`."""

import dataclasses
import io
import pickle

import numpy as np
import pytest
import torch
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader
from torch.utils.data._utils.pin_memory import pin_memory

import extgen
from extgen import AnonymousRecord, to_framework
from tests.frameworks import zoo_samples as samples
from tests.frameworks.zoo_samples import vector

extgen.enable("torch")


def in_torch(value):
    return to_framework(value, "torch")


@pytest.mark.parametrize("framework", ["numpy", "torch"])
def test_the_default_collation_stacks_records_into_tensors(zoo, framework):
    steps = samples.steps(zoo, 3)
    rows = [{"step": s, "n": n} for n, s in enumerate(to_framework(steps, framework))]
    first, second = DataLoader(rows, batch_size=2)
    assert (first["step"], second["step"]) == (steps[:2], steps[2:])
    assert torch.is_tensor(first["step"].obs) and first["n"].tolist() == [0, 1]


def test_the_default_collation_says_what_it_cannot_stack(zoo):
    with pytest.raises(extgen.ShapeError, match=r"Step\.obs.*pad_stack"):
        list(DataLoader([zoo.Step([1], 0), zoo.Step([1, 2], 0)], batch_size=2))
    with pytest.raises(TypeError, match="batchable"):
        list(DataLoader([samples.masked(zoo)] * 2, batch_size=2))


class Pinnable(torch.Tensor):
    """Pinning needs an accelerator. Doubling shows that a tensor was asked."""

    def pin_memory(self):
        return self.as_subclass(torch.Tensor) * 2


def test_the_loaders_pinning_reaches_every_tensor(zoo, build):
    x = torch.ones(3).as_subclass(Pinnable)
    wide = zoo.Wide([1], {"a": (x.double(),)}, labels=["text"])
    pinned, other = pin_memory([zoo.Holder(wide), AnonymousRecord(x=x)])
    assert pinned.held == wide.replace(times={"a": ([2, 2, 2],)})
    assert other.x.tolist() == [2, 2, 2]

    module = build("class Loader(RecordStub):\n    pin_memory: bool")
    assert module.Loader(True).pin_memory is True
    assert AnonymousRecord(pin_memory=False).pin_memory is False


def gradients(zoo, run):
    torch.manual_seed(0)
    w, x = (torch.randn(3, requires_grad=True) for _ in range(2))

    def block(record):
        return record.replace(values=torch.tanh(record.values * w))

    run(block, zoo.Masked(x * 2, x > -1)).total().backward()
    return w.grad.tolist(), x.grad.tolist()


def without_reentry(block, record):
    return checkpoint(block, record, use_reentrant=False)


def with_reentry(block, record):
    """This mode sees only tensors that are arguments and results themselves."""
    leaves, static = record.flatten()

    def on_leaves(*given):
        return tuple(block(record.unflatten(static, given)).flatten()[0])

    return record.unflatten(static, checkpoint(on_leaves, *leaves, use_reentrant=True))


@pytest.mark.parametrize("run", [without_reentry, with_reentry])
def test_activation_checkpointing(zoo, run):
    assert gradients(zoo, run) == gradients(zoo, lambda block, record: block(record))


def test_reentrant_checkpointing_of_a_whole_record_is_loud(zoo):
    with (
        pytest.warns(UserWarning, match="None of the inputs have requires_grad"),
        pytest.raises(RuntimeError, match="does not require grad"),
    ):
        gradients(zoo, lambda block, r: checkpoint(block, r, use_reentrant=True))


def reloaded(value):
    file = io.BytesIO()
    torch.save(value, file)
    return torch.load(io.BytesIO(file.getvalue()))


def test_torch_load_with_its_defaults(zoo, unused_zoo):
    for module in (zoo, unused_zoo):
        records = [samples.tree(module), module.Settings(vector())]
        records += [module.Child(vector()), AnonymousRecord(t={"a": vector()}, n=1)]
        saved = {"records": in_torch(records), "epoch": 3}
        assert reloaded(saved) == saved


def test_torch_load_trusts_no_more_than_records(zoo):
    with pytest.raises(pickle.UnpicklingError, match="numpy"):
        reloaded(samples.masked(zoo))


def test_torch_load_gives_the_class_that_was_defined_last(zoo, monkeypatch):
    for _ in range(5):
        namespace = {"__slots__": (), "__module__": __name__}
        again = type("Again", (zoo.Dense,), namespace)
        monkeypatch.setitem(globals(), "Again", again)
        assert type(reloaded(again(torch.ones(1, 1), torch.ones(1)))) is again


@pytest.mark.parametrize("name", ["Logged", "Remade"])
def test_the_functions_of_dataclasses_compile(unused_zoo, name):
    def double(record):
        first = dataclasses.fields(record)[0].name
        return dataclasses.replace(record, x=getattr(record, first) * 2)

    record = in_torch(getattr(unused_zoo, name)(vector()))
    compiled = torch.compile(double, backend="eager")
    assert compiled(record) == record.replace(x=np.asarray(record.x) * 2)
    assert compiled(record) == double(record)
