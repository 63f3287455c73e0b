#!/usr/bin/env python3
"""Time every metric by itself: on one thread beside libvmaf's `vmaf`, and on a GPU. Prints a Markdown table."""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

SHORT_RUN = 2
LONG_RUN_SECONDS = 1.0


def metrics() -> list[str]:
    table = Path(__file__).resolve().parent.parent / "src/video/metrics/table.inc"
    return re.findall(r"^TWINPROOF_METRIC\((\w+),", table.read_text(), re.MULTILINE)


def run(command: list[str], frames: int, log: Path) -> tuple[float, int]:
    """Seconds, and the frames that were really scored."""
    started = time.perf_counter()
    subprocess.run([*command, "--frame_cnt", str(frames), "--json", "-q", "-o", log], check=True, capture_output=True)
    return time.perf_counter() - started, len(json.loads(log.read_text())["frames"])


def slope(command: list[str], frames: int, log: Path) -> float:
    short, _ = run(command, SHORT_RUN, log)
    long, scored = run(command, frames, log)
    return 1000 * (long - short) / (scored - SHORT_RUN)


def on_one_thread(ours: list[str], peer: list[str], repetitions: int, log: Path) -> list[str]:
    """The two take turns. Each figure is the median slope between a short and a long run, so start-up cancels."""
    commands = [[*ours, "--backend", "cpu", "--threads", "1"], peer]
    try:
        seconds, _ = run(peer, SHORT_RUN, log)
    except subprocess.CalledProcessError:  # libvmaf lacks this metric
        seconds, _ = run(commands[0], SHORT_RUN, log)
        commands.pop()
    frames = max(2 * SHORT_RUN, int(LONG_RUN_SECONDS * SHORT_RUN / seconds))
    turns = [[slope(command, frames, log) for command in commands] for _ in range(repetitions)]
    medians = [statistics.median(samples) for samples in zip(*turns, strict=True)]
    if len(medians) == 1:
        return [f"{medians[0]:.3g}", "", ""]
    return [f"{medians[0]:.3g}", f"{medians[1]:.4g}", f"{medians[1] / medians[0]:.1f}x" if min(medians) > 0 else "?"]


def on_gpu(ours: list[str], backend: str, frames: int, repetitions: int, log: Path) -> str:
    """The log's own rate, which leaves out opening the device but not reading and uploading."""
    rates = []
    for _ in range(repetitions):
        run([*ours, "--backend", backend, "--loop"], frames, log)
        rates.append(json.loads(log.read_text())["fps"])
    return f"{1000 / statistics.median(rates):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference")
    parser.add_argument("distorted")
    parser.add_argument("--twinproof", default="build/bin/twinproof")
    parser.add_argument("--vmaf", help="libvmaf's program, built with its float metrics and without CUDA")
    parser.add_argument("--gpu", help="a GPU backend, such as cuda")
    parser.add_argument("--gpu-frames", type=int, default=300)
    parser.add_argument("--metric", action="append", help="only these")
    parser.add_argument("--reps", type=int, default=3)
    args = parser.parse_args()
    if not args.vmaf and not args.gpu:
        parser.error("give --vmaf, --gpu or both")

    heads = ["Metric", *(["`cpu`, ms", "libvmaf, ms", "Ratio"] if args.vmaf else [])]
    heads += [f"`{args.gpu}`, ms"] if args.gpu else []
    print("| " + " | ".join(heads) + " |\n" + "|---" * len(heads) + "|")
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log.json"
        for metric in args.metric or metrics():
            work = ["-r", args.reference, "-d", args.distorted, "-n", "--feature", metric]
            ours = [args.twinproof, "score", *work]
            cells = [f"`{metric}`"]
            cells += on_one_thread(ours, [args.vmaf, *work], args.reps, log) if args.vmaf else []
            cells += [on_gpu(ours, args.gpu, args.gpu_frames, args.reps, log)] if args.gpu else []
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
