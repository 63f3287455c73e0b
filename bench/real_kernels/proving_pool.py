"""Prove cases in worker processes, which are replaced when they die, hang or spoil their CUDA context."""

import contextlib
import importlib
import multiprocessing
import os
import sys
import tempfile
import time
import traceback
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]

from . import compiled_functions, liger_kernels, pytorch_operators
from .kernel_cases import Case

# The slowest families come first.
CASES = {case.name: case for case in compiled_functions.CASES + liger_kernels.CASES + pytorch_operators.CASES}


@dataclass(frozen=True)
class Result:
    name: str
    verdict: str
    seconds: float
    text: str


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip()}\n{traceback.format_exc()}"


def judge(twinproof: Any, case: Case, device: str) -> tuple[str, str]:
    kernel = case.kernel
    try:
        proof = twinproof.prove(
            *case.prepare(device), backward=kernel.backward, fixed=kernel.fixed, without=kernel.without, seed=case.seed
        )
        return "proved", str(proof)
    except twinproof.Disproved as error:
        return "disproved", str(error)
    except twinproof.Error as error:
        return "error", str(error)
    except Exception as error:
        return "crashed", describe(error)


def serve(pipe: Connection, device: str, lock_dir: str) -> None:
    # With one folder between them, the workers would take turns at the device's lock.
    os.environ["TWINPROOF_LOCK_DIR"] = lock_dir
    twinproof = importlib.import_module("twinproof")
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    if torch.device(device).index is not None and device.startswith("cuda"):
        torch.cuda.set_device(device)
    torch.ones(1, device=device).item()
    pipe.send(None)
    usable = True
    while usable:
        name = pipe.recv()
        start = time.monotonic()
        verdict, text = judge(twinproof, CASES[name], device)
        try:
            torch.ones(1, device=device).item()
            if device.startswith("cuda") and torch.cuda.memory_reserved() > 1 << 30:
                torch.cuda.empty_cache()
        except Exception as error:
            usable = False
            if verdict == "proved":
                verdict, text = "crashed", f"The CUDA context is spoiled. {describe(error)}"
        pipe.send((Result(name, verdict, round(time.monotonic() - start, 2), text), usable))


class Worker:
    def __init__(self, device: str, folder: str) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, device, tempfile.mkdtemp(dir=folder)))
        self.process.start()
        theirs.close()
        self.case: str | None = None
        self.since = time.monotonic()

    def give(self, case: str) -> None:
        self.case, self.since = case, time.monotonic()
        with contextlib.suppress(OSError):  # The next poll finds the worker dead.
            self.pipe.send(case)

    def poll(self, limit: float) -> tuple[Result | None, bool] | None:
        """Return None while the worker is busy, and then its result, if any, and whether it can take another case."""
        seconds = round(time.monotonic() - self.since, 2)
        if self.pipe.poll() or not self.process.is_alive():
            with contextlib.suppress(EOFError, OSError):
                if self.pipe.poll():
                    answer: tuple[Result, bool] | None = self.pipe.recv()
                    return answer or (None, True)
            self.process.join(1)
            text = f"The worker died with status {self.process.exitcode}."
        elif self.case and seconds > limit:
            text = f"The worker gave no answer in {limit:g} s."
        else:
            return None
        if self.case is None:
            print(f"{text} It had taken no case, and is not replaced.", file=sys.stderr)
            return None, False
        return Result(self.case, "crashed", seconds, text), False


def run(names: list[str], jobs: int, device: str, deadline: float, case_seconds: float) -> Iterator[Result]:
    queue = deque(names)
    with tempfile.TemporaryDirectory(prefix="real-kernels-") as folder:
        workers = [Worker(device, folder) for _ in names[:jobs]]
        started = list(workers)

        def more() -> bool:
            return bool(queue) and time.monotonic() < deadline

        try:
            while workers and (more() or any(worker.case for worker in workers)):
                wait([worker.pipe for worker in workers], timeout=0.5)
                for worker in list(workers):
                    if (answer := worker.poll(case_seconds)) is None:
                        continue
                    result, usable = answer
                    if result:
                        yield result
                    if usable and more():
                        worker.give(queue.popleft())
                        continue
                    worker.process.kill()
                    workers.remove(worker)
                    if result and more():
                        workers.append(Worker(device, folder))
                        started.append(workers[-1])
        finally:
            for worker in started:
                worker.process.kill()
            for worker in started:
                worker.process.join()
