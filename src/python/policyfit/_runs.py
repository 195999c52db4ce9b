"""run, fit, exact and report."""

import os
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pandas as pd

from . import _native
from ._gymnasium import Adapter, make_adapter
from ._policy import Policy, has_names, make_default_names
from ._requests import PathLike, Scenario, make_request, show_progress
from ._results import Exact, Result

Expert = Callable[[np.ndarray], Any]
Target = Callable[[Any, Any], Any]


def run(
    scenario: Scenario = "obstacle",
    set: Mapping[str, Any] | None = None,
    *,
    out: PathLike | None = None,
    target: Target | None = None,
    temperature: float = 1,
    expert: Expert | None = None,
    jobs: int | None = None,
    device: str = "cpu",
    progress: bool = True,
) -> Result:
    """Trains a scenario's configs and compares them, as `policyfit run` does.

    Args:
        scenario: A built-in name, a path or a dict. A DataFrame may replace a data file, and a
            function an objective's name.
        set: Dotted keys and their values, as for `--set`.
        out: The output directory. If None, nothing is written.
        target: A differentiable Q(observations [N, O], actions [N, A]) -> [N] on torch tensors, in
            your units. Objectives then get log p = Q / temperature.
        temperature: See `target`.
        expert: For DAgger: maps one observation to its action.
        jobs: The thread count; by default one per core. Results do not depend on it.
        device: "cpu" or "cuda".
        progress: Whether to show a progress bar after one second.
    """
    request = make_request(scenario, set)
    configure_request(request, target, temperature, expert, jobs, device)
    request.in_memory = out is None
    request.out = None if out is None else Path(os.path.abspath(out))
    with show_progress(progress, "Training") as set_progress:
        return Result(_native.run_scenario(request, set_progress), request.out)


def fit(
    observations: Any,
    actions: Any,
    objective: Any = None,
    *,
    policy: Mapping[str, Any] | None = None,
    training: Mapping[str, Any] | None = None,
    episodes: Any = None,
    weights: Any = None,
    seed: int = 0,
    target: Target | None = None,
    temperature: float = 1,
    world: Any = None,
    expert: Expert | None = None,
    set: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    device: str = "cpu",
    progress: bool = True,
) -> Policy:
    """Trains one policy on all the rows, with the defaults of a run.

    Args:
        observations: [N, O] as an array or a DataFrame, or None.
        actions: [N, A], or [N] for one action.
        objective: The name of an objective or a config, a function, or a dict such as
            {"type": "alpha", "alpha": 0.25}. By default "m-projection", or "e-projection" where
            there is a `target`.
        policy: A config's `policy` keys, such as {"hidden": [32, 32]}.
        training: A config's `training` keys, such as {"steps": 2000}.
        episodes: [N] labels. Settings are then chosen on whole held-out episodes.
        weights: [N]: the sample weights.
        seed: The root seed of all random streams.
        world: For DAgger and the path objective: a Gymnasium environment, its id, or a scenario's
            `world` as a dict.
        expert: Enables DAgger. It maps one observation in `world` to its action.

    `run` describes the other arguments.
    """
    table, columns = make_table(observations, actions, episodes, weights)
    if objective is None:
        objective = "m-projection" if target is None else "e-projection"
    config = {"objective" if isinstance(objective, Mapping) else "base": objective}
    config["policy"] = dict(policy or {})
    config["training"] = {**({} if expert is None else {"dagger": {}}), **(training or {})}
    scenario = {"demonstrations": {"file": table, **columns}, "compare": [config], "seed": seed}
    if world is not None:
        scenario["world"] = world if isinstance(world, Mapping) else {"gymnasium": str(world)}
    request = make_request(scenario, set)
    configure_request(request, target, temperature, expert, jobs, device)
    if isinstance(world, gymnasium.Env):
        _native.set_environment_factory(request, lambda *_: Adapter(world))
    with show_progress(progress, "Training") as set_progress:
        actor, messages = _native.fit_actor(request, set_progress)
    for message in messages:
        warnings.warn(message, stacklevel=2)
    return Policy(actor)


def exact(scenario: Scenario = "obstacle", set: Mapping[str, Any] | None = None) -> Exact:
    """Solves both projections of a scenario's known target, without training."""
    return Exact(_native.solve_scenario(make_request(scenario, set)))


def report(folder: PathLike) -> Result:
    """Opens a finished run's directory and rewrites its reports, as `policyfit report` does."""
    path = Path(os.path.abspath(folder))
    return Result(_native.report_run(path), path)


def configure_request(
    request: _native.Request,
    target: Target | None,
    temperature: float,
    expert: Expert | None,
    jobs: int | None,
    device: str,
) -> None:
    if jobs is not None and jobs < 1:
        raise ValueError(f"jobs must be at least 1, or None for one per core, got {jobs}")
    if not temperature > 0 or (target is None and temperature != 1):
        raise ValueError(f"temperature is {temperature}; it must be positive, and needs a target")
    request.jobs = jobs or 0
    request.device = device
    _native.set_environment_factory(request, make_adapter)
    if target is not None:
        from ._objectives import set_target

        set_target(request, target, temperature)
    if expert is not None:
        request.set_expert(partial(query_expert, expert))


def query_expert(expert: Expert, observation: np.ndarray, count: int) -> np.ndarray:
    result = expert(observation)
    action = np.asarray(result, np.float64).reshape(1, -1)
    if action.size != count or not np.isfinite(action).all():
        raise ValueError(f"expert({observation}) is {result!r}; expected {count} finite number(s)")
    return action


def to_frame(values: Any, role: str) -> pd.DataFrame:
    """Returns a DataFrame with named columns and a positional index."""
    if isinstance(values, pd.Series):
        values = values.to_frame()
    if isinstance(values, pd.DataFrame) and has_names(values.columns):
        return values.reset_index(drop=True)
    array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    if array.ndim not in (1, 2):
        raise ValueError(f"{role}s has shape {array.shape}; expected [rows] or [rows, columns]")
    array = array[:, None] if array.ndim == 1 else array
    return pd.DataFrame(array, columns=make_default_names(role, array.shape[1]), copy=False)


def make_table(
    observations: Any, actions: Any, episodes: Any, weights: Any
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Returns one table, and the `demonstrations` keys that select its columns."""
    data = {"action": actions, "observation": observations, "episode": episodes, "weight": weights}
    frames = {role: to_frame(rows, role) for role, rows in data.items() if rows is not None}
    if "action" not in frames:
        raise ValueError("actions is None; even with a target, they determine the action range")
    indices = [rows.index for rows in data.values() if isinstance(rows, pd.DataFrame | pd.Series)]
    row_count = len(frames["action"])
    names: list[str] = []
    keys: dict[str, Any] = {}
    for role, frame in frames.items():
        if len(frame) != row_count:
            raise ValueError(f"{role}s has {len(frame)} rows, but actions has {row_count}")
        labels = [f"<{role}>" if role in ("episode", "weight") else str(label) for label in frame]
        key = "observations" if role == "observation" else role
        keys[key] = labels[0] if len(labels) == 1 else labels
        names += labels
    if any(not index.equals(indices[0]) and index.isin(indices[0]).all() for index in indices[1:]):
        raise ValueError("the tables' indices are in different orders; sort them the same way")
    if duplicates := {name for name in names if names.count(name) > 1}:
        raise ValueError(f"more than one column is named {min(duplicates)!r}; drop or rename one")
    return pd.concat(frames.values(), axis=1).set_axis(names, axis=1), keys
