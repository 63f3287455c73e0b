#!/usr/bin/env python3
"""Time `twinproof compare` beside numpy.testing.assert_allclose on two fp32 .npy files, loading included."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Each runs in a Python that has NumPy. The twin is off by rounding noise everywhere, as a real one is.
MAKE = """
import sys, numpy as np
rows = int(sys.argv[1]) * 64
e, a = (np.lib.format.open_memmap(name, 'w+', 'f4', (rows, 4096)) for name in ('e.npy', 'a.npy'))
rng = np.random.default_rng(1)
for top in range(0, rows, 64):
    e[top : top + 64] = rng.standard_normal((64, 4096), 'f4')
    a[top : top + 64] = e[top : top + 64] * (1 + 3e-7 * rng.standard_normal((64, 4096), 'f4'))
e.flush(); a.flush()
"""
PEER = """
import sys, time, numpy as np
started = time.perf_counter()
try:
    np.testing.assert_allclose(np.load('a.npy'), np.load('e.npy'), rtol=float(sys.argv[1]), atol=0)
    verdict = 0
except AssertionError:
    verdict = 1
print(verdict, time.perf_counter() - started)
"""
HEAP_LIMIT_BYTES = 64_000 * 1024


def ours(twinproof: Path, folder: Path, relative: str, verdict: int) -> float:
    """The whole process, under a limit on its heap and stacks that mapped files do not count towards."""
    limit = ["prlimit", f"--data={HEAP_LIMIT_BYTES}"]
    command = [*limit, str(twinproof), "compare", "e.npy", "a.npy", "--rel", relative]
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != verdict:
        sys.exit(f"twinproof exited with {done.returncode}: {done.stdout}{done.stderr}")
    return time.perf_counter() - started


def numpy(python: str, folder: Path, relative: str, verdict: int) -> float:
    """Without Python's start and the import."""
    words = subprocess.check_output([python, "-c", PEER, relative], cwd=folder, text=True).split()
    if int(words[0]) != verdict:
        sys.exit("NumPy gave another verdict")
    return float(words[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--twinproof", default="build/bin/twinproof", type=Path)
    parser.add_argument("--python", default=sys.executable, help="one that has NumPy")
    parser.add_argument("--megabytes", type=int, default=256)
    parser.add_argument("--reps", type=int, default=5)
    args = parser.parse_args()
    twinproof = args.twinproof.resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([args.python, "-c", MAKE, str(args.megabytes)], cwd=folder, check=True)
        passing = 0.0
        for case, relative, verdict in (("failing", "1e-7", 1), ("passing", "1e-5", 0)):
            turns = [
                (ours(twinproof, folder, relative, verdict), numpy(args.python, folder, relative, verdict))
                for _ in range(args.reps)
            ]
            passing, peer = (statistics.median(times) for times in zip(*turns, strict=True))
            print(f"{args.megabytes} MiB, {case}: {passing:.3f} s, NumPy {peer:.3f} s, {peer / passing:.1f}x")
        subprocess.run([args.python, "-c", MAKE, str(10 * args.megabytes)], cwd=folder, check=True)
        tenfold = statistics.median(ours(twinproof, folder, "1e-5", 0) for _ in range(args.reps))
        print(f"{10 * args.megabytes} MiB, passing: {tenfold:.3f} s, {tenfold / passing:.1f} times as long")


if __name__ == "__main__":
    main()
