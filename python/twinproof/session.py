"""What the checks of one process share: its open devices, and what a test runner has set for them."""

import threading
from dataclasses import dataclass, field

from twinproof import _native


@dataclass
class Test:
    """The test that is running, as the pytest plugin describes it."""

    seed: int
    backend: str = "cpu"
    records: list[str] = field(default_factory=list)
    earlier_records: list[str] = field(default_factory=list)
    """Those of its phases that have ended."""


class _OfThread(threading.local):
    def __init__(self) -> None:
        self.devices = _native.OpenDevices()


_of_thread = _OfThread()
test: Test | None = None


def open_devices() -> _native.OpenDevices:
    return _of_thread.devices


def record(text: str, backend: str) -> None:
    if test is not None:
        test.records.append(text)
        test.backend = backend or test.backend
