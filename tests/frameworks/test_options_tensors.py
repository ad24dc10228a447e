"""Options that hold a framework's tensors."""

import json

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import torch

from extgen.options import from_dict, merge_options, to_dict

STUB = """
    import jax
    import torch

    class Weights(OptionsStub):
        tensor: Annotated[torch.Tensor, np.float32] | None = None
        array: jax.Array | None = None
        any: np.ndarray | None = None
"""


def test_tensors_survive_json_and_are_not_shared_by_a_merge(build):
    Weights = build(STUB).Weights
    options = Weights(
        tensor=torch.tensor([0.1, 2]),
        array=jnp.ones(2, jnp.bfloat16),
        any=np.ones(1, ml_dtypes.bfloat16),
    )
    restored = from_dict(Weights, json.loads(json.dumps(to_dict(options))))
    assert restored == options
    assert restored.tensor.dtype == torch.float32
    assert restored.array.dtype == restored.any.dtype == ml_dtypes.bfloat16
    merge_options(options).tensor.zero_()
    assert options.tensor[1] == 2
