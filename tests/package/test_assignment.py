"""The solution passes its checks, wrong answers do not, and the handout holds no answer."""

import runpy
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

DIRECTORY = Path(__file__).parents[2] / "examples/assignment"
SOLUTION = (DIRECTORY / "solution.ipynb").read_text("utf-8")


def execute_notebook(text):
    return NotebookClient(nbformat.reads(text, 4)).execute()


def test_solution_passes_checks_and_renders_plots_and_reports():
    cells = execute_notebook(SOLUTION).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert sum(output.get("text", "").count("Correct.") for output in outputs) == 4
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
    assert sum("<iframe" in output.get("data", {}).get("text/html", "") for output in outputs) == 2


def test_loss_without_entropy_fails_its_check():
    with pytest.raises(CellExecutionError, match="Your sd is"):
        execute_notebook(SOLUTION.replace("q.log_prob(actions) - ", "-"))


def test_handout_equals_solution_with_answers_removed():
    handout = (DIRECTORY / "assignment.ipynb").read_text("utf-8")
    assert handout == runpy.run_path(DIRECTORY / "hand_out.py")["remove_answers"](SOLUTION)
    assert handout.count("    raise NotImplementedError") == 4
