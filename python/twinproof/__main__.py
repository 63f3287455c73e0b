"""Runs the twinproof program that comes with the package."""

import os
import signal
import sys
from pathlib import Path

from twinproof import _native


def main() -> None:
    program = Path(_native.__file__).parent / "bin" / "twinproof"
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.environ["TWINPROOF_PYTHON"] = sys.executable  # `prove` starts its judge with it.
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()
