"""The built-in worlds as Gymnasium environments."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from . import _native
from ._requests import Scenario, make_request


class WorldEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """The world of a scenario: a built-in name, a path or a dict.

    The reward is 1 for reaching the goal, and otherwise 0, so a mean return is a success rate. The
    last step's `info["outcome"]` is success, collision, off-road or time-out.
    """

    def __init__(
        self,
        scenario: Scenario = "road",
        set: Mapping[str, Any] | None = None,
        render_mode: None = None,
    ) -> None:
        self._world = _native.World(make_request(scenario, set))
        self.render_mode = render_mode
        self.observation_names = self._world.observation_names()
        self.action_names = self._world.action_names()
        self.observation_space = make_box(np.inf, len(self.observation_names))
        self.action_space = make_box(self._world.action_limit(), len(self.action_names))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        return self._world.reset(int(self.np_random.integers(2**63))), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        observation, reward, outcome = self._world.step(action)
        truncated = outcome == "time-out"
        info = {"outcome": outcome} if outcome else {}
        return observation, reward, bool(outcome) and not truncated, truncated, info


def make_box(limit: float, count: int) -> gymnasium.spaces.Box:
    """In float64, because map coordinates exceed the precision of float32."""
    return gymnasium.spaces.Box(-limit, limit, (count,), np.float64)


def register_worlds() -> None:
    for name in _native.list_built_in_worlds():
        gymnasium.register(f"policyfit/{name}-v0", "policyfit:WorldEnv", kwargs={"scenario": name})
