#!/usr/bin/env python3
"""Time `bundle list` on a tree of 15,000 tests, beside Python's json module merely parsing the same files."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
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


def seconds(work: Callable[[Path], None], root: Path) -> tuple[float, float]:
    """By the clock, and of all cores together, which other work on the machine disturbs less."""
    before = os.times()
    work(root)
    after = os.times()
    return after.elapsed - before.elapsed, sum(after[:4]) - sum(before[:4])


def list_tests(twinproof: Path, root: Path) -> None:
    listing = subprocess.run([twinproof, "bundle", "list", root], check=True, capture_output=True).stdout
    if listing.count(b"\n") != TESTS:
        raise SystemExit("the listing is not whole")


def parse_files(root: Path) -> None:
    for file in root.rglob("*.json"):
        json.loads(file.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--twinproof", default="build/bin/twinproof", type=Path)
    parser.add_argument("--reps", type=int, default=5)
    args = parser.parse_args()
    for layout, write in (("in sweeps", write_sweeps), ("as single graphs", write_single_graphs)):
        with tempfile.TemporaryDirectory() as name:
            write(Path(name))
            ours = partial(list_tests, args.twinproof)
            runs = [seconds(ours, Path(name)) + seconds(parse_files, Path(name)) for _ in range(args.reps)]
            clock, cpu, their_clock, their_cpu = (statistics.median(column) for column in zip(*runs, strict=True))
            print(f"{TESTS} tests {layout}: {clock:.2f} s, {cpu:.2f} s of CPU")
            print(f"  parsing alone: {their_clock:.2f} s, {their_cpu:.2f} s of CPU; we take {clock / their_clock:.2f}x")


if __name__ == "__main__":
    main()
