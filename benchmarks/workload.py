"""The training workload that policyfit and the peers run, and its command-line form."""

import argparse
from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Workload:
    """Independent tanh networks, each with its own minibatches. Adam's learning rate is 1e-3."""

    objective: str = "e"
    policies: int = 32
    hidden: tuple[int, ...] = (64, 64)
    obs: int = 4
    batch: int = 256
    rows: int = 20_000
    steps: int = 2000
    components: int = 1

    def get_averaging_steps(self) -> int:
        """The number of final steps over which the reported loss is averaged."""
        return max(1, self.steps // 40)

    def to_arguments(self) -> list[str]:
        arguments = []
        for name, value in asdict(self).items():
            arguments += [f"--{name}", *map(str, value if name == "hidden" else [value])]
        return arguments

    @staticmethod
    def add_arguments(parser: argparse.ArgumentParser) -> None:
        for name, default in asdict(Workload()).items():
            if name == "hidden":
                parser.add_argument("--hidden", type=int, nargs="+", default=default)
            else:
                parser.add_argument(f"--{name}", type=type(default), default=default)
