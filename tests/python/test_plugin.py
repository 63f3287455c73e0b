"""The pytest plugin and the locks, through real pytest processes."""

import importlib.metadata
import json
import os
import re
import shlex
import subprocess
import sys
import threading
from xml.etree import ElementTree

import pytest
from conftest import library

import twinproof as tp

IS_INSTALLED = any(e.name == "twinproof.pytest_plugin" for e in importlib.metadata.entry_points(group="pytest11"))
SUITE = """
import os
import numpy as np
import pytest
import twinproof as tp

def total(x):
    return x.sum(-1)

def test_right():
    order = slice(None, None, int(os.environ.get("ORDER", 1)))
    tp.prove(lambda x: x[:, order].cumsum(-1)[:, -1], total, (np.random.randn(8, 99).astype("f4"),))

@pytest.mark.parametrize("name", ["<b>&"])
def test_wrong(name):
    tp.prove(lambda x: total(x[:, :-1]), total, (np.random.randn(8, 99).astype("f4"),))

def test_unjudged():
    tp.prove(total, total, (np.ones(3),))

@pytest.mark.twinproof_device("hip")
def test_absent():
    assert False
"""


@pytest.fixture
def run(pytester, monkeypatch):
    library("numpy"), library("xdist")
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "")
    monkeypatch.delenv("TWINPROOF_REQUIRE", raising=False)
    pytester.makepyfile(test_suite=SUITE)
    plugin = () if IS_INSTALLED else ("-p", "twinproof.pytest_plugin")
    return lambda *arguments: pytester.runpytest_subprocess(*plugin, *arguments)


def entries_in(folder):
    return {e["row"].partition("::")[2]: e for e in json.loads((folder / "results.json").read_text())["entries"]}


@pytest.mark.parametrize("workers", ["0", "2"])
def test_the_reports_cover_the_whole_run(run, pytester, workers):
    run("-n", workers, "--twinproof-out=out").assert_outcomes(passed=1, failed=2, skipped=1)
    out = pytester.path / "out"
    entries = entries_in(out)
    verdicts = {"test_right": "PASS", "test_wrong[<b>&]": "FAIL", "test_unjudged": "ERROR", "test_absent": "SKIP"}
    assert {name: entry["verdict"] for name, entry in entries.items()} == verdicts
    assert entries["test_right"]["steps"][0]["comparison"]["times_rounding"] > 0
    page = (out / "report.html").read_text()
    assert "dropped terms" in page and "<b>&" not in page
    assert len(ElementTree.parse(out / "junit.xml").findall(".//testcase")) == 4


def test_a_seed_replays_a_failure_alone(run):
    first = run("-n", "2", "--twinproof-seed=random").stdout.str()
    again = run(*shlex.split(re.search("^Replay: pytest (.*)", first, re.MULTILINE)[1]))
    again.assert_outcomes(failed=1)
    worst = re.search("Worst at .*", first)[0]
    assert worst in again.stdout.str() and worst not in run("-k", "wrong").stdout.str()


def test_a_required_device_cannot_skip(run, monkeypatch):
    result = run("--twinproof-require=hip")
    assert result.ret == pytest.ExitCode.USAGE_ERROR and "hip is absent" in result.stderr.str()
    monkeypatch.setenv("TWINPROOF_REQUIRE", "hip")
    run("-k", "absent").assert_outcomes(errors=1)


def test_a_baseline_tells_of_other_bits_and_can_fail_them(run, pytester, monkeypatch):
    against = ("-k", "right", "--twinproof-out=new", "--twinproof-baseline=old")
    assert "the baseline" in run(*against).stderr.str()
    assert run("-k", "right", "--twinproof-out=old").ret == 0
    assert run(*against, "--twinproof-identical").ret == 0
    monkeypatch.setenv("ORDER", "-1")
    assert run(*against).ret == 0
    assert "differs from the baseline's" in entries_in(pytester.path / "new")["test_right"]["steps"][0]["notes"][-1]
    assert run(*against, "--twinproof-identical").ret == 1
    assert entries_in(pytester.path / "new")["test_right"]["verdict"] == "FAIL"


TIMED = """
import os, time
import numpy as np
import pytest
import twinproof as tp

@pytest.mark.parametrize("n", [100, int(os.environ.get("SIZE", 20))])
def test_sweep(n):
    def twin(x):
        end = time.perf_counter() + float(os.environ.get("DELAY", 1e-3))
        while time.perf_counter() < end:
            pass
        return x + x

    tp.time(twin, lambda x: 2 * x, (np.random.randn(n).astype("f4"),), only="zeros", budget=0.2)
"""


def test_times_are_charted_and_held_against_a_baseline(run, pytester, monkeypatch):
    pytester.makepyfile(test_suite=TIMED)
    assert "give both" in run("--twinproof-max-slowdown=0.1").stderr.str()
    assert "no baseline" in run("--twinproof-max-slowdown=0.1", "--twinproof-out=new").stderr.str()
    assert run("--twinproof-out=old").ret == 0
    page = (pytester.path / "old/report.html").read_text()
    assert "Times of test_suite.py::test_sweep on cpu" in page and page.index(">20</a>") < page.index(">100</a>")
    against = ("--twinproof-out=new", "--twinproof-baseline=old")
    assert run(*against, "--twinproof-max-slowdown=9").ret == 0
    monkeypatch.setenv("DELAY", "0.02")
    assert run(*against).ret == 0
    assert entries_in(pytester.path / "new")["test_sweep[20]"]["steps"][1]["timing"]["changes"][0]["kind"] == "slower"
    monkeypatch.setenv("SIZE", "21")
    result = run(*against, "--twinproof-max-slowdown=0.1", "-n", "1")
    assert result.ret == 1 and "slower than the baseline, and max_slowdown is 10%" in result.stdout.str()
    result.assert_outcomes(failed=2)
    verdicts = {name: entry["verdict"] for name, entry in entries_in(pytester.path / "new").items()}
    assert verdicts == {"test_sweep[100]": "FAIL", "test_sweep[21]": "ERROR"}


def test_a_folder_of_other_files_is_refused_before_any_test(run, pytester):
    result = run("--twinproof-out=.")
    assert result.ret == pytest.ExitCode.USAGE_ERROR and "no result folder" in result.stderr.str()


def test_workers_take_turns_on_a_device(run, pytester):
    pytester.makepyfile(
        test_suite="""
        import os, time, pytest

        @pytest.mark.twinproof_device("cpu")
        @pytest.mark.parametrize("n", range(6))
        def test_alone(n):
            os.mkdir("busy")
            time.sleep(0.2)
            os.rmdir("busy")
        """
    )
    run("-n", "3").assert_outcomes(passed=6)


def test_a_lock_is_reentrant_and_excludes_other_threads_and_processes():
    refusals = []

    def try_to_take():
        try:
            with tp.lock("cpu", timeout=0.1):
                refusals.append("taken")
        except tp.Error as error:
            refusals.append(str(error))

    file = os.path.join(os.environ["TWINPROOF_LOCK_DIR"], "cpu.lock")
    with tp.lock("cpu"), tp.lock("cpu.lock"):
        assert subprocess.run(["flock", "-n", file, "true"]).returncode == 1
        thread = threading.Thread(target=try_to_take)
        thread.start()
        thread.join()
    assert f"pid {os.getpid()}" in refusals[0]
    assert subprocess.run(["flock", "-n", file, "true"]).returncode == 0
    with pytest.raises(tp.Error, match="not 'gpu'"), tp.lock("gpu"):
        pass


def test_a_wait_for_a_lock_can_be_interrupted():
    waiter = (
        "import os, signal, threading, twinproof\n"
        "threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "twinproof.lock('cpu').__enter__()"
    )
    with tp.lock("cpu"):
        ended = subprocess.run([sys.executable, "-c", waiter], capture_output=True, text=True, timeout=60)
    assert "KeyboardInterrupt" in ended.stderr


def test_a_proof_holds_the_lock_of_its_device(device):
    if device == "cpu":
        pytest.skip("proofs on the host take no lock")
    torch = library("torch")
    folder = os.environ["TWINPROOF_LOCK_DIR"]

    def twin(x):
        (name,) = (name for name in os.listdir(folder) if name.endswith(".lock"))
        assert subprocess.run(["flock", "-n", os.path.join(folder, name), "true"]).returncode == 1
        return x + x

    tp.prove(twin, lambda x: 2 * x, (torch.randn(99, device=device),), only=["given values"])
