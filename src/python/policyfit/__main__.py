"""The program, with Gymnasium worlds. `--import FILE` first runs a file that defines objectives."""

import argparse
import runpy
import signal
import sys

from . import _native
from ._gymnasium import make_adapter


def main() -> int:
    parser = argparse.ArgumentParser("python -m policyfit", add_help=False, allow_abbrev=False)
    parser.add_argument("--import", dest="files", action="append", default=[], metavar="FILE")
    options, arguments = parser.parse_known_args()
    for file in options.files:
        runpy.run_path(file)
    request = _native.Request()
    _native.set_environment_factory(request, make_adapter)
    # The run directory is always consistent, so SIGINT may terminate the process immediately.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_program(arguments, request)


if __name__ == "__main__":
    sys.exit(main())
