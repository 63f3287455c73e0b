"""Time twinproof beside the peers that are given, taking turns, and print Markdown tables.

For each pair of clips: the races against the peers; with --gpu, each stage by itself; and the models' peak memory.
"""

import argparse
import json
from fnmatch import fnmatch
from pathlib import Path

from chart import TIMES, Bar, svg
from clips import Clip
from contenders import Time, output_of, take_turns
from memory import peak_megabytes
from races import METRICS, MODELS, Field, races

STAGES = ("files", "reading", "upload", "kernels")
FOUR_K = (3840, 2160, 8)


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_head(title: str, *cells: str) -> None:
    print(f"\n{title}\n")
    print_row(*cells)
    print("|---" * len(cells) + "|")


def figure(value: float) -> str:
    return f"{value:.3g}" if value < 999 else f"{value:.0f}"


def with_range(time: Time) -> str:
    return f"{figure(time.median)} ({figure(min(time.samples))} to {figure(max(time.samples))})"


def is_wanted(name: str, args: argparse.Namespace) -> bool:
    return any(fnmatch(name, pattern) for pattern in args.only or ["*"])


def run_races(field: Field, args: argparse.Namespace) -> list[Bar]:
    clip, bars = field.reference, []
    chosen = [race for race in races(field, args.every_metric) if is_wanted(race.work, args)]
    if chosen:
        print_head(clip.name, "Work", "Against", "twinproof, ms", "Peer, ms", "Ratio", "Target")
    for race in chosen:
        ours, peer = take_turns(race.ours, race.peer, args.reps)
        target = race.target if (clip.width, clip.height, clip.depth) == FOUR_K else None
        ratio = "unresolved"
        if min(ours.samples + peer.samples) > 0:
            bars.append(Bar(f"{race.work} / {race.against}", peer.median / ours.median, target))
            ratio = f"{bars[-1].ratio:.1f}{TIMES}"
        print_row(
            race.work, race.against, with_range(ours), with_range(peer), ratio, f"{target}{TIMES}" if target else ""
        )
    return bars


def run_stages(field: Field, args: argparse.Namespace) -> None:
    chosen = [name for name in (*MODELS, *METRICS) if field.gpu and is_wanted(f"{name}, stages", args)]
    if chosen:
        heads = ("From files", "Reading", "Upload", "Kernels", "From files / upload")
        print_head(f"{field.reference.name}, {field.gpu}, ms a frame", "Work", *heads)
    for name in chosen:
        reports = [json.loads(line) for line in output_of(field.stages(name, args.reps, *STAGES)).splitlines()]
        times = {stage: Time([report[stage] for report in reports]).median for stage in STAGES}
        print_row(f"`{name}`", *map(figure, times.values()), f"{times['files'] / times['upload']:.1f}{TIMES}")


def run_memory(field: Field, args: argparse.Namespace) -> None:
    backends = [("cpu", 20), *([(field.gpu, 1000)] if field.gpu else [])]
    chosen = [(name, *backend) for name in MODELS for backend in backends if is_wanted(f"{name}, memory", args)]
    if chosen:
        print_head(f"{field.reference.name}, peak MB", "Work", "Frames", "Host", "GPU")
    for name, backend, short_clip in chosen:
        for frames in (short_clip, 3 * short_clip):
            command = [*field.score(name, backend).command, "-q", "--frame_cnt", str(frames)]
            host, gpu = peak_megabytes(command, backend == "cuda")
            print_row(f"`{name}`, {backend}", str(frames), f"{host:.0f}", "" if gpu is None else f"{gpu:.0f}")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/speed", description=__doc__)
    add = parser.add_argument
    add("--pair", nargs=2, type=Path, action="append", required=True, metavar=("REF", "DIS"), help="Y4M in 4:2:0")
    add("--models", type=Path, required=True, help=f"the folder with the JSON files of {' and '.join(MODELS)}")
    add("--build", type=Path, default=Path("build"), help="with the targets twinproof and twinproof-stages")
    add("--gpu", help="a GPU backend, such as cuda")
    add("--vmaf", type=Path, help="libvmaf's program, built with its float metrics and without CUDA")
    add("--vmaf-cuda", type=Path, help="libvmaf's program, built with CUDA")
    add("--libvmaf-cuda", type=Path, help="libvmaf.so, built with CUDA")
    add("--vship", type=Path, help="Vship's shared library")
    add("--every-metric", action="store_true", help="on one thread beside libvmaf, not only those with a target")
    add("--only", action="append", metavar="GLOB", help="such as '*, cuda, *', 'cambi, stages' or '*, memory'")
    add("--reps", type=int, default=3)
    add("--seconds", type=float, default=0.5, help="the least work in a sample")
    add("--chart", type=Path, help="write the first pair's ratios here, as SVG")
    args = parser.parse_args()
    if not args.gpu and (args.vmaf_cuda or args.libvmaf_cuda or args.vship):
        parser.error("a peer on the GPU needs --gpu")
    return args


def main() -> None:
    args = arguments()
    peers = (args.vmaf, args.vmaf_cuda, args.libvmaf_cuda, args.vship)
    for number, (reference, distorted) in enumerate(args.pair):
        field = Field(
            Clip.open(reference), Clip.open(distorted), args.build, args.models, args.gpu, *peers, args.seconds
        )
        bars = run_races(field, args)
        if args.chart and number == 0:
            args.chart.write_text(svg(f"Speed over the peer at {field.reference.name}; the tick is the target", bars))
        run_stages(field, args)
        run_memory(field, args)


if __name__ == "__main__":
    main()
