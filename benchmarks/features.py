"""Times each feature at a base size and at 10× that, through the program and through Python."""

import json
import math
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from commands import CommandBenchmark
from measurement import make_python_command, measure_command, print_table, run_package_benchmark

Overrides = dict[str, Any]
MINIMAL_TRAINING = {"seeds": 1, "compare": "m-projection", "training.steps": 1}
MINIMAL_DENSITY = {"demonstrations.density": {"components": 1, "max_steps": 1}}


@dataclass(frozen=True)
class Feature:
    name: str  # A format string that takes the size.
    base_size: int
    make_overrides: Callable[[int], Overrides]  # Maps a size to the `--set` overrides.
    scenario: str = "own-data"


def make_winding_track(point_count: int) -> list[list[float]]:
    angles = (2 * math.pi * i / point_count for i in range(point_count))
    radii = ((angle, 40 + 6 * math.cos(3 * angle)) for angle in angles)
    return [[r * math.sin(angle), 46 - r * math.cos(angle)] for angle, r in radii]


@dataclass
class FeatureBenchmark:
    commands: CommandBenchmark

    def write_log(
        self, row_count: int, observation_count: int = 6, action_count: int = 2, suffix: str = "csv"
    ) -> Overrides:
        path = (
            self.commands.temp_directory
            / f"{row_count}-{observation_count}-{action_count}.{suffix}"
        )
        if not path.exists():
            sizes = map(str, (row_count, observation_count, action_count, self.commands.seed))
            measure_command(
                [*make_python_command("generate_episodes.py"), path, *sizes],
                self.commands.temp_directory / "stdout",
            )
        source = {"file": str(path), "action": "action*", "observations": "obs*"}
        episode = {"episode": "episode"} if suffix in ("csv", "json", "tub") else {}
        return {"demonstrations": source | episode, "collision": None}

    def make_loading_overrides(self, suffix: str, row_count: int) -> Overrides:
        return self.write_log(row_count, suffix=suffix) | MINIMAL_TRAINING | MINIMAL_DENSITY

    def write_track(self, point_count: int) -> Overrides:
        path = self.commands.temp_directory / f"track-{point_count}.csv"
        path.write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in make_winding_track(point_count)))
        track = {"file": str(path), "width": 8, "closed": True}
        return {"world.track": track, "world.obstacles": None, "compare": "m-projection"}

    def make_features(self) -> Iterator[Feature]:
        write_log = partial(self.write_log, 5000)
        yield Feature("defaults, {:,} rows", 5000, self.write_log)
        yield Feature("defaults, {} observations", 36, write_log)
        yield Feature("defaults, {} correlated actions", 2, partial(write_log, 6))
        yield Feature(
            "`resample`, {} seeds", 2, lambda n: write_log() | {"resample": True, "seeds": n}
        )
        yield Feature(
            "a sweep of {} bands",
            20,
            lambda n: {"sweep": {"collision.between.2": [5 + i / n for i in range(n)]}},
        )
        paths = {"compare": "path-e-projection", "seeds": 2}
        yield Feature("paths of {} steps", 4, lambda n: paths | {"objective.horizon": n}, "road")
        dagger = {"compare": "dagger", "seeds": 2}
        yield Feature(
            "DAgger, {:,} labels", 2000, lambda n: dagger | {"training.dagger.labels": n}, "drift"
        )
        yield Feature("a track of {:,} points", 1000, self.write_track, "circuit")
        yield Feature(
            "{:,} rollouts of two laps",
            1000,
            lambda n: {"compare": "m-projection", "world.rollouts": n},
            "circuit",
        )
        formats = {"parquet": "Parquet", "feather": "Feather", "hdf5": "HDF5", "json": "JSON"}
        for suffix, name in (formats | {"npz": "NumPy episodes"}).items():
            yield Feature(
                f"reading {name}, {{:,}} rows",
                100_000,
                partial(self.make_loading_overrides, suffix),
            )
        yield Feature(
            "reading a tub of {:,} files", 10_000, partial(self.make_loading_overrides, "tub")
        )

    def measure_feature(self, feature: Feature) -> list[str]:
        program_usages, python_seconds = [], []
        for size in (feature.base_size, 10 * feature.base_size):
            overrides = feature.make_overrides(size)
            settings = (f"{key}={json.dumps(value)}" for key, value in overrides.items())
            program_usages.append(self.commands.measure_scenario(feature.scenario, *settings))
            shutil.rmtree(self.commands.output_directory)
            request = {
                "scenario": feature.scenario,
                "set": overrides,
                "out": str(self.commands.output_directory),
            }
            python_seconds.append(run_package_benchmark("run", "--request", json.dumps(request)))
        return [
            feature.name.format(feature.base_size),
            " / ".join(f"{usage.seconds:.1f}" for usage in program_usages),
            " / ".join(f"{seconds:.1f}" for seconds in python_seconds),
            " / ".join(f"{usage.megabytes:.0f}" for usage in program_usages),
        ]

    def run_features(self) -> None:
        print_table(
            "Runs at the base size / at ten times that",
            ["feature", "program, s", "Python, s", "program's peak MB"],
            (
                self.measure_feature(feature)
                for feature in self.make_features()
                if self.commands.name_filter in feature.name
            ),
        )
