"""Prove that a kernel gives the numbers of its reference, with no tolerance to guess, and time it."""

from twinproof._native import Error
from twinproof._native import version as __version__
from twinproof.agreement import Disagreement, assert_agrees
from twinproof.devices import lock, why_absent
from twinproof.proof import Disproved, Proof, prove, sizes_around
from twinproof.timing import Interval, Kernel, Timing, report, time
from twinproof.video import Scorer, Scores, Series, score

__all__ = [
    "Disagreement",
    "Disproved",
    "Error",
    "Interval",
    "Kernel",
    "Proof",
    "Scorer",
    "Scores",
    "Series",
    "Timing",
    "__version__",
    "assert_agrees",
    "lock",
    "prove",
    "report",
    "score",
    "sizes_around",
    "time",
    "why_absent",
]
