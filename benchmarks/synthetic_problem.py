"""Shared by the peers: bimodal demonstrations, the network and the mixture's log density."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from workload import Workload

Array = Any  # A JAX or PyTorch array. `ops` is the matching module, jax.numpy or torch.
Layers = list[tuple[Array, Array]]

LEARNING_RATE = 1e-3
LOG_ROOT_2PI = 0.5 * math.log(2 * math.pi)
# The obstacle scenario, standardised: modes at ±20° with an sd of 5°.
PEAK, PEAK_SD = 20 / math.hypot(20, 5), 5 / math.hypot(20, 5)


def generate_demonstrations(workload: Workload) -> tuple[Array, Array]:
    """Observations [rows, obs], and targets: the action for the objectives m and flow, otherwise
    the target's components as [rows, (mean, 1/sd, log peak density), 2]."""
    rng = np.random.default_rng(0)
    observations = rng.standard_normal((workload.rows, workload.obs), np.float32)
    if workload.objective in ("m", "flow"):
        targets = rng.normal(rng.choice([-PEAK, PEAK], workload.rows), PEAK_SD)
    else:
        log_peak = math.log(0.5 / PEAK_SD) - LOG_ROOT_2PI
        row = [[-PEAK, PEAK], [1 / PEAK_SD] * 2, [log_peak] * 2]
        targets = np.tile(row, (workload.rows, 1, 1))
    return observations, targets.astype(np.float32)


def initialise_layers(workload: Workload, seed: int) -> Layers:
    """Weights [policies, inputs, outputs] and biases [policies, 1, outputs]."""
    rng = np.random.default_rng([1, seed])
    output_count = 2 if workload.components == 1 else 3 * workload.components
    input_count = workload.obs
    if workload.objective == "flow":
        input_count, output_count = workload.obs + 2, 1
    layers = [
        (
            rng.standard_normal((workload.policies, fan_in, fan_out), np.float32)
            / math.sqrt(fan_in),
            np.zeros((workload.policies, 1, fan_out), np.float32),
        )
        for fan_in, fan_out in pairwise([input_count, *workload.hidden, output_count])
    ]
    # The e-projection has several optima. A Gaussian that starts near N(0, 1) always converges
    # between the modes, and separated components cover both, so every seed reaches the same loss.
    weights, biases = layers[-1]
    weights *= 0.1
    if workload.components > 1:
        biases[..., : workload.components] = np.linspace(-1, 1, workload.components)
    return layers


def forward(ops: Any, layers: Layers, values: Array) -> Array:
    for weights, biases in layers[:-1]:
        values = ops.tanh(values @ weights + biases)
    return values @ layers[-1][0] + layers[-1][1]


def compute_log_sum_exp(ops: Any, terms: list[Array]) -> Array:
    total = terms[0]
    for term in terms[1:]:
        total = ops.logaddexp(total, term)
    return total


def compute_log_density(ops: Any, components: list[tuple[Array, Array, Array]], x: Array) -> Array:
    """Log density at `x` of a mixture whose `components` are (mean, 1/sd, log peak density)."""
    return compute_log_sum_exp(
        ops,
        [
            log_peak - 0.5 * ((x - mean) * inverse_sd) ** 2
            for mean, inverse_sd, log_peak in components
        ],
    )
