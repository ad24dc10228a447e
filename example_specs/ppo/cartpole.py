"""CartPole in JAX: push a cart left or right, to keep the pole on it upright."""

import jax
import jax.numpy as jnp
from agent import CartPole

GRAVITY = 9.8
FORCE = 10.0
POLE_MASS, TOTAL_MASS = 0.1, 1.1
HALF_POLE = 0.5
SECONDS_PER_STEP = 0.02
MAX_POSITION, MAX_ANGLE, MAX_TIME = 2.4, 0.21, 500


def reset(key: jax.Array) -> CartPole:
    """The start of an episode."""
    physics = jax.random.uniform(key, (4,), minval=-0.05, maxval=0.05)
    return CartPole(physics, time=jnp.int32(0))


def step(
    env: CartPole, action: jax.Array, key: jax.Array
) -> tuple[CartPole, jax.Array, jax.Array, dict[str, jax.Array]]:
    """The next state, the reward, whether the episode ended (and began anew), and info."""
    _, speed, angle, spin = env.physics
    sin, cos = jnp.sin(angle), jnp.cos(angle)
    force = jnp.where(action == 1, FORCE, -FORCE)
    push = (force + POLE_MASS * HALF_POLE * spin**2 * sin) / TOTAL_MASS
    inertia = HALF_POLE * (4 / 3 - POLE_MASS * cos**2 / TOTAL_MASS)
    spin_rate = (GRAVITY * sin - cos * push) / inertia
    speed_rate = push - POLE_MASS * HALF_POLE * spin_rate * cos / TOTAL_MASS
    rates = jnp.stack([speed, speed_rate, spin, spin_rate])
    moved = CartPole(env.physics + SECONDS_PER_STEP * rates, env.time + 1)

    position, _, angle, _ = moved.physics
    fell = (abs(position) > MAX_POSITION) | (abs(angle) > MAX_ANGLE)
    done = fell | (moved.time >= MAX_TIME)
    env = jax.lax.cond(done, lambda: reset(key), lambda: moved)
    return env, jnp.where(fell, 0.0, 1.0), done, {"fell": fell}
