"""Loaders, activation checkpointing and `torch.load`."""

import dataclasses
import io
import pickle
from http import HTTPStatus

import numpy as np
import pytest
import torch
from torch.torch_version import TorchVersion
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader
from torch.utils.data._utils.pin_memory import pin_memory

import extgen
from extgen import AnonymousRecord, to_framework
from extgen.integrations import torch_loading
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


@pytest.mark.parametrize("workers", [0, 1])
def test_a_loader_with_no_batch_size_makes_tensors_too(zoo, workers):
    steps = samples.steps(zoo, 3)
    items = [steps, {"step": steps[0], "n": np.ones(1)}]
    batch, row = DataLoader(items, batch_size=None, num_workers=workers)
    assert (batch, row["step"]) == (steps, steps[0])
    assert all(map(torch.is_tensor, [batch.obs, row["step"].action, row["n"]]))


def test_workers_can_be_sent_either_conversion():
    ours = DataLoader([], batch_size=None).collate_fn
    for convert in (ours, torch.utils.data.default_convert):
        assert pickle.loads(pickle.dumps(convert)) is convert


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


@pytest.mark.parametrize("as_dict", [False, True])
def test_reentrant_checkpointing_loses_a_records_gradient_as_a_dicts(zoo, as_dict):
    def block(x):
        return {"values": x * 2} if as_dict else zoo.Masked(x * 2, x > 0)

    result = checkpoint(block, torch.ones(2, requires_grad=True), use_reentrant=True)
    assert not (result["values"] if as_dict else result.values).requires_grad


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


@pytest.mark.parametrize("framework", ["numpy", "torch"])
def test_torch_load_of_a_packed_record(zoo, framework):
    half = torch.ones(2, dtype=torch.bfloat16)
    other = AnonymousRecord(half=half, text=np.array(["é"]), tags=frozenset("ab"))
    for record in (samples.tree(zoo), zoo.Frozen(vector()), other):
        packed = to_framework(extgen.pack(record), framework)
        found = reloaded(packed)
        assert found == packed
        assert type(found.flatten()[0][0]) is type(packed.flatten()[0][0])


def test_torch_load_knows_the_enums_of_every_kind_of_field(build):
    module = build("""
        import enum, http
        from collections.abc import Mapping
        from typing import Annotated, Literal
        from extgen import RecordStub, Static

        class Key(enum.Enum):
            A = 1
        class Only(enum.Enum):
            A = 1
        class Tag(enum.Enum):
            A = 1

        class Enums(RecordStub):
            table: Mapping[Key, http.HTTPStatus | None]
            only: Literal[Only.A]
            tag: Annotated[Tag, Static]
    """)
    record = module.Enums({module.Key.A: HTTPStatus.OK}, module.Only.A, module.Tag.A)
    assert reloaded(record) == record


def test_a_pytorch_that_takes_no_pairs_is_given_none(monkeypatch):
    monkeypatch.setattr(torch, "__version__", TorchVersion("2.5.1"))
    assert all(each.__module__ == "extgen" for each in torch_loading._our_globals())


def test_torch_load_trusts_no_more_than_records(zoo):
    for numpys in ({"x": vector()}, np.dtype(int)):
        with pytest.raises(pickle.UnpicklingError, match="numpy"):
            reloaded(numpys)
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
