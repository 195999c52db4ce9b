"""Runs the commands of docs/labs.md as written, and checks the values that its answers quote."""

import json
import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).parents[2]
LABS = (ROOT / "docs/labs.md").read_text("utf-8").split("\n## ")[1:]


def get_percentage(result: Any, key: str = "collision_rate") -> Any:
    return 100 * result[key]


def extract_projection_values(m: Any, e: Any) -> list[float]:
    sds = [result["seeds"][0]["sd"][0] for result in (m, e)]
    return [sds[0], 100 * m["rare_share"], sds[1], 100 * e["coverage"], e["reverse_kl"]]


def extract_obstacle_values(m: Any, e: Any, centre: Any) -> list[float]:
    return [
        get_percentage(m),
        get_percentage(m, "collision_rate_at_mean"),
        get_percentage(e),
        centre["sd"][0],
        get_percentage(centre),
    ]


def extract_interpolation_values(*results: Any) -> list[float]:
    mixture = results[-1]
    return [
        get_percentage(results[1]),
        get_percentage(results[2]),
        get_percentage(mixture),
        100 * mixture["mode_shares"][0],
    ]


def extract_own_data_values(m: Any, e: Any) -> list[float]:
    return [
        e["held_out_log_likelihood"],
        m["held_out_log_likelihood"],
        get_percentage(e),
        get_percentage(m),
    ]


def extract_bandit_values(*results: Any) -> list[float]:
    return [results[i]["mean_reward"] for i in (2, 3, 0, 1, 4)]


def extract_copycat_values(*results: Any) -> list[float]:
    likelihoods = [result["held_out_log_likelihood"] for result in results]
    return likelihoods + [get_percentage(result, "success_rate") for result in results]


# For each lab, a function from its results or transitions to its bold values, in order.
VALUE_EXTRACTORS: list[Callable[..., list[float]]] = [
    extract_projection_values,
    lambda *transitions: [transition["at"] for transition in transitions],
    extract_obstacle_values,
    extract_interpolation_values,
    lambda *results: [get_percentage(result) for result in results[:3]],
    extract_own_data_values,
    lambda m, e, _, full: [m["sd"][0], e["sd"][0], e["reverse_kl"], full["sd"][0]],
    lambda m, dagger, _, noisy: [
        get_percentage(result, "failure_rate") for result in (m, dagger, noisy)
    ],
    lambda one, supported, _, both: [
        get_percentage(one),
        get_percentage(supported),
        get_percentage(both),
    ],
    extract_bandit_values,
    lambda mse, one, _, many: [get_percentage(mse), get_percentage(one), get_percentage(many)],
    extract_copycat_values,
]


@pytest.mark.parametrize(
    ("lab", "extract_values"), list(zip(LABS, VALUE_EXTRACTORS, strict=True)), ids=range(1, 13)
)
def test_lab(lab: str, extract_values: Callable[..., list[float]], tmp_path: Path) -> None:
    for directory in ("scenarios", "tests"):
        (tmp_path / directory).symlink_to(ROOT / directory)
    if "avoiding.csv" in lab:
        data = os.environ.get("POLICYFIT_TEST_DATA") or pytest.skip("needs POLICYFIT_TEST_DATA")
        (tmp_path / "avoiding.csv").symlink_to(Path(data) / "avoiding.csv")
    path = f"{Path(os.environ['POLICYFIT']).parent}{os.pathsep}{os.environ['PATH']}"
    commands = lab.split("```sh\n")[1].split("```")[0]
    subprocess.run(
        ["sh", "-ec", commands], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True
    )

    files = sorted(tmp_path.rglob("results.json"), key=lambda file: file.stat().st_mtime_ns)
    outputs = [json.loads(file.read_text()) for file in files]
    entries = [
        entry for output in outputs for entry in output.get("transitions", output["results"])
    ]
    quoted = re.findall(r"(about\s+)?\*\*(−?[\d.]+)\*\*", lab)
    for (is_approximate, text), value in zip(quoted, extract_values(*entries), strict=True):
        # The tolerance is one unit in the last digit. An "about" value depends on the processor.
        tolerance = 10 ** -len(text.partition(".")[2])
        expected = float(text.replace("−", "-"))
        assert value == pytest.approx(expected, abs=tolerance, rel=0.3 if is_approximate else 0)
