"""Times whole jobs on real logs against job_peer.py.

Usage: jobs.py PROGRAM TEMP_DIRECTORY ROUNDS SEED, with the logs in POLICYFIT_TEST_DATA.
"""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from measurement import aggregate_usages, make_python_command, measure_command, print_table
from real_logs import Log, load_real_logs

# The logs whose episodes give policyfit and the peer the same folds.
LOG_NAMES = ["cylinders", "race car", "Pendulum, imitation"]


def compare_job(
    log: Log, program: str, temp_directory: Path, round_count: int, seed: int
) -> list[str]:
    train_log, test_log = log.split_groups(np.random.default_rng(seed))
    files = [
        str(train_log.write_csv(temp_directory / "train.csv")),
        str(test_log.write_csv(temp_directory / "test.csv")),
    ]
    source = {"file": files[0], "test": files[1], "action": "a*", "observations": "o*"}
    peer_settings = {"episode": "group", "density": {"covariance": "diagonal"}}
    scenario, output_directory, stdout_file = (
        temp_directory / "job.yaml",
        temp_directory / "job",
        temp_directory / "job.json",
    )
    compare = ["m-projection", "e-projection"]
    scenario.write_text(json.dumps({"demonstrations": source | peer_settings, "compare": compare}))
    usages = []
    for _ in range(round_count):
        shutil.rmtree(output_directory, ignore_errors=True)
        product = measure_command(
            [program, "run", scenario, "--out", output_directory], stdout_file
        )
        usages.append(
            (product, measure_command([*make_python_command("job_peer.py"), *files], stdout_file))
        )
    product, peer = (aggregate_usages(samples) for samples in zip(*usages, strict=True))
    m, e = json.loads((output_directory / "results.json").read_text())["results"]
    metrics = [
        m["target"]["held_out_log_likelihood"],
        m["held_out_log_likelihood"],
        e["reverse_kl"],
    ]
    pairs = zip(metrics, json.loads(stdout_file.read_text()), strict=True)
    return [
        f"{product.seconds:.1f}",
        f"{peer.seconds:.1f}",
        f"{peer.seconds / product.seconds:.2f}×",
        *(f"{product_value:.3f} / {peer_value:.3f}" for product_value, peer_value in pairs),
    ]


def measure_jobs(directory: Path) -> Iterator[list[str]]:
    program, temp_directory, round_count, seed = sys.argv[1:]
    for name, log in load_real_logs(directory):
        if name in LOG_NAMES:
            yield [
                name,
                *compare_job(log, program, Path(temp_directory), int(round_count), int(seed)),
            ]


def main() -> None:
    if not (directory := os.environ.get("POLICYFIT_TEST_DATA")):
        print("\nThe whole jobs are skipped: POLICYFIT_TEST_DATA is not set.")
        return
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The peer's workers already use every core.
    metric_names = ["density's log-likelihood", "m-projection's", "e-projection's KL"]
    print_table(
        "Both projections with 8 seeds, in seconds, and held-out metrics as policyfit / JAX",
        ["log", "policyfit", "JAX", "against JAX", *metric_names],
        measure_jobs(Path(directory)),
    )


if __name__ == "__main__":
    main()
