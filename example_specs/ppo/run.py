"""Trains a PPO agent on CartPole. Its flax parameters and optax state are in a record."""

import jax
import ppo

import extgen

extgen.enable("jax")


def main() -> None:
    """Train, and print how often the pole falls."""
    update = jax.jit(ppo.update, donate_argnums=0)
    state = jax.jit(ppo.initial_state)(jax.random.key(0))
    for number in range(1, ppo.UPDATES + 1):
        state = update(state)
        if number == 1 or number % 10 == 0:
            falls = f"{state.info['falls']:.0f} falls in {ppo.ENVS * ppo.HORIZON} moves"
            print(f"step {state.step}: {falls}, entropy {state.info['entropy']:.2f}")


if __name__ == "__main__":
    main()
