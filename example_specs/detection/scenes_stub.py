"""Images with any number of labelled boxes."""

from typing import Annotated

import numpy as np
import torch
from numpy.typing import NDArray

from extgen import RecordStub, Shape


class Scene(RecordStub, name="scenes.Scene", batchable=True):
    """One image and its objects, or a padded batch of them."""

    image: Annotated[torch.Tensor, np.float32, Shape(3, "height", "width")]
    boxes: Annotated[torch.Tensor, np.float32, Shape("objects", 4)]
    """Left, top, right and bottom, in pixels."""
    labels: Annotated[torch.Tensor, np.int64, Shape("objects")]
    file: Annotated[NDArray[np.str_], Shape()]
    """An array, because it differs from sample to sample."""

    @property
    def areas(self) -> torch.Tensor:
        """The area of each box."""
        return (self.boxes[..., 2:] - self.boxes[..., :2]).prod(dim=-1)


class Minibatch(RecordStub, name="scenes.Minibatch"):
    """Padded scenes, and how many of each one's boxes are real."""

    scenes: Annotated[Scene, Shape("size")]
    counts: Annotated[torch.Tensor, np.int64, Shape("size")]

    @property
    def is_real(self) -> torch.Tensor:
        """For each box, whether it is an object and not padding."""
        slots = torch.arange(self.scenes.labels.shape[-1], device=self.counts.device)
        return slots < self.counts[:, None]
