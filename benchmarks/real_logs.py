"""The public logs that have observations, read without policyfit."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

Array = np.typing.NDArray[Any]


@dataclass(frozen=True)
class Log:
    observations: Array
    actions: Array
    groups: Array  # Each row's episode, or its block of consecutive rows.
    has_episodes: bool

    def select_rows(self, mask: Array) -> "Log":
        return Log(
            self.observations[mask], self.actions[mask], self.groups[mask], self.has_episodes
        )

    def split_groups(self, rng: np.random.Generator) -> tuple["Log", "Log"]:
        """A random 80% / 20% split of the groups."""
        groups = rng.permutation(np.unique(self.groups))
        held_out = np.isin(self.groups, groups[: round(len(groups) / 5)])
        return self.select_rows(~held_out), self.select_rows(held_out)

    def write_csv(self, file: Path) -> Path:
        """Writes the columns o0 …, a0 … and group."""
        names = [f"o{i}" for i in range(self.observations.shape[1])]
        names += [f"a{i}" for i in range(self.actions.shape[1])]
        table = np.c_[self.observations, self.actions, self.groups]
        np.savetxt(file, table, delimiter=",", header=",".join([*names, "group"]), comments="")
        return file


def make_log(observations: Any, actions: Any, episodes: Array | None = None) -> Log:
    row_count = len(actions)
    groups = np.arange(row_count) * 20 // row_count if episodes is None else episodes
    observations, actions = (
        np.array(values, float).reshape(row_count, -1) for values in (observations, actions)
    )
    return Log(observations, actions, groups, episodes is not None)


def read_csv_log(file: Path, observations: str, actions: str, episode: str = "") -> Log:
    table = np.genfromtxt(file, delimiter=",", names=True)
    observation_values, action_values = (
        np.transpose([table[n] for n in names.split()]) for names in (observations, actions)
    )
    return make_log(observation_values, action_values, table[episode] if episode else None)


def load_real_logs(directory: Path) -> Iterator[tuple[str, Log]]:
    yield "cylinders", read_csv_log(directory / "avoiding.csv", "x y", "step_x step_y", "episode")
    yield "race car", read_csv_log(directory / "race_laps.csv", "x y heading", "steering", "lap")
    pose = "Speed X_Position Y_Position Pitch Yaw Roll"
    yield "rover", read_csv_log(directory / "rover_log.csv", pose, "SteerAngle")
    drive = np.loadtxt(directory / "udacity_driving_log.csv", delimiter=",", usecols=(6, 3))
    yield "Udacity simulator", make_log(*drive.T)
    records = [
        json.loads(line)
        for line in (directory / "donkey_tub/catalog_0.catalog").read_text().splitlines()
    ]
    yield (
        "DonkeyCar",
        make_log([r["user/throttle"] for r in records], [r["user/angle"] for r in records]),
    )
    with h5py.File(directory / "robosuite_wipe_demo.hdf5") as file:
        wipe = make_log(file["data/demo_1/states"], file["data/demo_1/actions"])
    yield "robosuite", wipe
    arrays = np.load(directory / "cs285_halfcheetah.npz")
    yield "HalfCheetah", make_log(arrays["observation"], arrays["action"])
    arrays = np.load(directory / "sb_expert_pendulum.npz")
    yield (
        "Pendulum, Stable Baselines",
        make_log(arrays["obs"], arrays["actions"], np.cumsum(arrays["episode_starts"])),
    )
    arrays = np.load(directory / "imitation_pendulum.npz")
    # Each episode has one more observation than it has actions.
    ends = np.append(arrays["indices"], len(arrays["acts"]))
    observations = np.delete(arrays["obs"], ends + np.arange(len(ends)), 0)
    yield (
        "Pendulum, imitation",
        make_log(observations, arrays["acts"], np.searchsorted(ends, np.arange(ends[-1]), "right")),
    )
