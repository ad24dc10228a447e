import contextlib
import os
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras.src.trainers.data_adapters.array_data_adapter import ArrayDataAdapter
from numpy.testing import assert_array_equal

import extgen
from extgen import AnonymousRecord, to_framework
from extgen.integrations import keras_patches
from tests.frameworks import zoo_samples as samples

extgen.enable("keras")


class Double(keras.layers.Layer):
    def call(self, record):
        return keras.tree.map_structure(samples.doubled, record).validate()


def test_a_layer_takes_and_returns_a_record(zoo):
    tree = to_framework(samples.tree(zoo), "tensorflow")
    for call in (Double(), tf.function(Double())):
        assert to_framework(call(tree), "numpy") == samples.doubled_tree(zoo)


def test_a_functional_model(zoo):
    steps = samples.steps(zoo)
    inputs = keras.tree.map_structure(
        lambda leaf: keras.Input(leaf.shape[1:], dtype=leaf.dtype.name), steps
    )
    model = keras.Model(inputs, keras.layers.Rescaling(2.0)(inputs.obs))
    assert_array_equal(model(to_framework(steps, "tensorflow")), steps.obs * 2)


class Echo(keras.Model):
    def call(self, inputs):
        return inputs


@pytest.mark.parametrize("wrap", [lambda s: s, lambda s: {"a": (s, s.weight)}])
def test_predict_gives_each_row_once(zoo, wrap):
    given = wrap(zoo.Pair(samples.steps(zoo, 7), np.arange(7)))
    predicted = Echo().predict(given, batch_size=3, verbose=0)
    extgen.nest.map_structure(assert_array_equal, predicted, given)


MOVED = "Keras has moved, so integrations/keras_patches.py must follow: "


def test_a_layer_still_needs_the_patch_of_len(monkeypatch):
    def takes_a_record():
        with contextlib.suppress(TypeError):
            return Double()(AnonymousRecord(x=tf.ones(3))).x.shape == (3,)

    assert takes_a_record(), MOVED + "a layer measures its arguments elsewhere"
    monkeypatch.delattr(sys.modules[keras.layers.Layer.__module__], "len")
    assert not takes_a_record(), MOVED + "the patch of len is idle"


def test_batches_still_need_the_patch_of_the_adapter(monkeypatch):
    def rows_predicted():
        record = AnonymousRecord(x=np.ones(3))
        return len(Echo().predict(record, batch_size=2, verbose=0).x)

    assert rows_predicted() == 3, MOVED + "arrays are cut elsewhere"
    monkeypatch.setattr(ArrayDataAdapter, "get_tf_dataset", keras_patches._slice_arrays)
    assert rows_predicted() == 6, MOVED + "the patch of the adapter is idle"


def test_shuffling_keeps_a_records_rows_with_their_targets(zoo):
    class Action(keras.Model):
        def call(self, step):
            return keras.ops.cast(step.action, "float32") * self.scale

    model, steps = Action(), samples.steps(zoo, 10)
    model.scale = model.add_weight(shape=(), initializer="ones")
    model.compile("sgd", "mae")
    history = model.fit(
        steps, steps.action, batch_size=3, validation_split=0.2, verbose=0
    ).history
    assert history == {"loss": [0], "val_loss": [0]}


FIT = """
import extgen, keras, numpy as np, zoo
extgen.enable("keras")

class Regress(keras.Model):
    def __init__(self):
        super().__init__()
        self.dense = keras.layers.Dense(1, kernel_initializer="zeros")

    def call(self, step):
        assert type(step) is zoo.Step
        return self.dense(step.obs)

obs = np.random.default_rng(0).normal(size=(64, 2))
steps = zoo.Step(obs, np.zeros(64, int))
model = Regress()
model.compile(keras.optimizers.SGD(0.2), "mse")
x, y = steps, obs @ [2, -1]
model.fit(x, y, batch_size=16, epochs=20, shuffle=False, verbose=0)
print(model.predict(x, verbose=0)[:, 0].round(4).tolist())
"""


@pytest.mark.parametrize("backend", ["tensorflow", "jax", "torch"])
def test_fit_and_predict_on_each_backend(zoo_folder, backend):
    result = subprocess.run(
        [sys.executable, "-c", FIT],
        cwd=zoo_folder,
        env={**os.environ, "KERAS_BACKEND": backend},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    predicted = np.array(result.stdout.strip("[]\n").split(","), float)
    obs = np.random.default_rng(0).normal(size=(64, 2))
    np.testing.assert_allclose(predicted, obs @ [2, -1], atol=0.01)
