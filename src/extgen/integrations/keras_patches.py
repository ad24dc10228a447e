"""The two changes to Keras, for which it has no hook. Importing this makes them.

Neither touches a call without records. Each has a test that fails when Keras moves.
"""

import copy
import operator
import sys
from typing import Any

import keras
import numpy as np
import optree
from keras.src.trainers.data_adapters.array_data_adapter import ArrayDataAdapter

from extgen.integrations.layouts import OWN_CLASSES
from extgen.runtime.interface import flatten_node, is_node
from extgen.tensorflow import traceable

# Looked up before Keras is changed, so that a version which lacks one is left whole.
_slice_arrays = ArrayDataAdapter.get_tf_dataset
operator.attrgetter("_inputs")(ArrayDataAdapter(np.zeros(1)))
_as_tuples = keras.tree.lists_to_tuples
_flatten = keras.tree.flatten
_pack = keras.tree.pack_sequence_as


def _length(value: Any) -> int:
    return len(flatten_node(value)[0]) if is_node(value) else len(value)


# `Layer.__call__` tests every nested argument with `len(argument) > 0`. A record's only
# length is a known batch size, so that one module gets a `len` that counts its leaves.
vars(sys.modules[keras.layers.Layer.__module__])["len"] = _length


def _slice_records_too(adapter: Any, *args: Any, **kwargs: Any) -> Any:
    """The batches of `fit`, `evaluate` and `predict`, on the TensorFlow backend.

    Keras cuts only the arrays that it finds in tuples, lists and dicts, and would give
    every step a record whole. So it gets the leaves, and each batch is put together.
    """
    if not _holds_records(adapter._inputs):
        return _slice_arrays(adapter, *args, **kwargs)
    structure = _as_tuples(adapter._inputs)
    flat = copy.copy(adapter)
    flat._inputs = tuple(_flatten(structure))
    batches = _slice_arrays(flat, *args, **kwargs)
    return traceable(batches.map(lambda *leaves: _pack(structure, leaves)))


def _holds_records(structure: Any) -> bool:
    """Asks optree, since every `fit` comes through here and `keras.tree` varies."""

    def is_ours(part: Any) -> bool:
        return is_node(part) or type(part) in OWN_CLASSES

    return any(map(is_ours, optree.tree_leaves(structure, is_ours, namespace="keras")))


ArrayDataAdapter.get_tf_dataset = _slice_records_too
