"""The ways in which a proof intercepts PyTorch's operations."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from twinproof._native import Array, Blank, Call, ElementType, Products

_CASTS = {Tensor.float: torch.float32, Tensor.half: torch.float16, Tensor.bfloat16: torch.bfloat16}
# These write to their first argument, or ask about its storage, so they must get that very tensor.
_NEEDS_OWN_TENSOR = re.compile(r".*[^_]_|__(get|set|setitem|i[a-z]+)__|view|data_ptr|element_size|untyped_storage|grad")
_PRODUCT = re.compile(r"_?(scaled_|int_|grouped_|add|badd|addb|b)?m[mv]|v?dot|.*conv(olution)?.*|_trilinear")
_FUSED_PRODUCTS = re.compile(r".*(attention|rnn|lstm|gru|transformer).*")
# These only move values, so no kernel rounds after them.
_MOVEMENT = re.compile(
    r"(_to_copy|clone|copy|cat|stack|where|masked_fill|index|index_select|index_put|gather|embedding|repeat|flip|roll"
    r"|tri[lu]|neg|abs|fill|zero|_unsafe_view|constant_pad_nd|amax|amin|max|min|relu|threshold_backward|topk|sort"
    r"|(new_)?(empty|zeros|ones|full)(_like|_strided)?|(slice|select)_(backward|scatter))_?"
)
_ALLOCATION = re.compile(r"(new_)?(empty|zeros)(_like|_strided|_permuted)?")


class _Widening(TorchFunctionMode):  # type: ignore[misc]
    """Casts to floats become casts to fp64, unless they are coarser than the arguments and so part of the meaning."""

    def __init__(self, coarsest: float) -> None:
        super().__init__()
        self._coarsest = coarsest

    def _wide_type(self, dtype: torch.dtype) -> torch.dtype:
        if dtype.is_complex:
            return torch.complex128
        return torch.float64 if dtype.is_floating_point and torch.finfo(dtype).eps <= self._coarsest else dtype

    def _wide(self, value: Any) -> Any:
        if isinstance(value, torch.dtype):
            return self._wide_type(value)
        if isinstance(value, Tensor) and (value.is_floating_point() or value.is_complex()):
            return value.to(torch.complex128 if value.is_complex() else torch.float64)
        return value

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in _CASTS:
            return args[0].to(self._wide_type(_CASTS[func]))
        name = getattr(func, "__name__", "")
        if name in ("view", "grad"):
            return func(*args, **(kwargs or {}))
        own = 1 if _NEEDS_OWN_TENSOR.fullmatch(name) else 0
        wide = {key: value if key == "out" else tree_map(self._wide, value) for key, value in (kwargs or {}).items()}
        return func(*args[:own], *tree_map(self._wide, args[own:]), **wide)


@contextmanager
def in_fp64(types: Sequence[torch.dtype]) -> Iterator[None]:
    """`types` are those of the tensors that the reference computes on when it is not widened."""
    steps = [torch.finfo(dtype).eps for dtype in types if dtype.is_floating_point or dtype.is_complex]
    bf16 = torch.finfo(torch.bfloat16).eps
    with ExitStack() as stack:
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float64)
        if "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance"):
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        stack.enter_context(_Widening(min(max(steps, default=bf16), bf16)))
        yield


class _Mode(TorchDispatchMode):  # type: ignore[misc]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise the first operation imports the compiler, which takes seconds."""
        return "torch._dynamo" in sys.modules


def _name_of(operation: Any) -> str:
    return str(operation.overloadpacket.__name__)


def _floats_in(nest: Any) -> list[Tensor]:
    return [
        x for x in tree_leaves(nest) if isinstance(x, Tensor) and x.is_floating_point() and x.layout == torch.strided
    ]


def _computes(operation: Any) -> bool:
    return (
        not operation.is_view
        and torch.Tag.inplace_view not in operation.tags
        and not _MOVEMENT.fullmatch(_name_of(operation))
    )


class ProductWatch(_Mode):
    """Finds out whether there are matrix products, and whether any takes a value that was computed."""

    def __init__(self) -> None:
        super().__init__()
        self.products = Products.NONE
        self._computed: set[int] = set()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = _name_of(func)
        takes_computed = any(x.untyped_storage().data_ptr() in self._computed for x in _floats_in((args, kwargs)))
        if _FUSED_PRODUCTS.fullmatch(name) or (takes_computed and _PRODUCT.fullmatch(name)):
            self.products = Products.CHAINED
        elif self.products is Products.NONE and _PRODUCT.fullmatch(name):
            self.products = Products.OF_ARGUMENTS
        result = func(*args, **(kwargs or {}))
        is_computed = _computes(func) or (takes_computed and not _ALLOCATION.fullmatch(name))
        for x in _floats_in(result):
            (self._computed.add if is_computed else self._computed.discard)(x.untyped_storage().data_ptr())
        return result


class _Disturbance(_Mode):
    def __init__(self, call: Call) -> None:
        super().__init__()
        self._call = call
        self._generators: dict[torch.device, torch.Generator] = {}

    def _noise_like(self, x: Tensor) -> Tensor:
        if x.device not in self._generators:
            self._generators[x.device] = torch.Generator(x.device).manual_seed(self._call.seed)
        return torch.empty_like(x).uniform_(-(3**0.5), 3**0.5, generator=self._generators[x.device])

    def _disturb_row_sums(self, result: Tensor, gradient: Tensor, weights: Tensor, axis: int) -> None:
        """This one step hides a weighted sum, which a twin may take from rounded values even where its terms cancel."""
        size = gradient.norm(dim=axis, keepdim=True) * weights.norm(dim=axis, keepdim=True)
        size = size.nan_to_num(0, 0, 0) / gradient.shape[axis] ** 0.5
        result.addcmul_(weights, size * self._noise_like(size), value=self._call.disturbance)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if not _computes(func) or not _floats_in((args, kwargs)):
            return result
        call = self._call
        for x in _floats_in(result):
            if x.dtype != torch.float64 or (0 in x.stride() and x.numel() > 1):
                continue
            if _name_of(func) == "_softmax_backward_data":
                self._disturb_row_sums(x, *args[:3])
            noise = self._noise_like(x)
            if call.extra_disturbance > 0:
                x.addcmul_(noise, x.clamp(-1, 1), value=call.extra_disturbance)
            x.mul_(noise.mul_(call.disturbance).add_(1))
            if call.least_step > 0:
                x.div_(call.least_step).round_().mul_(call.least_step)
        return result


@contextmanager
def disturbed(call: Call) -> Iterator[None]:
    """Moves each value that is computed. Fused attention is taken apart, so that its steps are moved too."""
    with sdpa_kernel(SDPBackend.MATH), _Disturbance(call):
        yield


class _Guard(_Mode):
    def __init__(self, allocate: Callable[[Blank], Array]) -> None:
        super().__init__()
        self._allocate = allocate
        self.given: list[tuple[Tensor, int, int]] = []

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """A compiled twin stays compiled."""
        return True

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        x = func(*args, **(kwargs or {}))
        if not isinstance(func, torch._ops.OpOverload) or not _ALLOCATION.fullmatch(_name_of(func)):
            return x
        stored = ElementType.__members__.get(str(x.dtype).removeprefix("torch."))
        is_plain = type(x) is Tensor and x.layout == torch.strided and (x.is_cuda or x.is_cpu)
        if (
            stored is None
            or not is_plain
            or x.numel() == 0
            or "out" in (kwargs or {})
            or (kwargs or {}).get("pin_memory")
        ):
            return x
        backend = "" if x.is_cpu else "hip" if torch.version.hip else "cuda"
        guarded: Tensor = self._allocate(Blank(stored, x.shape, x.stride(), backend, x.device.index or 0)).object
        self.given.append((guarded, guarded.data_ptr(), guarded.numel()))
        return guarded.zero_() if "zeros" in _name_of(func) else guarded


@contextmanager
def guarded(allocate: Callable[[Blank], Array]) -> Iterator[None]:
    """Lets `allocate` make the tensors of torch.empty, torch.zeros and their kin."""
    with _Guard(allocate) as guard:
        yield
    if any(x.data_ptr() != address or x.numel() != count for x, address, count in guard.given):
        raise RuntimeError("a tensor was resized, so its bands cannot be checked")
