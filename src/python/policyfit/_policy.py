"""A trained policy."""

import json
import secrets
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from . import _native
from ._requests import PathLike

if TYPE_CHECKING:
    from ._module import PolicyModule


def make_default_names(role: str, count: int) -> list[str]:
    return [role] if count == 1 else [f"{role}[{i}]" for i in range(count)]


def has_names(labels: Iterable[Any]) -> bool:
    return any(isinstance(label, str) for label in labels)


def to_rows(values: Any, names: list[str], role: str) -> tuple[np.ndarray, bool]:
    """Returns `values` as [N, columns], and whether they were a single row."""
    if isinstance(values, pd.DataFrame | pd.Series | dict):
        values = select_columns(values, names, role)
    array = np.asarray(() if values is None else values, np.float64)
    count = len(names)
    if array.ndim == 2 and array.shape[1] == count:
        return array, False
    if array.ndim <= 1 and array.size == count:
        return array.reshape(1, count), True
    if array.ndim == 1 and count == 1:
        return array.reshape(-1, 1), False
    raise ValueError(
        f"{role}s has shape {array.shape}, but the policy takes [{count}] or "
        f"[rows, {count}]: {', '.join(names[:20]) or 'it has no observations'}"
    )


def select_columns(table: Any, names: list[str], role: str) -> Any:
    """Selects `names` from a table or a row, or returns it unchanged if either side is unnamed."""
    table = pd.Series(table) if isinstance(table, dict) else table
    labels = table.axes[-1]
    if not has_names(labels) or (table.ndim == 1 and table.name in names):
        return table
    indices = [_native.find_name(name, [str(label) for label in labels]) for name in names]
    if None not in indices:
        return table.take(indices, axis=table.ndim - 1)
    if names == make_default_names(role, len(names)):
        return table
    raise ValueError(f"{role}s has no column named {names[indices.index(None)]!r}")


class Policy:
    """A trained policy, which works in your units. `fit`, `load` and `Result.policy` return one.

    Observations are one row [O] or several [N, O]; a DataFrame's columns are matched by name. A row
    with a missing observation gets NaN. With `history` or `chunk`, the columns are those of a
    whole window, and `controller` maintains that window.
    """

    def __init__(self, actor: _native.Actor) -> None:
        self._actor = actor
        self.metadata = actor.get_metadata()
        """The architecture and the units, as stored in a policy file."""
        self.observation_names: list[str] = json.loads(self.metadata["observations"])
        self.action_names: list[str] = json.loads(self.metadata["actions"])

    def act(self, observations: Any = None) -> np.ndarray:
        """[A] or [N, A]: the mean action, or the mean of a mixture's heaviest component."""
        rows, is_single = to_rows(observations, self.observation_names, "observation")
        actions = self._actor.select_actions(rows, None)
        return actions[0] if is_single else actions

    def sample(self, observations: Any = None, seed: int | None = None) -> np.ndarray:
        """[A] or [N, A]: one sample per row. With a seed, they match `policyfit predict`."""
        rows, is_single = to_rows(observations, self.observation_names, "observation")
        actions = self._actor.select_actions(rows, resolve_seed(seed))
        return actions[0] if is_single else actions

    def log_prob(self, observations: Any, actions: Any) -> Any:
        """[N], or a float for one row: the log density of the actions, in nats.

        A single row of observations is broadcast over the actions.
        """
        rows, is_single_observation = to_rows(observations, self.observation_names, "observation")
        action_rows, is_single_action = to_rows(actions, self.action_names, "action")
        if is_single_observation:
            rows = np.broadcast_to(rows, (len(action_rows), rows.shape[1]))
        log_q = self._actor.log_prob(rows, action_rows)
        return float(log_q[0]) if is_single_observation and is_single_action else log_q

    def controller(
        self, sample: bool = False, seed: int | None = None
    ) -> Callable[[Any], np.ndarray]:
        """A function from each step's observation to its action, for one episode.

        Unlike `act`, it stores the history and the remaining actions of the chunk.
        """
        state = _native.EpisodeController(self._actor, resolve_seed(seed) if sample else None)
        names = self.observation_names[: state.observation_count]
        return lambda observation: state.step(to_rows(observation, names, "observation")[0])

    def save(self, path: PathLike) -> None:
        """Writes a safetensors file, which `load` and the program read."""
        self._actor.save(Path(path))

    def export(self, path: PathLike, float64: bool = False) -> None:
        """Writes an ONNX model, as `policyfit export` does."""
        self._actor.export_onnx(Path(path), float64)

    def to_torch(self) -> "PolicyModule":
        """A copy of the policy as a `torch.nn.Module`, with a gradient for inputs and weights."""
        from ._module import PolicyModule

        return PolicyModule(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_bytes, (self._actor.to_bytes(),)

    def __repr__(self) -> str:
        return (
            f"<policyfit.Policy: {self.metadata['head']}, hidden {self.metadata['hidden']}, "
            f"{len(self.observation_names)} observations to {', '.join(self.action_names)}>"
        )


def validate_seed(seed: int) -> int:
    if not 0 <= seed < 2**63:
        raise ValueError(f"seed must be an integer from 0 to 2**63 - 1, got {seed}")
    return seed


def resolve_seed(seed: int | None) -> int:
    return secrets.randbits(64) if seed is None else validate_seed(seed)


def from_bytes(content: bytes) -> Policy:  # Stored pickles refer to this name and module.
    return Policy(_native.Actor(content))


def load(path: PathLike) -> Policy:
    """Reads a saved policy: one from `Policy.save`, or from a run directory."""
    return Policy(_native.load_actor(Path(path)))
