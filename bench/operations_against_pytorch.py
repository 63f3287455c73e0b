#!/usr/bin/env python3
"""Time the CPU and GPU reference engines beside PyTorch in fp64, taking turns, and print a Markdown table.

Run it with a Python that has PyTorch for the GPU. Our times are those that `bundle verify` records for each engine
while it checks the one against the other. On both sides, the inputs are already in the device's memory.
"""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]

RUNS_IN_A_TURN = 3  # the first is a warm-up


@dataclass(frozen=True)
class Shape:
    title: str
    node: dict[str, Any]
    dims: list[list[int]]  # of the tensors by uid; the outputs come last
    in_pytorch: Callable[..., Any]
    # It makes the arguments of `in_pytorch` from the inputs, and is not timed.
    prepare: Callable[..., tuple[Any, ...]] = lambda *inputs: inputs


def node(kind: str, inputs: Sequence[str], outputs: Sequence[str], **more: Any) -> dict[str, Any]:
    return {
        "type": f"{kind}Attributes",
        "inputs": {f"{port}_tensor_uid": uid for uid, port in enumerate(inputs)},
        "outputs": {f"{port}_tensor_uid": uid for uid, port in enumerate(outputs, len(inputs))},
        **more,
    }


def attention(q: Any, k: Any, v: Any) -> Any:
    return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def forward_pass(q: Any, k: Any, v: Any, _o: Any, upstream: Any, _stats: Any) -> tuple[Any, ...]:
    inputs = [x.requires_grad_() for x in (q, k, v)]
    return attention(*inputs), inputs, upstream


HEADS = [2, 32, 2048, 128]
WINDOW = {"conv_mode": "CROSS_CORRELATION"} | {
    key: [1, 1] for key in ("pre_padding", "post_padding", "stride", "dilation")
}
SHAPES = [
    Shape(
        "Causal attention, 2x32x2048x128",
        node("Sdpa", "qkv", "o", attributes={"right_bound": 0}),
        [HEADS] * 4,
        attention,
    ),
    Shape(
        "Its backward pass",
        node("SdpaBackward", ["q", "k", "v", "o", "do", "stats"], ["dq", "dk", "dv"], parameters={"right_bound": 0}),
        [HEADS] * 5 + [[*HEADS[:3], 1]] + [HEADS] * 3,
        lambda o, inputs, upstream: torch.autograd.grad(o, inputs, upstream, retain_graph=True),
        forward_pass,
    ),
    Shape(
        "Convolution 32x256x56x56, 256 3x3 filters",
        node("ConvolutionFwd", "xw", "y", parameters=WINDOW),
        [[32, 256, 56, 56], [256, 256, 3, 3], [32, 256, 56, 56]],
        lambda x, w: torch.nn.functional.conv2d(x, w, padding=1),
    ),
    Shape("Matmul 4096x4096x4096", node("Matmul", "ab", "c"), [[1, 4096, 4096]] * 3, torch.matmul),
]


def write_bundles(shape: Shape, tree: Path) -> None:
    tensors = [
        {
            "uid": uid,
            "dims": dims,
            "strides": [math.prod(dims[i + 1 :]) for i in range(len(dims))],
            "data_type": "float",
        }
        for uid, dims in enumerate(shape.dims)
    ]
    for run in range(RUNS_IN_A_TURN):
        file = tree / f"quick/Bench/nchw/fp32/Run{run}/Run{run}.json"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps({"nodes": [shape.node], "tensors": tensors}))


def our_seconds(shape: Shape, twinproof: str, gpu: str) -> dict[str, list[float]]:
    with tempfile.TemporaryDirectory() as folder:
        tree, out = Path(folder, "bundles"), Path(folder, "out")
        write_bundles(shape, tree)
        command = [
            twinproof,
            "bundle",
            "verify",
            str(tree),
            "--engine",
            gpu,
            "--verification-mode",
            "cpu",
            "--no-skips",
        ]
        done = subprocess.run([*command, "--out", out], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(done.stdout + done.stderr)
        entries = json.loads((out / "results.json").read_text())["entries"]
    return {engine: [entry["engine_seconds"][engine] for entry in entries[1:]] for engine in (gpu, "cpu")}


def pytorch_seconds(shape: Shape, device: str) -> list[float]:
    read = shape.dims[: len(shape.node["inputs"])]
    inputs = shape.prepare(*(torch.rand(dims, dtype=torch.float64, device=device) * 2 - 1 for dims in read))
    times = []
    for _ in range(RUNS_IN_A_TURN):
        torch.cuda.synchronize()
        started = time.perf_counter()
        shape.in_pytorch(*inputs)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return times[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--twinproof", default="build/bin/twinproof")
    parser.add_argument("--gpu", default="cuda", help="our engine on the card that PyTorch uses")
    parser.add_argument("--reps", type=int, default=2)
    args = parser.parse_args()

    print(f"PyTorch {torch.__version__}, {torch.cuda.get_device_name()}, {torch.get_num_threads()} threads\n")
    print("| Work | Engine | twinproof, ms | PyTorch, ms | Our time over its |\n|---|---|---|---|---|")
    for shape in SHAPES:
        times: dict[str, tuple[list[float], list[float]]] = {args.gpu: ([], []), "cpu": ([], [])}
        for _ in range(args.reps):
            for engine, seconds in our_seconds(shape, args.twinproof, args.gpu).items():
                times[engine][0].extend(seconds)
                times[engine][1].extend(pytorch_seconds(shape, "cpu" if engine == "cpu" else "cuda"))
        for engine, samples in times.items():
            ours, theirs = (1000 * statistics.median(side) for side in samples)
            print(f"| {shape.title} | `{engine}` | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
