"""What runs in the process of a twin that is not trusted. It answers the requests of judge.py."""

import base64
import json
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch

from twinproof import kernelbench
from twinproof._native import Array, Call, CallFailed, Error
from twinproof.frameworks.pytorch_state import parameters_of, single_values, varied
from twinproof.signature import Signature
from twinproof.subject import Subject, describe


class _TwinsSubject(Subject):
    def call(self, call: Call, arrays: list[Any]) -> list[tuple[str, Array]] | CallFailed:
        try:
            return super().call(call, arrays)
        except BaseException as error:  # It has returned something that cannot be judged, or has called sys.exit.
            return CallFailed(describe(error), False)


class TwinHost:
    subject: Subject

    def __init__(self) -> None:
        self._for_good = ExitStack()

    def answer(self, text: str) -> str | CallFailed:
        request = json.loads(text)
        method: Callable[..., Any] = getattr(self, "_" + request.pop("do"))
        try:
            return json.dumps(method(**request))
        except BaseException as error:
            traceback.print_exc()
            return CallFailed(f"the twin does not load: {describe(error)}", False)

    def _load(
        self,
        task: str,
        twin: str,
        device: str,
        scratch: str,
        device_memory: int,
        seed: int,
        arguments: str,
        mutates: list[int],
    ) -> dict[str, Any]:
        """Without a twin, it loads the reference. Returns what `single_values` says of the twin's parameters."""
        # A twin that is killed while it compiles leaves a lock file, and twins often share an extension's name.
        os.environ["TORCH_EXTENSIONS_DIR"] = scratch
        sys.path[:0] = [str(Path(file).parent) for file in (twin, task) if file]
        if device_memory and device != "cpu":
            capacity = torch.cuda.get_device_properties(0).total_memory
            torch.cuda.set_per_process_memory_fraction(min(device_memory / capacity, 1.0))
        names = kernelbench.load_task(task)
        kind = kernelbench.load(twin, "twinproof_twin", ["ModelNew"], names)["ModelNew"] if twin else names["Model"]
        self._model = kernelbench.build(kind, names, seed, device)
        signature = Signature(self._model, pickle.loads(base64.b64decode(arguments)), {}, mutates, [])
        self.subject = _TwinsSubject(signature, self._model, _absent, _absent, [])
        return single_values(self._model)

    def _evaluate(self) -> None:
        self._model.eval()

    def _vary(self, names: list[str], seed: int) -> None:
        parameters = parameters_of(self._model)
        self._for_good.enter_context(varied([[parameters[name]] for name in names], seed))


def _absent() -> None:
    raise Error("the reference runs in the judge's process")
