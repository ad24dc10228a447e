import functools

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_array_equal

import extgen
from extgen import to_framework
from extgen.decorators import Decorator
from tests.frameworks import zoo_samples as samples
from tests.frameworks.zoo_samples import vector


def on_host(value):
    return to_framework(value, "numpy")


def in_tensorflow(value):
    return to_framework(value, "tensorflow")


def double(record):
    return tf.nest.map_structure(samples.doubled, record)


def test_nest(zoo):
    tree = samples.tree(zoo)
    leaves = tf.nest.flatten(tree)
    assert list(map(id, leaves)) == list(map(id, tree.flatten()[0]))
    assert tf.nest.pack_sequence_as(tree, leaves) == tree
    assert double(tree) == samples.doubled_tree(zoo)
    with pytest.raises(ValueError, match="same nested structure"):
        tf.nest.assert_same_structure(tree, tree.replace(scale=2.5))


def test_autograph_has_nothing_to_warn_about(unused_zoo, caplog):
    @tf.function
    def grow(tree):
        return tree.replace(extra=tree.table["a"] * 2).validate()

    result = grow(in_tensorflow(samples.tree(unused_zoo)))
    assert_array_equal(result.extra, samples.tree(unused_zoo).table["a"] * 2)
    assert caplog.messages == []

    class Mangling:
        def read(self):
            self.__hidden = 1

    tf.function(Mangling().read)()
    assert "AutoGraph could not transform" in caplog.text  # so a warning would show


def test_autograph_leaves_the_batch_functions_alone(zoo, caplog):
    @tf.function
    def rearranged(steps):
        padded, lengths = extgen.pad_stack(extgen.unstack(steps))
        joined = extgen.concat([extgen.stack(extgen.unpad(padded, lengths)), steps])
        return extgen.where(True, *extgen.split(joined, 2))

    steps = in_tensorflow(samples.steps(zoo, 3))
    assert rearranged(steps) == steps
    assert caplog.messages == []


def test_sizes_are_still_compared_after_some_have_passed(build):
    m = build("""
        Vector = Annotated[NDArray[np.float32], Shape("n")]
        class Row(RecordStub, batchable=True):
            x: Annotated[NDArray[np.float32], Shape()]
        class Sized(RecordStub):
            n: int
            x: Vector | None = None
            more: tuple[Vector, ...] = ()
            rows: Annotated[Row, Shape("n")] | None = None
    """)
    three = tf.ones(3)
    for fields in ({"x": three}, {"more": (three,)}, {"rows": m.Row(three)}):
        for _ in range(3):
            m.Sized(3, **fields)
        with pytest.raises(extgen.ShapeError, match="'n' is 3 here but 5"):
            m.Sized(5, **fields)


def test_a_stored_mapping_is_a_structure_by_itself(zoo):
    table = in_tensorflow(samples.tree(zoo)).table
    result = tf.function(double)(table)
    assert_array_equal(result["b"], vector(5) * 2)


@pytest.mark.parametrize("framework", ["numpy", "tensorflow"])
@pytest.mark.parametrize("jit_compile", [False, True])
def test_function(zoo, framework, jit_compile):
    function = tf.function(lambda r: double(r).validate(), jit_compile=jit_compile)
    for _ in range(2):
        result = function(to_framework(samples.tree(zoo), framework))
        assert on_host(result) == samples.doubled_tree(zoo)
    assert function.experimental_get_tracing_count() == 1


def test_anonymous_and_packed_records(zoo):
    identity = tf.function(lambda record: record)
    anonymous = extgen.AnonymousRecord(inner=samples.masked(zoo), n=3)
    assert on_host(identity(anonymous)) == anonymous
    packed = on_host(identity(extgen.pack(samples.tree(zoo))))
    assert extgen.unpack(packed) == samples.tree(zoo)


@pytest.mark.parametrize("shape", [[3], [None], None])
def test_construct_inside_a_function_whatever_is_known_of_the_shape(zoo, shape):
    @tf.function(input_signature=[tf.TensorSpec(shape)])
    def make(x):
        return zoo.Masked(x, x > 1).replace(values=x * 2)

    assert on_host(make(vector())) == zoo.Masked([2, 4, 6], [False, True, True])


def test_checks_run_while_tracing(zoo):
    with pytest.raises(extgen.ShapeError, match="'n' is 2 here but 3"):
        tf.function(lambda x: zoo.Masked(x, x[1:] > 0))(tf.ones(3))


def test_cond(zoo):
    choose = tf.function(lambda flag, r: tf.cond(flag, lambda: double(r), lambda: r))
    tree = in_tensorflow(samples.tree(zoo))
    assert on_host(choose(tf.constant(True), tree)) == samples.doubled_tree(zoo)
    assert on_host(choose(tf.constant(False), tree)) == samples.tree(zoo)


def test_while_loop(zoo):
    @tf.function
    def grow(record):
        return tf.while_loop(lambda r: r.values[0] < 8, lambda r: [double(r)], [record])

    (result,) = on_host(grow(in_tensorflow(samples.masked(zoo))))
    assert result == samples.masked(zoo).replace(values=vector() * 8)


def by_cond(first, second):
    return tf.cond(first.x[0] > 5, lambda: first, lambda: second)


def by_while_loop(first, second):
    return tf.while_loop(lambda r: r.x[0] > 5, lambda r: [second], [first])


def by_autograph(first, second):
    for _ in tf.range(2):
        first = second
    return first


@pytest.mark.parametrize("flow", [by_cond, by_while_loop, by_autograph])
@pytest.mark.parametrize("tags", [("a", "b"), (1, True), (0.0, -0.0)])
def test_control_flow_refuses_a_change_of_static_value(zoo, flow, tags):
    first, second = (zoo.Tagged(tf.ones(3), tag) for tag in tags)
    tf.function(flow)(first, first)
    with pytest.raises((TypeError, ValueError), match="structure"):
        tf.function(flow)(first, second)


@pytest.mark.parametrize("place", samples.PLACES)
def test_static_values_come_back_as_they_went_in(zoo, place):
    make, read = samples.PLACES[place]
    identity = tf.function(lambda record: record, autograph=False)
    for number in samples.NUMBERS * 2:
        assert repr(read(identity(make(zoo, number)))) == repr(number)
    assert identity.experimental_get_tracing_count() == len(samples.NUMBERS)


def test_gradient_tape_gives_a_record(zoo):
    layer = zoo.Dense(tf.Variable(tf.ones((2, 3))), tf.Variable(tf.zeros(3)))
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum((tf.constant([[1.0, 2.0]]) @ layer.w + layer.b) ** 2)
    gradient = on_host(tape.gradient(loss, layer))
    assert gradient == zoo.Dense(np.outer([1, 2], [6, 6, 6]), [6, 6, 6])


def shift(step):
    return step.replace(obs=step.obs + tf.cast(step.action, tf.float32))


def test_map_fn(zoo):
    batch = samples.steps(zoo)
    result = on_host(tf.map_fn(shift, in_tensorflow(batch)))
    assert result == batch.replace(obs=batch.obs + batch.action[:, None])


def test_data_slices_maps_filters_and_batches(zoo):
    steps = samples.steps(zoo, 6)
    dataset = tf.data.Dataset.from_tensor_slices(steps)
    dataset = dataset.map(shift).filter(lambda step: step.action > 0).batch(3)
    dataset = dataset.map(lambda batch: batch.replace(env="batched"))
    expected = zoo.Step(steps.obs + steps.action[:, None], steps.action, "batched")
    assert on_host(list(dataset)) == [expected[1:4], expected[4:]]
    assert list(dataset.unbatch().as_numpy_iterator()) == list(expected[1:])


def test_text_goes_in_and_comes_back(zoo):
    record = zoo.Wide([1, 2], labels=["één", "b"])
    result = tf.function(lambda r: r.validate())(record)
    assert result.labels.dtype == tf.string
    assert on_host(result) == record


def test_a_field_declared_as_a_tensor(build):
    module = build("""
        from typing import Annotated
        import numpy as np
        import tensorflow as tf
        from extgen import RecordStub, Shape

        class State(RecordStub):
            x: Annotated[tf.Tensor, np.float32, Shape(3)]
    """)
    x = tf.ones(3)
    assert module.State(x).x is x
    with pytest.raises(extgen.FieldTypeError, match=r"expected float32 tf.Tensor"):
        module.State(vector().astype(np.complex64))


def test_tf_function_on_a_method_needs_a_binder(zoo):
    class Traced(zoo.Masked):
        @tf.function
        def bare(self):
            return self.values * 2

        @functools.partial(Decorator, "bind")
        @tf.function
        def bound(self):
            return self.values * 2

    record = Traced(vector(), [True] * 3)
    assert_array_equal(record.bound(), vector() * 2)
    with pytest.raises(TypeError, match="unhashable"):
        record.bare()


def test_text_equals_its_utf8_tensor(build):
    m = build("class R(RecordStub, deep_freeze=True):\n  text: NDArray[np.str_]")
    tensor = m.R(tf.constant(["é", "ab"]))
    assert tensor == m.R(["é", "ab"]) != m.R(tf.constant(["e", "ab"]))
    assert hash(tensor) == hash(m.R(["é", "ab"]))
