#!/usr/bin/env python3
"""Count how often `twinproof run` gives a wrong verdict on a time, with real processes. It needs `cc`."""

import argparse
import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

PROGRAM = r"""
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + 1e-9 * t.tv_nsec;
}

int main(int count, char** words) {
  if (strcmp(words[1], "sleep") == 0) {
    srand48(now() * 1e9);
    const double normal = sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
    return usleep(SCALE * 200000 * (1 + 0.05 * normal));
  }
  if (strcmp(words[1], "compute") == 0) {
    unsigned long x = count;
    for (long i = 0; i < SCALE * 8000000; ++i) x = (x ^ x >> 7) * 6364136223846793005;
    return x == 0;
  }
  /* The load. All its processes draw the same spells, and each ends by itself. */
  const pid_t parent = getppid();
  alarm(600);
  srand48(1);
  for (double end = floor(now()); getppid() == parent;) {
    for (end += 0.05 + 0.3 * drand48(); now() < end;) continue;
    for (end += 0.05 + 0.3 * drand48(); now() < end;) usleep(2000);
  }
}
"""


@dataclass(frozen=True)
class Case:
    """`work` is "sleep", 200 ms with 5% noise, or "compute". The new build takes `scale` times as long."""

    work: str
    scale: float
    rival: str
    has_limit: bool
    is_loaded: bool = False


CASES = {
    "slower-build": Case("sleep", 1.3, "--other-build", has_limit=True),
    "slower-baseline": Case("sleep", 1.3, "--baseline", has_limit=True),
    "same-build": Case("sleep", 1, "--other-build", has_limit=True),
    "same-baseline": Case("sleep", 1, "--baseline", has_limit=True),
    "busy-verdict": Case("compute", 1, "--baseline", has_limit=False, is_loaded=True),
    "busy-build": Case("compute", 1, "--other-build", has_limit=True, is_loaded=True),
    "busy-baseline": Case("compute", 1, "--baseline", has_limit=True, is_loaded=True),
    "gain": Case("compute", 0.7, "--baseline", has_limit=False),
}


def build(folder: Path, scale: float) -> Path:
    folder.mkdir()
    command = ["cc", "-O1", f"-DSCALE={scale}", "-x", "c", "-", "-lm", "-o", str(folder / "k")]
    subprocess.run(command, input=PROGRAM, text=True, check=True)
    return folder


@contextlib.contextmanager
def load(program: Path, processes: int) -> Iterator[None]:
    spinners = [subprocess.Popen([program, "load"]) for _ in range(processes)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def one_try(run: list[str], case: Case, folder: Path) -> tuple[str, float]:
    """The step's verdict, or without a limit the verdict on its time, and the seconds that the run took."""
    old, new = folder.parent / "old", folder.parent / "new"
    folder.mkdir()
    step = f"time = '{{build}}/k {case.work}'\n" + "max_slowdown = 0.1\n" * case.has_limit
    (folder / "twinproof.toml").write_text(f"version = 1\n[[row]]\nid = 'k'\n[[row.step]]\n{step}")

    def twinproof(*flags: str | Path) -> None:
        subprocess.run([*run, *flags], cwd=folder, check=False, capture_output=True)

    if case.rival == "--baseline":
        twinproof("--build-dir", old, "--out", "before")
    started = time.perf_counter()
    twinproof("--build-dir", new, "--out", "after", case.rival, "before" if case.rival == "--baseline" else old)
    seconds = time.perf_counter() - started
    result = json.loads((folder / "after/results.json").read_text())["entries"][0]["steps"][0]
    return str(result["verdict"] if case.has_limit else result["timing"]["changes"][0]["kind"]), seconds


def count(run: list[str], case: Case, tries: int) -> str:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        old = build(root / "old", 1)
        build(root / "new", case.scale)
        spinners = len(os.sched_getaffinity(0)) * case.is_loaded
        with load(old / "k", spinners), ThreadPoolExecutor(25 if case.work == "sleep" else 1) as pool:
            results = list(pool.map(lambda n: one_try(run, case, root / str(n)), range(tries)))
    verdicts = Counter(verdict for verdict, _ in results)
    median = sorted(seconds for _, seconds in results)[tries // 2]
    return ", ".join(f"{n} {verdict}" for verdict, n in verdicts.most_common()) + f"; median {median:.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("twinproof", type=Path)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--tries", type=int, default=100)
    args = parser.parse_args()
    run = [str(args.twinproof.resolve()), "run", "--lock-dir", "locks"]
    for name in args.cases:
        print(f"{name}: {count(run, CASES[name], args.tries)} (load {os.getloadavg()[0]:.1f})", flush=True)


if __name__ == "__main__":
    main()
