"""run, exact and report match the command-line program."""

import _thread
import html
import json
import re
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import policyfit

FAST_SETTINGS = {"seeds": 2, "training.steps": 200}
ROAD = {**FAST_SETTINGS, "world.rollouts": 200, "demonstrations.driver.episodes": 60}
ROAD |= {"demonstrations.density.max_steps": 200}


@pytest.mark.parametrize(
    ("scenario", "settings"),
    [
        ("obstacle", {}),
        ("objectives", {"seeds": 2}),
        ("entropy-sweep", FAST_SETTINGS),
        ("offset-obstacle", FAST_SETTINGS),
        ("road", {**ROAD, "compare": ["m-projection", "path-e-projection", "dagger"]}),
    ],
)
def test_results_match_cli(run_program, scenario, settings):
    result = policyfit.run(scenario, set=settings)
    assert not list(Path().iterdir())
    options = [arg for key, value in settings.items() for arg in ("--set", f"{key}={value}")]
    process = run_program("run", scenario, *options, "--out", "out")
    assert result.json == json.loads(Path("out/results.json").read_text())
    assert repr(result) == process.stdout
    for table, file in [(result.table(), "results.csv"), (result.curves(), "curves.csv")]:
        pd.testing.assert_frame_equal(table, pd.read_csv(f"out/{file}"))
    result.save("saved")
    for file in Path("out").rglob("*.safetensors"):
        assert file.read_bytes() == ("saved" / file.relative_to("out")).read_bytes()
    assert policyfit.report("saved").json == result.json
    with pytest.raises(ValueError, match="already holds"):
        result.save("out")


def test_scenario_dict_accepts_data_frame_and_numpy_values(rows):
    frame = pd.DataFrame({"x": rows[0][:, 0], "steering": rows[1][:, 0], "note": "fine"})
    frame["lap"] = [f"lap {row // 100}" for row in range(len(frame))]
    frame.to_csv("log.csv", index=False)
    columns = {"action": "steering", "observations": ["x"], "episode": "lap"}
    from_frame, from_file = (
        policyfit.run(
            {"demonstrations": {"file": file, **columns}, "seeds": np.int64(2)},
            set={"training.steps": 200, "demonstrations.density.max_steps": 200},
        )
        for file in (frame, Path("log.csv"))
    )
    assert from_frame.json == from_file.json
    assert from_frame.json["results"][0]["demonstrations"]["episodes"] == 30
    with pytest.raises(ValueError, match="<table>, row 1: column 'note' holds 'fine'"):
        policyfit.run({"demonstrations": {"file": frame, "action": "note"}})


def test_densities_integrate_to_one_and_match_policy_moments():
    result = policyfit.run("obstacle", set={"seeds": 1})
    table = result.table().set_index("config")
    for config, curve in result.densities().groupby("config"):
        mass = curve.policy * curve.action.diff().median()
        assert mass.sum() == pytest.approx(1, abs=0.02)
        assert (mass * curve.action).sum() == pytest.approx(table.mean_action[config], abs=0.1)
    with pytest.raises(ValueError, match="need a scenario with a world"):
        result.trajectories()


@pytest.mark.parametrize("out", [None, "out"])
def test_sweep_keys_select_trajectories_and_policies(out):
    sweep = {"sweep": {"training.steps": [50, 100]}, "compare": ["m-projection"]}
    settings = {key: value for key, value in ROAD.items() if key != "training.steps"}
    result = policyfit.run("road", set={**settings, **sweep}, out=out)
    steps = result.trajectories()
    assert len(steps.groupby(["training.steps", "config", "seed"])) == 4
    policy = result.policy("m-projection", 1, at={"training.steps": 100})
    mean_steps = steps.query("`training.steps` == 100 and seed == 1 and acting == 'mean'").dropna()
    assert policy.act(mean_steps)[:, 0] == pytest.approx(mean_steps.steering, abs=1e-4)
    with pytest.raises(ValueError, match="2 results match"):
        result.policy("m-projection")


def test_exact_matches_reference_values(run_program):
    exact = policyfit.exact("obstacle")
    assert exact.json == json.loads(run_program("exact", "obstacle", "--json").stdout)
    table = exact.table()
    assert list(table.sd) == pytest.approx([20.61553, 5.00398, 17.36363, 5.00398], abs=1e-5)
    assert list(table["global"]) == [True, True, False, True]


def test_notebook_iframe_contains_report_with_escaped_title():
    result = policyfit.run(
        "two-peaks", set={**FAST_SETTINGS, "title": '"><script>alert(1)</script>'}
    )
    frame = re.fullmatch(r'<iframe [^<>]* srcdoc="([^"<>]*)"></iframe>', result._repr_html_())
    assert html.unescape(frame[1]) == result.html()
    assert "<script>alert" not in result.html()


@pytest.mark.parametrize(
    ("scenario", "key", "value"),
    [
        ("obstacel", "seeds", 1),
        ("obstacle", "seeds", 0),
        ("obstacle", "sedes", 2),
        ("obstacle", "policy.head", "mixtur"),
        ("obstacle", "training.learning_rate", -1),
        ("own-data", "demonstrations.action", "nothing"),
    ],
)
def test_invalid_input_error_matches_cli(run_program, scenario, key, value):
    with pytest.raises(ValueError) as raised:
        policyfit.run(scenario, set={key: value})
    stderr = run_program("run", scenario, "--set", f"{key}={value}").stderr
    assert stderr == f"policyfit: {raised.value}\n"


def test_run_releases_gil_and_stops_on_keyboard_interrupt():
    settings = {"seeds": 2, "training.steps": 10_000_000}
    threading.Timer(0.5, _thread.interrupt_main).start()
    start_time = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        policyfit.run("offset-obstacle", set=settings, out="out")
    assert time.monotonic() - start_time < 60  # Those steps would take an hour.
    assert not list(Path("out").glob("units/*.json"))
    assert len(policyfit.run("obstacle", set=FAST_SETTINGS).table()) == 6


def test_long_run_shows_progress(capsys):
    @policyfit.objective(local_optima=False)
    def slow_loss(q, batch):
        time.sleep(0.005)
        return -q.log_prob(batch.actions()).mean((1, 2))

    policyfit.run("obstacle", set={"seeds": 1, "training.steps": 300, "compare": [slow_loss]})
    assert re.search(r"Training +\d+%", capsys.readouterr().err)


def test_pytorch_settings_are_preserved_and_do_not_affect_results(rows):
    def compute_results():
        policy = policyfit.fit(*rows, training={"steps": 50})
        result = policyfit.run("obstacle", set=FAST_SETTINGS)
        return result.json, policy.sample(rows[0], seed=1).tolist()

    expected = compute_results()
    thread_count = torch.get_num_threads()
    try:
        torch.set_num_threads(3)
        torch.set_default_dtype(torch.float64)
        for flush_denormal in (True, False):
            torch.set_flush_denormal(flush_denormal)
            with torch.no_grad():
                assert compute_results() == expected
            assert torch.get_num_threads() == 3
            assert torch.get_default_dtype() == torch.float64
            assert (torch.tensor(1e-320) * 1 == 0).item() == flush_denormal
    finally:
        torch.set_num_threads(thread_count)
        torch.set_default_dtype(torch.float32)
