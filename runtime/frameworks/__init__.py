"""Records in JAX, PyTorch, TensorFlow, Keras, optree and Dask. A top layer.

No module here imports a framework until the user asks for that one.
"""

import os

__path__.append(os.path.join(__path__[0], os.pardir, "old_paths", "frameworks"))
