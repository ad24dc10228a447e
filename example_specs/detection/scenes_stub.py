"""Images with any number of labelled boxes, and what a model makes of them."""

from typing import Annotated, Generic

import numpy as np
import torch

from extgen import ArrayT, Encoded, PerSample, RecordStub, Shape

PADDING = -100  # the label that `cross_entropy` skips


class Scene(RecordStub, Generic[ArrayT], name="scenes.Scene", batchable=True):
    """One image and its objects, or a padded batch of them, in NumPy or in PyTorch."""

    image: Annotated[ArrayT, np.uint8, Shape("height", "width", 3), Encoded("png")]
    boxes: Annotated[ArrayT, np.float32, Shape("objects", 4)]
    """Left, top, right and bottom, in pixels."""
    labels: Annotated[ArrayT, np.int64, Shape("objects")]
    file: PerSample[str]
    id: PerSample[int]

    @property
    def centres(self) -> ArrayT:
        """The x and y of each box's centre."""
        centres: ArrayT = (self.boxes[..., :2] + self.boxes[..., 2:]) / 2
        return centres


class Prediction(RecordStub, name="scenes.Prediction", batchable=True):
    """A score for each box and colour."""

    logits: Annotated[torch.Tensor, np.floating, Shape("objects", 3)]
    id: PerSample[int]
    """The scene's."""
