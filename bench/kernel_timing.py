#!/usr/bin/env python3
"""Measure `twinproof.time` on an NVIDIA GPU: beside Triton's do_bench and Nsight Compute, and how often it errs.

`times` lists each kernel's time by each tool, and the wall time that each tool takes; ours is that of `time` less
that of `prove`. Nsight Compute runs with empty caches and leaves the clocks alone. `verdicts` times a softmax against
itself, and against a copy that does just so many more rows that it is 5% slower.
"""

import argparse
import collections
import csv
import functools
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

import twinproof

PROFILED_CALLS = 7
Function = Callable[[Tensor], Tensor]


@triton.jit  # type: ignore[misc]
def softmax_kernel(x, y, spare, rows, columns: tl.constexpr):  # type: ignore[no-untyped-def]
    row = tl.program_id(0)
    if row >= rows:
        x = spare
        y = spare
        row -= rows
    places = row * columns + tl.arange(0, columns)
    values = tl.load(x + places).to(tl.float32)
    powers = tl.exp(values - tl.max(values, 0))
    tl.store(y + places, powers / tl.sum(powers, 0))


@functools.cache
def spare_rows() -> Tensor:
    return torch.randn(2**24, device="cuda", dtype=torch.bfloat16)


def softmax(x: Tensor, more_rows: int = 0) -> Tensor:
    y = torch.empty_like(x)
    softmax_kernel[(len(x) + more_rows,)](x, y, spare_rows(), len(x), x.shape[1])
    return y


def true_softmax(x: Tensor) -> Tensor:
    return torch.softmax(x, -1)


def square(x: Tensor) -> Tensor:
    return x @ x


def cases() -> dict[str, tuple[Function, Function, Tensor]]:
    """Each has a function that launches one kernel, its truth, and its argument. The first does next to nothing."""
    shapes: list[tuple[str, Function, Function, tuple[int, ...]]] = [("negation", torch.neg, torch.neg, (1,))]
    shapes += [("softmax", softmax, true_softmax, s) for s in ((8, 256), (256, 1024), (4096, 1024), (16384, 4096))]
    shapes += [("product", square, square, (n, n)) for n in (1024, 2048, 4096, 8192, 15360)]
    return {
        f"{name} {'x'.join(map(str, shape))}": (function, truth, torch.randn(shape, device="cuda").bfloat16())
        for name, function, truth, shape in shapes
    }


def seconds_of(work: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def call_for_the_profiler() -> None:
    every = cases().values()
    for function, _, x in every:
        function(x)
    torch.cuda.synchronize()
    torch.cuda.profiler.start()
    for function, _, x in every:
        for _ in range(PROFILED_CALLS):
            function(x)
            torch.cuda.synchronize()
    torch.cuda.profiler.stop()


def profiled(ncu: str) -> list[tuple[float, float]]:
    """Returns the duration of each case in seconds, and the rate of the clock."""
    metrics = ("gpu__time_duration.sum", "sm__cycles_elapsed.avg.per_second")
    flags = "--clock-control=none --cache-control=all --profile-from-start=off --csv --print-units=base"
    command = [ncu, *flags.split(), "--metrics=" + ",".join(metrics), sys.executable, __file__, "profiled"]
    lines = list(csv.reader(subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()))
    columns = [[float(line[-1].replace(",", "")) for line in lines if metric in line] for metric in metrics]
    return [
        (
            statistics.median(columns[0][i : i + PROFILED_CALLS]) / 1e9,
            statistics.median(columns[1][i : i + PROFILED_CALLS]),
        )
        for i in range(0, len(columns[0]), PROFILED_CALLS)
    ]


def times(ncu: str | None) -> None:
    by_ncu = iter(profiled(ncu) if ncu else ())
    print("kernel                   ours µs  interval    GHz   wall ms   do_bench µs   wall ms     ncu µs    GHz")
    for name, (function, truth, x) in cases().items():
        options: dict[str, Any] = {"truth": lambda x, truth=truth: truth(x), "only": "given values"}
        ours = functools.partial(twinproof.time, function, function, (x,), **options)
        proof = functools.partial(twinproof.prove, functools.partial(function), function, (x,), **options)
        theirs = functools.partial(triton.testing.do_bench, functools.partial(function, x), return_mode="median")
        timing, their_time = ours(), theirs()
        tries = 5 if timing.seconds.median < 1e-3 else 1
        wall = statistics.median(seconds_of(ours) - seconds_of(proof) for _ in range(tries))
        duration, hertz = next(by_ncu, (float("nan"),) * 2)
        print(
            f"{name:22} {timing.seconds.median * 1e6:9.2f}  "
            f"{(timing.seconds.high - timing.seconds.low) / 2 / timing.seconds.median:8.1%} "
            f"{(timing.hertz or 0) / 1e9:6.2f} {wall * 1e3:9.0f} {their_time * 1e3:13.2f} "
            f"{seconds_of(theirs) * 1e3:9.0f} {duration * 1e6:10.2f} {hertz / 1e9:6.2f}",
            flush=True,
        )


def verdicts(tries: int) -> None:
    for shape in ((256, 1024), (4096, 1024), (8192, 4096)):
        x = torch.randn(shape, device="cuda").bfloat16()

        def timed(more_rows: int, x: Tensor = x, **options: Any) -> twinproof.Timing:
            twin, reference = (functools.partial(softmax, more_rows=count) for count in (more_rows, 0))
            return twinproof.time(twin, reference, (x,), truth=true_softmax, only="given values", **options)

        fewer, more = 0, 1024
        while more - fewer > 1:
            middle = (fewer + more) // 2
            is_enough = timed(middle, interval=0.004, budget=0.2).speedup.median < 1 / 1.05
            fewer, more = (fewer, middle) if is_enough else (middle, more)
        for more_rows in (0, more):
            timings = [timed(more_rows) for _ in range(tries)]
            slowdown = statistics.median(1 / timing.speedup.median - 1 for timing in timings)
            counts = dict(collections.Counter(timing.verdict for timing in timings))
            print(f"softmax {shape}, {timings[0].seconds.median * 1e6:.1f} µs, {slowdown:+.1%}: {counts}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["times", "verdicts", "profiled"], help="the last is what Nsight Compute runs")
    parser.add_argument("--ncu", metavar="PATH", help="Nsight Compute's program")
    parser.add_argument("--tries", type=int, default=100)
    arguments = parser.parse_args()
    if arguments.what == "times":
        times(arguments.ncu)
    elif arguments.what == "verdicts":
        verdicts(arguments.tries)
    else:
        call_for_the_profiler()


if __name__ == "__main__":
    main()
