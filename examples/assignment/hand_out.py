"""Writes assignment.ipynb from solution.ipynb, removing the answers between nbgrader's markers."""

import json
import re
from pathlib import Path

DIRECTORY = Path(__file__).parent
PLACEHOLDERS = {"code": "raise NotImplementedError", "markdown": "*Your answer.*"}


def remove_answers(solution: str) -> str:
    notebook = json.loads(solution)
    for cell in notebook["cells"]:
        text, placeholder = "".join(cell["source"]), PLACEHOLDERS[cell["cell_type"]]
        text = re.sub("### BEGIN SOLUTION.*?### END SOLUTION", placeholder, text, flags=re.DOTALL)
        cell["source"] = text.splitlines(keepends=True)
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    handout = remove_answers((DIRECTORY / "solution.ipynb").read_text("utf-8"))
    (DIRECTORY / "assignment.ipynb").write_text(handout, "utf-8")
