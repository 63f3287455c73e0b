"""The pytest plugin: device locks, skips, seeds, and twinproof's reports for the whole run."""

import os
import secrets
import shlex
import sys
import zlib
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import Any

import pytest

import twinproof
from twinproof import _native, frameworks, session

_SEED = pytest.StashKey[int]()
_BASELINE = pytest.StashKey[_native.TestBaseline]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("twinproof").addoption
    add("--twinproof-seed", default="0", metavar="N", help="the seed of inputs and probes: a number, or random (0)")
    add("--twinproof-require", action="append", default=[], metavar="DEVICE", help="fail if it is absent, such as cuda")
    add("--twinproof-out", default="", metavar="DIR", help="write the HTML, JUnit, JSON and Markdown reports there")
    add(
        "--twinproof-baseline",
        default="",
        metavar="DIR",
        help="an earlier --twinproof-out, to compare proofs and times with",
    )
    add("--twinproof-identical", action="store_true", help="fail a twin that does not give the baseline's bits")
    add("--twinproof-max-slowdown", type=float, metavar="SHARE", help="fail a twin that is so much slower, such as 0.1")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "twinproof_device(name): skip the test without the device, and hold its lock")
    if hasattr(config, "workerinput"):
        config.stash[_SEED] = config.workerinput["twinproof_seed"]
        return
    text = config.getoption("twinproof_seed")
    if text != "random" and not (text.isascii() and text.isdigit() and int(text) < 2**63):
        raise pytest.UsageError(f"--twinproof-seed is a whole number or 'random', not '{text}'")
    config.stash[_SEED] = secrets.randbelow(2**31) if text == "random" else int(text)
    try:
        for device in (name for names in config.getoption("twinproof_require") for name in names.split(",")):
            if reason := twinproof.why_absent(device):
                raise pytest.UsageError(f"--twinproof-require: {reason}")
        if config.getoption("twinproof_out"):
            if not config.getoption("collectonly"):
                config.pluginmanager.register(_Reports(config))
        elif (
            config.getoption("twinproof_baseline")
            or config.getoption("twinproof_identical")
            or config.getoption("twinproof_max_slowdown") is not None
        ):
            raise pytest.UsageError("to compare with a baseline, give both --twinproof-baseline and --twinproof-out")
    except twinproof.Error as error:
        raise pytest.UsageError(f"twinproof: {error}") from None


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["twinproof_seed"] = node.config.stash[_SEED]


def pytest_report_header(config: pytest.Config) -> list[str]:
    return [f"twinproof seed: {config.stash[_SEED]}"] if config.getoption("twinproof_seed") != "0" else []


def _uses_twinproof(item: pytest.Item) -> bool:
    """The tests of other modules keep their random state, though the plugin is installed."""
    ours = [twinproof, twinproof.prove, twinproof.time, twinproof.assert_agrees]
    names = vars(getattr(item, "module", None) or sys).values()
    return item.get_closest_marker("twinproof_device") is not None or any(x is y for x in names for y in ours)


def _replay_of(item: pytest.Item) -> list[str]:
    path, separator, name = item.nodeid.partition("::")
    path = os.path.relpath(item.path, item.config.invocation_params.dir)
    return ["pytest", path + separator + name, f"--twinproof-seed={item.config.stash[_SEED]}"]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    seed = (
        item.config.stash[_SEED] + zlib.crc32(f"{item.path.name}::{item.nodeid.partition('::')[2]}".encode())
    ) % 2**63
    session.test = session.Test(seed)


@pytest.fixture(autouse=True)
def _twinproof_test(request: pytest.FixtureRequest) -> Iterator[None]:
    """It runs after the fixtures that tests share, so a test's inputs do not depend on which tests ran before it."""
    marker = request.node.get_closest_marker("twinproof_device")
    if session.test is not None and _uses_twinproof(request.node):
        frameworks.seed_all(session.test.seed)
    if marker is None:
        yield
        return
    with twinproof.lock(_device_of(marker)):
        yield


def _device_of(marker: pytest.Mark) -> object:
    return marker.args[0] if marker.args else marker.kwargs.get("name", "cuda")


@pytest.hookimpl(tryfirst=True, specname="pytest_runtest_setup")
def pytest_runtest_setup_device(item: pytest.Item) -> None:
    """The skip comes before any fixture, which may need the device."""
    marker = item.get_closest_marker("twinproof_device")
    if marker is not None and (reason := twinproof.why_absent(_device_of(marker))):
        pytest.skip(reason)


def _folder(config: pytest.Config, option: str) -> str:
    return str(config.invocation_params.dir / path) if (path := config.getoption(option)) else ""


def _run_of(config: pytest.Config) -> _native.TestRun:
    return _native.TestRun(
        _folder(config, "twinproof_out"),
        config.rootpath,
        ["pytest", *map(str, config.invocation_params.args)],
        _folder(config, "twinproof_baseline"),
        config.getoption("twinproof_identical"),
        config.getoption("twinproof_max_slowdown"),
    )


def _hold_to_the_baseline(item: pytest.Item, report: Any, records: list[str]) -> None:
    """Fails the test for pytest. twinproof's own reports reach the same verdict when they are written."""
    if _BASELINE not in item.config.stash:
        item.config.stash[_BASELINE] = _native.TestBaseline(_run_of(item.config))
    outcome = _native.TestOutcome(report.nodeid, "", "PASS", "", 0, [], records)
    if objections := item.config.stash[_BASELINE].objections_to(outcome):
        report.outcome, report.longrepr = "failed", "\n".join(objections)
        report.twinproof["is_by_the_baseline"] = True


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    report = (yield).get_result()
    test = session.test or session.Test(0)
    error = call.excinfo.value if call.excinfo else None
    if report.failed and isinstance(error, twinproof.Disproved | twinproof.Disagreement):
        report.sections.append(("twinproof", "Replay: " + shlex.join(_replay_of(item))))
    if item.config.getoption("twinproof_out"):
        marker = item.get_closest_marker("twinproof_device")
        report.twinproof = {  # xdist carries plain attributes from its workers.
            "backend": str(_device_of(marker)).partition(":")[0] if marker else test.backend,
            "records": test.records,
            "replay": _replay_of(item),
            "is_error": isinstance(error, twinproof.Error),
            "is_explained": isinstance(error, twinproof.Disproved | twinproof.Disagreement) and bool(test.records),
        }
        test.earlier_records += test.records
        if (
            call.when == "call"
            and report.passed
            and test.earlier_records
            and item.config.getoption("twinproof_baseline")
        ):
            _hold_to_the_baseline(item, report, test.earlier_records)
    test.records = []
    if call.when == "teardown":
        session.test = None


@dataclass
class _Outcome:
    backend: str = "cpu"
    verdict: str = "PASS"
    reason: str = ""
    seconds: float = 0
    replay: list[str] = field(default_factory=list)
    records: list[str] = field(default_factory=list)


def _reason_of(report: pytest.TestReport | pytest.CollectReport) -> str:
    if isinstance(report.longrepr, tuple):
        text = report.longrepr[2]
    else:
        crash = getattr(report.longrepr, "reprcrash", None)
        text = crash.message if crash else str(report.longrepr or "")
    return text.encode(errors="replace").decode()


class _Reports:
    """Gathers the outcomes in the process that started the run."""

    def __init__(self, config: pytest.Config) -> None:
        self._out, self._run = _folder(config, "twinproof_out"), _run_of(config)
        _native.check_test_run(self._run)
        self._outcomes: dict[str, _Outcome] = {}
        self._lines: list[str] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._outcomes[report.nodeid] = _Outcome(
                verdict="SKIP" if report.skipped else "ERROR", reason=_reason_of(report)
            )

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # A test that never ends, because the run was interrupted, is no PASS.
        outcome = self._outcomes.setdefault(report.nodeid, _Outcome(verdict="ERROR", reason="it did not finish"))
        found = getattr(report, "twinproof", {})
        outcome.seconds += report.duration
        outcome.backend = found.get("backend", outcome.backend)
        outcome.replay = found.get("replay", outcome.replay)
        outcome.records += found.get("records", [])
        if report.failed and not found.get("is_by_the_baseline"):
            outcome.verdict = "FAIL" if report.when == "call" and not found.get("is_error") else "ERROR"
            outcome.reason = "" if found.get("is_explained") else _reason_of(report)
        elif report.skipped:
            outcome.verdict, outcome.reason = "SKIP", _reason_of(report)
        elif report.when == "call" and outcome.verdict != "FAIL":
            outcome.verdict, outcome.reason = "PASS", ""

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        tests = [
            _native.TestOutcome(name, o.backend, o.verdict, o.reason, o.seconds, o.replay, o.records)
            for name, o in sorted(self._outcomes.items())
        ]
        try:
            failures = _native.write_test_reports(self._run, tests)
        except twinproof.Error as error:
            self._lines = [f"twinproof could not write its reports: {error}"]
            session.exitstatus = pytest.ExitCode.INTERRUPTED
            return
        self._lines = [f"twinproof's reports are in {self._out}"]
        if failures and session.exitstatus == pytest.ExitCode.OK:  # They are about checks in a fixture's teardown.
            self._lines[:0] = (f"FAILED {line}" for line in failures)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for line in self._lines:
            terminalreporter.write_line(line)
