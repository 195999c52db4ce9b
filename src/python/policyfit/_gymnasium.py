"""Running a policy in a Gymnasium environment."""

import json
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from . import _native
from ._policy import Policy, make_default_names, validate_seed
from ._requests import show_progress

Keys = tuple[Any, ...]


def iterate_leaves(space: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Yields the numeric subspaces of `space`, each with its key path."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, part in parts:
            yield from iterate_leaves(part, (*keys, key))
    elif isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    ):
        yield keys, space
    else:
        raise ValueError(f"observation_space contains {space}, but policies need numeric spaces")


class Adapter:
    """Presents an environment to the library with flat observation and action arrays."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        if not isinstance(env, gymnasium.Env):
            raise ValueError(f"{env!r} is not a gymnasium.Env; pass one environment, not a vector")
        box = env.action_space
        if not isinstance(box, spaces.Box) or box.dtype is None or box.dtype.kind != "f":
            raise ValueError(f"action_space is {box}, but policies need a floating-point Box")
        self.env, self.box = env, box
        self.on_reset: Callable[[], object] = lambda: None
        leaves = list(iterate_leaves(env.observation_space))
        self.paths = [keys for keys, _ in leaves]
        self.observation_names: list[str] = getattr(env.unwrapped, "observation_names", [])
        if (
            env.observation_space is not env.unwrapped.observation_space
            or not self.observation_names
        ):
            self.observation_names = [
                name
                for keys, leaf in leaves
                for name in make_default_names(
                    ".".join(map(str, keys)) or "observation", int(np.prod(leaf.shape))
                )
            ]
        self.action_names = make_default_names("action", box.low.size)
        if box is env.unwrapped.action_space:
            self.action_names = getattr(env.unwrapped, "action_names", self.action_names)

    def flatten_observation(self, observation: Any) -> Any:
        if self.paths == [()]:
            return observation
        parts = []
        for keys in self.paths:
            part = observation
            for key in keys:
                part = part[key]
            parts.append(np.ravel(part))
        return np.concatenate(parts)

    def reset(self, seed: int) -> Any:
        self.on_reset()
        return self.flatten_observation(self.env.reset(seed=seed)[0])

    def step(self, action: np.ndarray) -> tuple[Any, float, bool]:
        box = self.box
        clipped = np.minimum(np.maximum(action.reshape(box.shape), box.low), box.high)
        observation, reward, terminated, truncated, _ = self.env.step(clipped.astype(box.dtype))
        done = bool(terminated or truncated)
        return self.flatten_observation(observation), np.asarray(reward, float).item(), done


def make_env(name: str, **arguments: Any) -> gymnasium.Env[Any, Any]:
    try:
        return gymnasium.make(name, **arguments)
    except (gymnasium.error.Error, ImportError, TypeError) as error:
        raise ValueError(f"cannot make {name}: {error}") from error


def make_adapter(name: str, arguments: str) -> Adapter:
    """For a scenario's `world.gymnasium`. The environment is closed with its adapter."""
    adapter = Adapter(make_env(name, **json.loads(arguments)))
    weakref.finalize(adapter, adapter.env.close)
    return adapter


@dataclass(frozen=True)
class Returns:
    """The result of `evaluate`."""

    returns: np.ndarray
    """Each episode's sum of rewards."""
    lengths: np.ndarray
    """Each episode's step count."""
    mean: float
    interval: tuple[float, float]
    """Student's 95% interval for the mean; infinite for a single episode."""

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"mean return {self.mean:.4g} (95% interval {low:.4g} to {high:.4g}) "
            f"over {len(self.returns)} episodes"
        )


def evaluate(
    policy: Policy,
    env: gymnasium.Env[Any, Any] | str,
    episodes: int = 100,
    *,
    sample: bool = False,
    seed: int = 0,
    max_steps: int = 10_000,
    progress: bool = True,
) -> Returns:
    """Runs a policy in an environment with numeric observations and continuous actions.

    Columns are matched by name where the environment has the policy's names, else by position.
    Actions are clipped to the environment's bounds.

    Args:
        env: An environment, which stays open, or the id of one.
        sample: Whether the policy samples its actions, or uses the mean.
        seed: Episode i is reset with seed + i.
        max_steps: Truncates episodes after this many steps.
    """
    if episodes < 1 or max_steps < 1:
        raise ValueError(
            f"episodes and max_steps must be at least 1, got {episodes} and {max_steps}"
        )
    adapter = make_adapter(env, "{}") if isinstance(env, str) else Adapter(env)
    with show_progress(progress, "Playing") as set_progress:
        episode_indices = iter(range(episodes))
        adapter.on_reset = lambda: set_progress(next(episode_indices) / episodes)
        returns, lengths, mean, interval = _native.evaluate_actor(
            policy._actor, adapter, sample, episodes, max_steps, validate_seed(seed)
        )
    return Returns(returns, np.array(lengths), mean, interval)
