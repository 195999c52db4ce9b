"""Evaluates the default m-projection on real logs against an early-stopped PyTorch network.

A fifth of each log's episodes, or of its 20 blocks of rows, is held out as the test set.
Usage: quality.py PROGRAM TEMP_DIRECTORY SPLITS SEED, with the logs in POLICYFIT_TEST_DATA.
"""

import io
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from measurement import print_table
from real_logs import Array, Log, load_real_logs


@dataclass(frozen=True)
class QualityBenchmark:
    program: Path
    temp_directory: Path
    split_count: int
    seed: int

    def predict_test_set(self, train_log: Log, test_log: Log) -> tuple[Array, Array]:
        """A default policy's means and sds. The density is unused, so it is minimal."""
        source: dict[str, object] = {
            "file": str(train_log.write_csv(self.temp_directory / "train.csv")),
            "action": "a*",
            "observations": "o*",
        }
        source |= {
            "episode": "group" if train_log.has_episodes else None,
            "density": {"components": 1, "max_steps": 25},
        }
        scenario, output_directory = (
            self.temp_directory / "quality.yaml",
            self.temp_directory / "quality",
        )
        scenario.write_text(
            json.dumps({"demonstrations": source, "compare": "m-projection", "seeds": 1})
        )
        shutil.rmtree(output_directory, ignore_errors=True)
        subprocess.run(
            [self.program, "run", scenario, "--out", output_directory],
            check=True,
            capture_output=True,
        )
        policy = output_directory / "m-projection/seed-0.safetensors"
        text = subprocess.check_output(
            [self.program, "predict", policy, test_log.write_csv(self.temp_directory / "test.csv")]
        )
        table = np.loadtxt(io.BytesIO(text), delimiter=",", skiprows=1, ndmin=2)
        return table[:, 0::2], table[:, 1::2]

    def compute_metrics(self, log: Log, rng: np.random.Generator) -> list[float]:
        train_log, test_log = log.split_groups(rng)
        mean, sd = self.predict_test_set(train_log, test_log)
        errors = test_log.actions - mean
        constant_log_likelihood = compute_log_likelihood(
            test_log.actions - train_log.actions.mean(0), train_log.actions.std(0)
        )
        peer_errors = test_log.actions - predict_with_early_stopping(
            train_log, test_log.observations, rng
        )
        return [
            100 * float(np.mean(abs(errors) < 2.5758 * sd)),
            compute_log_likelihood(errors, sd) - constant_log_likelihood,
            float(np.sqrt(np.mean(errors**2) / np.mean(peer_errors**2))),
        ]

    def evaluate_logs(self, directory: Path) -> Iterator[list[str]]:
        for name, log in load_real_logs(directory):
            splits = [
                self.compute_metrics(log, np.random.default_rng([self.seed, i]))
                for i in range(self.split_count)
            ]
            cells = zip(np.transpose(splits), [".1f", ".2f", ".2f"], strict=True)
            yield [name, *(f"{v.mean():{f}} ({v.min():{f}} to {v.max():{f}})" for v, f in cells)]


def compute_log_likelihood(errors: Array, sd: Array) -> float:
    return float(np.mean(np.sum(-0.5 * (errors / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi)), 1)))


def predict_with_early_stopping(log: Log, observations: Array, rng: np.random.Generator) -> Array:
    """Predictions of a 64×64 tanh network trained on MSE, at its best validation loss."""
    torch.manual_seed(rng.integers(2**31))
    training, validation = log.split_groups(rng)

    def standardise(values: Array, reference: Array) -> Any:
        return torch.tensor(
            (values - reference.mean(0)) / (reference.std(0) + 1e-9), dtype=torch.float32
        )

    x, validation_x, test_x = (
        standardise(o, log.observations)
        for o in (training.observations, validation.observations, observations)
    )
    y, validation_y = (standardise(part.actions, log.actions) for part in (training, validation))
    linear, tanh = torch.nn.Linear, torch.nn.Tanh
    network = torch.nn.Sequential(
        linear(x.shape[1], 64), tanh(), linear(64, 64), tanh(), linear(64, y.shape[1])
    )
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    best_loss, best_step, predicted = np.inf, 0, np.empty(0)
    for step in range(6000):
        row_indices = torch.randint(len(x), (256,))
        optimiser.zero_grad()
        torch.autograd.backward(
            torch.nn.functional.mse_loss(network(x[row_indices]), y[row_indices])
        )
        optimiser.step()
        if step % 20 > 0:
            continue
        with torch.no_grad():
            if (
                loss := torch.nn.functional.mse_loss(network(validation_x), validation_y).item()
            ) < best_loss:
                best_loss, best_step, predicted = loss, step, network(test_x).numpy()
        if step > best_step + 1000:
            break
    return np.asarray(predicted * log.actions.std(0) + log.actions.mean(0))


def main() -> None:
    if not (directory := os.environ.get("POLICYFIT_TEST_DATA")):
        print("\nThe real logs are skipped: POLICYFIT_TEST_DATA is not set.")
        return
    torch.set_num_threads(1)
    benchmark = QualityBenchmark(
        Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])
    )
    print_table(
        f"The m-projection on test rows; the mean and range over {benchmark.split_count} splits",
        ["log", "99% interval covers, %", "log-likelihood over a constant's", "RMSE / PyTorch's"],
        benchmark.evaluate_logs(Path(directory)),
    )


if __name__ == "__main__":
    main()
