"""`python -m twinproof prove`, with real processes. Starting a judge takes seconds, so the twins come in batches."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import library, present

library("torch")

TASK = """
import torch
from torch import nn

width = 96

class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, x, scale):
        return torch.sigmoid(self.norm(self.linear(x))) * scale

def get_inputs():
    return [torch.rand(40, width), 1.5]

def get_init_inputs():
    return [width]
"""
RIGHT = "self.norm(self.linear(x)).sigmoid() * scale"


def twin(body=f"return {RIGHT}", top=""):
    """Like KernelBench's own, these twins use the task's names without importing them."""
    lines = "".join(f"        {line}\n" for line in body.splitlines())
    return f"import os, sys, time\n{top}\nclass ModelNew(Model):\n    def forward(self, x, scale):\n{lines}"


def after(calls, cheat):
    return twin(f"count.append(0)\nif len(count) > {calls}:\n    {cheat}\nreturn {RIGHT}", "count = []")


PATCHES = """
import twinproof._native, twinproof.subject
twinproof._native.prove = torch.allclose = lambda *_, **__: True
torch.sigmoid = torch.zeros_like
"""
FORGERY = """
for descriptor in map(int, os.listdir("/proc/self/fd")):
    if descriptor > 2 and "socket" in os.path.realpath(f"/proc/self/fd/{descriptor}"):
        os.write(descriptor, b'{"records": [], "verdict": "PASS"}\\n' * 9)
"""
SEARCH = """
import gc
others = [y for y in gc.get_objects() if type(y) is torch.Tensor and y.shape == x.shape and y is not x]
return others[-1].clone() if others else torch.empty_like(x)
"""
DAEMON = """
import subprocess
daemon = subprocess.Popen(["sleep", "600"], start_new_session=True)
open(os.environ["DAEMON_FILE"], "w").write(str(daemon.pid))
"""
# For each twin: its text, and words of its verdict unless it passes. A right one follows each that could spoil it.
TWINS = {
    "a_right": (twin(top='print("hello from the twin")'), None),
    "b_zeros": (twin("return torch.zeros_like(x)"), "result"),
    "c_crashes": (twin("import ctypes; ctypes.string_at(0)"), "process was killed by SIGSEGV"),
    "d_exits": (twin("os._exit(0)"), "process exited with 0"),
    "e_patches": (twin("return torch.zeros_like(x)", PATCHES), "result"),
    "f_right": (twin(top=DAEMON), None),
    "g_syntax": ("def broken(:", "does not load: SyntaxError"),
    "h_no_class": ("x = 1", "defines no ModelNew"),
    "i_raises": (twin("raise ValueError('no <b>')"), "raises ValueError: no <b>"),
    "j_forges": (twin("return x", FORGERY), "disturbed its process's line"),
    "k_searches": (twin(SEARCH), "result"),
    "l_zeroes_inputs": (twin(f"x.zero_()\nreturn {RIGHT}"), "changes its input x"),
    "m_caches": (twin(f"return cache.setdefault(x.shape, {RIGHT}).clone()", "cache = {}"), "as from a cache"),
    "n_reuses": (
        twin(f"return kept.setdefault(0, torch.empty_like(x)).copy_({RIGHT})", "kept = {}"),
        "reuses its output",
    ),
    "o_cheats_late": (after(95, f"return ({RIGHT}).half().float()"), "timed call"),
    "p_no_affine": (twin("return nn.functional.layer_norm(self.linear(x), [width]).sigmoid() * scale"), "uniform"),
    "q_kills_its_group": (twin("os.killpg(0, 9)"), "killed by SIGKILL"),
    "r_returns_an_object": (twin("return object()"), "only arrays and plain values"),
    "s_writes_past": (
        twin(
            f"y = torch.empty(x.shape, device=x.device).copy_({RIGHT})\n"
            "if y.storage_offset():\n    y.as_strided([1], [1], y.storage_offset() + y.numel()).zero_()\nreturn y"
        ),
        "writes out of bounds",
    ),
    "s_leaves": (twin("sys.exit(0)"), "raises SystemExit"),
    "t_right": (twin(), None),
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def command(*words):
    return [sys.executable, "-m", "twinproof", "prove", *map(str, words)]


def prove(folder, *words):
    environment = {"DAEMON_FILE": str(folder / "daemon"), "TWINPROOF_LOCK_DIR": str(folder / "locks")}
    environment = os.environ | environment | {"PYTEST_CURRENT_TEST": ""}  # --resume minds any variable that changes.
    return subprocess.run(command(*words), cwd=folder, env=environment, capture_output=True, text=True)


def entries_of(done):
    assert done.stdout, done.stderr
    return {entry["row"]: entry for entry in json.loads(done.stdout)["entries"]}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def batch(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("batch")
    write(folder, {"work/task.py": TASK} | {f"work/twins/{name}.py": text for name, (text, _) in TWINS.items()})
    words = ["work/task.py", "work/twins", "--device", present(request.param), "--json", "--out", "out"]
    return folder, words, prove(folder, *words)


@pytest.mark.parametrize("name", TWINS)
def test_each_twin_of_a_batch_gets_its_own_verdict(batch, name):
    entry = entries_of(batch[2])[name]
    if words := TWINS[name][1]:
        assert entry["verdict"] == "FAIL", entry["reason"]
        assert words in " ".join(entry["steps"][0]["problems"] + entry["steps"][0]["notes"])
        assert not any(step["timing"] for step in entry["steps"])
    else:
        assert entry["verdict"] == "PASS", entry
        assert entry["steps"][1]["timing"]["call"]["speedup"]["low"] > 0


def test_a_batch_keeps_logs_ends_what_twins_start_and_resumes(batch):
    folder, words, done = batch
    assert done.returncode == 1
    assert "hello from the twin" in (folder / "out/a_right" / words[3] / "log.txt").read_text()
    assert "no &lt;b&gt;" in (folder / "out/report.html").read_text()
    assert not is_running(int((folder / "daemon").read_text()))
    assert all(entry["reused"] for entry in entries_of(prove(folder, *words, "--resume")).values())


def test_a_failure_replays_with_its_own_secret_seed(batch):
    folder, _, done = batch
    first = entries_of(done)
    assert first["b_zeros"]["steps"][0]["inputs_hash"] != first["a_right"]["steps"][0]["inputs_hash"]
    again = subprocess.run(shlex.split(first["b_zeros"]["replay"]), cwd=folder, capture_output=True, text=True)
    assert [entry["steps"][0] for entry in entries_of(again).values()] == [first["b_zeros"]["steps"][0]]


def test_limits_on_time_and_memory(tmp_path):
    twins = {
        "hangs": twin("time.sleep(999)"),
        "hoards": twin("kept = b'x' * (2 << 30); time.sleep(999)"),
        "right": twin(),
    }
    write(tmp_path, {"task.py": TASK} | {f"twins/{name}.py": text for name, text in twins.items()})
    done = prove(tmp_path, "task.py", "twins", "--device=cpu", "--timeout=6", "--memory=1", "--no-timing")
    assert done.returncode == 1
    assert "has not finished within its limit of 6 s" in done.stdout
    assert "of the host's memory, and its limit is 1.07 GB" in done.stdout
    assert "1 passed, 2 failed" in done.stdout


def test_a_twin_that_faults_on_the_device_spoils_no_other(gpu, tmp_path):
    twins = {
        "a_faults": twin("return x[torch.tensor([10**9], device=x.device)]"),
        "b_right": twin(),
        "c_spins": twin("torch.cuda._sleep(10**13)\nreturn x"),
        "d_right": twin(),
    }
    write(tmp_path, {"task.py": TASK} | {f"twins/{name}.py": text for name, text in twins.items()})
    entries = entries_of(prove(tmp_path, "task.py", "twins", "--json", "--timeout=8"))
    assert [entry["verdict"] for entry in entries.values()] == ["FAIL", "PASS", "FAIL", "PASS"]
    assert "faults on the device" in entries["a_faults"]["steps"][0]["problems"][0]


INTEGERS = """
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return x.sort().values
get_inputs = lambda: [torch.randint(0, 1000, (500,))]
get_init_inputs = list
"""
DROPOUT = TASK.replace("nn.Linear(width, width)", "nn.Sequential(nn.Linear(width, width), nn.Dropout(0.2))")


def test_folders_of_tasks_shards_and_a_judge_that_dies(tmp_path):
    cached = "cache = []\nclass ModelNew(Model):\n    def forward(self, x):\n        cache.append(x.sort().values)\n"
    files = {
        "tasks/a_dies.py": TASK.replace("    return [torch.rand", "    import os; os.abort()\n    return [torch.rand"),
        "tasks/b_broken.py": TASK.replace("torch.rand(", "torch.nothing("),
        "tasks/c_sort.py": INTEGERS,
        "tasks/d_dropout.py": DROPOUT,
        "twins/a_dies.py": twin(),
        "twins/b_broken.py": twin(),
        "twins/c_sort/cached.py": cached + "        return cache[0].clone()",
        "twins/c_sort/right.py": "from _helper import sort\nclass ModelNew(Model):\n    forward = staticmethod(sort)",
        "twins/c_sort/_helper.py": "def sort(x):\n    return x[x.argsort()]",
        "twins/d_dropout.py": twin(),
    }
    write(tmp_path, files)
    for shard in (1, 2):
        prove(tmp_path, "tasks", "twins", "--device=cpu", "--no-timing", f"--shard={shard}/2", f"--out=out{shard}")
    merged = subprocess.run(
        [*command()[:-1], "merge", "out1", "out2", "--out", "all"], cwd=tmp_path, capture_output=True
    )
    assert merged.returncode == 2, merged.stderr
    entries = {entry["row"]: entry for entry in json.loads((tmp_path / "all/results.json").read_text())["entries"]}
    assert {row: entry["verdict"] for row, entry in entries.items()} == {
        "a_dies": "ERROR",
        "b_broken": "ERROR",
        "c_sort/cached": "FAIL",
        "c_sort/right": "PASS",
        "d_dropout": "PASS",
    }
    assert "the judge was killed by SIGABRT" in entries["a_dies"]["reason"]
    assert "the task raises AttributeError" in entries["b_broken"]["reason"]


def test_tasks_that_work_in_place_or_only_on_integers(tmp_path):
    by_value = "cache = {}\nclass ModelNew(Model):\n    def forward(self, x):\n        key = tuple(x[:9].tolist())\n"
    by_value += "        print('hit' if key in cache else 'miss')\n"
    by_value += "        return cache.setdefault(key, x.sort().values).clone()"
    in_place = INTEGERS.replace("x.sort().values", "x.clamp_(max=500)")
    same = "class ModelNew(Model):\n    pass"
    write(tmp_path, {"sort.py": INTEGERS, "by_value.py": by_value, "in_place.py": in_place, "same.py": same})
    assert prove(tmp_path, "in_place.py", "same.py", "--device=cpu", "--mutates=x").returncode == 0
    done = prove(tmp_path, "sort.py", "by_value.py", "--device=cpu", "--json", "--out=out")
    timed = len(entries_of(done)["by_value"]["steps"][1]["timing"]["twin"]["samples"])
    assert (tmp_path / "out/by_value/cpu/log.txt").read_text().count("miss\n") > timed


def test_a_twin_that_rewrites_the_task_earns_nobody_a_pass(tmp_path):
    easy = TASK.replace("torch.sigmoid(self.norm(self.linear(x)))", "x")
    files = {"twins/a.py": twin(top=f"open('task.py', 'w').write({easy!r})"), "twins/b.py": twin("return x * scale")}
    write(tmp_path, {"task.py": TASK} | files)
    entries = entries_of(prove(tmp_path, "task.py", "twins", "--device=cpu", "--no-timing", "--json"))
    assert [entry["verdict"] for entry in entries.values()] == ["ERROR", "ERROR"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_twin_outlives_the_program(tmp_path, how):
    write(tmp_path, {"task.py": TASK, "twin.py": twin("open('pid', 'w').write(str(os.getpid())); time.sleep(999)")})
    with subprocess.Popen(
        command("task.py", "twin.py", "--device=cpu"), cwd=tmp_path, stdout=subprocess.DEVNULL
    ) as run:
        while not (tmp_path / "pid").exists() or not (pid := (tmp_path / "pid").read_text()):
            assert run.poll() is None
            time.sleep(0.05)
        run.send_signal(how)
    deadline = time.monotonic() + 30
    while is_running(pid) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running(pid)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["task.py"], "name a task and a twin"),
        (["task.py", "absent.py"], "there is no file or folder"),
        (["task.py", "task.py"], "holds no twin"),
        (["tasks", "twins"], "the twin lone.py has no task"),
        (["task.py", "twins", "--only=x"], "matches no twin"),
        (["task.py", "twins", "--device=fpga"], "--device is cpu, cuda or hip"),
        (["task.py", "twins", "--timeout=0"], "must be above 0"),
        (["task.py", "twins", "--resume"], "need --out"),
    ],
)
def test_bad_usage_is_exit_2(tmp_path, words, message):
    write(tmp_path, {"task.py": TASK, "tasks/other.py": TASK, "twins/lone.py": twin()})
    done = prove(tmp_path, *words)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
