"""How one program is timed, and how two take turns."""

import json
import math
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

SHORT_RUN = 2
# Further apart than this, two programs did not compute the same thing. libvmaf's CUDA build is 7e-4 from its CPU build.
AGREEMENT = 0.005
# libvmaf loses small terms of this sum, and so scores large pictures too high (docs/metrics.md).
AGREEMENT_OF_PSNR_HVS = 0.03

Command = Sequence[str | Path]


def output_of(command: Command) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(map(str, command))}: exit {done.returncode}\n{done.stderr[-1000:]}")
    return done.stdout


class Contender(Protocol):
    scores: dict[str, float]  # of the second frame

    def sample(self) -> float:
        """Milliseconds a frame."""


@dataclass
class Slope:
    """A program with the flags of `vmaf`. A sample is the slope between a short and a long run, without start-up."""

    command: Command
    most_frames: int
    seconds: float
    opens_gpu: bool
    scores: dict[str, float] = field(default_factory=dict)
    short_runs: list[float] = field(default_factory=list)
    long_run: int = 0

    def run(self, frames: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder) / "log.json"
            started = time.perf_counter()
            output_of([*self.command, "--frame_cnt", str(frames), "--json", "-q", "-o", log])
            elapsed = time.perf_counter() - started
            scored = json.loads(log.read_text())["frames"]
        if len(scored) != frames:
            raise SystemExit(f"{self.command[0]} scored {len(scored)} frames, not {frames}")
        if frames > SHORT_RUN:  # the last frame of a clip has another motion score
            self.scores = {key: value for key, value in scored[1]["metrics"].items() if value is not None}
        return elapsed

    def calibrate(self) -> None:
        """The long run must outweigh the start, whose time varies by a good part of itself on a GPU."""
        short = self.run(SHORT_RUN)
        self.long_run = SHORT_RUN + 1
        if short > 4 * self.seconds and not self.opens_gpu:  # nearly all of that was the frames
            self.short_runs.append(short)
            return
        wanted = max(self.seconds, 2 * short)
        while self.long_run < self.most_frames:
            growth = wanted / max(self.run(self.long_run) - short, wanted / 16)
            self.long_run = min(SHORT_RUN + math.ceil((self.long_run - SHORT_RUN) * growth), self.most_frames)
            if growth < 2:
                return

    def sample(self) -> float:
        if self.long_run == 0:
            self.calibrate()
        if self.long_run > SHORT_RUN + 1 or not self.short_runs:
            self.short_runs.append(self.run(SHORT_RUN))
        return 1000 * (self.run(self.long_run) - self.short_runs[-1]) / (self.long_run - SHORT_RUN)


@dataclass
class Whole:
    """The whole time of a short run, start-up and all."""

    program: Slope
    scores: dict[str, float] = field(default_factory=dict)

    def sample(self) -> float:
        return 1000 * self.program.run(SHORT_RUN)


@dataclass
class Reporting:
    """A program that times itself, and prints JSON with the figure under `key`."""

    command: Command
    key: str
    scores: dict[str, float] = field(default_factory=dict)

    def sample(self) -> float:
        report: dict[str, Any] = json.loads(output_of(self.command))
        self.scores = report["scores"]
        return float(report[self.key])


@dataclass(frozen=True)
class Time:
    samples: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.samples)


def take_turns(ours: Contender, peer: Contender, repetitions: int) -> tuple[Time, Time]:
    """In alternating order, so that drift favours neither. Stops if the two disagree on a score that both give."""
    times = Time([]), Time([])
    turns = list(zip((ours, peer), times, strict=True))
    for repetition in range(repetitions):
        for contender, result in reversed(turns) if repetition % 2 else turns:
            result.samples.append(contender.sample())
    shared = ours.scores.keys() & peer.scores.keys()
    if peer.scores and not shared:
        raise SystemExit(f"the peer's scores ({', '.join(peer.scores)}) are none of ours")
    for key in shared:
        allowed = AGREEMENT_OF_PSNR_HVS if key.startswith("psnr_hvs") else AGREEMENT
        if not math.isclose(ours.scores[key], peer.scores[key], rel_tol=0, abs_tol=allowed):
            raise SystemExit(f"{key} of frame 1 is {ours.scores[key]} here and {peer.scores[key]} in the peer")
    return times
