"""What the families' tables are made of."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]

Function = Callable[..., Any]
Shape = tuple[int, ...]

TYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
FP32 = ("fp32", "fp32")


class Draw:
    """Draws a case's arguments on the CPU. Where no shape is given, it is the case's own."""

    def __init__(self, shape: Shape, seed: int) -> None:
        self.shape, self.rows, self.columns = shape, shape[0], shape[-1]
        self.generator = torch.Generator().manual_seed(seed)

    def normal(self, *shape: int) -> Any:
        return torch.randn(shape or self.shape, generator=self.generator)

    def uniform(self, low: float, high: float, *shape: int) -> Any:
        return low + (high - low) * torch.rand(shape or self.shape, generator=self.generator)

    def integers(self, end: int, *shape: int) -> Any:
        return torch.randint(end, shape or self.shape, generator=self.generator)

    def weights(self, *shape: int) -> Any:
        values = self.normal(*shape)
        return values / values[0].numel() ** 0.5

    def probabilities(self) -> Any:
        return self.normal().softmax(-1)


Arguments = Callable[[Draw], Sequence[Any]]


def normal(count: int, vectors: int = 0) -> Arguments:
    """Draw `count` tensors of the case's shape, and then `vectors` that are as long as its rows."""
    return lambda d: [d.normal() for _ in range(count)] + [d.normal(d.columns) for _ in range(vectors)]


def between(low: float, high: float, count: int = 1) -> Arguments:
    return lambda d: [d.uniform(low, high) for _ in range(count)]


def labelled(d: Draw) -> Sequence[Any]:
    return d.normal(), d.integers(d.columns, d.rows)


def per_channel(d: Draw) -> Sequence[Any]:
    return d.normal(), d.normal(d.shape[1]), d.normal(d.shape[1])


def table_and_indices(d: Draw) -> Sequence[Any]:
    return d.normal(), d.integers(d.rows, d.rows + 2)


ONE, TWO, THREE = normal(1), normal(2), normal(3)


@dataclass(frozen=True)
class Kernel:
    name: str
    function: Function
    arguments: Arguments = ONE
    shapes: tuple[Shape, Shape] | None = None  # These are the odd and the large one; the family has a default.
    types: tuple[str, str] | None = None  # There is one for each shape; by default the name picks two.
    backward: bool = True
    fixed: tuple[int, ...] = ()
    without: tuple[str, ...] = ()
    formula: Function | None = None  # This reference runs on the twin's device.


@dataclass(frozen=True)
class Case:
    family: str
    kernel: Kernel
    size: str
    shape: Shape
    type: str
    pair: Callable[["Case"], tuple[Function, Function]]  # It makes the twin and the reference.

    @property
    def kernel_name(self) -> str:
        return f"{self.family}/{self.kernel.name}"

    @property
    def name(self) -> str:
        return f"{self.kernel_name}/{self.size}/{self.type}"

    @property
    def seed(self) -> int:
        return zlib.crc32(self.name.encode())

    def prepare(self, device: str) -> tuple[Function, Function, tuple[Any, ...]]:
        """Return the twin, the reference and their arguments. Fixed arguments get no gradient from either."""

        def detaching(function: Function) -> Function:
            return lambda *args: function(*(x.detach() if i in self.kernel.fixed else x for i, x in enumerate(args)))

        drawn = self.kernel.arguments(Draw(self.shape, self.seed))
        args = tuple(x.to(device, TYPES[self.type] if x.is_floating_point() else x.dtype) for x in drawn)
        twin, reference = self.pair(self)
        return detaching(twin), detaching(reference), args


def cases(
    family: str, kernels: list[Kernel], shapes: tuple[Shape, Shape], pair: Callable[[Case], tuple[Function, Function]]
) -> list[Case]:
    """List the odd cases before the large ones, so that a time limit costs sizes before it costs kernels."""
    mixes = list(permutations(TYPES, 2))
    return [
        Case(family, k, size, (k.shapes or shapes)[i], (k.types or mixes[zlib.crc32(k.name.encode()) % 6])[i], pair)
        for i, size in enumerate(("odd", "large"))
        for k in kernels
    ]
