#!/usr/bin/env python3
"""Measure how time and memory grow with the length of two piped clips, and how fast pipes are read."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

SHORT = 10_000
LONG = 100_000
DISTINCT_FRAMES = 100


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: float


@dataclass(frozen=True)
class Clips:
    """A raw 4:2:0 pair, which `cat` repeats for as long as is wanted."""

    width: int
    height: int
    frames: int
    files: tuple[Path, Path]

    @property
    def frame_bytes(self) -> int:
        return self.width * self.height * 3 // 2


def make_clips(twinproof: str, folder: Path, width: int, height: int, frames: int) -> Clips:
    clips = Clips(width, height, frames, (folder / "reference", folder / "distorted"))
    size = ["--width", str(width), "--height", str(height), "--frames", str(frames)]
    subprocess.run([twinproof, "fixture", *map(str, clips.files), *size], check=True)
    for file in clips.files:
        with file.open("rb") as y4m:
            y4m.readline()
            raw = [y4m.read(clips.frame_bytes) for _ in iter(y4m.readline, b"")]
        file.write_bytes(b"".join(raw))
    return clips


def score_from_pipes(twinproof: str, clips: Clips, frames: int, flags: list[str]) -> Cost:
    with ExitStack() as stack:
        pipes = []
        for file in clips.files:
            repeat = ["cat", *[file.name] * (frames // clips.frames)]
            writer = stack.enter_context(subprocess.Popen(repeat, cwd=file.parent, stdout=subprocess.PIPE))
            assert writer.stdout is not None
            pipes.append(writer.stdout.fileno())
        raw = ["-w", str(clips.width), "-h", str(clips.height), "-p", "420", "-b", "8"]
        inputs = ["-r", f"/dev/fd/{pipes[0]}", "-d", f"/dev/fd/{pipes[1]}"]
        command = [twinproof, "score", *inputs, *raw, *flags, "--backend", "cpu", "-q", "--json", "-o", os.devnull]
        started = time.perf_counter()
        # A child of this process would start with our own peak of memory, so GNU time stands between.
        ran = subprocess.run(["time", "-f", "%M", *command], pass_fds=pipes, stderr=subprocess.PIPE, text=True)
        if ran.returncode != 0:
            raise SystemExit(ran.stderr)
        return Cost(time.perf_counter() - started, 1024 * int(ran.stderr))


def median_cost(twinproof: str, clips: Clips, frames: int, flags: list[str], repetitions: int) -> Cost:
    costs = [score_from_pipes(twinproof, clips, frames, flags) for _ in range(repetitions)]
    return Cost(statistics.median(c.seconds for c in costs), statistics.median(c.peak_bytes for c in costs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--twinproof", default="build/bin/twinproof", type=Path)
    parser.add_argument("--reps", type=int, default=3)
    args = parser.parse_args()
    twinproof = str(args.twinproof.resolve())
    with tempfile.TemporaryDirectory() as name:
        small = make_clips(twinproof, Path(name), 64, 36, DISTINCT_FRAMES)
        short, long = (median_cost(twinproof, small, frames, [], args.reps) for frames in (SHORT, LONG))
        for frames, cost in ((SHORT, short), (LONG, long)):
            print(f"{frames} frames of 64x36, default model: {cost.seconds:.2f} s, {cost.peak_bytes / 1e6:.1f} MB")
        growth = (long.peak_bytes - short.peak_bytes) / (LONG - SHORT)
        print(f"{long.seconds / short.seconds:.1f} times as long; {growth:.0f} bytes for each further frame")

        large = make_clips(twinproof, Path(name), 1920, 1080, 4)
        frames = 600
        seconds = median_cost(twinproof, large, frames, ["-n", "--feature", "psnr"], args.reps).seconds
        print(f"1080p, psnr: {frames / seconds:.0f} pairs/s, {2 * frames * large.frame_bytes / seconds / 1e9:.1f} GB/s")


if __name__ == "__main__":
    main()
