"""Times each command of the program end to end, and compares it with its limits."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from measurement import (
    Command,
    ResourceUsage,
    aggregate_usages,
    make_python_command,
    measure_command,
    print_table,
)

ROOT = Path(__file__).parents[1]
COLUMN_COUNT = 10
ROLLOUT_COUNT = 100_000

GENERATED_COLUMNS = {"action": "steering", "observations": ["x*"]}
# The columns of the public data sets in the directory POLICYFIT_TEST_DATA.
REAL_DATA_COLUMNS: dict[str, Mapping[str, object]] = {
    "avoiding_crossings.csv": {"action": "offset"},
    "avoiding.csv": {"action": ["step_x", "step_y"], "observations": ["x", "y"]},
    "udacity_driving_log.csv": {"action": 4, "observations": [7]},
    "donkey_tub": {"action": "user/angle", "observations": ["user/throttle"]},
    "imitation_pendulum.npz": {"action": "acts", "observations": ["obs"]},
    "robosuite_wipe_demo.hdf5": {"action": "actions", "observations": ["states"]},
    "bike_hour.csv": {"action": "hr", "weight": "cnt"},
}


@dataclass(frozen=True)
class Limits:
    seconds: float | None = None
    megabytes: float | None = None
    page_megabytes: float | None = None


@dataclass(frozen=True)
class BenchmarkCase:
    """`measure` generates its inputs lazily, so a row that is filtered out costs nothing."""

    name: str
    measure: Callable[[], ResourceUsage]
    limits: Limits = Limits()


def format_with_limit(value: float, limit: float | None, digits: int) -> str:
    text = f"{value:.{digits}f}"
    if limit is None:
        return text
    return f"{text} (limit {limit:.4g})" if value <= limit else f"**{text} (over {limit:.4g})**"


@dataclass
class CommandBenchmark:
    program: Path
    temp_directory: Path
    round_count: int
    row_count: int
    seed: int
    name_filter: str

    @property
    def output_directory(self) -> Path:
        return self.temp_directory / "out"

    def measure_repeatedly(self, command: Command) -> ResourceUsage:
        """Deletes `output_directory` before each round. A command of 5 s or more runs once."""
        usages: list[ResourceUsage] = []
        while not usages or (len(usages) < self.round_count and usages[0].seconds < 5):
            shutil.rmtree(self.output_directory, ignore_errors=True)
            usages.append(measure_command(command, self.temp_directory / "stdout"))
        return aggregate_usages(usages)

    def measure_program(self, *arguments: str | Path) -> ResourceUsage:
        return self.measure_repeatedly([self.program, *arguments])

    def measure_scenario(
        self, scenario: str | Path, *settings: str, command: str = "run"
    ) -> ResourceUsage:
        options = [argument for setting in settings for argument in ("--set", setting)]
        return self.measure_program(command, scenario, *options, "--out", self.output_directory)

    @cached_property
    def input_directory(self) -> Path:
        arguments = [str(self.temp_directory), str(self.row_count), str(self.seed)]
        measure_command(
            [*make_python_command("generate_inputs.py"), *arguments], self.temp_directory / "stdout"
        )
        return self.temp_directory

    def write_scenario(self, data: Path, columns: Mapping[str, object] = GENERATED_COLUMNS) -> Path:
        """Writes a scenario that compares both default projections on the file `data`."""
        source = {"file": str(data.absolute()), **columns}
        text = json.dumps({"demonstrations": source, "compare": ["m-projection", "e-projection"]})
        path = self.temp_directory / f"{data.stem}.yaml"
        path.write_text(text)
        return path

    def ensure_run_directory(self, scenario: str | Path) -> Path:
        """The directory of a run with one seed, created on first use."""
        directory = self.temp_directory / f"finished-{Path(scenario).stem}"
        if not directory.exists():
            command: Command = [
                self.program,
                "run",
                scenario,
                "--set",
                "seeds=1",
                "--out",
                directory,
            ]
            measure_command(command, self.temp_directory / "stdout")
        return directory

    def get_policy_path(self, scenario: str | Path) -> Path:
        directory = self.ensure_run_directory(scenario)
        results = json.loads((directory / "results.json").read_text())["results"]
        return directory / str(results[0]["seeds"][0]["policy"])

    def get_small_input_policy(self) -> Path:
        return self.get_policy_path(self.write_scenario(self.input_directory / "small.csv"))

    def measure_inspect(self, name: str) -> ResourceUsage:
        return self.measure_program("inspect", self.input_directory / name)

    def measure_init(self, name: str) -> ResourceUsage:
        return self.measure_program("init", self.input_directory / name, "--action", "steering")

    def measure_run(self, name: str) -> ResourceUsage:
        return self.measure_scenario(self.write_scenario(self.input_directory / name))

    def measure_predict(self, name: str) -> ResourceUsage:
        return self.measure_program(
            "predict", self.get_small_input_policy(), self.input_directory / name
        )

    def measure_export(self) -> ResourceUsage:
        return self.measure_program(
            "export", self.get_small_input_policy(), "--onnx", self.temp_directory / "policy.onnx"
        )

    def measure_report(self, name: str) -> ResourceUsage:
        return self.measure_program(
            "report", self.ensure_run_directory(self.write_scenario(self.input_directory / name))
        )

    def measure_rollouts(self, count: int) -> ResourceUsage:
        """Rolls out a saved policy, so none is trained: half sampled, half deterministic."""
        saved = json.dumps([{"saved": str(self.get_policy_path("road"))}])
        return self.measure_scenario(
            "road", f"compare={saved}", "seeds=1", f"world.rollouts={count // 2}"
        )

    def measure_extra_rollouts(self) -> ResourceUsage:
        baseline, extended = (
            self.measure_rollouts(1000),
            self.measure_rollouts(1000 + ROLLOUT_COUNT),
        )
        return ResourceUsage(
            extended.seconds - baseline.seconds, extended.megabytes - baseline.megabytes
        )

    def compute_tenfold_limits(self) -> Limits:
        """12 × the time for a tenth of the rows, and 3 × the size of the values as float64."""
        return Limits(
            12 * self.measure_inspect("large.csv").seconds,
            3 * 10 * self.row_count * COLUMN_COUNT * 8 / 1e6,
        )

    def make_built_in_cases(self) -> Iterator[BenchmarkCase]:
        yield BenchmarkCase("`list`", partial(self.measure_program, "list"))
        yield BenchmarkCase(
            "`scripts/run list`",
            partial(self.measure_repeatedly, [ROOT / "scripts/run", "list"]),
            Limits(1),
        )
        measure_exact = partial(self.measure_scenario, command="exact")
        yield BenchmarkCase("`exact obstacle`", partial(measure_exact, "obstacle"))
        yield BenchmarkCase(
            "`exact explorer`", partial(measure_exact, "explorer"), Limits(5, page_megabytes=8)
        )
        page_limit = Limits(page_megabytes=3)
        for name, limits in {
            "obstacle": replace(page_limit, seconds=1.5, megabytes=400),
            "offset-obstacle": page_limit,
            "objectives": page_limit,
            "own-data": page_limit,
            "gap-sweep": replace(page_limit, seconds=60),
            "road": replace(page_limit, seconds=20),
        }.items():
            yield BenchmarkCase(f"`run {name}`", partial(self.measure_scenario, name), limits)
        yield BenchmarkCase(
            f"what {ROLLOUT_COUNT:,} more rollouts add on `road`",
            self.measure_extra_rollouts,
            Limits(1),
        )

    def make_generated_cases(self) -> Iterator[BenchmarkCase]:
        small, large = "1,000 rows", f"{self.row_count:,} rows"
        yield BenchmarkCase(
            f"`inspect`, {small} of CSV", partial(self.measure_inspect, "small.csv")
        )
        for kind, suffix in {"CSV": "csv", "JSON Lines": "jsonl", "NumPy": "npz"}.items():
            yield BenchmarkCase(
                f"`inspect`, {large} of {kind}",
                partial(self.measure_inspect, f"large.{suffix}"),
                Limits(1),
            )
        tenfold = f"`inspect`, {10 * self.row_count:,} rows of CSV"
        if self.name_filter in tenfold:
            yield BenchmarkCase(
                tenfold, partial(self.measure_inspect, "tenfold.csv"), self.compute_tenfold_limits()
            )
        for size, name in {small: "small.csv", large: "large.csv"}.items():
            yield BenchmarkCase(f"`init`, {size}", partial(self.measure_init, name))
            yield BenchmarkCase(
                f"`run`, {size}", partial(self.measure_run, name), Limits(page_megabytes=3)
            )
            yield BenchmarkCase(f"`report`, {size}", partial(self.measure_report, name), Limits(1))
            yield BenchmarkCase(
                f"`predict`, {size}", partial(self.measure_predict, name), Limits(2)
            )
        yield BenchmarkCase(
            "`run`, 5,000 rows", partial(self.measure_run, "medium.csv"), Limits(15)
        )
        yield BenchmarkCase("`export`", self.measure_export)

    def make_real_data_cases(self) -> Iterator[BenchmarkCase]:
        if not (directory := os.environ.get("POLICYFIT_TEST_DATA")):
            print("\nThe public data sets are skipped: POLICYFIT_TEST_DATA is not set.")
            return
        for name, columns in REAL_DATA_COLUMNS.items():
            scenario = self.write_scenario(Path(directory, name), columns)
            yield BenchmarkCase(
                f"`run` on {name}", partial(self.measure_scenario, scenario), Limits(30)
            )
        file_setting = (
            f"demonstrations.file={json.dumps(str(Path(directory, 'avoiding.csv').absolute()))}"
        )
        measure_closed_loop = partial(
            self.measure_scenario, ROOT / "tests/real/avoiding.yaml", file_setting
        )
        yield BenchmarkCase("`run tests/real/avoiding.yaml`", measure_closed_loop, Limits(60))

    def measure_case(self, case: BenchmarkCase) -> list[str]:
        usage, page, limits = case.measure(), self.output_directory / "report.html", case.limits
        return [
            case.name,
            format_with_limit(usage.seconds, limits.seconds, 2),
            format_with_limit(usage.megabytes, limits.megabytes, 0),
            format_with_limit(page.stat().st_size / 1e6, limits.page_megabytes, 1)
            if page.exists()
            else "",
        ]

    def run_commands(self) -> None:
        cases = [
            *self.make_built_in_cases(),
            *self.make_generated_cases(),
            *self.make_real_data_cases(),
        ]
        print_table(
            f"Whole commands; generated inputs have {COLUMN_COUNT} columns",
            ["command", "seconds", "peak MB", "report MB"],
            (self.measure_case(case) for case in cases if self.name_filter in case.name),
        )
