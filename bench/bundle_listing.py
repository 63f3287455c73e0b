#!/usr/bin/env python3
"""Time `bundle list` on a tree of 15,000 tests, beside Python's json module merely parsing the same files."""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

TESTS = 15_000
CASES_IN_A_SWEEP = 300
EXAMPLES = Path(__file__).resolve().parent.parent / "examples/bundles/quick"


def write_sweeps(root: Path) -> None:
    source = EXAMPLES / "ConvolutionFwd/Default"
    cases = json.loads((source / "sweep.json").read_text())["cases"]
    sweep = {"version": 1, "cases": [cases[n % len(cases)] | {"id": f"case_{n}"} for n in range(CASES_IN_A_SWEEP)]}
    for n in range(TESTS // CASES_IN_A_SWEEP):
        folder = shutil.copytree(source, root / f"quick/ConvolutionFwd/Sweep{n}")
        (folder / "sweep.json").write_text(json.dumps(sweep, indent=4))


def write_single_graphs(root: Path) -> None:
    for n in range(TESTS):
        shutil.copytree(EXAMPLES / "ConvolutionFwdPointwise/nhwc/fp16/BiasGelu", root / f"quick/Fused/{n}/BiasGelu")


def list_seconds(twinproof: Path, root: Path) -> float:
    started = time.perf_counter()
    listing = subprocess.run([twinproof, "bundle", "list", root], check=True, capture_output=True).stdout
    seconds = time.perf_counter() - started
    if listing.count(b"\n") != TESTS:
        raise SystemExit("the listing is not whole")
    return seconds


def parse_seconds(root: Path) -> float:
    started = time.perf_counter()
    for file in root.rglob("*.json"):
        json.loads(file.read_bytes())
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--twinproof", default="build/bin/twinproof", type=Path)
    parser.add_argument("--reps", type=int, default=5)
    args = parser.parse_args()
    for layout, write in (("in sweeps", write_sweeps), ("as single graphs", write_single_graphs)):
        with tempfile.TemporaryDirectory() as name:
            write(Path(name))
            pairs = [(list_seconds(args.twinproof, Path(name)), parse_seconds(Path(name))) for _ in range(args.reps)]
            ours, theirs = (statistics.median(column) for column in zip(*pairs, strict=True))
            print(f"{TESTS} tests {layout}: {ours:.2f} s; parsing alone {theirs:.2f} s; ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
