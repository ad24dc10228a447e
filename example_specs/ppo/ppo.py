"""Proximal policy optimisation. One update, from rollout to last epoch, is one function."""

import cartpole
import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from agent import Sample, TrainState, Transition

from extgen import reshape

UPDATES = 40
ENVS, HORIZON = 16, 128
EPOCHS, MINIBATCHES = 4, 8
DISCOUNT, GAE_LAMBDA = 0.98, 0.9
CLIP, VALUE_WEIGHT, ENTROPY_WEIGHT = 0.2, 0.02, 0.01

Info = dict[str, jax.Array]


class ActorCritic(nn.Module):
    """Gives each action's log probability, and the state's value."""

    @nn.compact
    def __call__(self, obs: jax.Array) -> tuple[jax.Array, jax.Array]:
        logits = nn.Dense(2)(nn.tanh(nn.Dense(64)(obs)))
        value = nn.Dense(1)(nn.tanh(nn.Dense(64)(obs)))
        return nn.log_softmax(logits), value[..., 0] / (1 - DISCOUNT)


def initial_state(key: jax.Array) -> TrainState:
    """An untrained agent, and its environments."""
    key, network_key, env_key = jax.random.split(key, 3)
    envs = jax.vmap(cartpole.reset)(jax.random.split(env_key, ENVS))
    network = ActorCritic()
    params = network.init(network_key, envs.physics)
    schedule = optax.linear_schedule(5e-3, 0.0, UPDATES * EPOCHS * MINIBATCHES)
    optimizer = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(schedule))
    # With the keys that an update gives, or the second update would compile again.
    info = {name: jnp.zeros(()) for name in ("loss", "entropy", "falls")}
    return TrainState(
        network.apply, optimizer, params, optimizer.init(params), envs, key, info=info
    )


def act(state: TrainState, key: jax.Array) -> tuple[TrainState, Transition]:
    """Take one step in every environment."""
    action_key, env_key = jax.random.split(key)
    obs = state.envs.physics
    log_probs, value = state.apply_fn(state.params, obs)
    action = jax.random.categorical(action_key, log_probs)
    env_keys = jax.random.split(env_key, ENVS)
    envs, reward, done, info = jax.vmap(cartpole.step)(state.envs, action, env_keys)
    log_prob = of_action(log_probs, action)
    transition = Transition(obs, action, log_prob, value, reward, done, info)
    return state.replace(envs=envs), transition


def of_action(log_probs: jax.Array, action: jax.Array) -> jax.Array:
    """The log probability of the action that was taken."""
    return jnp.take_along_axis(log_probs, action[..., None], axis=-1)[..., 0]


def with_advantages(rollout: Transition, last_value: jax.Array) -> Sample:
    """Generalised advantage estimation, from the last step back to the first."""

    def look_back(
        later: tuple[jax.Array, jax.Array], now: Transition
    ) -> tuple[tuple[jax.Array, jax.Array], Sample]:
        next_value, next_advantage = later
        discount = jnp.where(now.done, 0.0, DISCOUNT)
        surprise = now.reward + discount * next_value - now.value
        advantage = surprise + discount * GAE_LAMBDA * next_advantage
        return (now.value, advantage), Sample(now, advantage)

    end = last_value, jnp.zeros_like(last_value)
    return jax.lax.scan(look_back, end, rollout, reverse=True)[1]


def learn(state: TrainState, batch: Sample) -> tuple[TrainState, Info]:
    """Take one gradient step on the clipped objective."""
    old = batch.transition
    advantage = jax.nn.standardize(batch.advantage)

    def objective(params: optax.Params) -> tuple[jax.Array, Info]:
        log_probs, value = state.apply_fn(params, old.obs)
        ratio = jnp.exp(of_action(log_probs, old.action) - old.log_prob)
        clipped = jnp.clip(ratio, 1 - CLIP, 1 + CLIP)
        gain = jnp.minimum(ratio * advantage, clipped * advantage).mean()
        value_error = jnp.mean((old.value + batch.advantage - value) ** 2)
        entropy = -(jnp.exp(log_probs) * log_probs).sum(-1).mean()
        loss = VALUE_WEIGHT * value_error - gain - ENTROPY_WEIGHT * entropy
        return loss, {"loss": loss, "entropy": entropy}

    gradient, info = jax.grad(objective, has_aux=True)(state.params)
    updates, opt_state = state.optimizer.update(gradient, state.opt_state)
    params = optax.apply_updates(state.params, updates)
    return state.replace(params=params, opt_state=opt_state, step=state.step + 1), info


def update(state: TrainState) -> TrainState:
    """Collect a rollout, and learn from it for a few epochs."""
    key, act_key, shuffle_key = jax.random.split(state.key, 3)
    state, rollout = jax.lax.scan(act, state, jax.random.split(act_key, HORIZON))
    _, last_value = state.apply_fn(state.params, state.envs.physics)
    samples = reshape(with_advantages(rollout, last_value), (-1,))

    def epoch(state: TrainState, key: jax.Array) -> tuple[TrainState, Info]:
        shuffled = samples[jax.random.permutation(key, len(samples))]
        return jax.lax.scan(learn, state, reshape(shuffled, (MINIBATCHES, -1)))

    state, infos = jax.lax.scan(epoch, state, jax.random.split(shuffle_key, EPOCHS))
    info = jax.tree.map(jnp.mean, infos)
    info["falls"] = rollout.info["fell"].sum(dtype=jnp.float32)
    return state.replace(key=key, info=info)
