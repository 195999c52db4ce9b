"""The JAX side of job_peer.py: trains one network at a time, in a pinned process.

One network per call is as fast on a core as a batch of them, and needs one compilation per loss.
Mixtures are padded to the largest number of components for the same reason.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from synthetic_problem import LOG_ROOT_2PI, Array, Layers, forward

MAX_COMPONENTS = 8
BATCH_SIZE = 256
SD_FLOOR = 0.01


@dataclass(frozen=True)
class TrainingState:
    """A network and its training settings. `loss` is "likelihood", "reverse KL" or "start"."""

    layers: Layers
    loss: str
    components: int
    learning_rate: float
    weight_decay: float = 0


def unpack_mixture(
    ops: Any, outputs: Array, action_count: int, active_count: Array
) -> tuple[Array, Array, Array]:
    """Means and log sds [K, A, rows] and log weights [K, rows], from `outputs` [rows, outputs]."""
    component_count = outputs.shape[1] // (2 * action_count + 1)
    means, raw_sds = outputs.T[: 2 * component_count * action_count].reshape(
        2, component_count, action_count, -1
    )
    logits = ops.where(
        ops.arange(component_count)[:, None] < active_count, outputs.T[-component_count:], -1e9
    )
    return means, ops.log(ops.exp(raw_sds) + SD_FLOOR), logits - compute_log_sum_exp(ops, logits)


def compute_log_sum_exp(ops: Any, terms: Array) -> Array:
    maximum = terms.max(0)
    if ops is not np:
        from jax.lax import stop_gradient

        maximum = stop_gradient(maximum)
    return maximum + ops.log(ops.exp(terms - maximum).sum(0))


def log_prob(ops: Any, q: tuple[Array, Array, Array], x: Array) -> Array:
    """[S, rows] for `x` [S, A, rows]."""
    means, log_sds, log_weights = (part[:, None] for part in q)
    z = (x - means) * ops.exp(-log_sds)
    return compute_log_sum_exp(ops, log_weights - (0.5 * z * z + log_sds + LOG_ROOT_2PI).sum(2))


def estimate_component_kl(
    ops: Any, q: tuple[Array, ...], target: Array, noise: Array, stop_gradient: Any
) -> Array:
    """[K, rows]: a one-sample estimate of each component's KL from `target` [rows, parameters]."""
    means, log_sds, _ = q
    x = means + ops.exp(log_sds) * noise
    z = (x - stop_gradient(means)) * ops.exp(-stop_gradient(log_sds))
    log_q = -(0.5 * z * z + stop_gradient(log_sds) + LOG_ROOT_2PI).sum(1)
    component_count, action_count = target.shape[1] // (2 * means.shape[1] + 1), means.shape[1]
    p_means, p_log_sds = target.T[:-component_count].reshape(2, component_count, action_count, -1)
    return log_q - log_prob(ops, (p_means, p_log_sds, target.T[-component_count:]), x)


@cache
def make_trainer(loss: str, action_count: int) -> Callable[..., Layers]:
    """One compiled loop for any number of steps, with policyfit's schedule and gradient."""
    import jax
    import jax.numpy as jnp
    import optax
    from jax.lax import stop_gradient

    def compute_loss(
        layers: Layers, observations: Array, targets: Array, active_count: Array, key: Array
    ) -> Array:
        outputs = forward(jnp, layers, observations)
        means, log_sds, log_weights = unpack_mixture(jnp, outputs, action_count, active_count)
        if loss == "start":
            return jnp.abs(jnp.concatenate([means[0], log_sds[0]]) - targets.T).mean()
        variances = jnp.exp(2 * log_sds)
        gradient_scale = stop_gradient(
            variances / (jnp.exp(log_weights)[:, None] * variances).sum(0).mean(1)[:, None]
        )
        q = (
            stop_gradient(means) + gradient_scale * (means - stop_gradient(means)),
            log_sds,
            log_weights,
        )
        if loss == "likelihood":
            return -log_prob(jnp, q, targets.T[None]).mean()
        component_kl = estimate_component_kl(
            jnp, q, targets, jax.random.normal(key, means.shape), stop_gradient
        )
        if len(component_kl) == 1:
            return component_kl.mean()
        cross_entropy = -jax.nn.softmax(-stop_gradient(component_kl), 0) * log_weights
        return ((jnp.exp(log_weights) + 0.01) * component_kl + cross_entropy).sum(0).mean()

    def run_training(
        layers: Layers, observations: Array, targets: Array, row_indices: Array, settings: Array
    ) -> Layers:
        row_count, active_count, steps, seed = settings[:4].astype("int32")
        peak_rate, decay = settings[4:]
        optimiser = optax.scale_by_adam(b2=0.99)

        def train_step(i: Array, state: tuple[Layers, Any]) -> tuple[Layers, Any]:
            layers, moments = state
            row_key, noise_key = jax.random.split(jax.random.fold_in(jax.random.key(seed), i))
            batch_indices = row_indices[
                jax.random.bits(row_key, (BATCH_SIZE,)) % row_count.astype("uint32")
            ]
            gradient = jax.grad(compute_loss)(
                layers, observations[batch_indices], targets[batch_indices], active_count, noise_key
            )
            updates, moments = optimiser.update(gradient, moments)
            step_rate = (
                peak_rate
                * jnp.minimum(1, 20 * (i + 1) / steps)
                * (1 + jnp.cos(jnp.pi * i / steps))
                / 2
            )
            return [
                (
                    (weights - step_rate * weight_update) * jnp.exp(-step_rate * decay),
                    biases - step_rate * bias_update,
                )
                for (weights, biases), (weight_update, bias_update) in zip(
                    layers, updates, strict=True
                )
            ], moments

        trained: Layers = jax.lax.fori_loop(0, steps, train_step, (layers, optimiser.init(layers)))[
            0
        ]
        return trained

    compiled: Callable[..., Layers] = jax.jit(run_training)
    return compiled


def initialise_worker(core_queue: Any) -> None:
    """Pins the process to a core from the queue, and imports JAX while the log is read."""
    os.sched_setaffinity(0, {core_queue.get()})
    import optax  # noqa: F401


def train_network(
    state: TrainingState,
    action_count: int,
    observations: Array,
    targets: Array,
    row_indices: Array,
    steps: int,
    seed: int,
) -> Layers:
    """Trains on the rows `row_indices` of `observations` and `targets`."""
    settings = [
        len(row_indices),
        state.components,
        steps,
        seed,
        state.learning_rate,
        state.weight_decay,
    ]
    layers = make_trainer(state.loss, action_count)(
        state.layers,
        observations,
        targets,
        np.resize(row_indices, len(observations)),
        np.array(settings, np.float32),
    )
    return [(np.asarray(weights), np.asarray(biases)) for weights, biases in layers]
