"""The program as a process: run directories, interruptions, exit statuses and write errors."""

import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

import pytest

PROGRAM = os.environ["POLICYFIT"]
ROOT = Path(__file__).parents[2]
QUICK_OPTIONS = ["--set", "training.steps=50", "--set", "seeds=2"]
SWEEP = ["own-data", "--set", "sweep={seed: [1, 2, 3, 4]}", *QUICK_OPTIONS]
SWEEP += ["--set", "demonstrations.density={components: [1, 2], max_steps: 200}"]

pytestmark = pytest.mark.usefixtures("working_directory")


@pytest.fixture
def working_directory(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def run_policyfit(
    *arguments: str, expected_status: int = 0, **options: Any
) -> subprocess.CompletedProcess[str]:
    options.setdefault("stdout", subprocess.PIPE)
    process = subprocess.run([PROGRAM, *arguments], stderr=subprocess.PIPE, text=True, **options)
    assert process.returncode == expected_status, process.stderr
    return process


def read_files(directory: str) -> dict[Path, bytes]:
    files = (path for path in Path(directory).rglob("[!.]*") if path.is_file())
    return {path.relative_to(directory): path.read_bytes() for path in files}


def test_no_library_is_loaded_from_the_working_directory() -> None:
    for name in ("libc10.so", "libstdc++.so.6", "libtbb.so.12"):
        Path(name).write_text("This is not a library.")
    assert "obstacle" in run_policyfit("list").stdout


def test_list_separates_each_name_from_its_description() -> None:
    names = {line.split()[0] for line in run_policyfit("list").stdout.splitlines() if line}
    assert {path.stem for path in (ROOT / "configs").glob("*.yaml")} <= names


def test_json_on_stdout_is_results_json_and_each_run_gets_a_new_directory() -> None:
    outputs = [run_policyfit("run", "obstacle", "--json", *QUICK_OPTIONS).stdout for _ in range(2)]
    directories = list(Path("runs").iterdir())
    assert [(directory / "results.json").read_text() for directory in directories] == outputs
    seed = json.loads(outputs[0])["results"][1]["seeds"][1]
    assert seed["policy"] == "e-projection/seed-1.safetensors"
    assert (directories[0] / seed["policy"]).is_file()
    assert (
        run_policyfit("run", str(directories[0] / "resolved.yaml"), "--json").stdout == outputs[0]
    )


@pytest.mark.parametrize(
    "scenario", [["objectives", *QUICK_OPTIONS], SWEEP], ids=["known", "fitted"]
)
def test_any_number_of_jobs_gives_the_same_bytes(scenario: list[str]) -> None:
    run_policyfit("run", *scenario, "--out", "one", "--jobs", "1")
    run_policyfit("run", *scenario, "--out", "many", "--jobs", "5")
    assert read_files("one") == read_files("many")


@pytest.mark.parametrize("stop_signal", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_run_resumes_to_the_same_bytes(stop_signal: signal.Signals) -> None:
    run_policyfit("run", *SWEEP, "--out", "reference")
    with subprocess.Popen(
        [PROGRAM, "run", *SWEEP, "--out", "interrupted", "--jobs", "1"]
    ) as process:
        while process.poll() is None and not list(Path("interrupted/units").glob("*.json")):
            time.sleep(0.002)
        process.send_signal(stop_signal)
    assert "units are missing" in run_policyfit("report", "interrupted", expected_status=2).stderr
    assert "already finished" in run_policyfit("run", *SWEEP, "--out", "interrupted").stderr
    assert read_files("interrupted") == read_files("reference")


def test_merged_shards_equal_a_single_run() -> None:
    expected = run_policyfit("run", *SWEEP, "--out", "reference").stdout
    command = [PROGRAM, "run", *SWEEP, "--out", "shared", "--shard"]
    processes = [subprocess.Popen([*command, shard]) for shard in ["1/3", "3/3"]]
    assert [process.wait() for process in processes] == [0, 0]
    stderr = run_policyfit("report", "shared", expected_status=2).stderr
    assert "3 of 8 units" in stderr
    assert "m-projection, seed=2" in stderr
    subprocess.check_call([*command, "2/3"])
    assert run_policyfit("report", "shared").stdout == expected
    assert read_files("shared") == read_files("reference")


def test_a_directory_with_other_content_is_never_overwritten() -> None:
    Path("log.csv").write_text("a\n1\n2\n3\n")
    Path("log.yaml").write_text("demonstrations: {file: log.csv, action: a}")
    command = ["run", "log.yaml", *QUICK_OPTIONS, "--out", "out"]
    run_policyfit(*command)
    before = read_files("out")
    assert (
        "different scenario" in run_policyfit(*command, "--set", "seed=1", expected_status=2).stderr
    )
    assert (
        "that this run did not write"
        in run_policyfit("exact", "obstacle", "--out", "out", expected_status=2).stderr
    )
    Path("log.csv").write_text("a\n1\n2\n4\n")
    assert "data has changed" in run_policyfit(*command, expected_status=2).stderr
    assert read_files("out") == before
    Path("results.csv").write_text("user content")
    assert (
        "that this run did not write"
        in run_policyfit("run", "obstacle", "--out", ".", expected_status=2).stderr
    )
    assert Path("results.csv").read_text() == "user content"


def test_a_file_that_the_run_did_not_write_is_never_overwritten() -> None:
    command = ["run", "obstacle", *QUICK_OPTIONS, "--out"]
    for name in ["e-projection/seed-0.safetensors", "report.html"]:
        for is_started in [False, True]:
            user_file = Path(f"{is_started}-{len(name)}", name)
            if is_started:
                run_policyfit(*command, user_file.parts[0], "--shard", "1/3")
            user_file.parent.mkdir(parents=True, exist_ok=True)
            user_file.write_text("user content")
            assert name in run_policyfit(*command, user_file.parts[0], expected_status=2).stderr
            assert user_file.read_text() == "user content"


def test_resuming_retrains_missing_and_mismatched_units() -> None:
    command = ["run", "obstacle", *QUICK_OPTIONS, "--out", "out"]
    run_policyfit(*command)
    expected = read_files("out")
    Path("out/e-projection/seed-1.safetensors").unlink()
    run_policyfit("report", "out")
    run_policyfit(*command)
    assert read_files("out") == expected

    run_policyfit("run", "obstacle", *QUICK_OPTIONS, "--set", "seed=1", "--out", "other")
    for source, expected_message in [
        ("out/units/1.json", "m-projection"),
        ("other/units/2.json", "another"),
    ]:
        shutil.copy(source, "out/units/2.json")
        assert expected_message in run_policyfit("report", "out", expected_status=2).stderr
        run_policyfit(*command)
        assert read_files("out") == expected


def test_another_build_reports_a_run_but_does_not_resume_it() -> None:
    build = Path(PROGRAM).parent
    Path("lib").mkdir()
    Path("lib/libpolicyfit.so").write_bytes((build / "lib/libpolicyfit.so").read_bytes() + b"\0")
    Path("share").symlink_to(build / "share")
    environment = os.environ | {"LD_PRELOAD": str(Path("lib/libpolicyfit.so").absolute())}
    command = ["run", "obstacle", *QUICK_OPTIONS, "--out", "out"]
    run_policyfit(*command, "--shard", "1/2")
    assert "another build" in run_policyfit(*command, expected_status=2, env=environment).stderr
    expected = run_policyfit(*command).stdout
    assert run_policyfit("report", "out", env=environment).stdout == expected


@pytest.mark.parametrize("key", ["demonstrations.count=100000000", "policy.hidden=[4096, 4096]"])
def test_out_of_memory_names_the_key_to_lower(key: str) -> None:
    def limit_memory() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (500_000_000, 500_000_000))

    command = ["run", "offset-obstacle", *QUICK_OPTIONS, "--jobs", "1", "--set", key]
    assert (
        f"lower {key.split('=')[0]}"
        in run_policyfit(*command, expected_status=1, preexec_fn=limit_memory).stderr
    )


def test_init_records_the_reader_options_and_predict_accepts_them() -> None:
    Path("log.txt").write_text("x;a\n" + "inf;1.250\n2;3\n" * 30)
    reader_options = ["--separator", ";", "--decimal", "point", "--header", "1", "--cap", "9"]
    scenario = run_policyfit(
        "init", "log.txt", "--action", "a", "--observations", "x", *reader_options
    ).stdout
    Path("log.yaml").write_text(scenario)
    result = json.loads(
        run_policyfit("run", "log.yaml", *QUICK_OPTIONS, "--json", "--out", "out").stdout
    )
    assert result["results"][0]["demonstrations"]["mean"] == [2.125]
    lines = run_policyfit(
        "predict", "out/m-projection/seed-0.safetensors", "log.txt", *reader_options
    ).stdout
    assert "\n,\n" not in lines
    assert (
        "--header"
        in run_policyfit("inspect", "log.txt", "--header", "top", expected_status=2).stderr
    )


def restrict_keys(old: Any, new: Any) -> Any:
    """`new` without the keys that `old` lacks, at any depth."""
    if isinstance(old, dict):
        return {key: restrict_keys(value, new[key]) for key, value in old.items()}
    if isinstance(old, list):
        return [restrict_keys(*pair) for pair in zip(old, new, strict=True)]
    return new


def test_a_format_1_run_directory_opens_and_corruption_is_reported() -> None:
    shutil.copytree(ROOT / "tests/experiment/format-1", "old")
    stored = json.loads(Path("old/units/1.json").read_text())["result"]
    result = json.loads(run_policyfit("report", "old", "--json").stdout)["results"][0]
    del stored["pictures"], stored["target"]["steps"]
    assert restrict_keys(stored, result) == stored
    assert result["collision_rate"] == pytest.approx(0.19, abs=0.005)
    Path("old/units/1.json").write_text('{"format": 1, "resu')
    assert "1.json is damaged" in run_policyfit("report", "old", expected_status=2).stderr
    Path("old/run.json").write_text('{"format": 3}')
    assert "newer policyfit" in run_policyfit("report", "old", expected_status=2).stderr


def test_the_drivers_file_and_a_saved_policy_work_in_another_scenario() -> None:
    quick_options = [
        *QUICK_OPTIONS,
        "--set",
        "demonstrations.density={components: 2, max_steps: 50}",
    ]
    output = run_policyfit("run", "road", *quick_options, "--out", "road", "--json").stdout
    original = json.loads(output)["results"][0]
    columns = "action: steering, observations: [heading, x, y], episode: episode"
    process = run_policyfit(
        *["run", "road", "--json", "--set", f"demonstrations={{file: road/driver.csv, {columns}}}"],
        *[
            "--set",
            "compare=[{name: old, saved: road/m-projection/seed-0.safetensors}]",
            *quick_options[4:],
        ],
    )
    replayed = json.loads(process.stdout)["results"][0]
    for key in ["rows", "mean", "collision_rate"]:
        assert replayed["demonstrations"][key] == original["demonstrations"][key]
    assert replayed["collision_rate"] == original["seeds"][0]["collision_rate"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["rnu", "obstacle"], "did you mean 'run'"),
        (["obstacle"], "policyfit run obstacle"),
        (["run"], "policyfit run --help"),
        (["run", "obstacle", "--jobs", "0"], "--jobs"),
        (["run", "obstacle", "--shard", "3"], "I/N"),
        (["run", "obstacle", "--shard", "3/2", "--out", "out"], "I/N"),
        (["run", "obstacle", "--shard", "1/2"], "--out"),
        (["run", "obstacle", "--device", "tpu"], "cpu or cuda"),
        (["run", "obstacle", "--set", "sedes=2"], "seeds"),
        (["run", "obstacle", "--set", "collision.action=speed"], "collision.action"),
        (["run", "obstacle", "--set", "training.start={mean: [1, 2], sd: 1}"], "training.start"),
        (["run", "own-data", "--set", "demonstrations.file=none.csv"], "none.csv"),
        (["exact", "own-data"], "mixture"),
        (["report", "."], "run.json"),
        (["predict", "none.safetensors", "none.csv"], "none.safetensors"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(arguments: list[str], expected_message: str) -> None:
    process = run_policyfit(*arguments, expected_status=2)
    assert expected_message in process.stderr
    assert process.stdout == ""
    assert not list(Path().iterdir())


def test_cuda_is_rejected_without_a_device() -> None:
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert (
        "CUDA"
        in run_policyfit(
            "run", "obstacle", "--device", "cuda", expected_status=2, env=environment
        ).stderr
    )


def test_a_run_in_which_every_policy_diverges_reports_it_and_fails() -> None:
    process = run_policyfit(
        "run", "obstacle", *QUICK_OPTIONS, "--set", "training.learning_rate=1e6", expected_status=1
    )
    assert "diverged" in process.stdout
    assert "failed for every policy" in process.stderr


def test_a_full_disk_leaves_no_partial_file_and_the_run_can_resume() -> None:
    def limit_file_size() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    command = ["run", "obstacle", *QUICK_OPTIONS, "--out"]
    run_policyfit(*command, "reference")
    assert (
        "cannot write"
        in run_policyfit(
            *command, "interrupted", expected_status=1, preexec_fn=limit_file_size
        ).stderr
    )
    assert not list(Path("interrupted").rglob(".*"))
    assert read_files("interrupted").items() < read_files("reference").items()
    run_policyfit(*command, "interrupted")
    assert read_files("interrupted") == read_files("reference")


def test_a_read_only_directory_is_named_in_the_error() -> None:
    Path("locked").mkdir(0o555)
    drop_privileges = (
        ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    )
    for output_directory in ["locked", "locked/out"]:
        command = [*drop_privileges, PROGRAM, "run", "obstacle", "--out", output_directory]
        process = subprocess.run(command, capture_output=True, text=True)
        assert process.returncode == 1
        assert output_directory in process.stderr
        assert "Permission denied" in process.stderr
    assert not list(Path("locked").iterdir())


def test_a_closed_pipe_is_a_failure() -> None:
    read_fd, write_fd = os.pipe()
    os.close(read_fd)
    assert "Broken pipe" in run_policyfit("list", expected_status=1, stdout=write_fd).stderr
    os.close(write_fd)


def test_every_command_has_help_with_an_example() -> None:
    overview = run_policyfit("--help").stdout
    for command in ["run", "exact", "list", "inspect", "init", "report", "predict", "export"]:
        assert f"\n  {command} " in overview
        assert (
            f"policyfit {command}" in run_policyfit(command, "--help").stdout.split("Example:")[1]
        )
    assert "LibTorch" in run_policyfit("--version").stdout


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_terminal_gets_a_progress_bar_and_colour_unless_disabled(no_colour: str) -> None:
    master_fd, slave_fd = pty.openpty()
    environment = os.environ | {"NO_COLOR": no_colour, "TERM": "xterm"}
    output = b""
    with subprocess.Popen(
        [PROGRAM, "run", "obstacle"], stdout=slave_fd, stderr=slave_fd, env=environment
    ):
        while b"Report" not in output:
            output += os.read(master_fd, 4096)
    os.close(master_fd)
    os.close(slave_fd)
    assert b"\rtraining" in output
    assert (b"\x1b[0m" in output) == (not no_colour)
    assert "\x1b" not in run_policyfit("exact", "obstacle").stdout
