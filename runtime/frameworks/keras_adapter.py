"""Records as the inputs and outputs of Keras layers."""

import sys
from typing import Any

import keras

from extgen.runtime.frameworks import optree_adapter
from extgen.runtime.frameworks.layouts import Layout
from extgen.runtime.structure import flatten_node, is_node

# Keras hands a layer's inputs to its backend's own transforms.
ALSO_ENABLE = {keras.backend.backend()} & {"jax", "torch"}


def register(cls: type, layout: Layout) -> None:
    """Make the class a node of `keras.tree`, unless it is one."""
    optree_adapter.register(cls, layout, namespace="keras")


def _length(value: Any) -> int:
    return len(flatten_node(value)[0]) if is_node(value) else len(value)


# `Layer.__call__` tests every nested argument with `len(argument) > 0`. A record's only
# length is a known batch size, so that one module gets a `len` that counts its leaves.
vars(sys.modules[keras.layers.Layer.__module__])["len"] = _length
