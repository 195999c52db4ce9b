"""The conda recipes and the wheel must build what the checkout builds."""

import re
import tomllib
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
LIBRARY, PYTHON = (
    yaml.safe_load((ROOT / f"packaging/{name}/recipe.yaml").read_text())
    for name in ("library", "python")
)
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def read_pins(environment):
    text = (ROOT / f"scripts/environments/{environment}.txt").read_text()
    return dict(re.findall(r"^([\w-]+)=([\d.]+)", text, re.MULTILINE))


def get_requirements(recipe):
    required = "\n".join(recipe["requirements"]["build"] + recipe["requirements"]["host"])
    return dict(re.findall(r"^([\w-]+) ([\d.]+)\.\*", required, re.MULTILINE))


def test_package_versions_match_the_project():
    (version,) = {LIBRARY["package"]["version"], PYTHON["package"]["version"], PROJECT["version"]}
    assert f"project(policyfit VERSION {version} " in (ROOT / "CMakeLists.txt").read_text()


def test_recipe_pins_match_the_build_environment():
    pins = read_pins("build")
    del pins["catch2"], pins["ccache"]
    assert get_requirements(LIBRARY) == pins
    expected = pins | read_pins("python") | {"policyfit": PROJECT["version"]}
    assert get_requirements(PYTHON).items() <= expected.items()


def test_the_package_and_pytorch_share_one_libtorch():
    version = read_pins("build")["libtorch"]
    assert read_pins("python")["pytorch"] == version
    assert f"torch=={version.rpartition('.')[0]}.*" in PROJECT["dependencies"]
