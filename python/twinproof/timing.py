"""`time`, what it returns, and a report of several timings."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from twinproof import _native, frameworks, session
from twinproof._native import Error
from twinproof.frameworks.base import Function
from twinproof.proof import Options, Proof, run_proof


@dataclass(frozen=True)
class Interval:
    """A value and its 95% interval."""

    median: float
    low: float
    high: float


@dataclass(frozen=True)
class Kernel:
    """The launches of one kernel, or the copies of one kind, in one call."""

    name: str
    seconds: float
    launches: float


@dataclass(frozen=True)
class Timing:
    """What `time` found. `str` gives it in words. A share is None where the device's limit is not known."""

    seconds: Interval
    reference_seconds: Interval
    speedup: Interval
    verdict: str
    """It is "faster", "slower", "same" or "unresolved"."""
    method: str
    """It is "trace", "events" or "wall time"."""
    host_seconds: float
    """The twin returns after so long."""
    reference_host_seconds: float
    elapsed_seconds: float
    """The twin's work is complete so long after it was called."""
    reference_elapsed_seconds: float
    bytes_per_second: float
    bandwidth_share: float | None
    flops_per_second: float | None
    arithmetic_share: float | None
    hertz: float | None
    """The rate of the device's clock during the twin's calls."""
    notes: tuple[str, ...]
    kernels: tuple[Kernel, ...] = field(repr=False)
    reference_kernels: tuple[Kernel, ...] = field(repr=False)
    samples: tuple[float, ...] = field(repr=False)
    reference_samples: tuple[float, ...] = field(repr=False)
    proof: Proof | None = field(repr=False)
    """It is None if the twin is the reference itself."""
    text: str = field(repr=False)
    backend: str = field(repr=False)
    records: tuple[str, ...] = field(repr=False)

    def __str__(self) -> str:
        return self.text


def _interval(found: _native.Interval) -> Interval:
    return Interval(found.median, found.low, found.high)


def _kernels(side: _native.CallTime) -> tuple[Kernel, ...]:
    return tuple(Kernel(kernel.name, kernel.seconds, kernel.launches) for kernel in side.kernels)


def timing_options(
    cache: str = "cold", flops: float = 0, moved: float = 0, interval: float = 0.02, budget: float = 2
) -> _native.TimingOptions:
    if cache not in ("cold", "warm"):
        raise Error(f"cache is 'cold' or 'warm', not {cache!r}")
    try:
        numbers = float(interval), float(budget), float(flops), float(moved)
    except (TypeError, ValueError) as error:
        raise Error(f"flops, bytes, interval and budget are numbers: {error}") from None
    return _native.TimingOptions(cache == "cold", *numbers, frameworks.why_no_trace())


def time(
    twin: Function,
    reference: Function,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    cache: str = "cold",
    flops: float | None = None,
    bytes: float | None = None,
    new_args: Callable[[], Sequence[Any]] | None = None,
    interval: float = 0.02,
    budget: float = 2,
    **options: Any,
) -> Timing:
    """Proves the twin, and then times it and the reference in turn, on values that change with every call.

    Raises Disproved if the twin is wrong, also in a timed call, or if its time cannot be true. Raises Error if nothing
    could be judged or timed.

    Args:
        cache: "cold" empties the caches before each call, and "warm" loads the arguments and weights into them.
        flops: The operations of one call, for the share of the device's arithmetic.
        bytes: What one call moves, if that is not all its arguments, weights and results.
        new_args: It returns other valid `args` for each timed call, integers included.
        interval: Sampling goes on until each 95% interval is within this share of its value.
        budget: It also ends after so many seconds.
        options: Those of `prove`.
    """
    __tracebackhide__ = True
    asked = timing_options(cache, flops or 0, bytes or 0, interval, budget)
    is_proved = twin is not reference
    chosen = Options(**options if is_proved else options | {"only": "given values", "deterministic": False})
    outcome = run_proof(twin, reference, args, kwargs, chosen, asked, new_args)
    found = outcome.timing
    if found is None or found.reference is None or found.speedup is None or found.unresolved:
        raise Error(found.unresolved if found else "nothing was timed")
    session.record(found.record, outcome.backend)
    return Timing(
        seconds=_interval(found.twin.seconds),
        reference_seconds=_interval(found.reference.seconds),
        speedup=_interval(found.speedup),
        verdict=found.verdict,
        method=found.method,
        host_seconds=found.twin.host_seconds,
        reference_host_seconds=found.reference.host_seconds,
        elapsed_seconds=found.twin.elapsed_seconds,
        reference_elapsed_seconds=found.reference.elapsed_seconds,
        bytes_per_second=found.bytes_per_second,
        bandwidth_share=found.bandwidth_share or None,
        flops_per_second=found.flops_per_second or None,
        arithmetic_share=found.arithmetic_share or None,
        hertz=found.twin.hertz or None,
        notes=tuple(found.notes),
        kernels=_kernels(found.twin),
        reference_kernels=_kernels(found.reference),
        samples=tuple(found.twin.samples),
        reference_samples=tuple(found.reference.samples),
        proof=outcome.proof if is_proved else None,
        text=found.text,
        backend=outcome.backend or "cpu",
        records=(outcome.record, found.record) if is_proved else (found.record,),
    )


def report(out: str | os.PathLike[str], sweeps: Mapping[str, Iterable[Timing]]) -> Path:
    """Writes the reports of some timings to a result folder, and returns the path of the HTML one.

    It has a table and a chart for each name in `sweeps`.
    """
    run = _native.TestRun(os.path.abspath(out), Path.cwd(), sys.argv, "", False, None)
    _native.check_test_run(run)
    listed = {name: list(timings) for name, timings in sweeps.items()}
    tests = [
        _native.TestOutcome(name, timings[0].backend, "PASS", "", 0, [], [r for t in timings for r in t.records])
        for name, timings in listed.items()
        if timings
    ]
    if not tests:
        raise Error("report was given no timing")
    _native.write_test_reports(run, tests)
    return Path(out) / "report.html"
