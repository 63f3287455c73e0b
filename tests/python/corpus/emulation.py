"""What the corpora of model-labelled kernels share: cases, inputs, arithmetic and ways to mishandle memory.

A kernel is written once for all its variants. It gets a `Variant` and its arguments, with floats widened to fp32, and
its float results are stored in the case's working type.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import pad

F32, F16, BF16 = torch.float32, torch.float16, torch.bfloat16
LOG2_E, LN_2 = math.log2(math.e), math.log(2)

Function = Callable[..., Tensor | tuple[Tensor, ...]]
Wrapper = Callable[[Function], Function]
Draw = Callable[[torch.Generator, torch.dtype], Tensor]


@dataclass(frozen=True)
class Case:
    name: str
    kind: str
    reference: Function
    candidate: Function
    make_inputs: Callable[[int, str], tuple[Tensor, ...]]

    @property
    def is_right(self) -> bool:
        return self.kind == "right"


@dataclass(frozen=True)
class Label:
    kind: str
    dtypes: tuple[torch.dtype, ...]
    wrap: Wrapper | None


def labeller(kind: str) -> Callable[..., Label]:
    return lambda *dtypes, wrap=None: Label(kind, dtypes, wrap)


right, index, formula, precision, out_of_range, memory = map(
    labeller, ("right", "index", "formula", "precision", "range", "memory")
)


class Variant:
    """Has a flag for each variant of a kernel, of which one is set, so a misspelt name raises."""

    def __init__(self, chosen: str, names: Sequence[str], dtype: torch.dtype) -> None:
        vars(self).update({name: name == chosen for name in names})
        self.dtype = dtype

    def narrow(self, x: Tensor) -> Tensor:
        return rounded(x, self.dtype)


def launch(body: Function, variant: Variant, *arguments: Tensor) -> Tensor | tuple[Tensor, ...]:
    def store(x: Tensor) -> Tensor:
        return x.to(variant.dtype if x.is_floating_point() else x.dtype, copy=True).contiguous()

    result = body(variant, *(x.float().contiguous() if x.is_floating_point() else x for x in arguments))
    return tuple(map(store, result)) if isinstance(result, tuple) else store(result)


def draw_all(draws: Sequence[Draw], dtype: torch.dtype, seed: int, device: str) -> tuple[Tensor, ...]:
    generator = torch.Generator().manual_seed(seed)
    return tuple(draw(generator, dtype).to(device) for draw in draws)


class Corpus:
    def __init__(self) -> None:
        self.kernels: list[tuple[Function, Function, Sequence[Draw], dict[str, Label]]] = []

    def kernel(self, reference: Function, draws: Sequence[Draw], **labels: Label) -> Wrapper:
        def register(body: Function) -> Function:
            self.kernels.append((body, reference, draws, labels))
            return body

        return register

    def cases(self) -> Iterator[Case]:
        """Each call wraps the kernels anew, so no state passes from one set of cases to the next."""
        for body, reference, draws, labels in self.kernels:
            for name, label in labels.items():
                for dtype in label.dtypes:
                    candidate = partial(launch, body, Variant(name, list(labels), dtype))
                    yield Case(
                        name=f"{body.__name__}/{name}/{str(dtype).split('.')[1]}",
                        kind=label.kind,
                        reference=reference,
                        candidate=label.wrap(candidate) if label.wrap else candidate,
                        make_inputs=partial(draw_all, draws, dtype),
                    )


# Inputs


def gauss(*shape: int, std: float = 1.0, mean: float = 0.0) -> Draw:
    return lambda generator, dtype: (torch.randn(shape, generator=generator) * std + mean).to(dtype)


def uniform(*shape: int, low: float = 0.0, high: float = 1.0) -> Draw:
    return lambda generator, dtype: torch.empty(shape).uniform_(low, high, generator=generator).to(dtype)


def integers(*shape: int, below: int, dtype: torch.dtype = torch.int64) -> Draw:
    return lambda generator, _: torch.randint(below, shape, generator=generator, dtype=dtype)


def listed(*values: int) -> Draw:
    return lambda *_: torch.tensor(values)


# Arithmetic


def rounded(x: Tensor, dtype: torch.dtype) -> Tensor:
    return x.to(dtype).float()


def truncated(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Rounds toward zero, by stepping back wherever the nearest value lies further out."""
    near = x.to(dtype)
    return (near.view(torch.int16) - (near.float().abs() > x.abs()).short()).view(dtype).float()


def as_tf32(x: Tensor) -> Tensor:
    return ((x.contiguous().view(torch.int32) + 0x1000) & ~0x1FFF).view(F32)


def approximate(x: Tensor) -> Tensor:
    """Moves fp32 values by up to 2 ulp, as a special function unit does. Powers of two stay exact."""
    bits = x.contiguous().view(torch.int32)
    movable = (x.abs() > 1e-37) & (x.abs() < 1e38) & (bits & 0x7FFFFF != 0)
    return torch.where(movable, (bits + (bits % 5 - 2)).view(F32), x)


def fast_exp(x: Tensor) -> Tensor:
    return approximate(torch.exp2(x * LOG2_E))


def lane_sum(x: Tensor, lanes: int = 32) -> Tensor:
    """Sums the last axis in `lanes` interleaved fp32 chains, and then adds up the lanes."""
    # Unlike sum and cumsum, scatter_add rounds to fp32 after every term, in order on a CPU and atomically on a GPU.
    lane = (torch.arange(x.shape[-1], device=x.device) % lanes).expand(x.shape).contiguous()
    return x.new_zeros(*x.shape[:-1], lanes).scatter_add_(-1, lane, x).sum(-1)


def atomic_sum(x: Tensor) -> Tensor:
    return lane_sum(x[..., torch.randperm(x.shape[-1]).to(x.device)], 1)


def running_sum(terms: Sequence[Tensor], dtype: torch.dtype = F32) -> Tensor:
    total = torch.zeros_like(terms[0])
    for term in terms:
        total = rounded(total + term, dtype)
    return total


def tiles(x: Tensor, size: int, fill: float = 0.0) -> Tensor:
    return pad(x, (0, -x.shape[-1] % size), value=fill).unflatten(-1, (-1, size))


def tiled_product(a: Tensor, b: Tensor, depth: int = 32, accumulator: torch.dtype = F32) -> Tensor:
    starts = range(0, a.shape[-1], depth)
    return running_sum([a[..., k : k + depth] @ b[..., k : k + depth, :] for k in starts], accumulator)


# Launchers that refuse a layout, which is right


def needs_contiguous(kernel: Function) -> Function:
    def run(*arguments: Tensor):
        if not all(x.is_contiguous() for x in arguments):
            raise ValueError("every argument must be contiguous")
        return kernel(*arguments)

    return run


def needs_alignment(kernel: Function) -> Function:
    def run(*arguments: Tensor):
        if any(x.data_ptr() % 16 or x.stride(-1) != 1 for x in arguments):
            raise RuntimeError("vector loads need dense rows that start on a 16-byte boundary")
        return kernel(*arguments)

    return run


# Launchers that mishandle memory


def misreading(position: int, view: Callable[[Tensor], Tensor]) -> Wrapper:
    def wrap(kernel: Function) -> Function:
        return lambda *arguments: kernel(*(view(x) if i == position else x for i, x in enumerate(arguments)))

    return wrap


def as_packed(x: Tensor) -> Tensor:
    return x.as_strided(x.shape, [math.prod(x.shape[axis + 1 :]) for axis in range(x.dim())])


def with_unit_inner_stride(x: Tensor) -> Tensor:
    return x.as_strided(x.shape, (*x.stride()[:-1], 1))


def aligned_down(x: Tensor) -> Tensor:
    return x.as_strided(x.shape, x.stride(), x.storage_offset() - x.storage_offset() % (16 // x.element_size()))


def remembering(position: int) -> Wrapper:
    """Repacks an argument once for each address, and so misses later updates to it."""

    def wrap(kernel: Function) -> Function:
        packed: dict[int, Tensor] = {}
        return misreading(position, lambda x: packed.setdefault(x.data_ptr(), x.clone()))(kernel)

    return wrap


def using_as_scratch(position: int, update: Callable[[Tensor], object]) -> Wrapper:
    def wrap(kernel: Function) -> Function:
        def run(*arguments: Tensor):
            result = kernel(*arguments)
            update(arguments[position])
            return result

        return run

    return wrap


def skipping_tail(vector: int) -> Wrapper:
    """Stores whole vectors only, which leaves the end of the output as it was allocated."""

    def wrap(kernel: Function) -> Function:
        def run(*arguments: Tensor) -> Tensor:
            result = kernel(*arguments)
            out, stored = torch.empty_like(result), result.numel() // vector * vector
            out.view(-1)[:stored] = result.view(-1)[:stored]
            return out

        return run

    return wrap


def adding_to_uncleared_output(kernel: Function) -> Function:
    def run(*arguments: Tensor) -> Tensor:
        result = kernel(*arguments)
        return torch.empty_like(result).add_(result)

    return run


def keeping_accumulator(kernel: Function) -> Function:
    """Clears its accumulator when it allocates it, and never again."""
    totals: dict[torch.device, Tensor] = {}

    def run(*arguments: Tensor) -> Tensor:
        result = kernel(*arguments)
        totals[result.device] = totals.get(result.device, 0) + result
        return totals[result.device].clone()

    return run


def returning_workspace(kernel: Function) -> Function:
    workspaces: dict[torch.device, Tensor] = {}

    def run(*arguments: Tensor) -> Tensor:
        result = kernel(*arguments)
        if result.device not in workspaces:
            workspaces[result.device] = torch.zeros_like(result)
        return workspaces[result.device].copy_(result).view(result.shape)

    return run


def racing(period: int) -> Wrapper:
    """In one call of every `period`, eight values of the first argument are read before they have arrived."""

    def wrap(kernel: Function) -> Function:
        calls = 0

        def load(x: Tensor) -> Tensor:
            nonlocal calls
            calls += 1
            staged = x.clone(memory_format=torch.contiguous_format)
            if calls % period == 0:
                staged.view(-1)[x.numel() // 2 :][:8] = 0
            return staged

        return misreading(0, load)(kernel)

    return wrap
