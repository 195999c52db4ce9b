"""Objectives and targets in PyTorch, against exact solutions."""

import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
import torch

import policyfit


@policyfit.objective
def forward_kl(q, batch):
    return -q.log_prob(batch.actions()).mean((1, 2))


@policyfit.objective
def reverse_kl(q, batch, beta=1, gradient: Literal["path", "total"] = "path"):
    x = batch.draw(q)
    log_q = (q.detach() if gradient == "path" else q).log_prob(x)
    log_q *= beta
    return q.expectation(log_q - batch.log_p(x))


@policyfit.objective
def energy(q, batch):
    x, y = batch.draw(q), batch.draw(q)
    return q.expectation((2 * (x - batch.actions()).abs() - (x - y).abs()).sum(2))


def test_projections_match_exact_solutions():
    config = {"name": "centre-start", "base": reverse_kl, "training": {"start": "centre"}}
    result = policyfit.run("obstacle", set={"compare": ["forward_kl", "reverse_kl", config]})
    table = result.table()
    for name, mean, sd, rate in [
        ("forward_kl", 0, 20.61553, 0.191635),
        ("reverse_kl", 19.99801, 5.00398, 0.001362),
        ("centre-start", 0, 17.36363, 0.226621),
    ]:
        config_rows = table[table.config == name]
        assert len(config_rows) == 8
        # The mean of 20,000 demonstrations has an sd of 0.15.
        assert config_rows.mean_action.abs().to_numpy() == pytest.approx(mean, abs=0.5)
        assert config_rows.sd_action.to_numpy() == pytest.approx(sd, rel=0.01)
        assert config_rows.collision_rate.to_numpy() == pytest.approx(rate, rel=0.03)
    assert "centre-start" in result.html()


def test_python_objective_matches_built_in_objective():
    settings = {"compare": [reverse_kl, "e-projection"], "seeds": 2, "policy.head": "mixture"}
    actual, expected = policyfit.run("obstacle", set=settings).json["results"]
    assert actual["reverse_kl"] == pytest.approx(expected["reverse_kl"], abs=1e-5)


def test_energy_distance_recovers_gaussian():
    actions = np.random.default_rng(0).normal(3, 2, 20_000)
    draws = policyfit.fit(None, actions, objective="energy").sample(np.empty((10**5, 0)), seed=0)
    assert (draws.mean(), draws.std()) == pytest.approx((3, 2), abs=0.05)


def test_term_computed_in_another_thread_contributes_its_gradient():
    """(a − 2)² + (a + 1)² is minimal at a = 0.5, and its first term alone at a = 2."""

    def compute_squared_error(x, centre):
        return (x - centre).square().sum(2)

    def threaded_loss(q, batch):
        x = batch.draw(q)
        # Autograd numbers nodes per thread, so a new thread's nodes sort before their inputs.
        with ThreadPoolExecutor(1) as pool:
            second_term = pool.submit(compute_squared_error, x, -1).result()
        return q.expectation(compute_squared_error(x, 2) + second_term)

    actions = np.tile([-1.0, 1.0], 100)  # Mean 0 and sd 1, so standardisation changes nothing.
    training = {"steps": 400, "start": "centre", "learning_rate": 0.02}
    policy = policyfit.fit(None, actions, threaded_loss, training=training, progress=False)
    assert policy.act() == pytest.approx([0.5], abs=0.02)


def test_sweep_sets_objective_parameters():
    sweep = {"objective.beta": [0.25, 4], "objective.gradient": ["path", "total"]}
    table = policyfit.run(
        "obstacle", set={"compare": reverse_kl, "seeds": 1, "sweep": sweep}
    ).table()
    assert list(table.sd_action) == pytest.approx([2.5, 2.5, 20.7526, 20.7526], rel=0.01)
    with pytest.raises(ValueError, match="did you mean beta"):
        policyfit.run("obstacle", set={"compare": reverse_kl, "objective.betta": 2})


@pytest.mark.parametrize("training", [{}, {"steps": 500}])
def test_actions_only_objective_initialises_without_density(training):
    objective = policyfit.objective(name="on-actions", reads="actions")(forward_kl)
    random = np.random.default_rng(0)
    observations = random.uniform(-1, 1, (1000, 1))
    actions = 2 * observations + random.normal(0, 0.1, observations.shape)
    policy = policyfit.fit(observations, actions, objective, training=training, progress=False)
    assert policy.act([0.5]) == pytest.approx([1], abs=0.05)


def test_declared_kl_reports_exact_solution_and_divergence_estimator_converges():
    @policyfit.objective(name="declared", minimises="reverse-kl", reads="target")
    def _(q, batch):
        return reverse_kl(q, batch)

    @policyfit.objective
    def hellinger(q, batch):
        return policyfit.estimate_divergence(
            q, batch, lambda p, q: ((p / 2).exp() - (q / 2).exp()).square() / 2
        )

    result = policyfit.run("obstacle", set={"compare": ["declared", hellinger], "seeds": 1})
    declared, divergence = result.json["results"]
    assert declared["groups"][0]["exact"]["kl"] == pytest.approx(0.693053, abs=1e-6)
    assert divergence["sd"] == pytest.approx([20.067], rel=0.01)  # As the α-divergence at ½.


def test_redefinition_replaces_objective_and_prevents_resuming():
    settings = {"compare": "mean_error", "seeds": 1, "training.steps": 1000}
    for goal in (0.5, -0.5):

        @policyfit.objective(local_optima=False)
        def mean_error(q, batch, *, goal=torch.tensor(goal)):  # noqa: B008
            return (q.means() - goal).square().mean((1, 2, 3))

        mean = policyfit.run("obstacle", set=settings).table().mean_action[0]
        assert mean == pytest.approx(20.6 * goal, abs=0.5)
    policyfit.run("obstacle", set=settings, out="out")
    with pytest.raises(ValueError, match="may have changed since"):
        policyfit.run("obstacle", set=settings, out="out")
    with pytest.raises(ValueError, match="already exists"):
        policyfit.objective(name="mse")(forward_kl)


retained_batches = []


def divide_by_zero(q, batch):
    return q.means().sum() * (1 / 0)


def pass_wrong_shape(q, batch):
    return q.log_prob(batch.actions()[:, 0])


def return_scalar(q, batch):
    return -q.log_prob(batch.actions()).mean()


def return_none(q, batch):
    pass


def detach_distribution(q, batch):
    return forward_kl(q.detach(), batch)


def retain_batch(q, batch):
    retained_batches.append(batch)
    return forward_kl(q, retained_batches[0])


def differentiate_twice(q, batch):
    x = batch.actions().requires_grad_()
    (score,) = torch.autograd.grad(q.log_prob(x).sum(), x, create_graph=True)
    return score.square().mean((1, 2, 3))


def modify_input_in_place(q, batch):
    x = batch.actions()
    log_q = q.log_prob(x)
    x += 1
    return -log_q.mean((1, 2))


@pytest.mark.parametrize(
    ("function", "error_type", "message"),
    [
        (divide_by_zero, ZeroDivisionError, "division by zero"),
        (pass_wrong_shape, ValueError, r"log_prob: expected shape \[.*, got \["),
        (return_scalar, ValueError, r"returned shape \[\]; expected one loss for each"),
        (return_none, ValueError, "returned NoneType"),
        (detach_distribution, ValueError, "without a gradient"),
        (retain_batch, ValueError, "valid only in the call"),
        (differentiate_twice, RuntimeError, "no second derivative"),
    ],
)
def test_objective_error_names_function_and_file(function, error_type, message):
    with pytest.raises(error_type, match=message) as raised:
        policyfit.run("obstacle", set={"compare": ["m-projection", function]}, out="out")
    traceback_text = "".join(traceback.format_exception(raised.value))
    assert function.__name__ in traceback_text
    assert __file__ in traceback_text
    assert not Path("out/units/2.json").exists()


def test_in_place_modification_raises():
    with pytest.raises(RuntimeError, match="changed in place"):
        policyfit.run("obstacle", set={"compare": modify_input_in_place})


def test_q_network_works_as_target():
    """Q = −(a − 2x − 50)² / 2 at a temperature τ is N(2x + 50, √τ), whatever was demonstrated."""
    layer = torch.nn.Linear(2, 1)
    layer.load_state_dict({"weight": torch.tensor([[-2.0, 1]]), "bias": torch.tensor([-50.0])})
    random = np.random.default_rng(0)
    policy = policyfit.fit(
        random.uniform(-1, 1, 2000),
        random.uniform(45, 55, 2000),
        target=lambda x, a: -layer(torch.cat([x, a], 1)).square() / 2,
        temperature=0.25,
    )
    x = np.linspace(-0.9, 0.9, 4000)
    assert policy.act(x)[:, 0] == pytest.approx(2 * x + 50, abs=0.03)
    assert (policy.sample(x, seed=0) - policy.act(x)).std() == pytest.approx(0.5, rel=0.05)
    assert layer.weight.grad is None


def test_bimodal_target_selects_higher_mode_and_omits_exact_solution():
    def q(_, a):
        return torch.logaddexp(-((a - 30) ** 2) / 8, -((a + 5) ** 2) / 8 - 2)

    result = policyfit.run("obstacle", set={"compare": "e-projection", "seeds": 2}, target=q)
    (entry,) = result.json["results"]
    assert entry["mean"] + entry["sd"] == pytest.approx([30, 2], abs=0.02)
    assert entry["groups"][0]["exact"] is None
    with pytest.raises(ValueError, match="one value for each row"):
        policyfit.run("obstacle", target=lambda _, a: a.sum())


def test_cli_imports_objectives():
    Path("custom.py").write_text(
        "import policyfit\n@policyfit.objective\ndef custom(q, batch):\n"
        "    return -q.log_prob(batch.actions()).mean((1, 2))\n"
    )
    command = [sys.executable, "-m", "policyfit", "--import", "custom.py", "run", "obstacle"]
    stdout = subprocess.check_output([*command, "--set", "compare=custom"], text=True)
    assert "19.2%" in stdout


def test_python_flow_matching_matches_built_in_objective():
    def velocity_loss(q, batch):
        noise, time = batch.noise(q.actions()), batch.noise(1).sigmoid()
        displacement = q.unsquashed(batch.actions()) - noise
        error = q.velocity(noise + time * displacement, time) - displacement
        return error.square().mean((1, 2, 3))

    config = {"name": "custom", "base": "flow-matching", "objective": velocity_loss}
    settings = {"compare": [config, "flow-matching"], "seeds": 1, "training.steps": 500}
    actual, expected = policyfit.run("bandit", set=settings).table().mean_reward
    assert actual == pytest.approx(expected, abs=0.01)
