"""Records where TensorFlow takes only its own types: SavedModels, and parts of tf.data."""

from extgen.runtime.frameworks.tensorflow_functions import (
    from_extension_type,
    function,
    to_extension_type,
    traceable,
)

__all__ = ["from_extension_type", "function", "to_extension_type", "traceable"]
