"""Records in JAX, PyTorch, TensorFlow, Keras, optree and Dask.

No module here imports a framework until the user asks for that one.
"""

from extgen.runtime.frameworks.enabling import enable
from extgen.runtime.frameworks.leaf_conversion import to_framework
from extgen.runtime.frameworks.tracing import is_traced

__all__ = ["enable", "is_traced", "to_framework"]
