import os
import subprocess

import numpy as np
import pytest

import policyfit


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def run_program():
    def run_command(*arguments):
        command = [os.environ["POLICYFIT"], *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True)

    return run_command


@pytest.fixture(scope="session")
def rows():
    """a = (3 x₀ + 100, −x₁) plus noise of sd 0.5 and 0.1."""
    random = np.random.default_rng(0)
    observations = random.uniform(-1, 1, (3000, 2))
    means = observations * [3, -1] + [100, 0]
    return observations, means + random.normal(size=means.shape) * [0.5, 0.1]


@pytest.fixture(scope="session")
def policy(rows):
    return policyfit.fit(*rows)
