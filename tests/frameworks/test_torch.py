import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from torch.utils import _pytree as pytree
from torch.utils.data import DataLoader

import extgen
from extgen import to_framework
from tests.frameworks import zoo_samples as samples
from tests.frameworks.zoo_samples import vector

extgen.enable("torch")


def on_host(value):
    return to_framework(value, "numpy")


def in_torch(value):
    return to_framework(value, "torch")


class Double(torch.nn.Module):
    def forward(self, record):
        return pytree.tree_map(samples.doubled, record)


def test_leaves_and_key_paths(zoo):
    tree = samples.tree(zoo)
    found, structure = pytree.tree_flatten_with_path(tree)
    assert [pytree.keystr(path) for path, _ in found] == samples.TREE_PATHS
    assert all(pytree.key_get(tree, path) is leaf for path, leaf in found)
    assert structure.unflatten(tree.flatten()[0]) == tree


def test_vmap(zoo):
    def shift(step):
        assert step.batch_shape == ()
        return step.replace(obs=step.obs + step.action)

    batch = samples.steps(zoo)
    result = on_host(torch.vmap(shift)(in_torch(batch)))
    assert result == zoo.Step(batch.obs + batch.action[:, None], batch.action)


def test_a_record_serves_as_in_dims(zoo):
    static = samples.masked(zoo).flatten()[1]
    leaves = [torch.arange(6.0).reshape(2, 3), torch.tensor([True, False, True])]
    total = torch.vmap(zoo.Masked.total, (zoo.Masked.unflatten(static, [0, None]),))
    assert_array_equal(total(zoo.Masked.unflatten(static, leaves)), [2, 8])


def test_autograd_reaches_through_a_record(zoo):
    x = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    record = zoo.Masked(x, x > 1)
    assert record.values is x
    record.replace(values=x * x).total().backward()
    assert_array_equal(x.grad, [0, 4, 6])


def test_a_functional_gradient_is_a_record(zoo):
    layer = in_torch(zoo.Dense(np.ones((2, 3)), np.zeros(3)))
    x = torch.tensor([1.0, 2.0])
    gradient = torch.func.grad(lambda p: ((x @ p.w + p.b) ** 2).sum())(layer)
    assert on_host(gradient) == zoo.Dense(np.outer([1, 2], [6, 6, 6]), [6, 6, 6])


@pytest.mark.parametrize("strict", [False, True])
def test_export(zoo, strict):
    tree = in_torch(samples.tree(zoo))
    program = torch.export.export(Double(), (tree,), strict=strict).module()
    assert on_host(program(tree)) == samples.doubled_tree(zoo)
    with pytest.raises(ValueError, match="tree spec"):
        program(tree.replace(scale=2.5))


def test_export_with_a_dynamic_named_dimension(zoo):
    class Square(torch.nn.Module):
        def forward(self, record):
            return record.replace(values=record.values**2)

    size = {0: torch.export.Dim("n")}
    example = (in_torch(samples.masked(zoo)),)
    program = torch.export.export(Square(), example, dynamic_shapes=([size, size],))
    longer = zoo.Masked(np.arange(5), np.ones(5, bool))
    result = on_host(program.module()(in_torch(longer)))
    assert result == longer.replace(values=[0, 1, 4, 9, 16])


def test_a_saved_export_runs_in_another_process(zoo, zoo_folder, tmp_path):
    example = (in_torch(samples.tree(zoo)),)
    torch.export.save(torch.export.export(Double(), example), tmp_path / "double.pt2")
    extgen.save(tmp_path / "in.safetensors", samples.tree(zoo))
    script = f"""if True:
        import sys, torch, extgen
        sys.path.append({str(zoo_folder)!r})
        import zoo
        extgen.enable("torch")
        tree = extgen.to_framework(extgen.load("in.safetensors"), "torch")
        extgen.save("out.safetensors", torch.export.load("double.pt2").module()(tree))
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert extgen.load(tmp_path / "out.safetensors") == samples.doubled_tree(zoo)


@pytest.mark.parametrize("place", ["field", "tuple", "mapping", "key", "beside_array"])
def test_a_saved_structure_keeps_its_static_values(zoo, place):
    make, read = samples.PLACES[place]
    for number in samples.NUMBERS:
        leaves, structure = pytree.tree_flatten(make(zoo, number))
        loaded = pytree.treespec_loads(pytree.treespec_dumps(structure))
        assert loaded == structure
        assert repr(read(loaded.unflatten(leaves))) == repr(number)


@pytest.mark.parametrize("place", samples.PLACES)
def test_structures_differ_when_static_values_do(zoo, place):
    make, _ = samples.PLACES[place]
    structures = [pytree.tree_structure(make(zoo, n)) for n in samples.NUMBERS]
    again = [pytree.tree_structure(make(zoo, n)) for n in samples.NUMBERS]
    assert [structures.index(each) for each in again] == list(range(len(again)))


@pytest.mark.parametrize("framework", ["numpy", "torch"])
def test_a_data_loader_with_a_spawned_worker(zoo, framework):
    steps = samples.steps(zoo, 6)
    loader = DataLoader(
        list(to_framework(steps, framework)),
        batch_size=4,
        collate_fn=extgen.stack,
        num_workers=1,
        multiprocessing_context="spawn",
    )
    batches = list(loader)
    assert isinstance(batches[0].obs, torch.Tensor) == (framework == "torch")
    assert on_host(batches) == [steps[:4], steps[4:]]


def test_a_field_declared_as_a_tensor(build):
    module = build("""
        from typing import Annotated
        import numpy as np
        import torch
        from extgen import RecordStub, Shape

        class State(RecordStub):
            x: Annotated[torch.Tensor, np.float32, Shape(3)]
    """)
    x = torch.ones(3)
    assert module.State(x).x is x
    with pytest.raises(extgen.FieldTypeError, match="tensors are never converted"):
        module.State(x.double())
    with pytest.raises(extgen.ShapeError, match=r"expected shape \(3,\), got \(2,\)"):
        module.State(x[1:])
    with pytest.raises(extgen.FieldTypeError, match=r"expected float32 torch.Tensor"):
        module.State(vector().astype(np.complex64))


def test_tensors_stay_on_their_device(zoo):
    batch = pytree.tree_map(lambda x: x.to("meta"), in_torch(samples.steps(zoo)))
    for result in (
        batch.replace(env="other").validate(),
        in_torch(batch),
        torch.vmap(lambda step: step.replace(obs=step.obs + 1))(batch),
        batch[1:],
        extgen.stack([batch, batch]),
        extgen.concat([batch, batch]),
    ):
        assert [leaf.device.type for leaf in result.flatten()[0]] == ["meta", "meta"]
