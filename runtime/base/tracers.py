"""Tells whether a framework is tracing a tensor, importing no framework."""

from typing import Any

import numpy as np

from extgen.runtime.base.optional import if_imported
from extgen.runtime.base.tensors import framework_of


def is_tracer(value: Any) -> bool:
    """Whether it is a tensor whose values Python cannot read."""
    framework = framework_of(value)
    if framework is None:
        return False
    if framework == "jax":
        return isinstance(value, if_imported("jax", "core.Tracer", ()))
    if framework == "tensorflow":
        if isinstance(value, if_imported(framework, "Variable")):
            return is_tracing(framework)  # a graph must read it on each call
        return _says_so(framework, "is_symbolic_tensor", value)
    return bool(
        is_tracing(framework)
        or value.is_meta
        or isinstance(value, if_imported("torch", "_subclasses.FakeTensor", ()))
        or _says_so("torch", "_C._functorch.is_functorch_wrapped_tensor", value)
    )


def is_tracing(framework: str) -> bool:
    """Whether all that the framework computes now is traced, whatever goes in."""
    if framework == "jax":
        # Under `jit` even an operation without inputs gives a tracer.
        iota = if_imported("jax", "lax.iota")
        return iota is not None and is_tracer(iota(np.int32, 0))
    if framework == "tensorflow":
        is_eager = if_imported(framework, "executing_eagerly")
        return is_eager is not None and not is_eager()
    return _says_so("torch", "compiler.is_compiling")  # which covers `torch.export`


def _says_so(framework: str, function: str, *args: Any) -> bool:
    ask = if_imported(framework, function)
    return ask is not None and bool(ask(*args))
