"""The results of `run` and `exact`."""

import html
import io
import json
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from . import _native
from ._policy import Policy, from_bytes
from ._requests import PathLike


def read_csv(text: str) -> pd.DataFrame:
    """Treats only empty cells as missing, and parses floats without loss of precision."""
    return pd.read_csv(
        io.StringIO(text), keep_default_na=False, na_values=[""], float_precision="round_trip"
    )


class BaseResult:
    """A result that prints as the program's tables, and shows its report in a notebook."""

    def __init__(self, native: _native.RunOutcome | _native.ExactResult) -> None:
        self._native = native

    @cached_property
    def json(self) -> dict[str, Any]:
        """results.json."""
        return dict(json.loads(self._native.to_json()))

    def html(self) -> str:
        """report.html, which opens offline."""
        return self._native.render_html()

    def __repr__(self) -> str:
        return self._native.render_text()

    def _repr_html_(self) -> str:
        # The iframe isolates the report's styles and scripts from the notebook's.
        return (
            '<iframe title="policyfit report" sandbox="allow-scripts allow-downloads" '
            'style="width: 100%; height: 720px; border: 0; resize: vertical" '
            f'srcdoc="{html.escape(self.html())}"></iframe>'
        )


class Result(BaseResult):
    """A finished run. Its tables begin with the swept keys, `config` and `seed`."""

    def __init__(self, run: _native.RunOutcome, folder: Path | None) -> None:
        super().__init__(run)
        self._run = run
        self.folder = folder
        """The run directory, or None for an in-memory run."""

    def table(self) -> pd.DataFrame:
        """results.csv: a row for each policy."""
        return read_csv(self._run.format_results_csv())

    def curves(self) -> pd.DataFrame:
        """curves.csv: each policy's training loss by step."""
        return read_csv(self._run.format_curves_csv())

    def densities(self) -> pd.DataFrame:
        """The density of the report's action under the policy, the target and the demonstrations.

        Seeds that converged to the same optimum are represented by the first.
        """
        return read_csv(self._run.format_densities_csv())

    def trajectories(self) -> pd.DataFrame:
        """A few episodes of each policy in the scenario's world, a row for each step."""
        tables = []
        for result in self.json["results"]:
            for seed, entry in enumerate(result["seeds"]):
                if (path := entry["trajectories"]) is None:
                    continue
                steps = read_csv(self._run.read_file(path).decode(errors="replace"))
                keys = {("sweep.seed" if k == "seed" else k): v for k, v in result["sweep"].items()}
                keys |= {"config": result["name"], "seed": seed}
                tables.append(pd.concat([pd.DataFrame([keys] * len(steps)), steps], axis=1))
        if not tables:
            raise ValueError("this run has no trajectories; they need a scenario with a world")
        return pd.concat(tables, ignore_index=True)

    def policy(self, config: str, seed: int = 0, at: dict[str, Any] | None = None) -> Policy:
        """One trained policy. In a sweep, `at` gives the swept keys' values."""
        results = self.json["results"]
        matches = [
            result
            for result in results
            if result["name"] == config
            and all(result["sweep"].get(key) == value for key, value in (at or {}).items())
        ]
        if len(matches) != 1:
            names = list(dict.fromkeys(result["name"] for result in results))
            point = results[0]["sweep"]
            hint = f", and a point such as at={point}" if point else ""
            raise ValueError(f"{len(matches)} results match; pass one of {names}{hint}")
        seeds = matches[0]["seeds"]
        if not 0 <= seed < len(seeds):
            raise ValueError(f"seed must be 0 to {len(seeds) - 1} for {config}, got {seed}")
        if seeds[seed]["failure"]:
            raise ValueError(f"seed {seed} of {config} failed: {seeds[seed]['failure']}")
        return from_bytes(self._run.read_file(seeds[seed]["policy"]))

    def save(self, folder: PathLike) -> None:
        """Writes the run directory, as `out` would have."""
        if self.folder is not None:
            raise ValueError(f"this run is already in {self.folder}; copy that directory")
        self._run.save(Path(folder))


class Exact(BaseResult):
    """Both projections of a known target. Its report is the explorer."""

    def table(self) -> pd.DataFrame:
        """A row for the m-projection and for each optimum of the e-projection, at each point."""
        return pd.DataFrame(
            {**point["sweep"], "projection": name, **optimum, "global": optimum.get("global", True)}
            for point in self.json["results"]
            for name, optima in [
                ("m-projection", [point["m_projection"]]),
                ("e-projection", point["e_projections"]),
            ]
            for optimum in optima
        )
