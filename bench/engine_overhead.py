#!/usr/bin/env python3
"""Time what `bundle verify --serve` itself spends on a small test: engine_overhead.py TWINPROOF."""

import array
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TESTS = 1000


def serve(clock: str) -> None:
    """An identity that is one step off, so that no comparison ends early. It keeps its own seconds in a file."""
    busy = 0.0
    with open(clock, "wb", buffering=0) as log:
        for line in sys.stdin:
            started = time.perf_counter()
            request = json.loads(line)
            codes = array.array("I", Path(request["inputs"], "tensor0.bin").read_bytes())
            with open(Path(request["outputs"], "tensor1.bin"), "r+b") as output:
                output.write(array.array("I", (code ^ 1 for code in codes)))
            os.pwrite(log.fileno(), b"%12.6f" % busy, 0)
            busy += time.perf_counter() - started
            os.write(0, b"{}\n")


def own_seconds(program: str, root: Path, *flags: str) -> float:
    server = shlex.join([sys.executable, os.path.abspath(__file__), "--serve", str(root / "out.clock")])
    command = [program, "bundle", "verify", "tree", "--device", "none", "--out", "out", "--serve", *flags]
    started = time.perf_counter()
    subprocess.run([*command, "--engine-command", server], cwd=root / "work", capture_output=True, check=True)
    return time.perf_counter() - started - float((root / "out.clock").read_text())


def main(program: str) -> None:
    tensors = [{"uid": uid, "dims": [4, 64], "strides": [64, 1], "data_type": "float"} for uid in (0, 1)]
    ports = {"inputs": {"operation": "identity", "in_0_tensor_uid": 0}, "outputs": {"out_0_tensor_uid": 1}}
    graph = {"tensors": tensors, "nodes": [{"type": "PointwiseAttributes", **ports}]}
    cases = [{"id": f"case_{n}", "metadata": {"seed": n}} for n in range(TESTS)]
    with tempfile.TemporaryDirectory() as root:
        (folder := Path(root, "work/tree/quick/Pointwise/Identity")).mkdir(parents=True)
        (folder / "graph.template.json").write_text(json.dumps(graph))
        (folder / "sweep.json").write_text(json.dumps({"version": 1, "cases": cases}))
        for flags in ([], ["--table-only"]):
            seconds = statistics.median(own_seconds(program, Path(root), *flags) for _ in range(3))
            print(f"{1000 * seconds / TESTS:.1f} ms for each test", *flags)


if __name__ == "__main__":
    if sys.argv[1] == "--serve":
        serve(sys.argv[2])
    else:
        main(os.path.abspath(sys.argv[1]))
