"""NumPy and CuPy."""

import importlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from twinproof._native import Array, Blank, Call, Callee, Error
from twinproof.frameworks.base import Framework, Function, Invoke, element_type, layout_of


def _dtype(name: str) -> np.dtype[Any]:
    is_numpys = hasattr(np, name) or name == "bool"
    return np.dtype(name if is_numpys else getattr(importlib.import_module("ml_dtypes"), name))


def _is_foreign(dtype: np.dtype[Any]) -> bool:
    """The types of ml_dtypes do not go through DLPack."""
    return dtype.type.__module__ != "numpy"


def _stays_wide(widest_bytes: int) -> type[np.ndarray[Any, Any]]:
    """Returns an array type that stays fp64 when it is cast to a float of at least so many bytes."""

    class Wide(np.ndarray[Any, Any]):
        def astype(self, dtype: Any, *args: Any, **kwargs: Any) -> Any:
            asked = np.dtype(dtype)
            is_float = asked.kind == "f" or (_is_foreign(asked) and "float" in asked.name)
            return super().astype(np.float64 if is_float and asked.itemsize >= widest_bytes else dtype, *args, **kwargs)

    return Wide


class NumPy(Framework):
    name = "NumPy"

    def owns(self, value: object) -> bool:
        return isinstance(value, np.ndarray)

    def export(self, value: Any) -> Array:
        if isinstance(value, np.ma.MaskedArray):
            raise Error("twinproof cannot read a masked array; fill it first")
        if not value.dtype.name.startswith("complex"):
            element_type(value.dtype.name)
        plain = np.require(np.asarray(value), value.dtype.newbyteorder("="), "A")
        if _is_foreign(plain.dtype):
            return Array(value, plain.view(f"u{plain.itemsize}"), element_type(plain.dtype.name))
        return Array(value, plain)

    def allocate(self, blank: Blank) -> Any:
        if blank.backend:
            raise Error(f"the arguments are NumPy's, and a result is on {blank.backend}; return it on the host")
        name, shape, strides, offset, length = layout_of(blank)
        memory = np.empty(length, _dtype(name))
        size = memory.itemsize
        return np.ndarray(shape, memory.dtype, memory.view(np.uint8), offset * size, [s * size for s in strides])

    def call(
        self, call: Call, function: Function, outputs: Invoke, arrays: Sequence[Any], originals: Sequence[Any]
    ) -> dict[str, Any]:
        if call.callee is Callee.TRUTH:
            sizes = [x.itemsize for x in originals if "float" in x.dtype.name]
            wide = _stays_wide(max(min(sizes, default=2), 2))
            arrays = [x.view(wide) for x in arrays]
        with np.errstate(all="ignore"):
            return super().call(call, function, outputs, arrays, originals)

    @contextmanager
    def random_state_kept(self) -> Iterator[None]:
        state = np.random.get_state()
        try:
            yield
        finally:
            np.random.set_state(state)

    def seed(self, seed: int) -> None:
        np.random.seed(seed % 2**32)


class CuPy(Framework):
    name = "CuPy"

    def __init__(self) -> None:
        self._cupy = importlib.import_module("cupy")

    def owns(self, value: object) -> bool:
        return isinstance(value, self._cupy.ndarray)

    def export(self, value: Any) -> Array:
        if isinstance(value, np.ndarray):
            return NumPy().export(value)
        with value.device:
            stream = self._cupy.cuda.get_current_stream().ptr
            return Array(value, value.__dlpack__(stream=-1), None, stream)

    def allocate(self, blank: Blank) -> Any:
        if not blank.backend:
            return NumPy().allocate(blank)
        name, shape, strides, offset, length = layout_of(blank)
        with self._cupy.cuda.Device(blank.index):
            memory = self._cupy.empty(length, _dtype(name))
            size = memory.itemsize
            return self._cupy.ndarray(shape, memory.dtype, memory.data + offset * size, [s * size for s in strides])

    @contextmanager
    def random_state_kept(self) -> Iterator[None]:
        """CuPy cannot copy a generator's state, so the proof gets another generator."""
        random = self._cupy.random
        if not self._cupy.is_available():
            yield
            return
        theirs = random.get_random_state()
        random.set_random_state(random.RandomState(0))
        try:
            yield
        finally:
            random.set_random_state(theirs)

    def seed(self, seed: int) -> None:
        if self._cupy.is_available():
            self._cupy.random.seed(seed)
