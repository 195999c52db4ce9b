"""The workload of training_benchmark.cpp in optimised JAX or PyTorch.

After setting up and compiling it prints "ready". Then, for each line on stdin, it trains from the
initial weights and prints one JSON line with the elapsed seconds and the loss. This lets the caller
interleave runs, and start one process per core simultaneously.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from synthetic_problem import (
    LEARNING_RATE,
    LOG_ROOT_2PI,
    Array,
    Layers,
    compute_log_density,
    compute_log_sum_exp,
    forward,
    generate_demonstrations,
    initialise_layers,
)
from workload import Workload


def stop_gradient(array: Array) -> Array:
    if hasattr(array, "detach"):
        return array.detach()
    import jax

    return jax.lax.stop_gradient(array)


def compute_loss(
    ops: Any, workload: Workload, layers: Layers, observations: Array, targets: Array, noise: Array
) -> Array:
    """The negative log-likelihood or reverse KL, summed over policies. `observations` is
    [policies, batch, obs], `targets` has the same rows, `noise` [components, policies, batch]."""
    outputs = forward(ops, layers, observations)
    component_count = workload.components
    means = [outputs[..., k] for k in range(component_count)]
    log_sds = [outputs[..., component_count + k] for k in range(component_count)]
    log_weights = [0.0]
    if component_count > 1:
        logits = [outputs[..., 2 * component_count + k] for k in range(component_count)]
        log_normaliser = compute_log_sum_exp(ops, logits)
        log_weights = [logit - log_normaliser for logit in logits]
    q = [
        (mean, ops.exp(-log_sd), log_weight - log_sd - LOG_ROOT_2PI)
        for mean, log_sd, log_weight in zip(means, log_sds, log_weights, strict=True)
    ]
    if workload.objective == "m":
        return -compute_log_density(ops, q, targets).sum() / workload.batch

    p = [(targets[..., 0, k], targets[..., 1, k], targets[..., 2, k]) for k in range(2)]
    samples = [means[k] + ops.exp(log_sds[k]) * noise[k] for k in range(component_count)]
    if component_count == 1:
        entropy = log_sds[0] + LOG_ROOT_2PI + 0.5
        return -(entropy + compute_log_density(ops, p, samples[0])).sum() / workload.batch
    # As in policyfit, the gradient of log q flows through the draws alone.
    detached_q = [
        (stop_gradient(mean), stop_gradient(inverse_sd), stop_gradient(log_peak))
        for mean, inverse_sd, log_peak in q
    ]
    terms = [
        ops.exp(log_weight)
        * (compute_log_density(ops, detached_q, x) - compute_log_density(ops, p, x))
        for log_weight, x in zip(log_weights, samples, strict=True)
    ]
    return sum(term.sum() for term in terms) / workload.batch


def compute_flow_loss(
    ops: Any, workload: Workload, layers: Layers, observations: Array, targets: Array, noise: Array
) -> Array:
    """The flow-matching loss. `noise` is [2, policies, batch]: the source sample and the time."""
    time = 1 / (1 + ops.exp(-1.2 * noise[1]))
    displacement = targets - noise[0]
    flow_inputs = ops.stack([noise[0] + time * displacement, (time - 0.5) * 12**0.5], -1)
    velocity = forward(ops, layers, ops.concatenate([observations, flow_inputs], -1))[..., 0]
    return ((velocity - displacement) ** 2).sum() / workload.batch


def make_jax_trainer(workload: Workload, seed: int) -> Callable[[], Array]:
    """One compiled scan over all steps."""
    import jax
    import optax

    optimiser = optax.adam(LEARNING_RATE)
    shape = (workload.policies, workload.batch)
    loss_function, noise_count = (
        (compute_flow_loss, 2)
        if workload.objective == "flow"
        else (compute_loss, workload.components)
    )

    def run_training(layers: Layers, observations: Array, targets: Array) -> Array:
        def train_step(state: tuple[Layers, Any], key: Array) -> tuple[tuple[Layers, Any], Array]:
            layers, moments = state
            row_key, noise_key = jax.random.split(key)
            row_indices = (jax.random.bits(row_key, shape) % workload.rows).astype("int32")
            noise = jax.random.normal(noise_key, (noise_count, *shape))
            value, gradient = jax.value_and_grad(loss_function, argnums=2)(
                jax.numpy, workload, layers, observations[row_indices], targets[row_indices], noise
            )
            updates, moments = optimiser.update(gradient, moments)
            return (optax.apply_updates(layers, updates), moments), value

        keys = jax.random.split(jax.random.key(seed), workload.steps)
        return jax.lax.scan(train_step, (layers, optimiser.init(layers)), keys)[1]

    arguments = jax.device_put(
        (initialise_layers(workload, seed), *generate_demonstrations(workload))
    )
    compiled = jax.jit(run_training).lower(*arguments).compile()
    return lambda: np.asarray(compiled(*arguments))


def make_torch_trainer(workload: Workload, seed: int) -> Callable[[], Array]:
    """Batched products over the policy axis, and the fused Adam."""
    import torch

    observations, targets = map(torch.from_numpy, generate_demonstrations(workload))
    initial_weights = initialise_layers(workload, seed)
    shape = (workload.policies, workload.batch)
    torch.optim.Adam([torch.zeros(1)])  # The first optimiser imports much of PyTorch.

    def run_training() -> Array:
        torch.manual_seed(seed)
        layers = [
            (torch.tensor(w).requires_grad_(), torch.tensor(b).requires_grad_())
            for w, b in initial_weights
        ]
        optimiser = torch.optim.Adam(
            [p for layer in layers for p in layer], LEARNING_RATE, fused=True
        )
        losses = []
        for _ in range(workload.steps):
            row_indices = torch.randint(workload.rows, shape)
            noise = torch.randn(workload.components, *shape) if workload.objective == "e" else None
            value = compute_loss(
                torch, workload, layers, observations[row_indices], targets[row_indices], noise
            )
            optimiser.zero_grad()
            value.backward()
            optimiser.step()
            losses.append(value.item())
        return np.array(losses)

    return run_training


def main() -> None:
    trainers = {"JAX": make_jax_trainer, "PyTorch": make_torch_trainer}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=trainers)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--support", type=Path, help="training_benchmark's output, for the path objective"
    )
    Workload.add_arguments(parser)
    options = vars(parser.parse_args())
    make_trainer, seed = trainers[options.pop("framework")], options.pop("seed")
    support = options.pop("support")
    workload = Workload(**options)
    if workload.objective == "path-e":
        from path_peer import make_path_trainer

        run_training = make_path_trainer(workload, seed, support)
    else:
        run_training = make_trainer(workload, seed)
    print("ready", flush=True)
    for _ in sys.stdin:
        start_time = time.perf_counter()
        losses = run_training()
        seconds = time.perf_counter() - start_time
        final_loss = float(losses[-workload.get_averaging_steps() :].mean()) / workload.policies
        print(json.dumps({"seconds": seconds, "loss": final_loss}), flush=True)


if __name__ == "__main__":
    main()
