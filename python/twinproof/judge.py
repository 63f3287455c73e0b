"""The process that judges twins for `twinproof prove` (src/kit/tasks). It runs the task, and never the twin.

Each line on its standard input is a request, and it writes a line back to that socket for each.
"""

import base64
import fcntl
import gc
import hashlib
import inspect
import itertools
import json
import math
import os
import pickle
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from twinproof import _native, frameworks, kernelbench, nests, session
from twinproof._native import Error, TwinFailed
from twinproof.frameworks.pytorch_state import parameters_of, running_statistics, single_values, varied
from twinproof.signature import Signature
from twinproof.subject import Subject, describe
from twinproof.timing import timing_options
from twinproof.twin_host import TwinHost


def _elsewhere() -> None:
    raise Error("the twin runs in a process of its own")


def _keys(words: list[str]) -> list[int | str]:
    return [int(word) if word.lstrip("-").isdigit() else word for word in words]


def _post(process: _native.TwinProcess, what: str, **members: Any) -> None:
    process.post(json.dumps({"do": what, **members}))


class _Case:
    """One twin and its task."""

    def __init__(self, twin: _native.TwinProcess, reference: _native.TwinProcess, request: dict[str, Any]) -> None:
        self._twin = twin
        self._timed_reference = reference if request["is_timed"] else None
        self._request = request
        self._device = request["device"]
        self._notes: list[str] = []
        # The twin needs the seed of the weights, and cannot work out from it that of the inputs.
        self._public_seed = int(hashlib.sha256(str(request["seed"]).encode()).hexdigest()[:7], 16)
        self._task = kernelbench.load_task(request["task"])
        # The twin may give its parameters other names, so it is told their positions.
        names = list(inspect.signature(self._task["Model"].forward).parameters)[1:]
        self._mutates = [names.index(str(key)) if key in names else key for key in _keys(request["mutates"])]

    def _inputs(self, turn: int) -> tuple[Any, ...]:
        frameworks.seed_all((self._request["seed"] + turn * 0x9E3779B97F4A7C15) % 2**64)
        with torch.device(self._device):
            return tuple(kernelbench.moved(self._task["get_inputs"](), self._device))

    def _prove(self, inputs: tuple[Any, ...], only: list[str], is_timed: bool) -> _native.Proof:
        request = self._request
        signature = Signature(self._reference, inputs, {}, self._mutates, _keys(request["fixed"]))
        subject = Subject(signature, _elsewhere, self._reference, self._reference, [])
        turns = itertools.count(2)
        subject.draw = lambda: signature.leaves_of(self._inputs(next(turns)))
        options = _native.ProofOptions(request["seed"], request["precision"], 0, False, request["without"], only)
        options.process = self._twin
        if is_timed and self._timed_reference:
            options.reference_process = self._timed_reference
            options.timing = timing_options("cold" if request["is_cold"] else "warm")
        return _native.prove(subject, subject.arguments(), options, session.open_devices())

    def _wait_for_the_reference(self) -> None:
        try:
            if self._timed_reference:
                self._timed_reference.reply()
        except TwinFailed as failure:
            raise Error(f"the reference could not be timed as a twin is: {failure}") from None

    def _load(self, inputs: tuple[Any, ...]) -> list[str]:
        """Builds both models, and returns the parameters that hold the same single value in both."""
        request = self._request
        blanks = nests.mapped(lambda x: torch.empty(0, dtype=x.dtype) if isinstance(x, torch.Tensor) else x, inputs)
        load = {key: request[key] for key in ("task", "device", "scratch")}
        load |= {
            "mutates": self._mutates,
            "seed": self._public_seed,
            "arguments": base64.b64encode(pickle.dumps(blanks)).decode(),
        }
        _post(self._twin, "load", twin=request["twin"], device_memory=request["device_memory"], **load)
        if self._timed_reference:
            _post(self._timed_reference, "load", twin="", device_memory=0, **load)
        self._reference = kernelbench.build(self._task["Model"], self._task, self._public_seed, self._device)
        if any(map(torch.nn.parameter.is_lazy, self._reference.parameters())):
            raise Error("the task has lazy parameters, which no twin could draw alike; give its layers their sizes")
        Signature(self._reference, blanks, {}, self._mutates, [])  # A wrong name is no fault of the twin's.
        theirs = json.loads(self._twin.reply())
        self._wait_for_the_reference()
        if kernelbench.has_dropout(self._reference):
            self._reference.eval()
            for process in filter(None, (self._twin, self._timed_reference)):
                _post(process, "evaluate")
            self._twin.reply()
            self._wait_for_the_reference()
            self._notes.append("the task has dropout, so both models ran in eval mode")
        if running_statistics(self._reference):
            self._notes.append("running statistics were not judged")
        ours = single_values(self._reference)
        if lone := [name for name in ours if theirs.get(name) != ours[name]]:
            self._notes.append(f"the twin has no {', '.join(lone)} to vary, and a single value there can hide a bug")
        return [name for name in ours if name not in lone]

    def judge(self) -> dict[str, Any]:
        inputs = self._inputs(0)
        uniform = self._load(inputs)
        found = first = self._prove(inputs, [], True)
        has_integers = any(
            isinstance(x, torch.Tensor) and not x.is_floating_point() for _, x in nests.leaves(inputs, "")
        )
        if first.report.passed and (uniform or has_integers) and "new values" not in self._request["without"]:
            del inputs
            _post(self._twin, "vary", names=uniform, seed=self._public_seed)
            self._twin.reply()
            parameters = parameters_of(self._reference)
            with varied([[parameters[name]] for name in uniform], self._public_seed):
                again = self._prove(self._inputs(1), ["given values"], False)
            if not again.report.passed:
                found = again
                self._notes.append("this was with a second get_inputs(), and other values for any uniform parameters")
        timing = [found.timing] if found.timing else []
        return {
            "records": [found.report.record(), *(one.record for one in timing)],
            "notes": self._notes,
            "text": "\n".join([found.text.partition("\nReplay:")[0], *(one.text for one in timing)]),
        }


def _answer(twin: _native.TwinProcess, reference: _native.TwinProcess, request: dict[str, Any]) -> dict[str, Any]:
    if request["device"] != "cpu" and not torch.cuda.is_available():
        return {"error": f"the PyTorch of {sys.executable} finds no GPU; --device cpu does without one"}
    path, modules = list(sys.path), set(sys.modules)
    folder = Path(request["task"]).parent
    sys.path.insert(0, str(folder))
    try:
        twin.start(request["timeout"], request["host_memory"], session.open_devices())
        if request["is_timed"]:
            reference.start(math.inf, 2**63, session.open_devices())
        with _settings_kept():
            return _Case(twin, reference, request).judge()
    except TwinFailed as failure:
        return {"fault": str(failure)}
    except Error as error:
        return {"error": str(error)}
    except Exception as error:
        traceback.print_exc()
        return {"error": f"the task raises {describe(error)}"}
    finally:
        twin.end()
        reference.end()
        sys.path[:] = path
        for name in sys.modules.keys() - modules:  # Another task may have a helper of the same name.
            if Path(getattr(sys.modules[name], "__file__", None) or "/").parent == folder:
                del sys.modules[name]


@contextmanager
def _settings_kept() -> Iterator[None]:
    """Tasks do change these, and the next twin's process would not know of it."""
    matmul, cudnn = torch.backends.cuda.matmul, torch.backends.cudnn
    before = matmul.allow_tf32, cudnn.allow_tf32, cudnn.benchmark, torch.get_default_dtype()
    try:
        yield
    finally:
        matmul.allow_tf32, cudnn.allow_tf32, cudnn.benchmark, dtype = before
        torch.set_default_dtype(dtype)


def _is_fit_to_go_on() -> bool:
    """Gives the device's memory back, which fails if the reference has faulted there."""
    gc.collect()
    try:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
    except RuntimeError:
        return False
    return True


@contextmanager
def _ended_by_a_hang_up() -> Iterator[None]:
    """If the program that holds the device's lock is killed, its socket closes and SIGIO ends this process."""
    flags = fcntl.fcntl(0, fcntl.F_GETFL)
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, flags | os.O_ASYNC)
    try:
        yield
    finally:
        fcntl.fcntl(0, fcntl.F_SETFL, flags)


def main() -> None:
    sys.dont_write_bytecode = True
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    torch.set_grad_enabled(False)
    # A later one inherits the line to an earlier one, so the twin's comes first.
    twin, reference = (_native.TwinProcess(os.fork, TwinHost()) for _ in range(2))
    with open(0, "wb", closefd=False) as answers:
        for line in sys.stdin.buffer:
            with _ended_by_a_hang_up():
                answer = _answer(twin, reference, json.loads(line))
            answers.write(json.dumps(answer | {"retires": not _is_fit_to_go_on()}).encode() + b"\n")
            answers.flush()
