"""Tensors are stored in their declared dtypes."""

import jax
import numpy as np
import pytest
import torch

import extgen
from extgen.tables import Dataset, from_arrow, to_arrow

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("framework", ["jax", "torch"])
def test_they_come_back_as_numpy(samples, framework):
    table = to_arrow([extgen.to_framework(each, framework) for each in samples[:5]])
    assert table.equals(to_arrow(samples[:5]), check_metadata=True)


def test_a_field_that_declares_a_tensor_gets_one(build, write):
    module = build("""
        import torch

        class Logits(RecordStub, batchable=True):
            x: Annotated[torch.Tensor, np.float32, Shape(2)]
        """)
    batch = module.Logits(torch.arange(6.0, requires_grad=True).reshape(3, 2))
    dataset = Dataset(write(batch))
    dataset[1].x.add_(1)  # the file is mapped read-only, so this must be a copy
    assert torch.equal(dataset[1].x, batch.x[1])
    assert torch.equal(dataset.take([2, 0]).x, batch.x[[2, 0]])


def test_typed_keys(m):
    record = m.Open(tree={"key": jax.random.key(3), "w": jax.numpy.ones(2)})
    tree = from_arrow(to_arrow([record]))[0].tree
    assert tree["key"] == record.tree["key"] and type(tree["w"]) is np.ndarray
