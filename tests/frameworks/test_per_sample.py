"""`PerSample` values under each framework's transforms."""

import io

import dask.base
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tensorflow as tf
import torch
from torch._dynamo.testing import CompileCounter
from torch.utils import _pytree as pytree

import extgen
from extgen import FieldTypeError, ShapeError, to_framework
from tests.per_sample_samples import assert_holds, shots
from tests.per_sample_samples import m as m


@pytest.mark.parametrize("framework", ["jax", "torch", "tensorflow"])
def test_values_follow_tensors(m, framework):
    batch = to_framework(shots(m, "abcd"), framework)
    assert_holds(batch[batch.x[:, 0] > 98], ["c", "d"])
    assert_holds(extgen.concat([batch[::-2], extgen.stack([batch[0]])]), list("dba"))
    assert_holds(extgen.loads(extgen.dumps(batch)), list("abcd"))


def test_assign_into_a_reversed_copy_leaves_the_original(m):
    batch = to_framework(shots(m), "torch")
    extgen.assign(batch[::-1], 0, batch[0])
    extgen.assign(batch[1:], 0, batch[0])
    assert_holds(batch, list("aac"))


@pytest.mark.parametrize("framework", ["jax", "tensorflow"])
def test_a_trace_is_reused_only_for_the_same_values(m, framework):
    extgen.enable("jax")
    traces = []

    def reverse(batch):
        traces.append(batch.file.tolist())
        return batch.replace(x=batch.x * 1)[::-1]

    function = jax.jit(reverse) if framework == "jax" else tf.function(reverse)
    buffer = shots(m)
    assert_holds(function(to_framework(buffer, framework)), list("cba"))
    assert_holds(function(to_framework(shots(m), framework)), list("cba"))
    extgen.assign(buffer, 0, shots(m, "z")[0])
    assert_holds(function(to_framework(buffer, framework)), list("cbz"))
    assert traces == [list("abc"), list("zbc")]


def test_vmap_keeps_the_whole_batchs_values(m):
    extgen.enable("jax")
    batch = shots(m)
    assert_holds(
        jax.vmap(lambda s: s.replace(x=s.x + 0).validate())(batch), list("abc")
    )
    assert_holds(jax.vmap(lambda s: m.Shot(s.x, s.file, s.size))(batch), list("abc"))
    made = jax.vmap(lambda x: m.Shot(x, "new"))(batch.x)
    assert made.file.tolist() == ["new"] * 3 and made[1].size == (0, 0)
    with pytest.raises(ShapeError, match=r"Shot.file: its values have the shape"):
        jax.vmap(lambda s: extgen.stack([s, s]))(batch)


def test_a_traced_index_needs_values_that_agree(m):
    extgen.enable("jax")
    take = jax.jit(lambda batch, rows: batch[rows])
    assert_holds(take(shots(m, "aaa"), jnp.array([2, 0])), ["a", "a"])
    with pytest.raises(FieldTypeError, match=r"Shot.file: a traced index cannot"):
        take(shots(m), jnp.array([2, 0]))


def test_new_values_compile_nothing(m):
    extgen.enable("torch")
    torch.compiler.reset()
    counter = CompileCounter()

    @torch.compile(backend=counter, fullgraph=True)
    def forward(batch):
        mapped = pytree.tree_map(lambda x: x + 0, batch)
        return batch.replace(x=batch.x * 1), mapped

    for names in ("abc", "xyz", "pqr"):
        for result in forward(to_framework(shots(m, names), "torch")):
            assert_holds(result, list(names))
    assert counter.frame_count == 1


def test_a_loader_collates_them(m):
    loader = torch.utils.data.DataLoader(list(shots(m)), 2, collate_fn=extgen.stack)
    assert [batch.file.tolist() for batch in loader] == [["a", "b"], ["c"]]


def test_torch_load_reads_them_with_its_defaults(m):
    extgen.enable("torch")
    batch = to_framework(shots(m, "abcd"), "torch")
    file = io.BytesIO()
    torch.save([extgen.reshape(batch, (2, 2))[:, ::-1], batch[2]], file)
    grid, sample = torch.load(io.BytesIO(file.getvalue()))
    assert_holds(grid, [["b", "a"], ["d", "c"]])
    assert (sample.file, sample.size) == ("c", (ord("c"), 1))


def test_dask_tokens_follow_the_values(m):
    tokens = [dask.base.tokenize(m.Noted(0, v)) for v in ([1], [1], [2], np.ones(2))]
    assert tokens[0] == tokens[1] and len(set(tokens)) == 3
