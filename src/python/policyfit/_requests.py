"""Converts Python values to the library's inputs: YAML text and in-memory tables."""

import itertools
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from . import _native

PathLike = str | os.PathLike[str]
Scenario = PathLike | Mapping[str, Any]


def convert_column(column: pd.Series) -> Any:
    """Returns numbers as an array, and other values as strings to be parsed like a file's cells."""
    if column.dtype.kind in "iu" and (column.abs() > 2**53).any():
        return [str(cell) for cell in column]  # Such episode ids would collide in float64.
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    return [str(cell) for cell in column.astype(object).fillna("")]


def make_request(scenario: Scenario, settings: Mapping[str, Any] | None) -> _native.Request:
    """Serialises the arguments as YAML, and adds their DataFrames to the request as tables."""
    request = _native.Request()
    table_names = ("<table>" if n == 1 else f"<table {n}>" for n in itertools.count(1))

    def to_serialisable(value: Any) -> Any:
        if isinstance(value, pd.DataFrame):
            name = next(table_names)
            columns = [convert_column(column) for _, column in value.items()]
            request.add_table(name, [str(label) for label in value.columns], columns)
            return name
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, range):
            return list(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        if callable(value):
            from ._objectives import resolve_objective_name

            return resolve_objective_name(value)
        raise ValueError(f"a scenario cannot contain {value!r}; use numbers, strings, lists, dicts")

    def to_yaml(value: Any) -> str:
        if isinstance(value, str) and re.fullmatch(r"(?!null$)[a-z][\w.-]*", value, re.IGNORECASE):
            return value
        return json.dumps(value, ensure_ascii=False, default=to_serialisable)

    request.is_text = isinstance(scenario, Mapping)
    request.scenario = to_yaml(scenario) if isinstance(scenario, Mapping) else os.fspath(scenario)
    request.overrides = [f"{key}={to_yaml(value)}" for key, value in (settings or {}).items()]
    return request


@contextmanager
def show_progress(show: bool, label: str) -> Iterator[Callable[[float], object]]:
    """Yields a setter of the completed fraction. The bar appears after 1 s, and is transient."""
    layout = "{desc} {percentage:3.0f}% {bar} {elapsed}"
    with tqdm(
        total=1, desc=label, bar_format=layout, delay=1, leave=False, miniters=0, disable=not show
    ) as bar:
        yield lambda fraction: bar.update(fraction - bar.n)
