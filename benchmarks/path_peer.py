"""The path objective of training_benchmark.cpp in optimised JAX.

Every quantity is a separate [policies, batch] array and the horizon is unrolled, which lets XLA
fuse the most operations. As in policyfit, the density at the demonstrated rows is cached.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from synthetic_problem import (
    LEARNING_RATE,
    LOG_ROOT_2PI,
    PEAK,
    PEAK_SD,
    Array,
    Layers,
    compute_log_density,
    forward,
    generate_demonstrations,
    initialise_layers,
)
from workload import Workload

HORIZON, SUPPORT_WEIGHT = 4, 3
STEP_LENGTH, MAX_STEERING = 0.2, 1.2  # In wheelbases per step, and in radians.


def make_density_layers(workload: Workload) -> Layers:
    """A network that outputs the bimodal target's means, log sds and logits at every pose."""
    *hidden, _ = initialise_layers(Workload(policies=1, hidden=workload.hidden, obs=3), 99)
    mixture_parameters = np.array([-PEAK, PEAK, *np.log([PEAK_SD] * 2), 0, 0], np.float32)
    return [(w[0], b[0]) for w, b in hidden] + [
        (np.zeros((workload.hidden[-1], 6), np.float32), mixture_parameters)
    ]


def read_support(file: Path) -> dict[str, Array]:
    """policyfit's mixture over poses, with the component axis before the batch axes."""
    support = {
        key: np.array(values, np.float32)
        for key, values in json.loads(file.read_text())["support"].items()
    }
    log_sds = support["log_sds"].reshape(-1, 3)
    log_peaks = support["log_weights"] - log_sds.sum(1) - 3 * LOG_ROOT_2PI
    return {
        "means": support["means"].reshape(-1, 3).T[..., None, None],
        "inverse_sds": np.exp(-log_sds).T[..., None, None],
        "couplings": support["couplings"].reshape(-1, 3).T[..., None, None],
        "log_peaks": log_peaks[:, None, None],
        "level": support["level"],
    }


def compute_support_deficit(support: dict[str, Array], pose: list[Array]) -> Array:
    errors = [value - mean for value, mean in zip(pose, support["means"], strict=True)]
    couplings = support["couplings"]
    decorrelated = [
        errors[0],
        errors[1] - couplings[0] * errors[0],
        errors[2] - couplings[1] * errors[0] - couplings[2] * errors[1],
    ]
    squares = sum(
        (error * inverse_sd) ** 2
        for error, inverse_sd in zip(decorrelated, support["inverse_sds"], strict=True)
    )
    return jax.nn.relu(support["level"] - jax.nn.logsumexp(support["log_peaks"] - squares / 2, 0))


def advance_pose(pose: list[Array], steering: Array) -> list[Array]:
    x, y, heading = pose
    half_turn = jnp.tan(jnp.clip(steering, -MAX_STEERING, MAX_STEERING)) * STEP_LENGTH / 2
    chord = STEP_LENGTH * jnp.sinc(half_turn / jnp.pi)
    mid_heading = heading + half_turn
    return [
        x + chord * jnp.cos(mid_heading),
        y + chord * jnp.sin(mid_heading),
        mid_heading + half_turn,
    ]


def compute_loss(
    layers: Layers, constants: Any, observations: Array, targets: Array, noise: Array
) -> Array:
    """Summed over policies. `targets` is the cached density, and `noise` has one array per step."""
    density, support = constants
    pose = [observations[..., i] for i in range(3)]
    p = [(targets[..., 0, k], targets[..., 1, k], targets[..., 2, k]) for k in range(2)]
    total = 0.0
    for t in range(HORIZON):
        if t > 0:
            observations = jnp.stack(pose, -1)
            mixture_parameters = forward(jnp, density, observations)
            log_normaliser = (
                jnp.logaddexp(mixture_parameters[..., 4], mixture_parameters[..., 5]) + LOG_ROOT_2PI
            )
            p = [
                (
                    mixture_parameters[..., k],
                    jnp.exp(-mixture_parameters[..., 2 + k]),
                    mixture_parameters[..., 4 + k]
                    - mixture_parameters[..., 2 + k]
                    - log_normaliser,
                )
                for k in range(2)
            ]
        outputs = forward(jnp, layers, observations)
        steering = outputs[..., 0] + jnp.exp(outputs[..., 1]) * noise[t]
        pose = advance_pose(pose, steering)
        entropy = outputs[..., 1] + LOG_ROOT_2PI + 0.5
        total += SUPPORT_WEIGHT * compute_support_deficit(support, pose)
        total -= entropy + compute_log_density(jnp, p, steering)
    return jnp.sum(total) / HORIZON / noise.shape[-1]


def clip_gradient(gradient: Layers) -> Layers:
    """Clips each policy's gradient to a norm of at most 1."""
    squares = sum((part**2).sum((1, 2), keepdims=True) for part in jax.tree.leaves(gradient))
    factor = jnp.minimum(1, jax.lax.rsqrt(squares))
    return [(weights * factor, biases * factor) for weights, biases in gradient]


def make_path_trainer(workload: Workload, seed: int, support_file: Path) -> Callable[[], Array]:
    """One compiled scan over all steps."""
    optimiser = optax.adam(LEARNING_RATE)
    shape = (workload.policies, workload.batch)

    def run_training(layers: Layers, constants: Any, observations: Array, targets: Array) -> Array:
        def train_step(state: tuple[Layers, Any], key: Array) -> tuple[tuple[Layers, Any], Array]:
            layers, moments = state
            row_key, noise_key = jax.random.split(key)
            row_indices = (jax.random.bits(row_key, shape) % workload.rows).astype("int32")
            noise = jax.random.normal(noise_key, (HORIZON, *shape))
            value, gradient = jax.value_and_grad(compute_loss)(
                layers, constants, observations[row_indices], targets[row_indices], noise
            )
            updates, moments = optimiser.update(clip_gradient(gradient), moments)
            return (optax.apply_updates(layers, updates), moments), value

        keys = jax.random.split(jax.random.key(seed), workload.steps)
        return jax.lax.scan(train_step, (layers, optimiser.init(layers)), keys)[1]

    constants = (make_density_layers(workload), read_support(support_file))
    arguments = jax.device_put(
        (initialise_layers(workload, seed), constants, *generate_demonstrations(workload))
    )
    compiled = jax.jit(run_training).lower(*arguments).compile()
    return lambda: np.asarray(compiled(*arguments))
