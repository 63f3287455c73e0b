"""Finding a device, and taking turns on it."""

import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from twinproof import _native, frameworks
from twinproof._native import Error


class _Held(threading.local):
    """The locks that this thread holds. Another thread waits for them as another process does."""

    def __init__(self) -> None:
        self.names: set[tuple[int, str]] = set()


_held = _Held()
_lock_name_of = functools.cache(_native.lock_name_of)


def backend_and_index(device: object) -> tuple[str, int]:
    """The backend is empty for the host."""
    if frameworks.find(device) is not None:
        array = frameworks.export(device)
        return array.backend, array.index
    backend, _, index = str(device).partition(":")
    if backend not in ("cpu", "cuda", "hip", "sycl") or not (index.isdigit() or not index):
        raise Error(f"a device is an array, or a name such as 'cpu', 'cuda' or 'hip:1', not {device!r}")
    torch = sys.modules.get("torch")
    if backend == "cuda" and torch is not None:
        backend = "hip" if torch.version.hip else backend
        index = index or (torch.cuda.current_device() if torch.cuda.is_initialized() else "")
    return "" if backend == "cpu" else backend, int(index or 0)


def why_absent(device: object) -> str | None:
    """Returns None if the device is there. Raises Error if it is absent and TWINPROOF_REQUIRE lists its backend."""
    backend, index = backend_and_index(device)
    reason = _native.why_absent(backend) if backend else None
    if backend and not reason and index > 0:
        try:
            _lock_name_of(backend, index)
        except Error as error:
            return str(error)
    return reason


@contextmanager
def lock(device: object, *, timeout: float | None = None) -> Iterator[None]:
    """Holds a device's lock, which `twinproof run`, `twinproof lock` and other test processes also take.

    `device` is an array, a `torch.device`, a name such as "cuda:1" as your framework counts, "cpu", or the name of a
    lock file. A thread may take a lock that it already holds. After `timeout` seconds, Error names the holder.
    """
    if isinstance(device, str) and device.endswith(".lock"):
        name = device
    else:
        backend, index = backend_and_index(device)
        name = _lock_name_of(backend, index) if backend else "cpu.lock"
    key = (os.getpid(), name)
    if key in _held.names:
        yield
        return
    held = _native.HeldLock(name, timeout)
    _held.names.add(key)
    try:
        yield
    finally:
        _held.names.remove(key)
        held.release()
