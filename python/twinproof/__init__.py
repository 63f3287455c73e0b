"""Prove that a kernel gives the numbers of its reference, with no tolerance to guess."""

from twinproof._native import Error
from twinproof._native import version as __version__
from twinproof.agreement import Disagreement, assert_agrees
from twinproof.devices import lock, why_absent
from twinproof.proof import Disproved, Proof, prove, sizes_around

__all__ = [
    "Disagreement",
    "Disproved",
    "Error",
    "Proof",
    "__version__",
    "assert_agrees",
    "lock",
    "prove",
    "sizes_around",
    "why_absent",
]
