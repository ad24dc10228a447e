"""Masks, `unpad` and `select_along` on tensors, and the tensors that are not ordinary."""

import functools

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
from jax.sharding import PartitionSpec

import extgen
from extgen import FieldTypeError, to_framework
from tests.batch_samples import boxes, leaves, step, with_leaves
from tests.batch_samples import m as m
from tests.ragged_samples import g as g
from tests.ragged_samples import graphs

TENSOR = {"jax": jax.Array, "torch": torch.Tensor}
either = pytest.mark.parametrize("framework", TENSOR)
STUB = """
class Pair(RecordStub, batchable=True):
    a: Annotated[NDArray[np.floating], Shape()]
    b: Annotated[NDArray[np.floating], Shape(2)] = np.ones(2, np.float32)

    @functools.cached_property
    def total(self):
        return self.a.sum()

    @property
    def doubled(self):
        return self.a * 2
"""


@pytest.fixture(scope="module")
def Pair(build_once):
    extgen.enable("jax")
    extgen.enable("torch")
    return build_once(STUB).Pair


@either
@pytest.mark.parametrize("side", ["left", "right"])
def test_they_agree_with_numpy(g, framework, side):
    options = {"side": side, "sizes": {"n": 4}, "multiple_of": {"d": 2}}
    expected, lengths = extgen.pad_stack(graphs(g), **options)
    batch, _ = extgen.pad_stack(to_framework(graphs(g), framework), **options)
    assert batch == expected and extgen.unpad(batch, lengths, side=side) == graphs(g)
    mask = extgen.padding_mask(batch, to_framework(lengths, framework), "n", side=side)
    assert isinstance(mask, TENSOR[framework])
    np.testing.assert_array_equal(np.asarray(mask), expected.x.any(-1), strict=True)
    graph, order = graphs(g)[2], np.array([2, 0, 1])
    chosen = extgen.select_along(
        to_framework(graph, framework), "n", to_framework(order, framework)
    )
    assert chosen == extgen.select_along(graph, "n", order)
    assert all(isinstance(leaf, TENSOR[framework]) for leaf in leaves(chosen))


@either
@pytest.mark.parametrize("side", ["left", "right"])
def test_long_records_are_padded_alike(m, framework, side):
    samples, options = [boxes(m, 1), boxes(m, 3)], {
        "side": side,
        "sizes": {"n": 10_000},
    }
    batch, _ = extgen.pad_stack(
        to_framework(samples, framework), {"labels": -1}, **options
    )
    expected, _ = extgen.pad_stack(samples, {"labels": -1}, **options)
    assert batch == to_framework(expected, framework)


def test_gradients_pass_through(m):
    def loss(values):
        samples = [m.Counted(values[:1], 1), m.Counted(values, 3)]
        batch, lengths = extgen.pad_stack(samples, fill=5, sizes={"n": 4})
        masked = batch.values * extgen.padding_mask(batch, lengths, "n")
        kept = extgen.select_along(extgen.unpad(batch, lengths)[1], "n", [2, 2, 0])
        return masked.sum() + 10 * kept.values.sum()

    tensor = torch.ones(3, requires_grad=True)
    assert torch.autograd.grad(loss(tensor), tensor)[0].tolist() == [12, 1, 21]
    assert jax.grad(loss)(jnp.ones(3)).tolist() == [12, 1, 21]


def test_lengths_and_indices_may_be_traced(m, g, Pair):
    batch, lengths = extgen.pad_stack([boxes(m, 1), boxes(m, 2)])
    mask = jax.jit(lambda b, n: extgen.padding_mask(b, n, "n"))(batch, lengths)
    assert mask.tolist() == batch.crowd.tolist()
    select = jax.jit(lambda record, index: extgen.select_along(record, "n", index))
    assert select(boxes(m, 3), jnp.array([2])).labels.tolist() == [3]
    with pytest.raises(FieldTypeError, match=r"Graph.ends: traced .* outside"):
        select(graphs(g)[2], jnp.array([0]))
    with pytest.raises(TypeError, match="cannot be traced"):
        jax.jit(extgen.unpad)(batch, lengths)


def test_the_mask_is_on_the_batchs_device(m):
    batch, lengths = extgen.pad_stack([boxes(m, 1), boxes(m, 2)])
    for framework, device in (
        ("jax", jax.devices()[1]),
        ("torch", torch.device("meta")),
    ):
        moved = to_framework(batch, framework).to(device)
        assert extgen.padding_mask(moved, lengths, "n").device == device


@pytest.mark.skipif(
    not hasattr(jax, "set_mesh"), reason="this JAX has no explicit axes"
)
def test_an_explicit_mesh(Pair):
    mask, plain = np.array([True, False, False, True]), Pair(np.float32([0, 1, 2, 3]))
    explicit = (jax.sharding.AxisType.Explicit,)
    with jax.set_mesh(jax.make_mesh((2,), ("d",), explicit)):
        moved = extgen.to(to_framework(plain, "jax"), PartitionSpec("d"))
        for batch in (moved, Pair(moved.a), jax.jit(Pair)(moved.a)):
            assert [leaf.sharding.spec[0] for leaf in leaves(batch)] == ["d", "d"]
            assert jax.vmap(lambda p: p.a + p.b[0])(batch).tolist() == [1, 2, 3, 4]
            assert extgen.concat([batch, moved]) == extgen.concat([plain, plain])
        assert list(moved) == extgen.unstack(moved) == list(plain)
        assert extgen.where(mask, moved, moved[0]) == extgen.where(
            mask, plain, plain[0]
        )
        assert extgen.where(mask, moved, moved) == plain
        whole = extgen.to(moved, PartitionSpec())
        assert whole == plain and whole.b.sharding.is_fully_replicated


@pytest.mark.parametrize("name", ["int4", "uint4", "int2"])
def test_pytorch_is_given_no_integers_that_it_cannot_read(m, name):
    array = np.ones(2, getattr(ml_dtypes, name))
    with pytest.raises(FieldTypeError, match=rf"PyTorch has no {name}.*astype"):
        to_framework(array, "torch")
    assert to_framework(array.astype(np.int8), "torch").tolist() == [1, 1]


@pytest.mark.parametrize(
    "use",
    [
        lambda b: b[:1],
        lambda b: b[[1, 0]],
        lambda b: extgen.reshape(b, (1, 2)),
        lambda b: extgen.split(b, 2)[0],
        lambda b: extgen.where([True, False], b, b),
        lambda b: extgen.set_at(b, 0, b[1]),
    ],
)
def test_a_sparse_field_is_named(Pair, use):
    sparse = Pair(torch.ones(2), torch.eye(2).to_sparse())
    assert sparse[1].b.to_dense().tolist() == [0, 1]
    with pytest.raises(FieldTypeError, match=r"Pair\.b: it is a sparse .*to_dense"):
        use(sparse)
    use(sparse.replace(b=sparse.b.to_dense()))


def test_a_cache_follows_a_write_through_an_offset_view(Pair):
    whole = np.zeros(4, np.float32)
    in_numpy, in_torch = Pair(whole), Pair(torch.from_numpy(whole[2:]))
    for number, (batch, row) in enumerate([(in_numpy, 3), (in_torch, 1)] * 2):
        assert in_numpy.total == in_torch.total == number
        extgen.assign(batch, row, Pair(np.float32(number + 1)))
    compiled = torch.compile(lambda p: p.doubled, fullgraph=True, backend="eager")
    assert compiled(in_torch).tolist() == [0, 8]


@pytest.mark.parametrize("library", ["lightning", "accelerate"])
def test_training_libraries_move_a_record(m, library):
    if library == "lightning":
        move = pytest.importorskip("lightning_fabric.utilities").move_data_to_device
    else:
        send = pytest.importorskip("accelerate.utils").send_to_device
        move = functools.partial(send, non_blocking=True)
    record = m.Picture([[1]], boxes(m, 2))
    given = {
        "batch": [to_framework(record, "torch")],
        "step": with_leaves(step(m), torch.tensor),
    }
    moved = move(given, torch.device("meta"))
    assert type(moved["batch"][0]) is m.Picture and moved["step"].env == "cartpole"
    found = leaves(moved["batch"][0]) + leaves(moved["step"])
    assert [leaf.device.type for leaf in found] == ["meta"] * 8
    assert given["batch"][0] == record
    assert move([record], torch.device("meta")) == [
        record
    ]  # NumPy's stay, as in a dict
