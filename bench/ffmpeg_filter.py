#!/usr/bin/env python3
"""Run one FFmpeg's libvmaf filters on libvmaf and on our library: compare their logs, and time them."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

FILTERS = {"libvmaf": "", "libvmaf_cuda": "[0]hwupload[d];[1]hwupload[r];[d][r]"}


def run(given: argparse.Namespace, library: Path, name: str, loops: int, options: str = "") -> float:
    command = [given.ffmpeg, "-nostdin", "-v", "error"]
    command += ["-init_hw_device", "cuda=gpu", "-filter_hw_device", "gpu"] if FILTERS[name] else []
    for clip in reversed(given.pair):
        command += ["-stream_loop", str(loops), "-i", clip]
    # libvmaf's CUDA path is no faster with threads.
    graph = f"{FILTERS[name]}{name}=n_threads={0 if FILTERS[name] else os.cpu_count()}{options}"
    environment = os.environ | {"LD_LIBRARY_PATH": f"{library}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
    started = time.perf_counter()
    subprocess.run([*command, "-lavfi", graph, "-f", "null", "-"], env=environment, check=True)
    return time.perf_counter() - started


def frames_of(given: argparse.Namespace, library: Path, name: str) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        run(given, library, name, 0, f":log_fmt=json:log_path={folder}/log")
        return [frame["metrics"] for frame in json.loads(Path(folder, "log").read_text())["frames"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ffmpeg", required=True, help="a build that links libvmaf.so.3")
    parser.add_argument("--libvmaf", required=True, type=Path, help="the folder of the real library")
    parser.add_argument("--ours", required=True, type=Path, help="lib/twinproof/vmaf")
    parser.add_argument("--pair", required=True, nargs=2, metavar=("REFERENCE", "DISTORTED"))
    parser.add_argument("--filters", nargs="+", choices=FILTERS, default=["libvmaf"])
    parser.add_argument("--frames", type=int, default=200, help="about so many are timed")
    given = parser.parse_args()
    expected = frames_of(given, given.libvmaf, "libvmaf")
    loops = -(-given.frames // len(expected))
    for name in given.filters:
        ours = frames_of(given, given.ours, name)
        if [frame.keys() for frame in ours] != [frame.keys() for frame in expected]:
            raise SystemExit(f"{name} on our library logs other keys or frames")
        gap, key = max((abs(a[key] - b[key]), key) for a, b in zip(ours, expected, strict=True) for key in a)
        slopes: dict[Path, list[float]] = {given.ours: [], given.libvmaf: []}
        for library in list(slopes) * 3:
            seconds = run(given, library, name, loops) - run(given, library, name, 0)
            slopes[library].append(1000 * seconds / loops / len(expected))
        own, theirs = map(statistics.median, slopes.values())
        print(f"{name}: {own:.3g} ms a frame, and {theirs:.3g} on libvmaf: {theirs / own:.1f} times as fast")
        print(f"  its log is within {gap:.1e} ({key}) of that of libvmaf on the CPU")


if __name__ == "__main__":
    main()
