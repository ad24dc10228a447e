"""Calibrate one image against another, with records from two modules of a package."""

import numpy as np
from sky.images import Image
from sky.stars import Star

import extgen

reference = Image(np.arange(1, 17).reshape(4, 4))
guides = [Star([0, 1], reference), Star([3, 2], reference)]
tonight = Image(reference.pixels * 1.5, guides)
print("gain:", tonight.gain())

try:
    Star([0.5, 1.0])
except extgen.FieldTypeError as error:
    print("refused:", error)
