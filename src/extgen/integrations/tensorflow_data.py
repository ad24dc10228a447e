"""Datasets of records whose iterators `tf.function` takes."""

import collections
from typing import Any

import tensorflow as tf

from extgen.runtime.interface import Record, describe, map_outermost


def hashable_specs(dataset: Any) -> Any:
    """`traceable`."""
    if not isinstance(dataset, tf.data.Dataset):
        raise TypeError(f"traceable takes a tf.data.Dataset, got {describe(dataset)}")
    specs = map_outermost(_as_named_tuple, dataset.element_spec, "element_spec")
    variant = tf.data.experimental.to_variant(dataset)
    result = tf.data.experimental.from_variant(variant, specs)
    result.extgen_source = dataset  # which owns the functions that the variant calls
    return result


def _as_named_tuple(specs: Any, _: str) -> Any:
    """TensorFlow hashes an iterator's specs only in tuples, lists and dicts.

    So a record's specs go in a named tuple, which gives the record when TensorFlow makes
    another from tensors. Its last item is the mark that tells static values apart.
    """
    if not isinstance(specs, Record):
        return specs
    static, components = specs.__tf_flatten__()
    names = [f"component_{index}" for index in range(len(components))]
    base: Any = collections.namedtuple("RecordSpecs", names)  # type: ignore[misc]

    class RecordSpecs(base):
        __slots__ = ()

        def __new__(cls, *items: Any) -> Any:
            if isinstance(items[0], tf.TypeSpec):
                return tuple.__new__(cls, items)
            return specs.__tf_unflatten__(static, items)

    return tuple.__new__(RecordSpecs, components)
