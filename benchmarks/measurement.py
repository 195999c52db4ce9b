"""Measures the time and memory of commands, and prints tables. Linux only.

A child inherits its parent's peak RSS, so this process stays small and imports no NumPy.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CORES = sorted(os.sched_getaffinity(0))

Command = Sequence[str | Path]


@dataclass(frozen=True)
class ResourceUsage:
    seconds: float
    megabytes: float


def make_python_command(script: str) -> list[str]:
    return [sys.executable, "-B", str(Path(__file__).with_name(script))]


def run_package_benchmark(*arguments: str) -> Any:
    """Runs package.py through scripts/python, and returns its parsed JSON output."""
    directory = Path(__file__).parent
    command = [str(directory.parent / "scripts/python"), "-B", str(directory / "package.py")]
    return json.loads(subprocess.check_output([*command, *arguments]))


def wait_for_process(process: subprocess.Popen[str]) -> float:
    """Waits for the process, sets its exit status, and returns its peak memory in MB."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss * 1024 / 1e6


def measure_command(command: Command, output: Path, stdin: str = "") -> ResourceUsage:
    """Runs `command` with stdout redirected to `output`. Exits if its status is not 0."""
    with output.open("w") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start_time = time.perf_counter()
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr, text=True
        )
        assert process.stdin is not None
        with process.stdin:
            process.stdin.write(stdin)
        megabytes = wait_for_process(process)
        seconds = time.perf_counter() - start_time
        if process.returncode != 0:
            stderr.seek(0)
            command_line = " ".join(map(str, command))
            sys.exit(f"{command_line} exited with status {process.returncode}:\n{stderr.read()}")
    return ResourceUsage(seconds, megabytes)


def aggregate_usages(usages: Sequence[ResourceUsage]) -> ResourceUsage:
    """The minimum time, since noise only increases it, and the maximum memory."""
    return ResourceUsage(min(u.seconds for u in usages), max(u.megabytes for u in usages))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints a Markdown table, flushing each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
