"""Checks the JSON Schemas against the built-in files, the program's parser and the docs."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pytest
import yaml
from jsonschema import Draft7Validator

PROGRAM = os.environ["POLICYFIT"]
ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs/scenarios.md").read_text("utf-8")
TWO_PEAKS_YAML = "demonstrations: {two_peaks: {gap: 6, sd: 1}}\n"


@cache
def get_validator(kind: str) -> Any:
    schema = json.loads(subprocess.check_output([PROGRAM, "schema", kind]))
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


@pytest.mark.parametrize("kind", ["scenario", "config"])
def test_built_ins_validate(kind: str) -> None:
    files = list((ROOT / f"{kind}s").glob("*.yaml"))
    assert len(files) >= 7
    for file in files:
        get_validator(kind).validate(yaml.safe_load(file.read_text("utf-8")))


def test_the_documented_examples_validate() -> None:
    examples = re.findall(r"```yaml\n(.*?)```", REFERENCE, re.DOTALL)
    assert examples
    for example in examples:
        get_validator("scenario").validate(yaml.safe_load(example))


@pytest.mark.parametrize(
    "text",
    [
        "title: no demonstrations",
        "demonstrations: {two_peaks: {gap: 6, sd: 0}}",
        "demonstrations: {two_peaks: {gap: 6, sd: 1}, action: steering}",
        TWO_PEAKS_YAML + "seedz: 3",
        TWO_PEAKS_YAML + "collision: {between: [1]}",
        TWO_PEAKS_YAML + "compare: [{base: mse, training: {step: 5}}]",
        TWO_PEAKS_YAML + "compare: [{objective: {type: alfa}}]",
        TWO_PEAKS_YAML + "compare: [{objective: {type: mse, alpha: 0.5}}]",
        TWO_PEAKS_YAML + "compare: [{base: alpha, objective: {alpha: 2}}]",
        TWO_PEAKS_YAML + "sweep: {seeds: {from: 1, until: 3}}",
    ],
)
def test_the_schema_and_the_program_reject_an_invalid_scenario(text: str, tmp_path: Path) -> None:
    assert not get_validator("scenario").is_valid(yaml.safe_load(text))
    (tmp_path / "invalid.yaml").write_text(text)
    assert subprocess.run([PROGRAM, "exact", tmp_path / "invalid.yaml"]).returncode == 2


def collect_keys(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from schema.get("properties", {})
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from collect_keys(part)


def test_the_reference_names_every_key() -> None:
    pages = REFERENCE + "".join(
        (ROOT / "docs" / page).read_text("utf-8") for page in ("world.md", "python.md")
    )
    code = " ".join(re.findall(r"```.*?```|`.*?`", pages, re.DOTALL))
    assert (
        set(collect_keys(get_validator("scenario").schema)) - set(re.findall(r"\w+", code)) == set()
    )
