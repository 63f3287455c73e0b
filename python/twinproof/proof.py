"""`prove`, and what it returns and raises."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from twinproof import _native, devices, frameworks, session
from twinproof._native import Error
from twinproof.frameworks.base import Function
from twinproof.signature import Signature
from twinproof.subject import Subject


@dataclass(frozen=True)
class Proof:
    """What `prove` found. `str` gives it in words."""

    passed: bool
    text: str = field(repr=False)
    seed: int
    probes: tuple[str, ...]
    """The probes that ran."""
    notes: tuple[str, ...]
    """What was left out, refused or not judged."""
    failed_probe: str | None
    causes: tuple[str, ...]
    """The kinds of the patterns and causes that were found, such as "tail" or "truncation"."""
    comparison: dict[str, Any] = field(repr=False)
    """The verdict as `twinproof compare --json` prints it."""
    html: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


class Disproved(AssertionError):
    """The twin is wrong. `twin(*error.arguments, **error.keywords)` is the call that showed it."""

    proof: Proof
    arguments: tuple[Any, ...] = ()
    keywords: Mapping[str, Any] = {}


def sizes_around(*sizes: int) -> list[int]:
    """Returns each size with the ones just below and above it, at which a kernel's masks matter."""
    if not sizes or not all(isinstance(size, int) and size > 0 for size in sizes):
        raise Error(f"sizes_around takes whole numbers from 1 up, not {sizes!r}")
    return sorted({size + step for size in sizes for step in (-1, 0, 1)} - {0})


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | int) or callable(value) else list(value)


def _name_of_type(precision: object) -> str:
    return "" if precision is None else getattr(precision, "__name__", str(precision)).rpartition(".")[2]


def _leaves_from(signature: Signature, args: Any) -> list[_native.Array]:
    leaves = signature.leaves_of(args if isinstance(args, tuple | list) else (args,))
    if leaves is None:
        raise Error("new_args must return arguments like `args`, in which only the arrays' values differ")
    return leaves


@dataclass(frozen=True)
class Options:
    """The options of `prove`, which `time` takes too."""

    backward: bool = False
    truth: Function | None = None
    precision: object = None
    also_right: Iterable[Function] = ()
    mutates: Iterable[int | str] = ()
    fixed: Iterable[int | str] = ()
    deterministic: bool = False
    without: Iterable[str] = ()
    only: Iterable[str] = ()
    seed: int | None = None


@dataclass(frozen=True)
class Outcome:
    proof: Proof
    record: str
    backend: str
    timing: _native.Timing | None


def prove(
    twin: Function,
    reference: Function,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    backward: bool = False,
    truth: Function | None = None,
    precision: object = None,
    also_right: Iterable[Function] = (),
    mutates: Iterable[int | str] = (),
    fixed: Iterable[int | str] = (),
    deterministic: bool = False,
    without: Iterable[str] = (),
    only: Iterable[str] = (),
    seed: int | None = None,
) -> Proof:
    """Proves that `twin(*args, **kwargs)` errs by no more than rounding explains, on these arguments and on probes.

    Raises Disproved if it does not, and Error if nothing could be judged. The arguments and the random state stay as
    they were.

    Args:
        backward: Judge the gradients too.
        truth: The function that gives the exact result for fp64 arguments; by default the reference.
        precision: "tf32" or a type, for a twin that is meant to compute in less than its arguments' type.
        also_right: Trusted implementations, whose errors count as explained.
        mutates: The positions or names of the arguments that are outputs.
        fixed: Those of the float arguments that probes must not change, such as masks and probabilities.
        deterministic: Repeated calls must give the same bits.
        without: The names of probes to leave out.
        only: The names of the only probes to run, beside the given arguments.
        seed: It chooses the probes' values; by default 0, or the test's seed under pytest.
    """
    __tracebackhide__ = True
    options = Options(backward, truth, precision, also_right, mutates, fixed, deterministic, without, only, seed)
    return run_proof(twin, reference, args, kwargs, options, None).proof


def run_proof(
    twin: Function,
    reference: Function,
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None,
    options: Options,
    timing: _native.TimingOptions | None,
    new_args: Callable[[], Sequence[Any]] | None = None,
) -> Outcome:
    """Only for a timing may the twin be the reference, and then no proof is recorded."""
    __tracebackhide__ = True
    others: list[Callable[..., Any]] = _listed(options.also_right)
    truth, without, only = options.truth or reference, _listed(options.without), _listed(options.only)
    for function in (twin, reference, truth, *others):
        if not callable(function):
            raise Error(f"prove takes functions or modules, and {type(function).__name__} is neither")
    is_against_itself = timing is not None and twin is reference
    if not is_against_itself and any(twin is function for function in (reference, truth, *others)):
        raise Error("the twin is the very function that it is judged by, so the proof could not fail")
    seed = options.seed if options.seed is not None else session.test.seed if session.test else 0
    if not (isinstance(seed, int) and 0 <= seed < 2**64):
        raise Error(f"seed is a whole number from 0 up, not {seed!r}")
    if frameworks.find(args) is None and not isinstance(args, tuple | list):
        raise Error(f"args is a tuple of the arguments, not {type(args).__name__}")
    positional = tuple(args) if isinstance(args, tuple | list) else (args,)
    signature = Signature(reference, positional, kwargs or {}, _listed(options.mutates), _listed(options.fixed))
    precision = _name_of_type(options.precision)
    asked = _native.ProofOptions(seed, precision, len(others), bool(options.deterministic), without, only)
    places = sorted({(leaf.array.backend, leaf.array.index) for leaf in signature.leaves if leaf.array.backend})
    with ExitStack() as stack:
        for device in [f"{backend}:{index}" for backend, index in places] or ["cpu"] * (timing is not None):
            stack.enter_context(devices.lock(device))
        stack.enter_context(frameworks.random_state_kept())
        subject = Subject(signature, twin, reference, truth, others)
        if options.backward:
            subject.add_gradients(seed)
        if timing is not None:
            asked.timing = timing
            if new_args is not None:
                subject.draw = lambda: _leaves_from(signature, new_args())
            stack.enter_context(subject.state_kept())
        found = _native.prove(subject, subject.arguments(), asked, session.open_devices())
        notes = subject.notes if found.report.passed else []
        is_wanted = "new values" not in without and "new values" in (only or ["new values"])
        if found.report.passed and is_wanted and (other_parameters := subject.other_parameters(seed)):
            once = _native.ProofOptions(seed, precision, len(others), False, [], ["new values"])
            with other_parameters:
                again = _native.prove(subject, subject.arguments(), once, session.open_devices())
            if not again.report.passed:
                found, notes = again, ["the parameters that hold one value had random ones; replay without `only`"]
    report = found.report
    backend = places[0][0] if places else ""
    if not (is_against_itself and report.passed):
        session.record(report.record(), backend)
    proof = Proof(
        passed=report.passed,
        text=found.text + "".join(f"\nNote: {note}." for note in notes),
        seed=seed,
        probes=tuple(found.probes),
        notes=(*found.notes, *notes),
        failed_probe=found.failed_probe or None,
        causes=tuple(found.causes),
        comparison=json.loads(report.json()),
        html=report.html(),
    )
    if proof.passed:
        return Outcome(proof, report.record(), backend, found.timing)
    error = Disproved(proof.text)
    error.proof = proof
    if found.failing_arguments:
        error.arguments, error.keywords = signature.filled(found.failing_arguments)
    raise error from subject.cause_of(proof.text)
