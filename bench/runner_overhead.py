#!/usr/bin/env python3
"""Measure what the runner adds to a step, and how long it takes to list a large ledger."""

import argparse
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

STEPS = 500
ROWS = 10_000


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def quietly(command: list[str], folder: Path) -> None:
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def ledger(rows: int, steps: int, step: str) -> str:
    row = "[[row]]\nid = 'row-{}'\nwhat = 'a claim'\nbackends = ['card']\n"
    return "version = 1\n[backend.card]\n" + "".join(
        row.format(n) + f"[[row.step]]\n{step}\n" * steps for n in range(rows)
    )


def added_per_step(twinproof: str, folder: Path, rows: int, repetitions: int) -> float:
    """Against a shell that starts the same program as often, with no lock, log or report."""
    true = shutil.which("true")
    (folder / "twinproof.toml").write_text(ledger(rows, STEPS // rows, f"run = '{true}'"))
    run = [twinproof, "run", "--out", "out", "--lock-dir", "locks"]
    loop = ["sh", "-c", f"{true};" * STEPS]
    added = [seconds(lambda: quietly(run, folder)) - seconds(lambda: quietly(loop, folder)) for _ in range(repetitions)]
    return statistics.median(added) / STEPS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--twinproof", default="build/bin/twinproof", type=Path)
    parser.add_argument("--reps", type=int, default=5)
    args = parser.parse_args()
    twinproof = str(args.twinproof.resolve())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows, layout in ((1, "all in one row"), (STEPS, "each a row")):
            added = added_per_step(twinproof, folder, rows, args.reps)
            print(f"{STEPS} steps under a device lock, {layout}: {1000 * added:.2f} ms added to each")
        step = "reference = '{build}/k --cpu {output}'\ntwin = '{build}/k --{backend} {output}'\ntolerance.abs = 1e-6"
        (folder / "twinproof.toml").write_text(ledger(ROWS, 1, step))
        listing = [seconds(lambda: quietly([twinproof, "run", "--list"], folder)) for _ in range(args.reps)]
        print(f"listing {ROWS} rows: {statistics.median(listing):.2f} s")


if __name__ == "__main__":
    main()
