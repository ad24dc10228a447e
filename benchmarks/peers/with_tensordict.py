"""tensordict: tensor classes, given tensors. They cannot hold a tuple of records as data."""

import torch
from tensordict import tensorclass

as_leaf = torch.tensor
stack = torch.stack


@tensorclass(shadow=True)  # `values` is also the name of a method
class Pair:
    values: torch.Tensor
    mask: torch.Tensor


@tensorclass(nocast=True)
class Step:
    obs: torch.Tensor
    action: torch.Tensor
    reward: torch.Tensor
    next_obs: torch.Tensor
    weights: torch.Tensor
    index: int
    env: str
