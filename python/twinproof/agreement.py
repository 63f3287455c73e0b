"""`twinproof compare`, on arrays where they lie."""

from typing import Any

from twinproof import _native, frameworks, session
from twinproof._native import Error


class Disagreement(AssertionError):
    """Two results differ. The message has the whole diagnosis."""


def assert_agrees(
    actual: Any,
    expected: Any,
    *,
    abs: float | None = None,
    rel: float | None = None,
    ulp: int | None = None,
    rms: float | None = None,
    noise: float = 0,
) -> None:
    """Raises Disagreement unless two arrays, or nests of them, agree: to the bit, or within every bound that is given.

    `abs` and `rel` form one bound, |actual - expected| <= abs + rel * |expected|. A result also fails if it is no
    closer than zeros would be, except where the expected values are under `noise`.
    """
    __tracebackhide__ = True
    if ulp is not None and not (isinstance(ulp, int) and 0 <= ulp < 2**63):
        raise Error(f"ulp is a whole number from 0 up, not {ulp!r}")
    own, wanted = (dict(frameworks.named_arrays(side, "result")) for side in (actual, expected))
    if own.keys() != wanted.keys():
        raise Disagreement(f"the result has {', '.join(own) or 'nothing'}, instead of {', '.join(wanted) or 'nothing'}")
    names = [name for name, array in wanted.items() if not frameworks.is_label(array.object)]
    if not names:
        raise Disagreement("there is nothing to compare")
    for name in names:
        report = _native.compare(wanted[name], own[name], session.open_devices(), abs, rel, ulp, rms, noise)
        session.record(report.record(), own[name].backend)
        if not report.passed:
            raise Disagreement(("" if name == "result" else f"in {name}: ") + report.text().rstrip())
