"""Times the Python package, and prints a JSON line. Usage: package.py PART [OPTIONS]"""

import argparse
import json
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import pandas as pd
import torch

import policyfit
from workload import Workload


def compute_forward_kl(q: Any, batch: Any) -> Any:
    return -q.log_prob(batch.actions()).mean((1, 2))


def compute_reverse_kl(q: Any, batch: Any) -> Any:
    x = batch.draw(q)
    return q.expectation(q.detach().log_prob(x) - batch.log_p(x))


def measure_step_microseconds(workload: Workload) -> float:
    """Per policy and step in `run`. Subtracts a one-step run to exclude setup and evaluation."""
    observations = {f"x{i}": {"uniform": [-1, 1]} for i in range(workload.obs)}
    loss = compute_forward_kl if workload.objective == "m" else compute_reverse_kl
    config = {
        "base": policyfit.objective(local_optima=False)(loss),
        "policy": {"hidden": workload.hidden},
        "training": {"batch": workload.batch, "learning_rate": 0.001},
    }
    scenario = {
        "demonstrations": {"two_peaks": {"gap": 40, "sd": 5}, "observations": observations},
        "compare": [config],
        "seeds": workload.policies,
    }

    def time_run(steps: int) -> float:
        return time_call(lambda: policyfit.run(scenario, {"training.steps": steps}, progress=False))

    overhead = min(time_run(1), time_run(1))
    return (time_run(workload.steps + 1) - overhead) * 1e6 / workload.steps / workload.policies


def measure_inference_microseconds(workload: Workload) -> dict[str, float]:
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1_000_000, workload.obs))
    quick_overrides = {"training.steps": 10, "demonstrations.density.max_steps": 10}
    timings = {}
    for head in ("gaussian", "mixture"):
        policy = policyfit.fit(
            rows[:500], rows[:500, :2], policy={"head": head}, set=quick_overrides
        )
        for name, call in [("act", policy.act), ("sample", policy.sample)]:
            for observations, call_count in [(rows[0], 20_000), (rows, 1)]:
                timer = timeit.Timer(
                    "call(observations)", globals={"call": call, "observations": observations}
                )
                count = len(np.atleast_2d(observations))
                label = f"`{name}`, {head} head, {count:,} at once"
                timings[label] = min(timer.repeat(3, call_count)) * 1e6 / call_count / count
    return timings


def time_call(call: Callable[[], object]) -> float:
    return timeit.timeit(call, number=1)


def measure_call_seconds() -> dict[str, list[float]]:
    """Times each call at a base size and at ten times that."""
    rng = np.random.default_rng(0)
    observations = rng.normal(size=(1_000_000, 3))
    actions = np.sin(observations[:, :1]) + rng.normal(0, 0.1, (len(observations), 1))
    frame = pd.DataFrame(np.c_[observations, actions], columns=list("xyza"))
    fit = partial(policyfit.fit, progress=False)
    policy = fit(observations[:500], actions[:500])
    module, pendulum = policy.to_torch(), gymnasium.make("Pendulum-v1")

    def run_on_dataframe(row_count: int) -> object:
        source = {"file": frame[:row_count], "action": "a", "observations": "*"}
        return policyfit.run({"demonstrations": source, "compare": ["mse"]}, progress=False).html()

    def run_episodes(episode_count: int) -> None:
        world = gymnasium.make("policyfit/road-v0")
        for episode in range(episode_count):
            world.reset(seed=episode)
            while not any(world.step(np.zeros(1))[2:4]):
                pass

    def compute_reward(obs: Any, action: Any) -> Any:
        return -((action[:, 0] - obs[:, 1]) ** 2)

    def query_expert(observation: Any) -> Any:
        return np.sin(observation[:1])

    calls: dict[str, tuple[int, Callable[[int], object]]] = {
        "`fit`, {:,} rows": (10_000, lambda n: fit(observations[:n], actions[:n])),
        "`fit` to a target, {:,} rows": (
            10_000,
            lambda n: fit(observations[:n], actions[:n], target=compute_reward),
        ),
        "`fit` by DAgger in Gymnasium, {:,} labels": (
            2000,
            lambda n: fit(
                observations[:n], actions[:n], "dagger", world=pendulum, expert=query_expert
            ),
        ),
        "`run` on a DataFrame and its report, {:,} rows": (100_000, run_on_dataframe),
        "`log_prob`, {:,} rows": (
            100_000,
            lambda n: policy.log_prob(observations[:n], actions[:n]),
        ),
        "`to_torch`, forward and backward, {:,} rows": (
            100_000,
            lambda n: module(torch.as_tensor(observations[:n])).sum().backward(),
        ),
        "`evaluate`, {} episodes": (100, lambda n: policyfit.evaluate(policy, pendulum, n)),
        "`road` as an environment, {:,} episodes": (1000, run_episodes),
    }
    return {
        name.format(base_size): [
            time_call(partial(call, size)) for size in (base_size, 10 * base_size)
        ]
        for name, (base_size, call) in calls.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["acting", "training", "calls", "run"])
    parser.add_argument("--request", type=json.loads, help="the arguments of policyfit.run")
    Workload.add_arguments(parser)
    options = vars(parser.parse_args())
    part, request = options.pop("part"), options.pop("request")
    parts: dict[str, Callable[[], object]] = {
        "acting": lambda: measure_inference_microseconds(Workload(**options)),
        "training": lambda: measure_step_microseconds(Workload(**options)),
        "calls": measure_call_seconds,
        "run": lambda: time_call(lambda: policyfit.run(**request, progress=False)),
    }
    print(json.dumps(parts[part]()))


if __name__ == "__main__":
    main()
