"""Records in JAX, PyTorch, TensorFlow, Keras, optree and Dask.

No module here imports a framework until the user asks for that one.
"""
