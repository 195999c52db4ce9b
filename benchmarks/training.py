"""Times policyfit's training loop against the peers, on the same workload."""

import json
import math
import os
import random
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from measurement import (
    CORES,
    ResourceUsage,
    aggregate_usages,
    make_python_command,
    measure_command,
    print_table,
    run_package_benchmark,
    wait_for_process,
)
from workload import Workload

# Steps are set so that one run takes JAX about half a second.
SHAPES = {
    "32×32": Workload(hidden=(32, 32), steps=800),
    "256×256": Workload(hidden=(256, 256), policies=16, steps=100),
    "64×64×64": Workload(hidden=(64, 64, 64), steps=250),
    "50×50": Workload(hidden=(50, 50), steps=400),
    "batch 100": Workload(batch=100, steps=800),
    "360 observations": Workload(obs=360, steps=150),
    "mixture head of 2": Workload(components=2, steps=400),
}


def compute_loss_tolerance(workload: Workload) -> float:
    """policyfit and the peers use different random numbers. Allows 0.02 nats for the weights, plus
    three standard errors of a difference of means, where one row's loss has an sd of up to 2."""
    return 0.02 + 3 * 2 * math.sqrt(
        2 / (workload.policies * workload.batch * workload.get_averaging_steps())
    )


@dataclass(frozen=True)
class TrainingResult:
    """The measurements of one implementation on one workload."""

    microseconds: float  # Per policy and step.
    megabytes: float
    loss: float


class PeerProcessGroup:
    """A peer's processes, one pinned to each core, with the policies partitioned among them."""

    def __init__(self, framework: str, workload: Workload, support: Path) -> None:
        cores = CORES[: workload.policies]
        self.workload = workload
        self.policy_counts = [
            len(range(i, workload.policies, len(cores))) for i in range(len(cores))
        ]
        self.results: list[tuple[float, float]] = []
        self.processes = [
            subprocess.Popen(
                [
                    *make_python_command("peer.py"),
                    framework,
                    "--seed",
                    str(seed),
                    "--support",
                    str(support),
                ]
                + replace(workload, policies=policy_count).to_arguments(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                preexec_fn=partial(os.sched_setaffinity, 0, {core}),
            )
            for seed, (core, policy_count) in enumerate(zip(cores, self.policy_counts, strict=True))
        ]
        self.read_replies()
        # The warm-up round includes lazy initialisation, so it is discarded.
        self.run_round()
        self.results.clear()

    def read_replies(self) -> list[str]:
        lines = [process.stdout.readline() for process in self.processes if process.stdout]
        if not all(lines):
            sys.exit("A peer.py process exited without a reply.")
        return lines

    def run_round(self) -> None:
        for process in self.processes:
            print(file=process.stdin, flush=True)
        metrics = [json.loads(line) for line in self.read_replies()]
        loss = sum(
            reply["loss"] * policy_count
            for reply, policy_count in zip(metrics, self.policy_counts, strict=True)
        )
        self.results.append(
            (max(reply["seconds"] for reply in metrics), loss / self.workload.policies)
        )

    def close(self) -> TrainingResult:
        megabytes = 0.0
        for process in self.processes:
            assert process.stdin is not None
            process.stdin.close()
            megabytes += wait_for_process(process)
        seconds, loss = min(self.results)
        return TrainingResult(
            seconds * 1e6 / self.workload.policies / self.workload.steps, megabytes, loss
        )


@dataclass
class TrainingBenchmark:
    program: Path
    temp_directory: Path
    round_count: int
    steps: int | None  # Overrides each row's step count.
    loss_mismatches: list[str] = field(default_factory=list)

    def override_steps(self, workload: Workload) -> Workload:
        return replace(workload, steps=self.steps or workload.steps)

    def measure_product(
        self, workload: Workload, job_count: int
    ) -> tuple[TrainingResult, ResourceUsage]:
        output = self.temp_directory / "training.json"
        usage = measure_command(
            [self.program, *workload.to_arguments(), "--jobs", str(job_count)], output
        )
        metrics = json.loads(output.read_text())
        return TrainingResult(
            metrics["us_per_policy_step"], usage.megabytes, metrics["loss"]
        ), usage

    def compare_workload(
        self, name: str, workload: Workload, frameworks: Sequence[str]
    ) -> list[str]:
        """One table row. The rounds are interleaved, and each implementation's fastest counts."""
        # The peers read the density of the states from training_benchmark's output.
        self.measure_product(replace(workload, steps=1), 1)
        peers = [
            PeerProcessGroup(framework, workload, self.temp_directory / "training.json")
            for framework in frameworks
        ]
        samples = []
        for _ in range(self.round_count):
            samples.append(self.measure_product(workload, len(CORES))[0])
            for peer in peers:
                peer.run_round()
        results = [min(samples, key=lambda r: r.microseconds), *(peer.close() for peer in peers)]
        product_result, peer_results = results[0], results[1:]
        if not all(
            abs(result.loss - product_result.loss) <= compute_loss_tolerance(workload)
            for result in peer_results
        ):
            self.loss_mismatches.append(f"{name} ({workload.objective})")
        return [
            name,
            workload.objective,
            *(f"{result.microseconds:.1f}" for result in results),
            *(
                f"{result.microseconds / product_result.microseconds:.2f}×"
                for result in peer_results
            ),
            " / ".join(f"{result.megabytes:.0f}" for result in results),
            " / ".join(f"{result.loss:.3f}" for result in results),
        ]

    def print_comparison(
        self,
        title: str,
        workloads: dict[str, Workload],
        frameworks: Sequence[str],
        objectives: Sequence[str] = "me",
    ) -> None:
        ratios = [f"against {framework}" for framework in frameworks]
        print_table(
            f"{title}, in µs per policy and step",
            ["work", "objective", "policyfit", *frameworks, *ratios, "peak MB", "loss"],
            (
                self.compare_workload(
                    name, self.override_steps(replace(workload, objective=objective)), frameworks
                )
                for name, workload in workloads.items()
                for objective in objectives
            ),
        )

    def measure_whole_commands(self) -> Iterator[list[str]]:
        for objective in "me":
            workload = self.override_steps(Workload(objective, policies=1))
            peer = [*make_python_command("peer.py"), "JAX", *workload.to_arguments()]
            samples = [
                (
                    self.measure_product(workload, len(CORES))[1],
                    measure_command(peer, self.temp_directory / "peer", stdin="\n"),
                )
                for _ in range(self.round_count)
            ]
            product_result, jax = (
                aggregate_usages(usages) for usages in zip(*samples, strict=True)
            )
            yield [
                objective,
                f"{product_result.seconds:.2f}",
                f"{jax.seconds:.2f}",
                f"{jax.seconds / product_result.seconds:.2f}×",
                f"{product_result.megabytes:.0f} / {jax.megabytes:.0f}",
            ]

    def measure_core_scaling(self) -> Iterator[list[str]]:
        for objective in "me":
            workload = self.override_steps(Workload(objective, steps=600))
            samples = [
                [self.measure_product(workload, job_count)[0].microseconds for job_count in (1, 2)]
                for _ in range(self.round_count)
            ]
            one_core, two_cores = (min(times) for times in zip(*samples, strict=True))
            yield [objective, f"{one_core:.1f}", f"{two_cores:.1f}", f"{one_core / two_cores:.2f}×"]

    def run_training(self) -> None:
        workloads = {"32 policies": Workload(steps=400), "one policy": Workload(policies=1)}
        self.print_comparison("4 observations, 64×64, batch 256", workloads, ["JAX", "PyTorch"])
        print_table(
            "32 policies through `run` on a CSV file, in µs per policy and step",
            ["objective", "policyfit", "JAX", "against JAX"],
            self.measure_marginal_steps(),
        )
        print_table(
            "One policy as a whole command, in seconds",
            ["objective", "policyfit", "JAX", "against JAX", "peak MB"],
            self.measure_whole_commands(),
        )
        print_table(
            "32 policies on one core and two, in µs per policy and step",
            ["objective", "one core", "two cores", "gain"],
            self.measure_core_scaling(),
        )

    def measure_program_seconds(self, objective: str, workload: Workload) -> float:
        """The duration of `policyfit run` on a CSV file."""
        data, scenario = self.temp_directory / "bimodal.csv", self.temp_directory / "bimodal.yaml"
        if not data.exists():
            rng = random.Random(0)
            rows = (
                [*(rng.gauss() for _ in range(workload.obs)), rng.gauss(rng.choice([-20, 20]), 5)]
                for _ in range(workload.rows)
            )
            data.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        source = {
            "file": str(data),
            "action": workload.obs + 1,
            "observations": f"1-{workload.obs}",
        }
        density = {"density": {"components": 2, "max_steps": 75}}
        # One start, as the peer has. The e-projection then trains one more policy from all starts.
        start = "best" if objective == "m" else "centre"
        training = {"steps": workload.steps, "start": start}
        config = {"base": f"{objective}-projection", "training": training}
        scenario_keys = {
            "demonstrations": source | density,
            "compare": [config],
            "seeds": workload.policies,
        }
        scenario.write_text(json.dumps(scenario_keys))
        output_directory = self.temp_directory / "bimodal"
        shutil.rmtree(output_directory, ignore_errors=True)
        program = self.program.parents[1] / "policyfit"
        return measure_command(
            [program, "run", scenario, "--out", output_directory], self.temp_directory / "stdout"
        ).seconds

    def measure_marginal_steps(self) -> Iterator[list[str]]:
        """The marginal time of additional steps, so that the command's fixed costs cancel."""
        for objective in "me":
            workload = self.override_steps(Workload(objective, steps=4000))
            peer = PeerProcessGroup("JAX", workload, self.temp_directory)
            short_times, long_times = [], []
            for _ in range(self.round_count):
                short_times.append(
                    self.measure_program_seconds(objective, replace(workload, steps=1))
                )
                long_times.append(
                    self.measure_program_seconds(
                        objective, replace(workload, steps=1 + workload.steps)
                    )
                )
                peer.run_round()
            product_result = (
                1e6 * (min(long_times) - min(short_times)) / workload.steps / workload.policies
            )
            peer_result = peer.close().microseconds
            yield [
                objective,
                f"{product_result:.1f}",
                f"{peer_result:.1f}",
                f"{peer_result / product_result:.2f}×",
            ]

    def measure_python_objectives(self) -> Iterator[list[str]]:
        for objective in "me":
            workload = self.override_steps(Workload(objective, steps=1000))
            peer = PeerProcessGroup(
                "PyTorch", replace(workload, steps=workload.steps // 5), self.temp_directory
            )
            samples = []
            for _ in range(self.round_count):
                samples.append(run_package_benchmark("training", *workload.to_arguments()))
                peer.run_round()
            product_result, peer_result = min(samples), peer.close().microseconds
            yield [
                objective,
                f"{product_result:.1f}",
                f"{peer_result:.1f}",
                f"{peer_result / product_result:.2f}×",
            ]

    def run_python(self) -> None:
        print_table(
            "An objective in Python with 32 policies, in µs per policy and step",
            ["objective", "policyfit", "PyTorch", "against PyTorch"],
            self.measure_python_objectives(),
        )
        print_table(
            "A policy in Python, in µs per observation",
            ["call", "µs"],
            ([call, f"{time:.2f}"] for call, time in run_package_benchmark("acting").items()),
        )
        print_table(
            "Calls that only Python has, in seconds",
            ["call", "base size", "ten times that"],
            (
                [call, *(f"{t:.2f}" for t in times)]
                for call, times in run_package_benchmark("calls").items()
            ),
        )

    def run_paths(self) -> None:
        workloads = {
            "8 policies": Workload(policies=8, obs=3, steps=200),
            "32 policies": Workload(obs=3, steps=80),
            "8 policies, batch 128": Workload(policies=8, obs=3, batch=128, steps=400),
        }
        self.print_comparison(
            "256 paths of 4 steps of a bicycle, 64×64", workloads, ["JAX"], ["path-e"]
        )

    def run_flow(self) -> None:
        workloads = {
            "64×64, 32 policies": Workload(steps=400),
            "64×64×64, 32 policies": Workload(hidden=(64, 64, 64), steps=250),
            "64×64×64, 8 policies": Workload(hidden=(64, 64, 64), policies=8, steps=1000),
        }
        self.print_comparison("Flow matching", workloads, ["JAX"], ["flow"])

    def run_shapes(self) -> None:
        workloads = {
            f"{name}, {workload.policies} policies": workload for name, workload in SHAPES.items()
        }
        self.print_comparison("Other shapes", workloads, ["JAX"])
