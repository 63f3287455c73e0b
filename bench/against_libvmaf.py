#!/usr/bin/env python3
"""Time `twinproof score` beside libvmaf's `vmaf`, interleaved, and print the ratios.

Each figure is the median slope between a short and a long run, so start-up cancels. Both programs read the
same files and model, and their mean scores are printed so that a run that computed something else shows.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

SHORT_RUN = 2


@dataclass
class Contender:
    command: list[str]
    slopes: list[float] = field(default_factory=list)
    short_runs: list[float] = field(default_factory=list)
    mean_score: float = 0.0

    def seconds(self, frames: int, log: Path) -> float:
        started = time.perf_counter()
        subprocess.run([*self.command, "--frame_cnt", str(frames), "--json", "-q", "-o", str(log)], check=True)
        elapsed = time.perf_counter() - started
        result = json.loads(log.read_text())
        if len(result["frames"]) != frames:
            raise SystemExit(f"{self.command[0]} scored {len(result['frames'])} frames, not {frames}")
        self.mean_score = result["pooled_metrics"]["vmaf"]["mean"]
        return elapsed

    def sample(self, frames: int, log: Path) -> None:
        self.short_runs.append(self.seconds(SHORT_RUN, log))
        self.slopes.append((self.seconds(frames, log) - self.short_runs[-1]) / (frames - SHORT_RUN))

    def describe(self) -> str:
        low, median, high = (1000 * f(self.slopes) for f in (min, statistics.median, max))
        return (
            f"{median:8.3f} ms/frame ({low:.3f} to {high:.3f}), "
            f"{SHORT_RUN} frames in {statistics.median(self.short_runs):.2f} s, mean score {self.mean_score:.6f}"
        )


def race(title: str, ours: Contender, peer: Contender, frames: int, repetitions: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log.json"
        for contender in (ours, peer):
            contender.seconds(frames, log)
        for _ in range(repetitions):
            for contender in (ours, peer):
                contender.sample(frames, log)
    resolved = min(ours.slopes + peer.slopes) > 0
    ratio = f"{statistics.median(peer.slopes) / statistics.median(ours.slopes):.1f}x" if resolved else "unresolved"
    print(f"{title}: {ratio}\n  twinproof {ours.describe()}\n  libvmaf   {peer.describe()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference")
    parser.add_argument("distorted")
    parser.add_argument("--model", required=True, help="a model's JSON file")
    parser.add_argument("--twinproof", default="build/bin/twinproof")
    parser.add_argument("--vmaf", help="libvmaf's program, built without CUDA")
    parser.add_argument("--vmaf-cuda", help="libvmaf's program, built with CUDA")
    parser.add_argument("--frames", type=int, default=200, help="of the long run; a tenth of it on one thread")
    parser.add_argument("--reps", type=int, default=5)
    args = parser.parse_args()
    if not args.vmaf and not args.vmaf_cuda:
        parser.error("give --vmaf, --vmaf-cuda or both")

    work = ["-r", args.reference, "-d", args.distorted, "-m", f"path={args.model}"]
    ours = [args.twinproof, "score", *work]
    if args.vmaf_cuda:
        race(
            "cuda", Contender([*ours, "--backend", "cuda"]), Contender([args.vmaf_cuda, *work]), args.frames, args.reps
        )
    for threads in sorted({1, len(os.sched_getaffinity(0))}) if args.vmaf else []:
        # libvmaf's --threads counts workers beside the reader, so 0 is its single thread.
        race(
            f"cpu, {threads} thread{'s' * (threads > 1)}",
            Contender([*ours, "--backend", "cpu", "--threads", str(threads)]),
            Contender([args.vmaf, *work, "--threads", str(threads if threads > 1 else 0)]),
            args.frames if threads > 1 else max(args.frames // 10, 2 * SHORT_RUN),
            args.reps,
        )


if __name__ == "__main__":
    main()
