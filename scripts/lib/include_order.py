"""Checks that a directory of src/ includes only those that src/CMakeLists.txt lists before it, and
that the `plain` ones do not include LibTorch. Usage, from the root: include_order.py FILE...
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

DIRECTORY_PATTERN = re.compile(r"^policyfit_add_directory\((\w+)\s+(plain|tensor)", re.MULTILINE)
INCLUDE_PATTERN = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
LIBTORCH_DIRECTORIES = ("torch", "ATen", "c10")


def find_violations(file: Path, groups: dict[str, str]) -> Iterator[str]:
    """Error messages for `file`. `groups` maps each directory, in order, to "plain" or "tensor"."""
    directory, order = file.parts[1], list(groups)
    if directory not in order:
        yield f"{file}: src/CMakeLists.txt does not list the directory {directory}"
        return
    for line_number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), start=1):
        if not (include := INCLUDE_PATTERN.match(line)):
            continue
        location, dependency = f"{file}:{line_number}", include[1].split("/")[0]
        if dependency == "..":
            yield f"{location}: include {include[1]} by its path from src/"
        elif dependency in order[order.index(directory) + 1 :]:
            yield f"{location}: {directory} may not include {dependency}, which is listed after it"
        elif dependency in LIBTORCH_DIRECTORIES and groups[directory] == "plain":
            yield f"{location}: {directory} is a plain directory and may not include LibTorch"


def main() -> None:
    groups = dict(DIRECTORY_PATTERN.findall(Path("src/CMakeLists.txt").read_text(encoding="utf-8")))
    groups["python"] = groups["main.cpp"] = "tensor"  # The front ends come after the library.
    files = [file for file in map(Path, sys.argv[1:]) if file.parts[0] == "src"]
    sys.exit("\n".join(error for file in files for error in find_violations(file, groups)) or 0)


if __name__ == "__main__":
    main()
