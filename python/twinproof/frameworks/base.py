"""What a proof needs of an array library."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol, TypeAlias

from twinproof._native import Array, Blank, Call, ElementType, Error, Held, Products

Function: TypeAlias = Callable[..., Any]
Invoke: TypeAlias = Callable[[Function, Sequence[Any]], Any]
"""Calls a function with these arrays as the leaves of its arguments."""


class Differentiation(Protocol):
    incoming: dict[str, Any]
    """A random gradient for each float result, by the result's name."""

    def run(
        self, function: Function, arrays: Sequence[Any], incoming: Sequence[Any]
    ) -> tuple[Any, dict[int | str, Any]]:
        """Returns the result, and the gradients by the number of a leaf or the name of a parameter."""


def element_type(name: str) -> ElementType:
    if name not in ElementType.__members__:
        raise Error(f"twinproof cannot read arrays of {name}; view or convert them as another type")
    return ElementType[name]


def layout_of(blank: Blank) -> tuple[str, list[int], list[int], int, int]:
    """Returns the type's name, the shape, the strides, the offset and the length, counting whole complex numbers."""
    if not blank.is_complex:
        return blank.type.name, blank.shape, blank.strides, blank.offset, blank.length
    name = f"complex{2 * int(blank.type.name.removeprefix('float'))}"
    return name, blank.shape[:-1], [s // 2 for s in blank.strides[:-1]], blank.offset // 2, blank.length // 2


class Framework:
    """By itself, this reads any array that has DLPack. An adapter that makes arrays too can serve a proof."""

    name = "an unknown library"
    has_views = True
    can_intercept = False
    products = Products.UNKNOWN

    def for_proof(self) -> "Framework":
        """Returns an adapter that may keep what it learns during one proof."""
        return type(self)()

    def owns(self, value: object) -> bool:
        raise Error(f"prove takes arrays of PyTorch, NumPy, CuPy or JAX, not {type(value).__name__}")

    def export(self, value: Any) -> Array:
        return Array(value, value)

    def allocate(self, blank: Blank) -> Any:
        raise Error("prove needs an array of PyTorch, NumPy, CuPy or JAX among the arguments or the results")

    def call(
        self, call: Call, function: Function, outputs: Invoke, arrays: Sequence[Any], originals: Sequence[Any]
    ) -> dict[str, Any]:
        """Returns `outputs(function, arrays)`, run as `call` asks. The first arrays stand for the `originals`."""
        named: dict[str, Any] = outputs(function, arrays)
        return named

    def study(self, functions: Sequence[Function], reference: Function) -> list[str]:
        """Looks at what the twin, the truth and the other right functions hold, and says what cannot be judged."""
        return []

    def other_parameters(self, seed: int) -> AbstractContextManager[Any] | None:
        """Returns a context in which parameters that hold one value have random ones, if there are any."""
        return None

    def state_kept(self, function: Function) -> AbstractContextManager[Any]:
        """Returns a context that puts back what the function holds."""
        return nullcontext()

    def held(self, function: Function) -> list[Held]:
        return []

    def completing(self, function: Function) -> Function:
        """Returns a function that also waits for the work which the library leaves to other threads of the host."""
        return function

    def why_no_trace(self) -> str:
        return ""

    def note_change(self, value: Any) -> None:
        """Is told that the library has written to an array."""

    def differentiation(
        self, twin: Function, reference: Function, arrays: Sequence[Any], free: Sequence[int], invoke: Invoke, seed: int
    ) -> Differentiation:
        raise Error(f"backward needs arrays of PyTorch or JAX, and these are of {self.name}")

    def random_state_kept(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def seed(self, seed: int) -> None:
        """Seeds the library's global generator, if it has one."""
