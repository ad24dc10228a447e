import collections
import itertools

import jax
import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf
import torch
from numpy.testing import assert_array_equal

import extgen
from extgen import FieldTypeError, to_framework
from tests.frameworks import zoo_samples as samples
from tests.frameworks.zoo_samples import vector

TYPES = {
    "numpy": np.ndarray,
    "jax": jax.Array,
    "torch": torch.Tensor,
    "tensorflow": tf.Tensor,
}
TENSORS = ["jax", "torch", "tensorflow"]


def through(framework, value):
    return to_framework(to_framework(value, framework), "numpy")


@pytest.mark.parametrize(("first", "second"), list(itertools.product(TYPES, repeat=2)))
def test_between_any_two_and_back_to_the_declared_dtypes(zoo, first, second):
    wide = zoo.Wide([1, -2], {"t": ([0.5], [1.5, 2.5])}, count=7)
    for record in (samples.tree(zoo), zoo.Holder(wide), samples.steps(zoo)[0]):
        result = to_framework(to_framework(record, first), second).validate()
        assert all(isinstance(leaf, TYPES[second]) for leaf in result.flatten()[0])
        assert to_framework(result, "numpy") == record


@pytest.mark.parametrize("framework", TYPES)
def test_what_is_there_already_is_untouched(zoo, framework):
    record = to_framework(samples.masked(zoo), framework)
    assert to_framework(record, framework).values is record.values


def test_an_open_dtype_stays_as_jax_made_it(zoo):
    assert through("jax", zoo.Positive(np.ones(2))).x.dtype == np.float32
    assert through("jax", zoo.Variadic(np.ones(3), np.array(1))).b.dtype == np.int64


def test_an_integer_never_wraps(zoo):
    record = zoo.Holder(zoo.Wide([1, 1_700_000_000_000]))
    message = (
        r"Holder.held.ids: .* 1700000000000 would become -807049216.*jax_enable_x64"
    )
    with pytest.raises(FieldTypeError, match=message):
        to_framework(record, "jax")
    with pytest.raises(FieldTypeError, match=r"value\['k'\]\[0\].count: "):
        to_framework({"k": [zoo.Wide([1], count=2**32)]}, "jax")
    with jax.enable_x64():
        assert through("jax", record) == record


def test_a_float_rounds_but_never_overflows():
    assert to_framework(np.array(0.1), "jax") == np.float32(0.1)
    with pytest.raises(FieldTypeError, match=r"1e\+300 would become inf"):
        to_framework(np.array([1e300]), "jax")


@pytest.mark.parametrize("framework", TENSORS)
def test_text_and_dates_stay_as_they_are(zoo, framework):
    record = zoo.Wide([1], labels=["a"], anything=np.array(["2020-01-01"], "M8[D]"))
    result = to_framework(record, framework)
    assert result.labels is record.labels
    assert result.anything is record.anything


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("framework", TENSORS)
@pytest.mark.parametrize(
    "array",
    [
        vector()[::-1],
        np.broadcast_to(vector(), (2, 3)),
        vector().astype(">f4"),
        np.ones(3, [("a", "u1"), ("b", "f4")])["b"],
        np.empty((0, 2), np.float32),
        np.array(True),
        np.int32(3),
        vector().astype(ml_dtypes.bfloat16),
        np.array(1.5, ml_dtypes.bfloat16),
        vector().astype(np.complex64),
    ],
)
def test_awkward_arrays(framework, array):
    result = through(framework, array)
    assert (result.shape, result.dtype.name) == (array.shape, array.dtype.name)
    assert_array_equal(result, array)


@pytest.mark.parametrize("framework", ["jax", "tensorflow"])
def test_an_immutable_tensor_does_not_follow_the_array(framework):
    memory = np.zeros(4096, np.float32)
    aligned = memory[-memory.ctypes.data % 64 // 4 :]
    tensor = to_framework(aligned, framework)
    aligned[:] = 1
    assert not np.asarray(tensor).any()


def test_torch_shares_only_writable_memory(zoo):
    record, frozen = samples.masked(zoo), zoo.Frozen(vector())
    to_framework(record, "torch").values.zero_()
    to_framework(frozen, "torch").x.zero_()
    assert_array_equal(record.values, 0)
    assert_array_equal(frozen.x, vector())


def test_a_frozen_record_comes_back_frozen(zoo):
    tensor = torch.ones(3)
    result = to_framework(zoo.Frozen(tensor), "numpy")
    tensor.zero_()
    assert result.x.all() and not result.x.flags.writeable


def test_containers_keep_their_types_and_other_items():
    value = collections.defaultdict(list, b=samples.Point(vector()), a=[1, "x", None])
    result = to_framework(value, "torch")
    assert list(result) == ["b", "a"] and result.default_factory is list
    assert isinstance(result["b"].x, torch.Tensor)
    assert result["a"] == [1, "x", None]
    assert isinstance(value["b"].x, np.ndarray)


def test_it_runs_no_validation(zoo):
    record = zoo.Logged(vector())
    zoo.VALIDATED.clear()
    assert through("torch", record) == record
    assert zoo.VALIDATED == []


@pytest.mark.parametrize("framework", TENSORS)
def test_tensors_compare_and_save(zoo, framework):
    tree = samples.tree(zoo)
    assert to_framework(tree, framework) == tree != samples.doubled_tree(zoo)
    steps = samples.steps(zoo)
    assert extgen.loads(extgen.dumps(to_framework(steps, framework))) == steps


@pytest.mark.parametrize(
    ("value", "framework", "error", "message"),
    [
        (vector(), "pytorch", ValueError, "'torch', 'tensorflow'; got 'pytorch'"),
        (3, "jax", TypeError, "takes a record, an array"),
        (np.ma.array([1], mask=[True]), "torch", FieldTypeError, "mask would be lost"),
        (np.ones(1, np.longdouble), "torch", FieldTypeError, "PyTorch has no float128"),
        (np.ones(1, np.longdouble), "jax", FieldTypeError, "JAX has no float128"),
        (np.ones(1, np.longdouble), "tensorflow", FieldTypeError, "has no float128"),
        (torch.ones(1, device="meta"), "numpy", FieldTypeError, "cannot be read"),
        (jax.random.key(0), "numpy", FieldTypeError, "cannot be read"),
    ],
)
def test_refusals(value, framework, error, message):
    with pytest.raises(error, match=message):
        to_framework(value, framework)


def test_a_tracer_is_refused_by_name(zoo):
    with pytest.raises(FieldTypeError, match=r"Logged.x: .* cannot be read"):
        jax.jit(lambda x: to_framework(zoo.Logged(x), "numpy"))(vector())
