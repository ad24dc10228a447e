"""Twins, ragged and sparse fields, iterators, and saving Keras models."""

import collections
import json
import math
import pickle
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

import extgen
from extgen import ArraySpec, to_framework
from extgen.runtime.tree import registry
from extgen.tensorflow import (
    from_extension_type,
    function,
    to_extension_type,
    traceable,
)
from tests.frameworks import zoo_samples as samples
from tests.frameworks.zoo_samples import vector

extgen.enable("keras")

STUB = """
    import tensorflow as tf
    from collections.abc import Mapping
    from typing import Annotated, Any
    import numpy as np
    from numpy.typing import NDArray
    from extgen import Dynamic, PerSample, RecordStub, Shape

    class Text(RecordStub):
        words: tf.RaggedTensor
        counts: tf.SparseTensor
        label: NDArray[np.int32]

    class Corpus(RecordStub):
        text: Text
        parts: Mapping[str, tuple[tf.RaggedTensor | None, ...]]
        spare: tf.SparseTensor | None = None
        rest: Annotated[Any, Dynamic] = None

    class Rows(RecordStub):
        rows: tf.RaggedTensor | tf.Tensor

    class Batched(RecordStub, batchable=True):
        label: Annotated[NDArray[np.int32], Shape()]
        words: tf.RaggedTensor

    class State(RecordStub):
        tree: Annotated[Any, Dynamic]

    class Photo(RecordStub, batchable=True):
        gray: Annotated[NDArray[np.float32], Shape()]
        note: PerSample[Any] = None
"""
WORDS = [[[1], [2, 3]], [], [[4, 5, 6]]]
COUNTS = [[0.0, 1.0], [0.0, 0.0], [2.0, 3.0]]
Moments = collections.namedtuple("Moments", "mean count")


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


def text(m, words=WORDS):
    return m.Text(tf.ragged.constant(words), tf.sparse.from_dense(COUNTS), [7, 8, 9])


def corpus(m):
    names = tf.ragged.constant([["é"], ["b", "c"]])
    uniform = tf.RaggedTensor.from_uniform_row_length(names, 2)
    rest = {"more": [tf.ragged.constant([[1.0], []])]}
    return m.Corpus(text(m), {"a": (names, None, uniform)}, text(m).counts, rest)


def on_host(value):
    return to_framework(value, "numpy")


def shift(step):
    return step.replace(obs=step.obs + tf.cast(step.action, tf.float32)[..., None])


def shifted(steps):
    return steps.replace(obs=steps.obs + steps.action[..., None].astype(np.float32))


def step_spec(zoo, *batch):
    return zoo.Step.Spec(ArraySpec([*batch, 3]), ArraySpec(batch, np.int64), "cartpole")


def every_kind(zoo, m):
    return [
        samples.tree(zoo),
        zoo.Chain(vector(), zoo.Chain(vector(2))),
        zoo.Settings(vector()),
        zoo.Child(vector()),
        zoo.Holder(extgen.AnonymousRecord(x=vector(), n=(1, b"\xff", 2**70))),
        zoo.Numbers(vector(), math.nan, by_number={2: vector(), 0.5: vector(3)}),
        zoo.Tagged(vector(), ("extgen.shell:[]", "extgen.static:1", np.dtype("f2"))),
        zoo.Bounded(zoo.Interval(vector(), vector(2), False)),
        zoo.Wide([1], labels=["één"]),
        m.State({"w": [vector(), None], "m": Moments(vector(), samples.masked(zoo))}),
        corpus(m),
        m.Photo(1, {"file": "a.png"}),
        m.Photo([1, 2], [["a", 1.5]] * 2),
    ]


def test_a_twin_has_the_records_fields(zoo):
    twin = to_extension_type(samples.tree(zoo))
    assert isinstance(twin, tf.experimental.ExtensionType)
    assert type(twin) is to_extension_type(zoo.Tree)
    assert (twin.inner.name, twin.counted[0], twin.scale) == ("m", 7, 1.5)
    assert twin.extra is twin.sparse["gone"] is None
    assert_array_equal(twin.table["b"], vector(5))


def test_every_kind_of_field_goes_through_a_saved_model(zoo, m, tmp_path):
    records, module = every_kind(zoo, m), tf.Module()
    module.echoes = [function(lambda r: r, [extgen.spec_of(r)]) for r in records]
    tf.saved_model.save(module, tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    for record, *echoes in zip(records, module.echoes, loaded.echoes, strict=True):
        for echo in echoes:
            for given in (record, to_extension_type(record)):
                assert from_extension_type(echo(given)) == record


SERVE = """
import json, sys
sys.modules["extgen"] = None
import tensorflow as tf

loaded = tf.saved_model.load(sys.argv[1])
tensors = [tf.ones((2, 3)), tf.constant([1, 2], tf.int64), tf.constant([2.0, 3.0])]
pair = tf.nest.pack_sequence_as(loaded.weigh.input_signature[0], tensors, True)
result = loaded.weigh(pair)
flat = loaded.signatures["serving_default"]
by_name = flat(**dict(zip(["pair", "pair_1", "pair_2"], tensors)))["output_0"]
print(json.dumps([result.env, result.obs.numpy().tolist(), by_name.obs.numpy().tolist()]))
"""


def test_a_saved_model_serves_without_extgen(zoo, tmp_path):
    def weigh(pair):
        step = shift(pair.step)
        return step.replace(
            obs=step.obs * pair.weight[:, None] * module.gain, env="out"
        )

    module = tf.Module()
    module.gain = tf.Variable(10.0)
    spec = zoo.Pair.Spec(step_spec(zoo, None), ArraySpec([None]))
    module.weigh = function(weigh, [spec])
    tf.saved_model.save(module, tmp_path, signatures=module.weigh)
    command = [sys.executable, "-c", SERVE, tmp_path]
    served = subprocess.run(command, capture_output=True, text=True)
    assert served.returncode == 0, served.stderr
    expected = [[40] * 3, [90] * 3]
    assert json.loads(served.stdout) == ["out", expected, expected]


def test_function_traces_once_converts_control_flow_and_keeps_to_its_signature(zoo):
    def shift_if(step, flag):
        if flag:
            step = shift(step)
        return {"step": step}

    traced = function(shift_if, [step_spec(zoo, None), ArraySpec([], bool)])
    for count in (2, 5):
        steps = samples.steps(zoo, count)
        assert from_extension_type(traced(steps, True)) == {"step": shifted(steps)}
        assert from_extension_type(traced(flag=False, step=steps)["step"]) == steps
    assert traced.experimental_get_tracing_count() == 1
    for wrong in (steps.replace(env="other"), steps.replace(obs=steps.obs[:, :2])):
        with pytest.raises(TypeError, match="Binding inputs"):
            traced(wrong, True)
    with pytest.raises(TypeError, match="a list with a spec for each argument"):
        function(shift, step_spec(zoo))


def test_values_for_each_sample_stay_with_their_rows_or_are_refused(m):
    def rows(photos):
        twins = tf.data.Dataset.from_tensor_slices(to_extension_type(photos))
        return [from_extension_type(twin) for twin in twins]

    alike, echo = m.Photo([1, 2]), function(
        lambda p: p, [extgen.spec_of(m.Photo(0)).batch(None)]
    )
    assert from_extension_type(echo(alike)) == alike
    assert rows(alike) == list(alike)
    with pytest.raises(TypeError, match="Binding inputs"):
        echo(m.Photo([1, 2], ["a", "b"]))
    for row in rows(m.Photo([1, 2], ["a", "b"])):
        with pytest.raises(extgen.ShapeError, match=r"Photo.note: its values differ"):
            _ = row.note


def test_a_number_in_a_dynamic_field_fits_its_spec(m):
    state = m.State({"step": 2**40, "rate": 0.1})
    tree = function(lambda state: state, [extgen.spec_of(state)])(state).tree
    assert (int(tree["step"]), float(tree["rate"])) == (2**40, 0.1)


def test_another_extension_type_becomes_a_checked_record(zoo):
    class Theirs(tf.experimental.ExtensionType):
        values: tf.Tensor
        mask: tf.Tensor
        name: str = "m"

    class Outer(tf.experimental.ExtensionType):
        inner: Theirs

    theirs = Theirs(vector(), [True, False, True])
    assert from_extension_type(theirs).name == "m"
    assert from_extension_type(Outer(theirs), zoo.Fitted).inner == samples.masked(zoo)
    with pytest.raises(extgen.ShapeError, match=r"Masked.mask"):
        from_extension_type(Theirs(vector(), [True]), zoo.Masked)


def test_what_has_no_twin_is_refused_with_its_place(zoo, m):
    dates = np.array(["2020-01-01"], "M8[D]")
    for value, message in [
        (3, "takes a record"),
        (zoo.Wide([1], anything=dates), "Wide.anything: TensorFlow has no tensor"),
        (zoo.Tagged(vector(), samples.Box(1)), "Tagged.tag"),
        (m.State([[[[[[[vector()]]]]]]]), r"State.tree\[0\].*at most 6 levels"),
        (extgen.pack(samples.masked(zoo)), "unpack first"),
    ]:
        with pytest.raises(TypeError, match=message):
            to_extension_type(value)


def test_from_generator_and_dataset_save(zoo, tmp_path):
    steps = samples.steps(zoo)
    dataset = tf.data.Dataset.from_generator(
        lambda: map(to_extension_type, steps),
        output_signature=to_extension_type(step_spec(zoo)),
    )
    dataset.save(str(tmp_path))
    loaded = tf.data.Dataset.load(str(tmp_path))
    assert list(loaded.map(from_extension_type).batch(4)) == [steps]
    assert list(loaded.batch(4).map(from_extension_type)) == [steps]
    records = tf.data.Dataset.from_tensor_slices(steps)
    assert to_extension_type(records.element_spec) == dataset.element_spec


def through_twins(twin):
    return to_extension_type(shift(from_extension_type(twin)))


def test_vectorized_map(zoo):
    steps = samples.steps(zoo)
    result = tf.vectorized_map(through_twins, to_extension_type(steps))
    assert from_extension_type(result) == shifted(steps)


def test_py_function(zoo):
    spec = to_extension_type(step_spec(zoo, None))
    call = tf.function(lambda twin: tf.py_function(through_twins, [twin], spec))
    steps = samples.steps(zoo)
    assert from_extension_type(call(to_extension_type(steps))) == shifted(steps)


def test_dispatch_for_api(unused_zoo):
    @tf.experimental.dispatch_for_api(tf.abs, {"x": to_extension_type(unused_zoo.Step)})
    def absolute(x, name=None):
        step = from_extension_type(x)
        return step.replace(obs=tf.abs(step.obs))

    steps = samples.steps(unused_zoo)
    assert tf.abs(to_extension_type(steps.replace(obs=-steps.obs))) == steps


def test_ragged_and_sparse_fields_are_checked_and_compared(m):
    assert corpus(m) == corpus(m).validate() == pickle.loads(pickle.dumps(corpus(m)))
    assert text(m) != text(m, [[[1, 2], [3]], [], [[4, 5, 6]]])
    assert text(m) != text(m).replace(counts=text(m).counts * 2)
    assert on_host(text(m)).words.to_list() == WORDS
    with pytest.raises(
        extgen.FieldTypeError, match=r"Text.words: expected RaggedTensor"
    ):
        text(m).replace(words=tf.ones(3))
    with pytest.raises(ValueError, match="use tf"):
        extgen.nest.map_structure(lambda leaf: leaf * 2, text(m))
    with pytest.raises(extgen.FieldTypeError, match=r"Batched.words.*no batch shape"):
        m.Batched([1, 2, 3], text(m).words)


def test_by_itself_a_ragged_tensor_stays_a_leaf(m):
    words = text(m).words
    for flatten in (extgen.nest.flatten, keras.tree.flatten):
        assert flatten([words])[0] is words


def test_ragged_and_sparse_specs(m):
    def spec(dtype=tf.int32, width=2):
        words = tf.RaggedTensorSpec([None, None, None], dtype)
        counts = tf.SparseTensorSpec([None, width])
        return m.Text.Spec(words, counts, ArraySpec([None], np.int32))

    assert extgen.spec_of(text(m)).is_subtype_of(spec())
    assert not spec(dtype=tf.int64).is_compatible_with(text(m))
    assert not spec(width=3).is_compatible_with(text(m))
    assert extgen.spec_from_json(extgen.spec_to_json(spec())) == spec()
    assert to_extension_type(spec()).counts == tf.SparseTensorSpec([None, 2])
    total = function(lambda text: tf.reduce_sum(text.words), [spec()])
    assert [int(total(text(m, words))) for words in (WORDS, [[[5, 6]]])] == [21, 11]


def test_ragged_and_sparse_storage(m):
    loaded = extgen.loads(extgen.dumps(corpus(m)))
    assert loaded == corpus(m)
    assert loaded.text.words.to_list() == WORDS
    assert loaded.parts["a"][2].shape.as_list() == [1, 2, None]
    assert_array_equal(tf.sparse.to_dense(loaded.spare), COUNTS)


def test_ragged_and_sparse_in_a_function(m):
    @tf.function
    def double(corpus):
        text = corpus.text
        return corpus.replace(text=text.replace(words=text.words * 2))

    expected = corpus(m).replace(text=text(m).replace(words=text(m).words * 2))
    assert double(corpus(m)) == double(corpus(m)) == expected
    assert double.experimental_get_tracing_count() == 1
    anonymous = extgen.AnonymousRecord(words=(text(m).words, 1))
    assert tf.function(lambda record: record)(anonymous) == anonymous


def test_ragged_and_sparse_in_a_dataset(m):
    rows = tf.data.Dataset.from_tensor_slices(text(m))
    assert [row.words.to_list() for row in rows] == WORDS
    assert list(rows.map(lambda row: row.validate()).batch(3)) == [text(m)]
    assert list(tf.data.Dataset.from_tensors(corpus(m))) == [corpus(m)]
    flat = m.Rows(tf.ragged.constant([[1], [2, 3]]))
    dense_rows = tf.data.Dataset.from_tensor_slices(flat).map(lambda r: r.validate())
    assert list(dense_rows.ragged_batch(2)) == [flat]


def test_a_users_own_registration_wins_and_neither_misreads_the_other(m, monkeypatch):
    record = m.Rows(tf.ragged.constant([[1], [2, 3]]))
    ours = extgen.dumps(record)
    tables = [registry.composites, registry.built_in, registry._composite_names]
    before = [dict(table) for table in tables]
    monkeypatch.setattr(registry, "class_listeners", [])
    monkeypatch.setattr(registry, "_entries", dict(registry._entries))
    try:
        extgen.register_composite(
            tf.RaggedTensor,
            lambda rows: ([rows.row_lengths(), rows.values], None),
            lambda _, leaves: tf.RaggedTensor.from_row_lengths(*leaves[::-1]),
            name="mine.RaggedTensor",
        )
        assert tf.nest.flatten(record)[0].numpy().tolist() == [1, 2]
        theirs = extgen.dumps(record)
        assert extgen.loads(ours) == extgen.loads(theirs) == record
    finally:
        for table, entries in zip(tables, before, strict=True):
            table.update(entries)
    with pytest.raises((TypeError, ValueError), match="register them first"):
        extgen.loads(theirs)


def test_an_iterator_is_an_argument_of_a_function(zoo):
    @tf.function
    def take(iterator):
        return shift(next(iterator)[0])

    for env in ("a", "b", "a"):
        steps = samples.steps(zoo).replace(env=env)
        dataset = tf.data.Dataset.from_tensor_slices((steps, steps.action))
        iterator = iter(traceable(dataset.map(lambda *pair: pair)).batch(2).prefetch(1))
        assert [take(iterator), take(iterator)] == [
            shifted(steps[:2]),
            shifted(steps[2:]),
        ]
    assert take.experimental_get_tracing_count() == 2


@keras.saving.register_keras_serializable("tests")
class Regress(keras.Model):
    def __init__(self, **options):
        super().__init__(**options)
        self.dense = keras.layers.Dense(1, kernel_initializer="zeros")

    def call(self, pair):
        return self.dense(pair.step.obs) * pair.weight[:, None]

    def build_from_config(self, config):
        super().build_from_config(keras.saving.deserialize_keras_object(config))


def pairs(zoo):
    obs = np.random.default_rng(0).normal(size=(24, 2))
    return zoo.Pair(zoo.Step(obs, np.zeros(24, int)), np.ones(24)), obs @ [2, -1]


def fitted(x, y=None, steps_per_execution=1, **options):
    model = Regress()
    model.compile("sgd", "mse", steps_per_execution=steps_per_execution)
    model.fit(x, y, epochs=2, shuffle=False, verbose=0, **options)
    return model


def test_steps_per_execution_trains_to_the_same_weights(zoo):
    x, y = pairs(zoo)
    expected = fitted(x, y, batch_size=4)
    assert expected.dense.kernel[0, 0] > 0.1
    dataset = traceable(tf.data.Dataset.from_tensor_slices((x, y)).batch(4))
    for model in (fitted(x, y, 4, batch_size=4), fitted(dataset, None, 4)):
        assert_allclose(model.dense.kernel, expected.dense.kernel, rtol=1e-5)
    assert_allclose(model.predict(x, 4, verbose=0), expected(x), rtol=1e-4)


def test_a_model_that_takes_a_record_is_saved_and_loaded(zoo, tmp_path):
    x, y = pairs(zoo)
    checkpoint = keras.callbacks.ModelCheckpoint(tmp_path / "checkpoint.keras")
    model = fitted(x, y, callbacks=[checkpoint])
    model.save(tmp_path / "saved.keras")
    assert np.any(model(x))
    for name in ("checkpoint.keras", "saved.keras"):
        assert_array_equal(keras.saving.load_model(tmp_path / name)(x), model(x))


def test_a_keras_model_goes_into_a_saved_model(zoo, tmp_path):
    x, y = pairs(zoo)
    archive, model = keras.export.ExportArchive(), fitted(x, y)
    archive.track(model)
    spec = extgen.spec_of(x[0]).batch(None)
    archive.add_endpoint("serve", function(lambda pair: model(pair), [spec]))
    archive.write_out(str(tmp_path), verbose=False)
    loaded = tf.saved_model.load(tmp_path)
    assert_allclose(loaded.serve(x), model(x), rtol=1e-5)


def test_keras_saves_an_anonymous_record_and_hides_none_of_its_fields():
    shapes = extgen.AnonymousRecord(x=(None, 2), n=1)
    config = keras.saving.serialize_keras_object(shapes)
    assert keras.saving.deserialize_keras_object(config) == shapes
    record = extgen.AnonymousRecord(get_config=1, from_config=2)
    assert (record.get_config, record.from_config) == (1, 2)


def test_a_functional_model_is_saved_with_a_warning_of_how_to_load_it(zoo, tmp_path):
    steps = samples.steps(zoo)

    def make():
        inputs = keras.tree.map_structure(
            lambda leaf: keras.Input(leaf.shape[1:], dtype=leaf.dtype.name), steps
        )
        return keras.Model(inputs, keras.layers.Dense(2)(inputs.obs))

    model, again = make(), make()
    with pytest.warns(UserWarning, match="call load_weights"):
        model.save(tmp_path / "model.keras")
    again.load_weights(tmp_path / "model.keras")
    assert_array_equal(again(steps), model(steps))
