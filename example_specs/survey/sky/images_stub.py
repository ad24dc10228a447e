"""Images of the sky, with the stars that they are calibrated on."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from extgen import RecordStub, Shape

from .stars_stub import Star


class Image(RecordStub, name="sky.Image"):
    pixels: Annotated[NDArray[np.float32], Shape(None, None)]
    guide_stars: tuple[Star, ...] = ()

    def gain(self) -> float:
        """How much brighter the guide stars are here than where they were found."""
        ratios = [
            star.brightness(self) / star.brightness(star.found_in)
            for star in self.guide_stars
            if star.found_in is not None
        ]
        return float(np.median(ratios)) if ratios else 1.0
