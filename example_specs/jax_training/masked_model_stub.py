"""A linear model over readings of which some are missing."""

from typing import Annotated

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from extgen import RecordStub, Shape, is_traced


class Masked(RecordStub, name="masked_model.Masked", batchable=True):
    """One reading from each sensor."""

    values: Annotated[NDArray[np.float32], Shape("sensors")]
    mask: Annotated[NDArray[np.bool_], Shape("sensors")]
    """False where the sensor was down. The value there means nothing, and may be NaN."""

    def __validate__(self) -> None:
        # This runs inside jax.jit too, where values cannot be read.
        if not is_traced(self) and not np.isfinite(self.values[self.mask]).all():
            raise ValueError("a reading is NaN or infinite; set its mask to False")


class Example(RecordStub, name="masked_model.Example", batchable=True):
    """Readings, and the number to predict from them."""

    readings: Masked
    target: Annotated[NDArray[np.float32], Shape()]


class Model(RecordStub, name="masked_model.Model"):
    """The parameters. Gradients and the optimiser's moments are Models too."""

    weights: Annotated[jax.Array, np.float32, Shape("sensors")]
    fill: Annotated[jax.Array, np.float32, Shape("sensors")]
    """What stands in for each sensor while it is down."""
    bias: Annotated[jax.Array, np.float32, Shape()]

    def predict(self, readings: Masked) -> jax.Array:
        """The prediction for one example, or for each of a batch."""
        filled = jnp.where(readings.mask, readings.values, self.fill)
        return filled @ self.weights + self.bias
