"""Tells whether a framework is tracing a tensor, importing no framework."""

import sys
from typing import Any

import numpy as np

from extgen.runtime.base.tensors import framework_of


def is_tracer(value: Any) -> bool:
    """Whether it is a tensor whose values Python cannot read."""
    framework = framework_of(value)
    if framework is None:
        return False
    module = sys.modules[framework]
    if framework == "jax":
        return isinstance(value, module.core.Tracer)
    if framework == "tensorflow":
        if isinstance(value, module.Variable):  # a graph must read it on each call
            return not module.executing_eagerly()
        return bool(module.is_symbolic_tensor(value))
    return bool(
        module.compiler.is_compiling()  # which covers `torch.export`
        or value.is_meta
        or isinstance(value, module._subclasses.FakeTensor)
        or module._C._functorch.is_functorch_wrapped_tensor(value)
    )


def is_tracing(framework: str) -> bool:
    """Whether all that the framework computes now is traced, whatever goes in."""
    module: Any = sys.modules.get(framework)
    if module is None:
        return False
    if (
        framework == "jax"
    ):  # under `jit` even an operation without inputs gives a tracer
        return is_tracer(module.lax.iota(np.int32, 0))
    if framework == "tensorflow":
        return not module.executing_eagerly()
    return bool(module.compiler.is_compiling())
