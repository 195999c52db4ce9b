"""Writes the inputs of the command benchmarks. Usage: generate_inputs.py DIRECTORY ROWS SEED

Each has nine observations and a steering angle, ±20° with a sign that depends on the first.
"""

import sys
from pathlib import Path

import numpy as np

COLUMN_NAMES = [*(f"x{i}" for i in range(1, 10)), "steering"]


def main() -> None:
    directory, row_count, rng = (
        Path(sys.argv[1]),
        int(sys.argv[2]),
        np.random.default_rng(int(sys.argv[3])),
    )
    table = rng.standard_normal((row_count, len(COLUMN_NAMES)))
    is_positive = rng.random(row_count) < 1 / (1 + np.exp(-2 * table[:, 0]))
    table[:, -1] = rng.normal(np.where(is_positive, 20, -20), 5)

    header = ",".join(COLUMN_NAMES) + "\n"
    line_format = ",".join(["%.6f"] * len(COLUMN_NAMES)) + "\n"
    lines = [line_format % tuple(row) for row in table.tolist()]
    (directory / "small.csv").write_text(header + "".join(lines[:1000]))
    (directory / "medium.csv").write_text(header + "".join(lines[:5000]))
    body = "".join(lines)
    (directory / "large.csv").write_text(header + body)
    with (directory / "tenfold.csv").open("w") as tenfold:
        tenfold.writelines([header, *[body] * 10])

    record_format = "{" + ",".join(f'"{name}":%.6f' for name in COLUMN_NAMES) + "}\n"
    (directory / "large.jsonl").write_text(
        "".join(record_format % tuple(row) for row in table.tolist())
    )
    np.savez(directory / "large.npz", obs=table[:, :-1], acts=table[:, -1])


if __name__ == "__main__":
    main()
