"""Writes autocorrelated episodes. Usage: generate_episodes.py PATH ROWS OBSERVATIONS ACTIONS SEED

The path's suffix selects the format. Each action depends on the observations, on a random
offset per episode, and on noise that all actions share.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet

Array = np.typing.NDArray[Any]
EPISODE_LENGTH = 100


def flatten_episodes(values: Array) -> Array:
    return values.reshape(-1, values.shape[-1])


def make_flat_columns(observations: Array, actions: Array) -> dict[str, Array]:
    return {
        f"{name}{i}": column
        for name, values in (("obs", observations), ("action", actions))
        for i, column in enumerate(flatten_episodes(values).T)
    } | {"episode": np.arange(len(actions)).repeat(EPISODE_LENGTH)}


def make_arrow_table(observations: Array, actions: Array) -> Any:
    """A table in LeRobot's layout."""
    lists = {
        name: pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[-1])
        for name, values in (("obs", observations), ("action", actions))
    }
    return pa.table(lists | {"episode_index": np.arange(len(actions)).repeat(EPISODE_LENGTH)})


def write_csv(path: Path, observations: Array, actions: Array) -> None:
    columns = make_flat_columns(observations, actions)
    table = np.transpose(list(columns.values()))
    np.savetxt(path, table, "%.6g", ",", header=",".join(columns), comments="")


def write_json(path: Path, observations: Array, actions: Array) -> None:
    columns = make_flat_columns(observations, actions)
    path.write_text(json.dumps({name: values.tolist() for name, values in columns.items()}))


def write_hdf5(path: Path, observations: Array, actions: Array) -> None:
    with h5py.File(path, "w") as file:
        for index, (obs, action) in enumerate(zip(observations, actions, strict=True)):
            file[f"episode_{index}/obs"], file[f"episode_{index}/action"] = obs, action


def write_tub(path: Path, observations: Array, actions: Array) -> None:
    """DonkeyCar's older layout, with a file for each record."""
    path.mkdir()
    columns = make_flat_columns(observations, actions)
    for index, row in enumerate(zip(*(c.tolist() for c in columns.values()), strict=True)):
        record = dict(zip(columns, row, strict=True))
        (path / f"record_{index}.json").write_text(json.dumps(record))


WRITERS: dict[str, Callable[[Path, Array, Array], object]] = {
    ".csv": write_csv,
    ".json": write_json,
    ".hdf5": write_hdf5,
    ".tub": write_tub,
    ".npz": lambda path, obs, action: np.savez(path, obs=obs, action=action),
    ".parquet": lambda path, *arrays: pyarrow.parquet.write_table(make_arrow_table(*arrays), path),
    ".feather": lambda path, *arrays: pyarrow.feather.write_feather(
        make_arrow_table(*arrays), path
    ),
}


def main() -> None:
    path = Path(sys.argv[1])
    row_count, observation_count, action_count, seed = map(int, sys.argv[2:])
    rng, episode_count = np.random.default_rng(seed), row_count // EPISODE_LENGTH
    observations = rng.normal(size=(episode_count, EPISODE_LENGTH, observation_count))
    for step in range(1, EPISODE_LENGTH):
        observations[:, step] = 0.9 * observations[:, step - 1] + 0.44 * observations[:, step]
    actions = np.sin(observations[..., :3] @ rng.normal(0, 0.6, (3, action_count)))
    actions += rng.choice([-0.5, 0.5], (episode_count, 1, 1))
    actions += rng.normal(0, 0.1, (episode_count, EPISODE_LENGTH, 1)) + rng.normal(
        0, 0.05, actions.shape
    )
    WRITERS[path.suffix](path, observations, actions)


if __name__ == "__main__":
    main()
