#!/usr/bin/env python3
"""Time whole runs on compressed files, from the start of the process to its end, and print a Markdown table.

Each pair is scored with vmaf_v0.6.1 on cuda, with our software decoder and with the default one, which must give the
same scores. --ffmpeg names an FFmpeg with NVDEC and the libvmaf_cuda filter. --ladder also sets the distorted clip
eight times against the reference, in one command and in eight.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

RUNGS = 8


def seconds_of(command: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
    return time.perf_counter() - started


def ours(program: str, reference: str, clips: list[str], *flags: str) -> tuple[float, dict[str, Any]]:
    """Return the seconds, and the last clip's log."""
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "score", "--backend", "cuda", "--json", "--precision", "max", "-r", reference, *flags]
        for number, clip in enumerate(clips):
            log = Path(folder, f"{number}.json")
            command += ["-d", clip, "-o", str(log)]
        return seconds_of(command), json.loads(log.read_text())


def theirs(ffmpeg: str, reference: str, distorted: str, pixels: str) -> float:
    on_card = ["-hwaccel", "cuda", "-hwaccel_output_format", "cuda", "-i"]
    graph = f"[0]scale_cuda=format={pixels}[d];[1]scale_cuda=format={pixels}[r];[d][r]libvmaf_cuda"
    return seconds_of(
        [ffmpeg, "-v", "error", *on_card, distorted, *on_card, reference, "-lavfi", graph, "-f", "null", "-"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference")
    parser.add_argument("distorted")
    parser.add_argument("--twinproof", default="build/bin/twinproof")
    parser.add_argument("--ffmpeg")
    parser.add_argument("--pixels", default="yuv420p", help="the format that FFmpeg gives its filter")
    parser.add_argument("--ladder", action="store_true")
    args = parser.parse_args()

    seconds, log = ours(args.twinproof, args.reference, [args.distorted])
    frames = len(log["frames"])
    print(f"{frames} frames; {'; '.join(log['decoders'])}\n\n| Against | Ours, s | It, s | Ratio |\n|---|---|---|---|")

    def row(against: str, own: float, other: float) -> None:
        print(f"| {against} | {own:.2f} | {other:.2f} | {other / own:.2f} |", flush=True)

    in_software, same = ours(args.twinproof, args.reference, [args.distorted], "--decoder", "software")
    if same["frames"] != log["frames"]:
        raise SystemExit("the two decoders give other scores")
    row("--decoder software", seconds, in_software)
    if args.ffmpeg:
        row(
            "FFmpeg with NVDEC and libvmaf_cuda",
            seconds,
            theirs(args.ffmpeg, args.reference, args.distorted, args.pixels),
        )
    if args.ladder:
        together, same = ours(args.twinproof, args.reference, [args.distorted] * RUNGS)
        if same["frames"] != log["frames"]:
            raise SystemExit("the ladder gives other scores")
        apart = seconds + sum(ours(args.twinproof, args.reference, [args.distorted])[0] for _ in range(RUNGS - 1))
        row(f"{RUNGS} runs", together, apart)


if __name__ == "__main__":
    main()
