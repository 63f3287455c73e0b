#!/usr/bin/env python3
"""Check that each room of src/ includes only the rooms that docs/architecture.md allows it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

EVERYONE_MAY_USE = {"numeric", "host", "twinproof"}
ARROWS: dict[str, set[str]] = {
    "numeric": set(),
    "host": set(),
    "devices": set(),
    "compare": set(),
    "report": {"compare"},
    "run": {"report", "cluster", "devices"},
    "retest": {"devices", "compare", "report", "run"},
    "cluster": {"report"},
    "store": set(),
    "graph": set(),
    "bundle": {"compare", "report", "run", "store", "graph"},
    "gpu": set(),
    "dnn": {"gpu", "graph"},
    "api": {"gpu", "compare", "report", "video"},
    "video": {"gpu"},
    "modules": {"gpu", "video", "dnn"},
    "parity": {"compare", "report", "run", "devices", "gpu", "video", "dnn", "graph"},
    "cli": {
        "devices",
        "compare",
        "report",
        "retest",
        "run",
        "cluster",
        "bundle",
        "store",
        "gpu",
        "video",
        "dnn",
        "parity",
    },
}
INCLUDE = re.compile(r'^\s*#\s*include\s*(["<])([^">]+)[">]')
VENDOR = re.compile(r"cuda|nvidia|nvcc|__device__|rocm|sycl|oneapi|(?<![a-z])(hip|amd|intel(?!l))", re.IGNORECASE)


def faults_in_line(room: str, in_metric: bool, line: str) -> Iterator[str]:
    if in_metric and VENDOR.search(line):
        yield "a metric or an operation may not name a vendor; add a primitive to gpu/"
    match = INCLUDE.match(line)
    if not match:
        return
    target = match[2].split("/")[0]
    allowed = ARROWS[room] | {room} | ({"twinproof"} if room == "numeric" else EVERYONE_MAY_USE)
    if (match[1] == '"' or target in ARROWS) and (target not in allowed or ".." in match[2]):
        yield f"{room} may not include {match[2]}"


def faults(source: Path) -> Iterator[str]:
    for file in sorted(source.rglob("*")):
        if file.suffix not in {".h", ".cpp", ".inc"}:
            continue
        parts = file.relative_to(source).parts
        if parts[0] not in ARROWS:
            yield f"{file}: the room {parts[0]} has no arrows in {Path(__file__).name}"
            continue
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
            for fault in faults_in_line(parts[0], "metrics" in parts or "ops" in parts, line):
                yield f"{file}:{number}: {fault}"


def main() -> int:
    source = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent / "src"
    found = list(faults(source))
    print("\n".join(found) if found else "Includes follow the arrows.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
