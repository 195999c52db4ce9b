"""fit and the methods of Policy."""

import copy
import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import policyfit

TEST_X = np.random.default_rng(1).uniform(-1, 1, (2500, 2))
TRUE_MEANS = TEST_X * [3, -1] + [100, 0]
SD = np.array([0.5, 0.1])


def test_fit_recovers_distribution_on_test_set(policy):
    assert np.abs((policy.act(TEST_X) - TRUE_MEANS) / SD).mean() < 0.1
    draws = policy.sample(TEST_X, seed=3)
    assert (draws - TRUE_MEANS).std(0) == pytest.approx(SD, rel=0.08)
    entropy = np.log(SD * np.sqrt(2 * np.pi * np.e)).sum()
    assert -policy.log_prob(TEST_X, draws).mean() == pytest.approx(entropy, abs=0.1)


@pytest.mark.parametrize("config", ["m-projection", "mixture-m-projection", "e-projection"])
def test_fit_equals_first_seed_of_run_on_all_rows(rows, config):
    frame = pd.DataFrame({"x": rows[0][:300, 0], "a": rows[1][:300, 0]})
    columns = {"file": frame, "test": frame, "observations": "x", "action": "a"}
    result = policyfit.run({"demonstrations": columns, "compare": config, "seeds": 2})
    fitted = policyfit.fit(frame.x, frame.a, config)
    assert pickle.dumps(fitted) == pickle.dumps(result.policy(config))


def test_single_row_matches_batch_for_every_input_type(policy):
    batch_actions = policy.act(TEST_X)
    assert batch_actions.shape == (2500, 2)
    for row in (TEST_X[7], list(TEST_X[7]), torch.tensor(TEST_X[7]), pd.Series(TEST_X[7])):
        assert policy.act(row) == pytest.approx(batch_actions[7])
    assert policy.log_prob(TEST_X[7], batch_actions[7]) == pytest.approx(
        policy.log_prob(TEST_X, batch_actions)[7]
    )
    assert policy.act(TEST_X[:0]).shape == (0, 2)
    assert np.isnan(policy.act([[np.nan, 0], [0, 0]])).tolist() == [[True] * 2, [False] * 2]
    assert not np.array_equal(policy.sample(TEST_X), policy.sample(TEST_X))
    with pytest.raises(ValueError, match=r"shape \(3,\), but the policy takes \[2\]"):
        policy.act([1, 2, 3])


def test_data_frame_columns_are_matched_by_name(rows):
    frame = pd.DataFrame(rows[0], columns=["Speed", "offset"])
    policy = policyfit.fit(frame, pd.Series(rows[1][:, 0], name="turn"), training={"steps": 50})
    assert (policy.observation_names, policy.action_names) == (["Speed", "offset"], ["turn"])
    shuffled = frame.assign(other=1)[["offset", "other", "Speed"]].rename(columns=str.upper)
    assert np.array_equal(policy.act(shuffled), policy.act(rows[0]))
    assert policy.act({"offset": 0.2, "speed": 0.5}) == policy.act([0.5, 0.2])
    with pytest.raises(ValueError, match="no column named 'offset'"):
        policy.act(frame.rename(columns={"offset": "ofset"}))


def test_cli_reproduces_saved_policy_samples(policy, run_program):
    policy.save("policy.safetensors")
    pd.DataFrame(TEST_X, columns=policy.observation_names).to_csv("rows.csv", index=False)
    stdout = run_program("predict", "policy.safetensors", "rows.csv", "--seed", 5).stdout
    table = pd.read_csv(io.StringIO(stdout))
    assert table.filter(like="mean_").to_numpy() == pytest.approx(policy.act(TEST_X))
    assert table.filter(like="sample_").to_numpy() == pytest.approx(policy.sample(TEST_X, 5))
    for other in (policyfit.load("policy.safetensors"), copy.deepcopy(policy)):
        assert np.array_equal(other.act(TEST_X), policy.act(TEST_X))
    policy.export("package.onnx")
    run_program("export", "policy.safetensors", "--onnx", "cli.onnx")
    assert Path("package.onnx").read_bytes() == Path("cli.onnx").read_bytes()


@pytest.mark.parametrize("seed", range(6))
def test_module_matches_policy_and_is_differentiable(seed):
    random = np.random.default_rng(seed)
    observations = random.normal(size=(200, seed % 3)) * 10.0 ** random.integers(-2, 3)
    actions = random.normal(size=(200, 1 + seed // 2)) * 5 + observations.sum(1, keepdims=True)
    network = {
        "head": ["gaussian", "mixture"][seed % 2],
        "covariance": ["diagonal", "full"][seed > 2],
        "activation": ["tanh", "relu"][seed % 3 == 1],
    }
    settings = {"training.steps": 30, "demonstrations.density.max_steps": 30}
    policy = policyfit.fit(observations, actions, policy=network, set=settings)
    module = copy.deepcopy(policy.to_torch())
    assert isinstance(module, torch.nn.Module)
    x = torch.tensor(observations * 3)
    assert module(x).detach().numpy() == pytest.approx(policy.act(x), rel=1e-4, abs=1e-3)
    log_q = module.log_prob(x, torch.tensor(actions))
    assert log_q.detach().numpy() == pytest.approx(policy.log_prob(x, actions), rel=1e-3)
    log_q.sum().backward()
    assert all(weight.grad is not None for weight in module.parameters())
    assert seed % 3 == 0 or torch.autograd.gradcheck(
        module.double(), x[:3].clone().requires_grad_()
    )


def test_module_encodes_periodic_observations():
    settings = {"seeds": 1, "compare": ["m-projection"], "training.steps": 50, "world.rollouts": 8}
    settings |= {"world.observe": ["x", "y", "heading"], "demonstrations.density.max_steps": 25}
    policy = policyfit.run("circuit", set=settings).policy("m-projection")
    x = np.random.default_rng(0).uniform(-400, 400, (50, 3))
    assert policy.to_torch()(torch.tensor(x)).detach().numpy() == pytest.approx(
        policy.act(x), abs=1e-3
    )


def test_fit_applies_weights_and_warns_of_skipped_rows():
    with pytest.warns(UserWarning, match="skipped 1 row"):
        policy = policyfit.fit(
            None, [0, 10, np.nan] + [0, 10] * 99, weights=[3, 1, 1] + [3, 1] * 99
        )
    assert policy.act() == pytest.approx([2.5], abs=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"actions": np.zeros(9)}, "observations has 10 rows, but actions has 9"),
        ({"observations": np.zeros((10, 2, 2))}, r"shape \(10, 2, 2\)"),
        ({"observations": [["a"]] * 10}, "holds 'a', which is not a number"),
        ({"objective": "m-projektion"}, "did you mean m-projection"),
        ({"policy": {"hiden": [3]}}, "did you mean hidden"),
        ({"observations": pd.DataFrame({"action": range(10)})}, "more than one column"),
        ({"actions": np.full(10, np.nan)}, "no usable row"),
        ({"set": {"compare": ["mse", "alpha"]}}, "use run to compare"),
        ({"objective": "mse", "target": lambda o, a: a}, "no objective reads log p"),
        (
            {"observations": pd.Series(range(10), name="x"), "actions": pd.Series(range(10))[::-1]},
            "different orders",
        ),
    ],
)
def test_invalid_input_error_names_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        policyfit.fit(**{"observations": np.arange(10.0), "actions": np.arange(10.0), **arguments})


FAST_SETTINGS = {"training.steps": 200, "demonstrations.density.max_steps": 30}


def test_controller_matches_predict_with_history_and_chunk(rows, run_program):
    window = {"history": 2, "chunk": {"predict": 3, "execute": 2}}
    policy = policyfit.fit(*rows, policy=window, set=FAST_SETTINGS)
    select_action = policy.controller()
    actions = np.array([select_action(observation) for observation in TEST_X[:6]])
    policy.save("policy.safetensors")
    names = policy.observation_names[:2] + policy.action_names[:2]
    steps = pd.DataFrame(np.c_[TEST_X[:6], actions], columns=names)
    pd.concat([steps.assign(run=1), steps.assign(run=2)]).to_csv("log.csv", index=False)
    stdout = run_program("predict", "policy.safetensors", "log.csv", "--episode", "run").stdout
    chunks = pd.read_csv(io.StringIO(stdout)).filter(like="mean_").to_numpy()
    assert chunks[::2, :4].reshape(2, 6, 2) == pytest.approx(np.array([actions, actions]))


@pytest.mark.parametrize("objective", ["m-projection", "flow-matching"])
def test_bounded_policies_and_flows_convert_to_modules(rows, objective):
    bounds = {"bounds": [[90, 110], [-2, 2]]}
    policy = policyfit.fit(*rows, objective, policy=bounds, set=FAST_SETTINGS)
    module, x = policy.to_torch(), torch.tensor(TEST_X)
    assert module(x).detach().numpy() == pytest.approx(policy.act(TEST_X), abs=1e-3)
    noise = torch.tensor(np.random.default_rng(0).normal(size=TEST_X.shape))
    sample_sd = (module(x, noise) - module(x)).std(0).detach().numpy()
    assert sample_sd == pytest.approx(
        (policy.sample(TEST_X, 0) - policy.act(TEST_X)).std(0), rel=0.1
    )
