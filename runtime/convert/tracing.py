"""Tells whether Python can read an array's values."""

import sys
from typing import Any

import numpy as np

from extgen.runtime.base.tensors import framework_of
from extgen.runtime.base.torch_tracing import is_compiling
from extgen.runtime.tree.depth import refuse_cycle_or_depth
from extgen.runtime.tree.nodes import flatten_node, is_node
from extgen.runtime.tree.table import TREES


def is_traced(value: object) -> bool:
    """Whether a framework is tracing this array, so that `if` cannot test its values.

    For a record or a container: whether it is tracing any array inside. A tensor that
    a compiled function closes over counts too, since all that is computed from it is
    traced, and so does one on PyTorch's meta device.
    """
    try:
        return _is_traced(value)
    except RecursionError:
        refuse_cycle_or_depth(value)
        raise


def _is_traced(value: Any) -> bool:
    framework = framework_of(value)
    if framework == "jax":
        return _jax_is_tracing(value)
    if framework == "torch":
        return _torch_hides_values(value)
    if framework == "tensorflow":
        tf = sys.modules["tensorflow"]
        return bool(not tf.executing_eagerly() or tf.is_symbolic_tensor(value))
    if isinstance(value, (np.ndarray, np.generic)):
        return is_compiling()
    if is_node(value):
        children = flatten_node(value)[0]
    elif (container := TREES.of(value)) is not None:
        children = list(container.split(value)[0])
    else:
        return False
    return any(_is_traced(child) for child in children)


def _jax_is_tracing(array: Any) -> bool:
    jax = sys.modules["jax"]
    tracer = jax.core.Tracer
    # Under `jit` even an operation without inputs gives a tracer.
    return isinstance(array, tracer) or isinstance(jax.lax.iota(np.int32, 0), tracer)


def _torch_hides_values(tensor: Any) -> bool:
    torch = sys.modules["torch"]
    return bool(
        torch.compiler.is_compiling()  # which covers `torch.export`
        or tensor.is_meta
        or isinstance(tensor, torch._subclasses.FakeTensor)
        or torch._C._functorch.is_functorch_wrapped_tensor(tensor)
    )
