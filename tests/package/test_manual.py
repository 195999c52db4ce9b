"""The examples in docs/python.md run as they are written."""

import re
from pathlib import Path


def test_documented_examples_run():
    text = (Path(__file__).parents[2] / "docs/python.md").read_text("utf-8")
    namespace = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), namespace)
    assert abs(namespace["actor"].act([0, 0.5, 0])[0] - 0.5) < 0.02
    assert Path("policy.onnx").exists()
