"""Environment setup and the include-order check, on small checkouts with a fake package manager."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"
UTILITIES = "bash cat chmod cut dirname grep mkdir mv rm sleep tr uname"
ALTERNATIVES = "curl wget flock perl sha256sum shasum"

# Logs its arguments, creates the --prefix directory, and sleeps for HANG seconds.
FAKE_MANAGER_SCRIPT = """#!/bin/sh
echo "${0##*/} $*" >>"$CALLS"
while [ "$1" != --prefix ]; do shift; done
mkdir "$2" || exit 1
echo created
sleep "${HANG:-0.1}"
"""


@dataclass
class Sandbox:
    """A checkout, a PATH without a package manager, and a release server on loopback."""

    checkout: Path
    bin: Path
    releases: Path
    url: str
    log: Path

    def install_manager(self, manager: str) -> None:
        (self.bin / manager).write_text(FAKE_MANAGER_SCRIPT)
        (self.bin / manager).chmod(0o755)

    def select_program(self, program: str, instead_of: str) -> None:
        if not (self.bin / program).exists():
            pytest.skip(f"{program} is not installed")
        (self.bin / instead_of).unlink(missing_ok=True)

    def publish_release(self, checksum: str) -> None:
        for platform in ("linux-64", "linux-aarch64", "osx-64", "osx-arm64"):
            (self.releases / f"micromamba-{platform}").write_text(FAKE_MANAGER_SCRIPT)
            (self.releases / f"micromamba-{platform}.sha256").write_text(checksum)

    def write_pins(self, pins: str) -> None:
        (self.checkout / "scripts/environments/small.txt").write_text(pins)

    def start_setup(self, **variables: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            ["bash", "-euc", "source scripts/lib/environments.sh; ensure_environment small"],
            cwd=self.checkout,
            env={"PATH": str(self.bin), "CALLS": str(self.log), **variables}
            | {"POLICYFIT_MICROMAMBA_URL": self.url},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def run_setup(self, expected_status: int = 0) -> str:
        process = self.start_setup()
        stdout, stderr = process.communicate(timeout=60)
        assert (process.returncode, stdout) == (expected_status, ""), stderr
        return stderr

    def read_calls(self) -> list[str]:
        return self.log.read_text().splitlines() if self.log.exists() else []


@pytest.fixture
def sandbox(tmp_path: Path) -> Iterator[Sandbox]:
    checkout, programs, releases = tmp_path / "a checkout", tmp_path / "bin", tmp_path / "releases"
    shutil.copytree(SCRIPTS, checkout / "scripts")
    programs.mkdir()
    releases.mkdir()
    for name in f"{UTILITIES} {ALTERNATIVES}".split():
        if path := shutil.which(name):
            (programs / name).symlink_to(path)
    handler = partial(SimpleHTTPRequestHandler, directory=str(releases))
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        instance = Sandbox(checkout, programs, releases, url, tmp_path / "calls")
        instance.write_pins("# A comment\nfmt=12.1\n\nlibtorch=2.14.1=cpu*\n")
        yield instance
        server.shutdown()


@pytest.mark.parametrize("manager", ["micromamba", "mamba", "conda"])
def test_the_installed_manager_creates_the_environment_once(sandbox: Sandbox, manager: str) -> None:
    sandbox.install_manager(manager)
    sandbox.run_setup()
    assert sandbox.run_setup() == ""
    assert sandbox.read_calls() == [
        f"{manager} create --yes --quiet --override-channels --channel conda-forge"
        f" --prefix {sandbox.checkout}/.env/small fmt=12.1 libtorch=2.14.1=cpu*"
    ]


def test_changed_pins_and_a_moved_checkout_recreate_the_environment(sandbox: Sandbox) -> None:
    sandbox.install_manager("conda")
    sandbox.run_setup()
    sandbox.write_pins("fmt=13\n")
    sandbox.run_setup()
    sandbox.checkout = sandbox.checkout.rename(sandbox.checkout.with_name("moved"))
    sandbox.run_setup()
    assert len(sandbox.read_calls()) == 3
    assert sandbox.read_calls()[-1].endswith("moved/.env/small fmt=13")


def test_npm_pins_are_installed_and_a_failed_install_is_retried(sandbox: Sandbox) -> None:
    sandbox.install_manager("conda")
    npm, npm_pins = sandbox.bin / "npm", sandbox.checkout / "scripts/environments/small.npm.txt"
    npm.write_text('#!/bin/sh\necho "npm $*" >>"$CALLS"\n')
    npm.chmod(0o755)
    npm_pins.write_text("# A comment\neslint@1.2.3\n")
    sandbox.run_setup()
    assert sandbox.run_setup() == ""
    _, npm_call = sandbox.read_calls()
    assert f"--prefix {sandbox.checkout}/.env/small --ignore-scripts" in npm_call
    assert npm_call.endswith(" eslint@1.2.3")
    npm.write_text("#!/bin/sh\nexit 1\n")
    npm_pins.write_text("eslint@1.2.4\n")
    for _ in range(2):
        assert "npm could not install:\neslint@1.2.4" in sandbox.run_setup(expected_status=1)


@pytest.mark.parametrize(("lock_program", "other"), [("flock", "perl"), ("perl", "flock")])
def test_concurrent_calls_redo_a_killed_setup_once(
    sandbox: Sandbox, lock_program: str, other: str
) -> None:
    sandbox.select_program(lock_program, instead_of=other)
    sandbox.install_manager("micromamba")
    with sandbox.start_setup(HANG="60") as killed:
        assert killed.stderr is not None
        assert "created\n" in killed.stderr
        os.killpg(killed.pid, signal.SIGKILL)
    for process in [sandbox.start_setup() for _ in range(4)]:
        process.communicate(timeout=60)
        assert process.returncode == 0
    assert len(sandbox.read_calls()) == 2


@pytest.mark.parametrize(
    ("program", "other"), [("curl", "wget"), ("wget", "curl"), ("shasum", "sha256sum")]
)
def test_without_a_manager_micromamba_is_fetched(
    sandbox: Sandbox, program: str, other: str
) -> None:
    sandbox.select_program(program, instead_of=other)
    sandbox.publish_release(hashlib.sha256(FAKE_MANAGER_SCRIPT.encode()).hexdigest())
    assert "Fetching" in sandbox.run_setup()
    sandbox.write_pins("fmt=13\n")
    assert "Fetching" not in sandbox.run_setup()
    assert [call.split()[0] for call in sandbox.read_calls()] == ["micromamba"] * 2


@pytest.mark.parametrize(
    ("checksum", "expected_error"),
    [("0" * 64, "does not match"), ("", "does not match"), (None, "Cannot fetch")],
)
def test_a_failed_fetch_runs_nothing_and_suggests_what_to_install(
    sandbox: Sandbox, checksum: str | None, expected_error: str
) -> None:
    if checksum is not None:
        sandbox.publish_release(checksum)
    for _ in range(2):
        message = sandbox.run_setup(expected_status=1)
        assert expected_error in message
        assert "Install micromamba, mamba or conda" in message
    assert sandbox.read_calls() == []


@pytest.mark.parametrize(
    ("directory", "header", "expected_error"),
    [
        ("high", '"low/a.hpp"', ""),
        ("high", "<torch/types.h>", ""),
        ("python", '"high/a.hpp"', ""),
        ("low", '"high/a.hpp"', "a.cpp:2: low may not include high"),
        ("high", '"python/a.hpp"', "high may not include python"),
        ("low", '"../high/a.hpp"', "by its path from src/"),
        ("low", "<ATen/ATen.h>", "may not include LibTorch"),
        ("new", "<vector>", "does not list the directory new"),
    ],
)
def test_include_order(tmp_path: Path, directory: str, header: str, expected_error: str) -> None:
    (tmp_path / "src" / directory).mkdir(parents=True)
    (tmp_path / "src/CMakeLists.txt").write_text(
        "policyfit_add_directory(low plain TBB::tbb)\npolicyfit_add_directory(high tensor)\n"
    )
    (tmp_path / "src" / directory / "a.cpp").write_text(f"\n#include {header}\n")
    command = [sys.executable, str(SCRIPTS / "lib/include_order.py"), f"src/{directory}/a.cpp"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == bool(expected_error)
    assert expected_error in process.stderr
