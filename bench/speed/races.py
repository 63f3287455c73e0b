"""What is measured beside what, and the targets at 4K."""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clips import Clip
from contenders import Command, Contender, Reporting, Slope, Whole

HERE = Path(__file__).resolve().parent
MODELS = ("vmaf_v0.6.1", "vmaf_v1.0.16_1d5h_2160")
METRICS = re.findall(
    r"^TWINPROOF_METRIC\((\w+),", (HERE / "../../src/kernels/video/metrics/table.inc").read_text(), re.M
)
NOT_IN_LIBVMAF = ("motion_v2", "ssim", "ssimulacra2")
ONE_THREAD_TARGETS = {MODELS[0]: 3, MODELS[1]: 1.5, "ciede": 8, "float_ms_ssim": 8, "psnr_hvs": 3}
CORES = len(os.sched_getaffinity(0))
MOST_LOOPED_FRAMES = 100_000


@dataclass(frozen=True)
class Race:
    work: str
    against: str
    target: float | None
    ours: Contender
    peer: Contender


@dataclass(frozen=True)
class Field:
    """The programs, and one pair of clips."""

    reference: Clip
    distorted: Clip
    build: Path
    models: Path
    gpu: str | None
    vmaf: Path | None
    vmaf_cuda: Path | None
    libvmaf_cuda: Path | None
    vship: Path | None
    seconds: float

    @property
    def files(self) -> list[Path]:
        return [self.reference.path, self.distorted.path]

    def selection(self, name: str) -> list[str]:
        return ["--model", f"path={self.models / name}.json"] if name in MODELS else ["--feature", name]

    def flags(self, name: str) -> Command:
        return ["-r", self.files[0], "-d", self.files[1], *self.selection(name), *([] if name in MODELS else ["-n"])]

    def score(self, name: str, backend: str, threads: int = CORES, loops: bool = True) -> Slope:
        choice = ["--backend", backend, "--threads", str(threads), *(["--loop"] if loops else [])]
        command: Command = [self.build / "bin/twinproof", "score", *self.flags(name), *choice]
        return Slope(command, MOST_LOOPED_FRAMES, self.seconds, backend != "cpu")

    def libvmaf(self, program: Path, name: str, threads: int = 1) -> Slope:
        # Its --threads counts workers beside the reader, so 0 is its single thread.
        command = [program, *self.flags(name), "--threads", str(threads if threads > 1 else 0)]
        return Slope(
            command, min(self.reference.frames, self.distorted.frames), self.seconds, program == self.vmaf_cuda
        )

    def stages(self, name: str, repetitions: int, *stages: str) -> Command:
        """They share the time of a sample."""
        amounts = [str(self.seconds / len(stages)), str(repetitions)]
        return [
            self.build / "bin/twinproof-stages",
            *self.files,
            str(self.gpu),
            *self.selection(name),
            *amounts,
            *stages,
        ]

    def through_api(self, script: str, key: str, *arguments: Path) -> Reporting:
        return Reporting([sys.executable, HERE / script, *arguments, *self.files, str(self.seconds)], key)


def gpu_races(field: Field, gpu: str) -> Iterator[Race]:
    old, new = MODELS
    if field.vmaf_cuda:
        ours, peer = field.score(old, gpu), field.libvmaf(field.vmaf_cuda, old)
        yield Race(f"{old}, {gpu}, from files", "libvmaf CUDA", 12, ours, peer)
        ours, peer = field.score(old, gpu, loops=False), field.libvmaf(field.vmaf_cuda, old)
        yield Race(f"{old}, {gpu}, a whole run of two frames", "libvmaf CUDA", 1, Whole(ours), Whole(peer))
    if field.libvmaf_cuda:
        api = field.through_api("libvmaf_api.py", "resident", field.libvmaf_cuda, field.models / f"{old}.json")
        resident = Reporting(field.stages(old, 1, "resident"), "resident")
        yield Race(f"{old}, {gpu}, frames on the GPU", "libvmaf CUDA's API", 3, resident, api)
    if field.vmaf:
        peer = field.libvmaf(field.vmaf, new, CORES)
        yield Race(f"{new}, {gpu}, from files", f"libvmaf, {CORES} threads", 12, field.score(new, gpu), peer)
    if field.vship:
        api = field.through_api("vship_api.py", "pinned", field.vship)
        yield Race(f"ssimulacra2, {gpu}, from files", "Vship, pinned frames", 1.3, field.score("ssimulacra2", gpu), api)


def cpu_races(field: Field, vmaf: Path, every_metric: bool) -> Iterator[Race]:
    for name in MODELS if CORES > 1 else ():
        ours, peer = field.score(name, "cpu"), field.libvmaf(vmaf, name, CORES)
        yield Race(f"{name}, cpu, {CORES} threads", f"libvmaf, {CORES} threads", 3, ours, peer)
    for name in (*MODELS, *METRICS):
        if name in ONE_THREAD_TARGETS or (every_metric and name not in NOT_IN_LIBVMAF):
            ours, peer = field.score(name, "cpu", 1), field.libvmaf(vmaf, name)
            yield Race(f"{name}, cpu, 1 thread", "libvmaf, 1 thread", ONE_THREAD_TARGETS.get(name), ours, peer)


def races(field: Field, every_metric: bool) -> Iterator[Race]:
    if field.gpu:
        yield from gpu_races(field, field.gpu)
    if field.vmaf:
        yield from cpu_races(field, field.vmaf, every_metric)
