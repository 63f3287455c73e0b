#!/usr/bin/env python3
"""Check that src/ has the layers of docs/architecture.md, and no cycle among its folders at any depth."""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

FOUNDATION = {"numeric", "base", "devices"}
PROOF = {"kit/compare", "kit/report", "kit/timing", "kit/prove"}
KIT = PROOF | {"kit/isolate", "kit/run", "kit/tasks", "kit/ledger", "kit/bundle", "kit/dvc"}
KERNELS = {"kernels/gpu", "kernels/video", "kernels/dnn", "kernels/parity"}
# What each component may include, beside itself and the public headers.
ARROWS: dict[str, set[str]] = {
    "numeric": set(),
    "base": {"numeric"},
    "devices": {"numeric", "base"},
    "graph": FOUNDATION,
    "passes": FOUNDATION,
    "kit/compare": FOUNDATION | {"passes"},
    "kit/timing": FOUNDATION | {"passes", "kit/report"},
    "kit/prove": FOUNDATION | PROOF | {"passes"},
    "kit/isolate": FOUNDATION | PROOF | {"passes"},
    "kit/tasks": FOUNDATION | {"kit/report", "kit/run"},
    "kit/report": FOUNDATION | {"kit/compare"},
    "kit/run": FOUNDATION | {"kit/report"},
    "kit/ledger": FOUNDATION | {"kit/compare", "kit/report", "kit/run", "kit/timing"},
    "kit/dvc": FOUNDATION,
    "kit/bundle": FOUNDATION | {"graph", "passes", "kit/compare", "kit/report", "kit/run", "kit/timing", "kit/dvc"},
    "kernels/gpu": FOUNDATION | {"passes"},
    "kernels/video": FOUNDATION | {"kernels/gpu"},
    "kernels/dnn": FOUNDATION | {"graph", "kernels/gpu"},
    "kernels/parity": FOUNDATION | KERNELS | {"graph", "kit/compare", "kit/report", "kit/run"},
    "kernels/modules": FOUNDATION | KERNELS,
    "api": FOUNDATION | KIT | KERNELS | {"graph", "passes"},
    "libvmaf": FOUNDATION | {"kernels/video"},
    "python": set(),
    "cli": FOUNDATION | KIT | KERNELS | {"graph"},
}
INCLUDE = re.compile(r'^\s*#\s*include\s*(["<])([^">]+)[">]')
VENDOR = re.compile(r"(?i)cuda|nvidia|nvcc|__device__|rocm|sycl|oneapi|(?<![a-z])(hip(?!dnn)|amd|intel(?!l))")
PORTABLE = ("passes/", "kernels/video/metrics/", "kernels/dnn/ops/", "kernels/dnn/steps/")

# For each folder, which of its parts include which. Its own files are the part ".".
Graphs = dict[str, dict[str, set[str]]]


def component_of(path: str) -> str:
    parts = path.split("/")
    return "/".join(parts[: 2 if parts[0] in {"kit", "kernels"} else 1])


def add_edge(graphs: Graphs, source: str, target: str) -> None:
    ours, theirs = source.split("/")[:-1], target.split("/")[:-1]
    if ours == theirs:
        return
    depth = next((i for i, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), min(len(ours), len(theirs)))
    graphs["/".join(ours[:depth])][[*ours, "."][depth]].add([*theirs, "."][depth])


def faults_in_line(path: str, line: str, graphs: Graphs) -> Iterator[str]:
    if path.startswith(PORTABLE) and VENDOR.search(line):
        yield "a metric or an operation may not name a vendor; add a primitive to kernels/gpu/"
    match = INCLUDE.match(line)
    if not match or match[2].startswith("twinproof/"):
        return
    own, target = component_of(path), component_of(match[2])
    if match[1] == "<" and target not in ARROWS:
        return
    if ".." in match[2] or target not in ARROWS[own] | {own}:
        yield f"{own} may not include {match[2]}"
    else:
        add_edge(graphs, path, match[2])


def faults(source: Path) -> Iterator[str]:
    graphs: Graphs = defaultdict(lambda: defaultdict(set))
    for file in sorted(source.rglob("*")):
        path = file.relative_to(source).as_posix()
        if file.suffix not in {".h", ".cpp", ".inc"}:
            continue
        if component_of(path) not in ARROWS:
            yield f"{file}: {component_of(path)} has no arrows in {Path(__file__).name}"
            continue
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
            yield from (f"{file}:{number}: {fault}" for fault in faults_in_line(path, line, graphs))
    for folder, graph in graphs.items():
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as cycle:
            yield f"{source / folder}: these parts include each other: {' <- '.join(cycle.args[1])}"


def main() -> int:
    source = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent / "src"
    found = list(faults(source))
    print("\n".join(found) if found else "Includes follow the arrows.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
