"""Trains a model with JAX and optax, on records, and saves it."""

import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from masked_model import Example, Masked, Model

import extgen

extgen.enable("jax")

TRUE_WEIGHTS = np.array([2.0, -1.0, 0.5])
TRUE_MEANS = np.array([1.0, 2.0, -1.5])
OPTIMIZER = optax.adam(optax.cosine_decay_schedule(0.1, decay_steps=1280))

State = tuple[Model, optax.OptState]


def make_examples(count: int, rng: np.random.Generator) -> Example:
    """A batch of examples in which a fifth of the readings are missing."""
    truth = rng.normal(TRUE_MEANS, 0.5, size=(count, len(TRUE_MEANS)))
    mask = rng.random(truth.shape) > 0.2
    readings = Masked(np.where(mask, truth, np.nan), mask)
    return Example(readings, target=truth @ TRUE_WEIGHTS + 3.0)


def loss(model: Model, batch: Example) -> jax.Array:
    """The mean squared error."""
    return jnp.mean((model.predict(batch.readings) - batch.target) ** 2)


def step(state: State, batch: Example) -> tuple[State, jax.Array]:
    """Update the model on one batch."""
    model, moments = state
    error, gradient = jax.value_and_grad(loss)(model, batch)
    updates, moments = OPTIMIZER.update(gradient, moments)
    return (optax.apply_updates(model, updates), moments), error


@jax.jit
def epoch(state: State, batches: Example) -> tuple[State, jax.Array]:
    """Take a step for each row of examples, and give the mean loss."""
    state, errors = jax.lax.scan(step, state, batches)
    return state, errors.mean()


def main() -> None:
    """Train, save, load, and print what was learnt."""
    rng = np.random.default_rng(0)
    examples = make_examples(4096, rng)
    zeros = jnp.zeros(len(TRUE_WEIGHTS))
    model = Model(weights=zeros, fill=zeros, bias=jnp.zeros(()))

    state = (model, OPTIMIZER.init(model))
    for number in range(1, 41):
        shuffled = examples[rng.permutation(len(examples))]
        batches = extgen.to_framework(extgen.reshape(shuffled, (32, 128)), "jax")
        state, error = epoch(state, batches)
        if number == 1 or number % 10 == 0:
            print(f"epoch {number}: loss {error:.2f}")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.safetensors"
        extgen.save(path, state[0])
        model = extgen.load(path, Model)
    assert model == state[0]

    print("weights:", *(f"{weight:.1f}" for weight in model.weights))
    print("fill:", *(f"{value:.1f}" for value in model.fill))


if __name__ == "__main__":
    main()
