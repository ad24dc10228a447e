"""The rows of the datasets that the benchmarks time."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from extgen import RecordStub, Shape


class Sample(RecordStub):
    """Any number of labelled boxes, and a file's name."""

    boxes: Annotated[NDArray[np.float32], Shape("n", 4)]
    labels: Annotated[NDArray[np.int64], Shape("n")]
    file: str
