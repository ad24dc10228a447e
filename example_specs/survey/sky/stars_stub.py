"""Stars, each of which may name the image that it was found in."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from extgen import RecordStub, Shape

from .images_stub import Image


class Star(RecordStub, name="sky.Star"):
    position: Annotated[NDArray[np.int64], Shape(2)]
    """Row and column, in pixels."""
    found_in: Image | None = None

    def brightness(self, image: Image) -> float:
        """The value of the star's pixel in an image of the same field."""
        row, column = self.position
        return float(image.pixels[row, column])
