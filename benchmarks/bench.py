"""Times policyfit, and prints Markdown tables. Fails if a peer reaches a different loss."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from commands import CommandBenchmark
from features import FeatureBenchmark
from measurement import CORES, make_python_command
from training import TrainingBenchmark

SECTIONS = [
    "training",
    "paths",
    "flow",
    "shapes",
    "python",
    "jobs",
    "commands",
    "features",
    "quality",
]


def describe_hardware() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{len(CORES)} cores of {model[1] if model else os.uname().machine}"


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="by default all")
    parser.add_argument(
        "--rounds", type=int, default=3, help="runs per benchmark, or splits per log"
    )
    parser.add_argument("--steps", type=int, help="overrides each row's training step count")
    parser.add_argument("--rows", type=int, default=1_000_000, help="rows of the large inputs")
    parser.add_argument("--seed", type=int, default=0, help="seed of the generated inputs")
    parser.add_argument(
        "--only",
        default="",
        help="times only the commands and features whose name contains this text",
    )
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()

    print(f"Measured on {describe_hardware()}; the best of {options.rounds} runs.", flush=True)
    # Not in /tmp, which may be a tmpfs: the large inputs take over 1 GB.
    with tempfile.TemporaryDirectory(prefix="bench-", dir=options.build) as directory:
        temp_directory = Path(directory)
        benchmark = options.build / "benchmarks/training_benchmark"
        training = TrainingBenchmark(benchmark, temp_directory, options.rounds, options.steps)
        commands = CommandBenchmark(
            options.build / "policyfit",
            temp_directory,
            options.rounds,
            options.rows,
            options.seed,
            options.only,
        )
        arguments = [
            options.build / "policyfit",
            temp_directory,
            str(options.rounds),
            str(options.seed),
        ]
        run_jobs, run_quality = (
            partial(subprocess.check_call, [*make_python_command(script), *arguments])
            for script in ("jobs.py", "quality.py")
        )
        runners: list[Callable[[], object]] = [
            training.run_training,
            training.run_paths,
            training.run_flow,
            training.run_shapes,
            training.run_python,
            run_jobs,
            commands.run_commands,
            FeatureBenchmark(commands).run_features,
            run_quality,
        ]
        for section, run_section in zip(SECTIONS, runners, strict=True):
            if section in (options.sections or SECTIONS):
                run_section()
    if training.loss_mismatches:
        sys.exit(
            "policyfit and a peer reached different losses on "
            + ", ".join(training.loss_mismatches)
        )


if __name__ == "__main__":
    main()
