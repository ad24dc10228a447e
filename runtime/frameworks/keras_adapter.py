"""Records as the inputs and outputs of Keras layers."""

import keras

from extgen.runtime.frameworks import optree_adapter
from extgen.runtime.frameworks.layouts import Layout

# Keras hands a layer's inputs to its backend's own transforms.
ALSO_ENABLE = {keras.backend.backend()} & {"jax", "torch"}


def register(cls: type, layout: Layout) -> None:
    """Make the class a node of `keras.tree`, unless it is one."""
    optree_adapter.register(cls, layout, namespace="keras")
