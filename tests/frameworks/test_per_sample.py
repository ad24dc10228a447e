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
from torch.utils.data._utils.pin_memory import pin_memory

import extgen
from extgen import FieldTypeError, ShapeError, to_framework
from extgen.tensorflow import from_extension_type, to_extension_type
from tests.per_sample_samples import PARTED, assert_holds, shots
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


def test_assign_reaches_the_values_of_a_conversion_that_shares_memory(m):
    buffer, z = shots(m), shots(m, "z")[0]
    tensors = to_framework(buffer, "torch")
    clip = to_framework(m.Clip(buffer, info=np.ones(0)), "torch")
    views = [tensors, tensors.to("cpu"), to_framework(tensors, "numpy"), clip.shots]
    views += torch.utils.data.DataLoader([buffer], batch_size=None)
    copied = to_framework(buffer, "jax")
    extgen.assign(buffer, 0, z)
    extgen.assign(tensors, 2, z)
    for view in (buffer, *views):
        assert_holds(view, list("zbz"))
    assert_holds(copied, list("abc"))


def through_tf_data(batch):
    rows = tf.data.Dataset.from_tensor_slices(batch)
    return next(iter(rows.shuffle(3, seed=1).batch(3)))


def through_twins(batch):
    rows = tf.data.Dataset.from_tensor_slices(to_extension_type(batch))
    return from_extension_type(next(iter(rows.shuffle(3, seed=1).batch(3))))


def flip(array):
    return array.flip(0)


TRANSFORMS = {
    "jax.tree": ("jax", lambda b: jax.tree.map(lambda x: x[::-1], b)),
    "jit": ("jax", jax.jit(lambda b: jax.tree.map(lambda x: x[::-1], b))),
    "jax.vmap": ("jax", jax.vmap(lambda s: s.replace(x=s.x + 0))),
    "scan": ("jax", lambda b: jax.lax.scan(lambda c, s: (c, s), b, b)[1]),
    "grad": ("jax", lambda b: jax.tree.map(jnp.add, b, jax.grad(total)(b))),
    "pytree": ("torch", lambda b: pytree.tree_map(flip, b)),
    "torch.vmap": ("torch", torch.vmap(lambda s: s.replace(x=s.x + 0))),
    "tf.nest": ("tensorflow", lambda b: tf.nest.map_structure(lambda x: x[::-1], b)),
    "tf.function": ("tensorflow", tf.function(lambda b: b.replace(x=b.x[::-1]))),
    "tf.data": ("tensorflow", through_tf_data),
    "twins": ("tensorflow", through_twins),
}


def total(batch):
    return batch.x.sum()


@pytest.mark.parametrize(
    ("framework", "transform"), TRANSFORMS.values(), ids=TRANSFORMS
)
def test_a_transform_keeps_only_a_value_that_all_share(m, framework, transform):
    extgen.enable("jax")
    extgen.enable("torch")
    for names in ("aaa", "bbb"):
        result = transform(to_framework(shots(m, names), framework))
        assert result.file.tolist() == list(names)
    result = transform(to_framework(shots(m), framework))
    assert result.batch_shape == (3,)
    with pytest.raises(ShapeError, match=PARTED):
        _ = result.file


def test_a_round_trip_of_the_same_arrays_keeps_them(m):
    extgen.enable("jax")
    extgen.enable("torch")
    clip = m.Clip(shots(m), [shots(m, "z")[0]])
    for identity in (jax.tree.map, pytree.tree_map, tf.nest.map_structure):
        assert identity(lambda x: x, clip) == clip


def test_conversions_and_moves_keep_them(m):
    for framework in ("jax", "torch"):
        moved = extgen.to(to_framework(shots(m), framework), "cpu")
        assert_holds(to_framework(moved, "numpy"), list("abc"))


def test_reading_inside_vmap_is_refused(m):
    extgen.enable("jax")
    with pytest.raises(ShapeError, match=PARTED):
        jax.vmap(lambda s: s.x * len(s.file))(shots(m))
    assert jax.vmap(lambda s: s.x * len(s.file))(shots(m, "aa"))[0, 0] == ord("a")
    made = jax.vmap(lambda x: m.Shot(x, "new"))(shots(m).x)
    assert made.file.tolist() == ["new"] * 3 and made[1].size == (0, 0)


@pytest.mark.parametrize("framework", ["jax", "tensorflow"])
def test_new_values_trace_nothing(m, framework):
    extgen.enable("jax")
    traces = []

    def first(batch):
        traces.append(1)
        return batch[0].x

    function = jax.jit(first) if framework == "jax" else tf.function(first)
    for names in ("abc", "xyz"):
        assert function(to_framework(shots(m, names), framework))[0] == ord(names[0])
    assert traces == [1]


def test_a_traced_index_needs_values_that_agree(m):
    extgen.enable("jax")
    take = jax.jit(lambda batch, rows: batch[rows])
    assert_holds(take(shots(m, "aaa"), jnp.array([2, 0])), ["a", "a"])
    batch = to_framework(shots(m), "jax")
    with pytest.raises(FieldTypeError, match=r"Shot.file: a traced index cannot"):
        jax.jit(lambda rows: batch[rows])(jnp.array([2, 0]))


def test_new_values_compile_nothing(m):
    extgen.enable("torch")
    torch.compiler.reset()
    counter = CompileCounter()

    @torch.compile(backend=counter, fullgraph=True)
    def forward(batch):
        mapped = pytree.tree_map(lambda x: x + 0, batch)
        return batch.replace(x=batch.x * 1), mapped

    for names in ("abc", "xyz", "ppp"):
        replaced, mapped = forward(to_framework(shots(m, names), "torch"))
        assert_holds(replaced, list(names))
        if names == "ppp":
            assert_holds(mapped, list(names))
        else:
            with pytest.raises(ShapeError, match=PARTED):
                _ = mapped.file
    assert counter.frame_count == 1


def test_an_index_keeps_them_inside_torch_compile(m):
    select = torch.compile(lambda batch: batch[[2, 0]], backend="eager")
    assert_holds(select(to_framework(shots(m), "torch")), ["c", "a"])


def test_a_loader_collates_them(m):
    loader = torch.utils.data.DataLoader(list(shots(m)), 2, collate_fn=extgen.stack)
    assert [batch.file.tolist() for batch in loader] == [["a", "b"], ["c"]]
    extgen.enable("torch")
    assert_holds(next(iter(torch.utils.data.DataLoader(shots(m), 3))), list("abc"))


class Pinnable(torch.Tensor):
    """Pinning needs an accelerator."""

    def pin_memory(self):
        return self.as_subclass(torch.Tensor).clone()


def test_a_loader_converts_and_pins_them(m):
    extgen.enable("torch")
    (batch,) = torch.utils.data.DataLoader([shots(m)], batch_size=None)
    assert torch.is_tensor(batch.x)
    pinned = pin_memory(batch.replace(x=batch.x.as_subclass(Pinnable)))
    assert type(pinned.x) is torch.Tensor
    assert_holds(pinned, list("abc"))


class Flip(torch.nn.Module):
    def forward(self, batch):
        return batch.replace(x=batch.x.flip(0))


def exported_by_torch(example):
    file = io.BytesIO()
    torch.export.save(torch.export.export(Flip(), (example,)), file)
    return torch.export.load(io.BytesIO(file.getvalue())).module()


def exported_by_jax(example):
    flip = jax.jit(lambda batch: batch.replace(x=batch.x[::-1]))
    return jax.export.deserialize(jax.export.export(flip)(example).serialize()).call


def exported_by_tensorflow(example):
    spec = extgen.spec_of(example)
    flip = extgen.tensorflow.function(lambda b: b.replace(x=b.x[::-1]), [spec])
    return lambda batch: from_extension_type(flip(batch))


@pytest.mark.parametrize("framework", ["jax", "torch", "tensorflow"])
def test_a_saved_program_never_gives_its_examples_values(m, framework):
    extgen.enable("jax")
    extgen.enable("torch")
    export = globals()[f"exported_by_{framework}"]
    differing, others, same = (
        to_framework(shots(m, names), framework) for names in ("abc", "xyz", "aaa")
    )
    result = export(differing)(others)
    assert np.asarray(result.x)[0, 0] == ord("z")
    with pytest.raises(ShapeError, match=PARTED):
        _ = result.file
    assert_holds(export(same)(same), list("aaa"))
    with pytest.raises((TypeError, ValueError), match=r"tree s|fits"):
        export(same)(others)


def lost(m):
    return extgen.nest.map_structure(lambda x: x[::-1], shots(m))


def test_lost_values_stay_lost_in_torchs_files(m):
    extgen.enable("torch")
    file = io.BytesIO()
    torch.save([to_framework(lost(m), "torch"), extgen.pack(shots(m))], file)
    found, packed = torch.load(io.BytesIO(file.getvalue()))
    assert_holds(extgen.unpack(packed), list("abc"))
    with pytest.raises(ShapeError, match=PARTED):
        _ = found.file


def test_notebooks_and_dask_take_lost_values(m):
    assert "parted from their samples" in lost(m)._repr_html_()
    tokens = [dask.base.tokenize(each) for each in (lost(m), lost(m), shots(m, "cba"))]
    assert tokens[0] == tokens[1] != tokens[2]
    first = dask.delayed(lambda batch: batch.x[0, 0])(lost(m))
    assert first.compute(scheduler="sync") == ord("c")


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
