"""Policies in Gymnasium's environments, and the built-in worlds as environments."""

import json
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

import policyfit


class Drift(gymnasium.Env):
    """x grows by a fifth each step unless the action holds it. The reward is −|x|."""

    observation_space = spaces.Dict(
        {"clock": spaces.Discrete(21), "x": spaces.Box(-np.inf, np.inf, (1,), np.float64)}
    )
    action_space = spaces.Box(-1, 1, (1,), np.float32)

    def __init__(self, spread=1.0):
        self.spread = spread

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = {"clock": 0, "x": self.np_random.uniform(-self.spread, self.spread, 1)}
        return self.state, {}

    def step(self, action):
        assert action in self.action_space
        self.state = {"clock": self.state["clock"] + 1, "x": 1.2 * self.state["x"] + action}
        return self.state, -abs(self.state["x"][0]), False, self.state["clock"] == 20, {}


gymnasium.register("Drift-v0", Drift)


def compute_expert_action(observation):
    return -1.2 * observation


def make_log(spread, rows=1000):
    x = np.random.default_rng(0).uniform(-spread, spread, rows)
    return pd.DataFrame(
        {
            "obs.x": x,
            "push": compute_expert_action(x) + np.random.default_rng(1).normal(0, 0.01, rows),
        }
    )


def test_evaluate_matches_a_plain_loop():
    random = np.random.default_rng(0)
    observations = random.normal(size=(500, 3))
    policy = policyfit.fit(observations, 3 * observations[:, 2], training={"steps": 100})
    env = gymnasium.make("Pendulum-v1")
    expected = []
    for seed in range(7, 17):
        observation, total = env.reset(seed=seed)[0], 0
        for _ in range(200):
            action = policy.act(observation).clip(-2, 2).astype(np.float32)
            observation, reward, *_ = env.step(action)
            total += reward
        expected.append(total)
    actual = policyfit.evaluate(policy, env, episodes=10, seed=7)
    assert actual.returns == pytest.approx(expected)
    assert list(actual.lengths) == [200] * 10
    margin = 2.262157 * np.std(expected, ddof=1) / 10**0.5
    assert actual.interval == pytest.approx((actual.mean - margin, actual.mean + margin))
    sampled = policyfit.evaluate(policy, "Pendulum-v1", 2, sample=True, seed=7, max_steps=50)
    assert list(sampled.lengths) == [50, 50]


def test_an_environment_that_does_not_match_is_rejected(policy):
    for env, message in [
        ("CartPole-v1", "need a floating-point Box"),
        ("Pendulum-v9", "cannot make Pendulum-v9"),
        ("MountainCarContinuous-v0", r"actions are \[action\[0\], action\[1\]\], but"),
        (gymnasium.make_vec("Pendulum-v1"), "not a vector"),
    ]:
        with pytest.raises(ValueError, match=message):
            policyfit.evaluate(policy, env)


def make_scenario(frame, **world):
    return {
        "demonstrations": {"file": frame, "observations": "obs.x", "action": "push"},
        "world": {"gymnasium": "Drift-v0", **world},
        "seeds": 2,
    }


def test_a_run_has_returns_with_intervals():
    result = policyfit.run(
        make_scenario(make_log(1), arguments={"spread": 0.5}), set={"compare": "m-projection"}
    )
    (config,) = result.json["results"]
    # The sampled action has an error of N(0, 0.01) at each of 20 steps.
    assert config["mean_return"] == pytest.approx(-20 * 0.01 * np.sqrt(2 / np.pi), rel=0.25)
    assert (
        config["mean_return_at_mean"]
        > config["intervals"]["mean_return"]["high"]
        > config["mean_return"]
    )
    assert [len(seed["returns"]) for seed in config["seeds"]] == [25, 25]
    assert result.table().mean_return.mean() == pytest.approx(config["mean_return"])
    assert len(result.trajectories()) == 2 * 2 * 20
    assert "In Drift-v0" in repr(result)
    assert "The mean return is" in result.html()


def test_dagger_with_a_python_expert_corrects_states_outside_the_demonstrations():
    def compute_clipped_action(observation):
        return np.clip(-1.2 * observation, -1, 1)

    # These demonstrations are so close to 0 that their noise hides the slope.
    frame = make_log(0.002)
    cloned = policyfit.fit(frame["obs.x"], frame.push)
    corrected = policyfit.fit(
        frame["obs.x"], frame.push, world=Drift(), expert=compute_clipped_action
    )
    assert policyfit.evaluate(cloned, Drift()).mean < -10
    assert policyfit.evaluate(corrected, Drift()).mean > -0.5

    overrides = {"compare": "dagger", "training.steps": 300, "training.dagger.rounds": 2}
    rounds = policyfit.run(make_scenario(frame), overrides, expert=compute_clipped_action).json[
        "results"
    ][0]["dagger_rounds"]
    assert rounds[0]["mean_return"] < 10 * rounds[-1]["mean_return"]
    with pytest.raises(ValueError, match="pass a function as `expert`"):
        policyfit.run(make_scenario(frame), overrides)
    with pytest.raises(ValueError, match="expected 1 finite number"):
        policyfit.run(make_scenario(frame), overrides, expert=lambda _: [1, 2])


def test_an_expert_labels_a_log_in_a_built_in_world_in_the_logs_column_order():
    observations = []

    def steer_straight(observation):
        observations.append(observation)
        return 0

    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"heading": 0.0, "y": random.normal(size=200), "x": random.uniform(500, 510, 200)}
    )
    world = {"start": {"x": 500}, "goal": {"x": 510}, "rollouts": 10}
    steering = pd.Series(random.normal(size=200), name="steering")
    policyfit.fit(frame, steering, world=world, expert=steer_straight, training={"steps": 20})
    assert len(observations) == 160
    assert min(observation[2] for observation in observations) >= 500


def test_only_the_command_line_in_python_runs_gymnasium(run_program):
    random = np.random.default_rng(0)
    np.savez("log.npz", obs=random.normal(size=(100, 3)), actions=random.normal(size=100))
    Path("s.yaml").write_text(
        "demonstrations: {file: log.npz, observations: obs, action: actions}\n"
        "world: {gymnasium: Pendulum-v1, episodes: 2}\nseeds: 2\ncompare: mse\n"
        "sweep: {training.steps: [10, 20]}\n"
    )
    plain = run_program("run", "s.yaml")
    assert plain.returncode == 2
    assert "needs Python" in plain.stderr
    command = [sys.executable, "-m", "policyfit", "run", "s.yaml", "--out", "out"]
    assert "return" in subprocess.check_output(command, text=True)
    results = json.loads(Path("out/results.json").read_text())["results"]
    assert all(-2000 < config["mean_return"] < -100 for config in results)
    assert run_program("report", "out").returncode == 0
    assert subprocess.run([*command, "--set", "world.gymnasium=None-v0"]).returncode == 2


@pytest.mark.filterwarnings("ignore:.*(infinity|normalized)")
@pytest.mark.parametrize("name", ["road", "slalom", "circuit", "drift"])
def test_built_in_worlds_pass_the_checker(name):
    check_env(gymnasium.make(f"policyfit/{name}-v0").unwrapped)


def test_a_return_in_a_built_in_world_is_the_success_rate_of_its_rollouts():
    overrides = {"seeds": 1, "compare": "m-projection", "training.steps": 300}
    result = policyfit.run("road", set={**overrides, "demonstrations.density.max_steps": 25})
    rate = result.table().success_rate[0]
    actual = policyfit.evaluate(
        result.policy("m-projection"), "policyfit/road-v0", 2000, sample=True
    )
    assert 0.1 < rate < 0.99
    assert actual.mean == pytest.approx(rate, abs=4 * np.sqrt(2 * rate * (1 - rate) / 2000))


def test_a_step_outside_an_episode_is_rejected():
    env = policyfit.WorldEnv("road", set={"world.max_steps": 1})
    env.reset(seed=0)
    assert env.step([0])[1:] == (0, False, True, {"outcome": "time-out"})
    with pytest.raises(ValueError, match="call reset first"):
        env.step([0])
