"""Saved and exported policies, read by other libraries and compared with `policyfit predict`."""

import csv
import io
import itertools
import json
import os
import re
import subprocess
import zlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from safetensors import safe_open

PROGRAM = Path(os.environ["POLICYFIT"]).absolute()
ROOT = Path(__file__).parents[2]
TOLERANCE = 1e-5  # Relative to the action's scale.

CONFIGS: dict[str, dict[str, Any]] = {
    "gaussian": {},
    "relu": {"policy": {"activation": "relu", "hidden": [17]}},
    "linear": {"policy": {"hidden": []}},
    "mixture": {"policy": {"head": "mixture", "components": 3}},
    "single": {"policy": {"head": "mixture", "components": 1}},
    "full": {"policy": {"covariance": "full"}},
    "full-mixture": {"policy": {"head": "mixture", "covariance": "full"}},
    "gated": {"base": "e-projection"},
    "full-gated": {"base": "e-projection", "policy": {"covariance": "full"}},
    "deterministic": {"objective": "mse"},
    "bounded": {"policy": {"bounds": True}},
    "bounded-mixture": {"policy": {"bounds": True, "head": "mixture"}},
    "flow": {"base": "flow-matching"},
    "bounded-flow": {"base": "flow-matching", "policy": {"bounds": True}},
}
ACTIONS = ["steering", "목표, far", "elbow", "wrist"]


def run_policyfit(*arguments: str | Path) -> str:
    return subprocess.check_output([PROGRAM, *arguments], encoding="utf-8")


def parse_csv_columns(text: str) -> dict[str, Any]:
    names, *rows = csv.reader(io.StringIO(text))
    return dict(zip(names, np.array(rows, dtype=float).T, strict=True))


def compute_correlation(covariances: Any, a: int, b: int) -> Any:
    return covariances[:, a, b] / np.sqrt(covariances[:, a, a] * covariances[:, b, b])


# Each case is (observation names, the offset added to one observation and one action).
CASES = {
    "observed": (["time", "offset"], 0),
    "unobserved": ([], 0),
    "large-offset": (["time", "offset"], 5e9),
    "large-offset-unobserved": ([], 5e9),
}


def run_onnx_model(model: Path, observations: Any, runtime: str) -> dict[str, Any]:
    graph = onnx.load(model).graph
    names = [output.name for output in graph.output]
    inputs = {"observations": observations}
    if len(graph.input) > 1:  # With zero noise, a flow returns its deterministic action.
        inputs["noise"] = np.zeros((len(observations), len(ACTIONS)), observations.dtype)
    if runtime == "OpenCV":  # OpenCV does not support empty arrays.
        network = cv2.dnn.readNetFromONNX(str(model))
        for name, values in inputs.items():
            network.setInput(values if values.size else np.ones((len(values), 1), "f4"), name)
        return dict(zip(names, network.forward(names), strict=True))
    values = onnxruntime.InferenceSession(model).run(names, inputs)
    return dict(zip(names, values, strict=True))


@pytest.fixture(scope="module", params=CASES)
def case_directory(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Path:
    """A directory with data.csv and a finished run. Its name starts with the case's name."""
    directory = tmp_path_factory.mktemp(request.param)
    observations, column_offset = CASES[request.param]
    rng = np.random.default_rng(0)
    offset, seconds = rng.uniform(-1, 1, (2, 300))
    steering = 20 * np.sign(offset + rng.normal(0, 0.5, 300)) + rng.normal(0, 5, 300)
    with (directory / "data.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerow(["offset", *ACTIONS, "time"])
        target = seconds + rng.normal(0, 0.3, 300)
        joints = rng.normal(size=(300, 2)) @ [[1, 3], [0, 1]] + target[:, None]
        np.savetxt(
            file,
            np.c_[offset, steering, column_offset + target, joints, column_offset + seconds],
            delimiter=",",
        )
    scenario = {
        "demonstrations": {
            "file": "data.csv",
            "action": ACTIONS,
            "observations": observations,
            "density": {"components": 2, "max_steps": 300},
        },
        "compare": [{"name": name, "base": "m-projection", **c} for name, c in CONFIGS.items()],
        "seeds": 1,
    }
    bounds = json.dumps([[-45, 60], [column_offset - 3, column_offset + 3], [-6, 6], [-20, 20]])
    text = json.dumps(scenario, ensure_ascii=False).replace('"bounds": true', f'"bounds": {bounds}')
    (directory / "scenario.yaml").write_text(text, "utf-8")
    run_policyfit(
        "run",
        directory / "scenario.yaml",
        "--set",
        "training.steps=200",
        "--out",
        directory / "run",
    )
    return directory


@pytest.mark.parametrize("config", CONFIGS)
def test_onnx_matches_predict(case_directory: Path, config: str) -> None:
    policy, model = (
        case_directory / "run" / config / "seed-0.safetensors",
        case_directory / f"{config}.onnx",
    )
    needs_float64 = case_directory.name.startswith("large-offset")
    if needs_float64:
        result = subprocess.run([PROGRAM, "export", policy, "--onnx", model], capture_output=True)
        assert result.returncode == 2
        assert b"--float64" in result.stderr
        assert not model.exists()
    run_policyfit("export", policy, "--onnx", model, *(["--float64"] if needs_float64 else []))
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model)
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["actions"]) == ACTIONS
    assert (metadata["head"] == "gated") == ("gated" in config and metadata["observations"] != "[]")

    data = parse_csv_columns((case_directory / "data.csv").read_text("utf-8"))
    names = json.loads(metadata["observations"])
    observations = np.array([data[name] for name in names]).reshape(len(names), 300).T
    predicted = parse_csv_columns(run_policyfit("predict", policy, case_directory / "data.csv"))
    with safe_open(policy, "numpy") as saved:
        scales = saved.get_tensor("actions.scale")

    runtime_batches = [("ONNX Runtime", 0), ("ONNX Runtime", 1), ("ONNX Runtime", 300)]
    for runtime, batch_size in runtime_batches + (
        [] if needs_float64 else [("OpenCV", 1), ("OpenCV", 300)]
    ):
        outputs = run_onnx_model(
            model, observations[:batch_size].astype("f8" if needs_float64 else "f4"), runtime
        )
        columns = {}
        for a, (action, scale) in enumerate(zip(ACTIONS, scales, strict=True)):
            for name in outputs.keys() & {"mean", "sd", "action"}:
                columns[f"{name}_{action}"] = outputs[name][:, a], scale
            for k in range(outputs["weights"].shape[1] if "weights" in outputs else 0):
                prefix = f"component{k + 1}"
                columns[f"{prefix}_weight"] = outputs["weights"][:, k], 1
                if "bounded" in config:
                    continue
                columns[f"{prefix}_mean_{action}"] = outputs["component_means"][:, k, a], scale
                columns[f"{prefix}_sd_{action}"] = outputs["component_sds"][:, k, a], scale
        for b, a in itertools.combinations(range(len(ACTIONS)), 2):
            name = f"correlation_{ACTIONS[b]}_{ACTIONS[a]}"
            if "covariance" in outputs:
                columns[name] = compute_correlation(outputs["covariance"], a, b), 1
            if "component_covariances" in outputs:
                for k, covariances in enumerate(outputs["component_covariances"].swapaxes(0, 1)):
                    columns[f"component{k + 1}_{name}"] = compute_correlation(covariances, a, b), 1
        # A flow's moments come from samples, and a bounded mixture's components are unsquashed.
        is_subset = "flow" in config or config == "bounded-mixture"
        assert (
            columns.keys() <= predicted.keys() if is_subset else columns.keys() == predicted.keys()
        )
        assert len(columns) >= len(ACTIONS)
        for name, (column, scale) in columns.items():
            np.testing.assert_allclose(
                column, predicted[name][:batch_size], rtol=0, atol=TOLERANCE * scale, err_msg=name
            )


@pytest.mark.parametrize("runtime", ["ONNX Runtime", "OpenCV"])
def test_onnx_wraps_headings_and_clamps_sentinels(tmp_path: Path, runtime: str) -> None:
    quick_settings = [
        "training.steps=100",
        "seeds=1",
        "compare=m-projection",
        "demonstrations.density={components: 1, max_steps: 25}",
    ]
    run_policyfit(
        "run",
        "road",
        *(f"--set={setting}" for setting in quick_settings),
        "--out",
        tmp_path / "run",
    )
    policy, model = tmp_path / "run/m-projection/seed-0.safetensors", tmp_path / "policy.onnx"
    run_policyfit("export", policy, "--onnx", model)
    states = np.array([[2, 0, -10], [2, 0, 350], [2, 0, 10], [9999, 0, 0], [3e38, 0, 0]])
    np.savetxt(tmp_path / "states.csv", states, delimiter=",", header="x,y,heading", comments="")
    mean = run_onnx_model(model, states.astype("f4"), runtime)["mean"][:, 0]
    predicted = parse_csv_columns(run_policyfit("predict", policy, tmp_path / "states.csv"))[
        "mean_steering"
    ]
    np.testing.assert_allclose(mean, predicted, atol=10 * TOLERANCE)
    assert mean[0] == pytest.approx(mean[1], abs=10 * TOLERANCE) != mean[2]
    assert mean[3] == mean[4]


@pytest.mark.parametrize("runtime", ["ONNX Runtime", "OpenCV"])
def test_a_periodic_heading_has_no_discontinuity(tmp_path: Path, runtime: str) -> None:
    quick_settings = ["training.steps=100", "seeds=1", "compare=m-projection", "world.rollouts=10"]
    quick_settings.append("demonstrations.density={components: 1, max_steps: 25}")
    run_policyfit(
        "run",
        "circuit",
        *(f"--set={setting}" for setting in quick_settings),
        "--out",
        tmp_path / "run",
    )
    policy, model = tmp_path / "run/m-projection/seed-0.safetensors", tmp_path / "policy.onnx"
    run_policyfit("export", policy, "--onnx", model)
    headings = np.arange(-360, 361.0)
    states = np.column_stack([np.zeros(721), np.full(721, 44), headings])
    np.savetxt(tmp_path / "states.csv", states, delimiter=",", header="x,y,heading", comments="")
    mean = run_onnx_model(model, states.astype("f4"), runtime)["mean"][:, 0]
    predicted = parse_csv_columns(run_policyfit("predict", policy, tmp_path / "states.csv"))[
        "mean_steering"
    ]
    np.testing.assert_allclose(mean, predicted, atol=10 * TOLERANCE)
    np.testing.assert_allclose(mean[:361], mean[360:], atol=10 * TOLERANCE)
    assert np.abs(np.diff(mean)).max() < np.ptp(mean) / 10


def test_the_checksum_is_as_documented() -> None:
    fixture = ROOT / "tests/policy_files/format-1.safetensors"
    with safe_open(fixture, "numpy") as saved:
        metadata = saved.metadata()
        assert saved.get_tensor("layers.0.weight").tolist() == [[1, 3]]
    assert metadata["policyfit_format"] == "1"
    zeroed = fixture.read_bytes().replace(metadata["crc32"].encode(), b"00000000", 1)
    assert f"{zlib.crc32(zeroed):08x}" == metadata["crc32"]


def test_the_documented_examples_agree(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(PROGRAM.parent), prepend=os.pathsep)
    page = (ROOT / "docs/policies.md").read_text("utf-8")
    means = []
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL):
        if language == "sh":
            subprocess.run(["sh", "-ec", code], check=True)
        else:
            variables: dict[str, Any] = {}
            exec(code, variables)
            means.append(variables["mean"][:, 0])
    predicted = parse_csv_columns(Path("actions.csv").read_text())["mean_steering"]
    np.testing.assert_allclose(means, [predicted, predicted], rtol=TOLERANCE)
