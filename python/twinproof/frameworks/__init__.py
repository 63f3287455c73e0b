"""The array libraries. None is a dependency: each adapter is imported when one of its arrays is first seen."""

import array
import enum
import functools
import importlib
import numbers
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from twinproof import nests
from twinproof._native import Array, Error
from twinproof.frameworks.base import Framework

HOST = Framework()
# For each library: its array type, and the module and class of its adapter.
_ADAPTERS = {
    "torch": ("Tensor", "pytorch", "PyTorch"),
    "numpy": ("ndarray", "numpy_like", "NumPy"),
    "cupy": ("ndarray", "numpy_like", "CuPy"),
    "jax": ("Array", "jax_arrays", "Jax"),
}


@functools.cache
def _adapter(library: str) -> Framework:
    _, module, name = _ADAPTERS[library]
    framework: Framework = getattr(importlib.import_module(f"{__name__}.{module}"), name)()
    return framework


def find(value: object) -> Framework | None:
    """Returns the framework of an array, and None for any other value."""
    for library, (array_type, _, _) in _ADAPTERS.items():
        if isinstance(value, getattr(sys.modules.get(library), array_type, ())):
            return _adapter(library)
    return HOST if hasattr(type(value), "__dlpack__") else None


def export(value: Any) -> Array:
    return (find(value) or HOST).export(value)


def is_label(value: object) -> bool:
    return value is None or isinstance(value, str | bytes | enum.Enum)


def named_arrays(nest: Any, name: str) -> Iterator[tuple[str, Array]]:
    """Numbers become arrays. A text or None becomes an empty array, with the value in its name."""
    for path, value in nests.leaves(nest, name):
        if framework := find(value):
            yield path, framework.export(value)
        elif isinstance(value, getattr(sys.modules.get("numpy"), "generic", ())) and not is_label(value):
            yield path, export(sys.modules["numpy"].asarray(value))
        elif isinstance(value, numbers.Integral) and -(2**63) <= int(value) < 2**63:
            yield path, Array(value, array.array("q", [int(value)]))
        elif isinstance(value, float | complex):
            yield (
                path,
                Array(value, array.array("d", [value] if isinstance(value, float) else [value.real, value.imag])),
            )
        elif is_label(value):
            yield f"{path} = {value!r}", Array(value, memoryview(array.array("q", [0]))[:0])
        else:
            raise Error(f"{path} is of the type {type(value).__name__}, and only arrays and plain values can be judged")


def is_out_of_memory(error: Exception) -> bool:
    # JAX has no type for it.
    is_named = "OutOfMemory" in type(error).__name__ or "RESOURCE_EXHAUSTED" in str(error)
    return isinstance(error, MemoryError) or is_named or "can't allocate memory" in str(error)


@contextmanager
def random_state_kept() -> Iterator[None]:
    """Restores the global random state of Python and of each library that is loaded."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        for library in _ADAPTERS.keys() & sys.modules.keys():
            stack.enter_context(_adapter(library).random_state_kept())
        yield


def why_no_trace() -> str:
    """Says so if a library's own profiler is tracing the device now."""
    return "".join(_adapter(library).why_no_trace() for library in _ADAPTERS.keys() & sys.modules.keys())


def seed_all(seed: int) -> None:
    random.seed(seed)
    for library in _ADAPTERS.keys() & sys.modules.keys():
        _adapter(library).seed(seed)
