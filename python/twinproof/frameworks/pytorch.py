"""PyTorch, whose operations can be intercepted (pytorch_modes.py)."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.dlpack import to_dlpack

from twinproof import nests
from twinproof._native import Array, Blank, Call, Callee, Error, Products
from twinproof.frameworks import pytorch_modes as modes
from twinproof.frameworks.base import Differentiation, Framework, Function, Invoke, element_type, layout_of


def _is_differentiable(value: object) -> bool:
    return isinstance(value, Tensor) and (value.is_floating_point() or value.is_complex()) and value.itemsize > 1


def _parameters(function: Function) -> dict[str, Tensor]:
    named = function.named_parameters() if isinstance(function, nn.Module) else ()
    return {name.replace("_orig_mod.", ""): p for name, p in named if p.requires_grad}  # torch.compile adds that.


@contextmanager
def _buffers_kept(function: Function) -> Iterator[None]:
    """A module in training mode changes its running statistics."""
    owner = getattr(function, "__self__", function)
    buffers = [(b, b.clone()) for b in owner.buffers()] if isinstance(owner, nn.Module) else []
    try:
        yield
    finally:
        for buffer, saved in buffers:
            buffer.data.copy_(saved)


class _Gradients:
    def __init__(
        self, twin: Function, reference: Function, arrays: Sequence[Any], free: Sequence[int], invoke: Invoke, seed: int
    ) -> None:
        self._invoke = invoke
        asked = [i for i, x in enumerate(arrays) if x.requires_grad]
        self._chosen = asked or [i for i in free if _is_differentiable(arrays[i])]
        own, wanted = _parameters(twin), _parameters(reference)
        self._names = list(wanted) if isinstance(twin, nn.Module) else []
        if (
            own
            and wanted
            and own.keys() != wanted.keys()
            and [p.shape for p in own.values()] != [p.shape for p in wanted.values()]
        ):
            raise Error(
                "the modules' parameters differ in names and in shapes, so their gradients cannot be paired; "
                "to judge only the arguments', pass the twin as `lambda *args: twin(*args)`"
            )
        self._names = self._names if own else []
        result = self._some_result(twin, reference, arrays)
        generator = torch.Generator().manual_seed(seed)
        self.incoming: dict[str, Any] = {}
        for name, x in nests.leaves(result, "result"):
            if _is_differentiable(x):
                device = x.device if x.device.type != "cpu" or not arrays else arrays[0].device
                if generator.device != device:
                    generator = torch.Generator(device).manual_seed(seed + len(self.incoming))
                self.incoming[name] = torch.randn(x.shape, dtype=x.dtype, device=device, generator=generator)
        if not (self._chosen or self._names) or not self.incoming:
            raise Error("backward needs a float argument that is not fixed, and a float result")

    def _some_result(self, twin: Function, reference: Function, arrays: Sequence[Any]) -> Any:
        """The twin needs less memory. If it fails, the proof will say so."""

        def run(function: Function) -> Any:
            with _buffers_kept(function):
                return self._invoke(function, [x.detach().clone() for x in arrays])

        try:
            with suppress(torch.cuda.OutOfMemoryError):
                return run(reference)
            return run(twin)
        except Exception as error:
            raise Error(f"the reference raised {type(error).__name__}: {error}") from error

    def run(
        self, function: Function, arrays: Sequence[Any], incoming: Sequence[Any]
    ) -> tuple[Any, dict[int | str, Any]]:
        arrays = [x.detach().requires_grad_() if i in self._chosen else x for i, x in enumerate(arrays)]
        inputs: dict[int | str, Tensor] = {i: arrays[i] for i in self._chosen}
        own = _parameters(function)
        if self._names:
            parameters = [own[name] for name in self._names] if own.keys() == set(self._names) else own.values()
            inputs.update(zip(self._names, parameters, strict=True))
        with torch.enable_grad():
            result = self._invoke(function, arrays)
            floats = dict(nests.leaves(result, "result"))
            pairs = [(floats.get(name), g) for name, g in zip(self.incoming, incoming, strict=True)]
            tracked = [(x, g.to(x)) for x, g in pairs if isinstance(x, Tensor) and x.requires_grad]
            if not tracked:
                raise RuntimeError("no result has a gradient")
            outputs, gradients = zip(*tracked, strict=True)
            found = torch.autograd.grad(outputs, list(inputs.values()), gradients, allow_unused=True)
        return result, {
            key: torch.zeros_like(x) if g is None else g.to_dense()
            for (key, x), g in zip(inputs.items(), found, strict=True)
        }


class PyTorch(Framework):
    name = "PyTorch"
    can_intercept = True

    def __init__(self) -> None:
        self._wide_module: nn.Module | None = None
        self._devices: dict[str, torch.device] = {}

    def owns(self, value: object) -> bool:
        return isinstance(value, Tensor)

    def export(self, value: Any) -> Array:
        if (
            value.layout != torch.strided
            or value.is_nested
            or value.is_quantized
            or not (value.is_cpu or value.is_cuda)
        ):
            raise Error(f"twinproof reads dense tensors on a CPU or a GPU, not {value.layout} on {value.device}")
        plain = value.detach().resolve_conj().resolve_neg()
        stored = None if value.is_complex() else element_type(str(value.dtype).removeprefix("torch."))
        stream = torch.cuda.current_stream(value.device).cuda_stream if value.is_cuda else None
        return Array(value, to_dlpack(plain.view(torch.uint8) if plain.itemsize == 1 else plain), stored, stream)

    def allocate(self, blank: Blank) -> Any:
        name, shape, strides, offset, length = layout_of(blank)
        device = torch.device("cuda", blank.index) if blank.backend else "cpu"
        memory = torch.empty(length, dtype=getattr(torch, name), device=device)
        return memory.as_strided(shape, strides, offset).detach()

    def note_change(self, value: Any) -> None:
        torch.autograd.graph.increment_version(value)

    def call(
        self, call: Call, function: Function, outputs: Invoke, arrays: Sequence[Any], originals: Sequence[Any]
    ) -> dict[str, Any]:
        for x, original in zip(arrays, originals, strict=False):
            x.requires_grad_(original.requires_grad)
        with ExitStack() as stack:
            if call.callee is Callee.TRUTH:
                narrow = [*originals, *(function.parameters() if isinstance(function, nn.Module) else ())]
                function = self._widened(function)
            stack.enter_context(_buffers_kept(function))
            watch = None
            if call.callee is Callee.TRUTH:
                stack.enter_context(modes.in_fp64(narrow))
                if call.disturbance > 0:
                    stack.enter_context(modes.disturbed(call))
                elif self.products is Products.UNKNOWN:
                    watch = stack.enter_context(modes.ProductWatch())
            if call.allocate is not None:
                stack.enter_context(modes.guarded(call.allocate))
            named: dict[str, Any] = outputs(function, arrays)
        if watch is not None:
            self.products = watch.products
        return self._on_the_twins_devices(named, call.callee is Callee.TWIN)

    def _widened(self, function: Function) -> Function:
        if isinstance(function, nn.Module) and self._wide_module is None:
            self._wide_module = copy.deepcopy(function).double()
        return function if self._wide_module is None else self._wide_module

    def _on_the_twins_devices(self, named: dict[str, Any], is_twin: bool) -> dict[str, Any]:
        """A reference may run on the CPU, and leave its results there."""
        paths = {id(x): path for name, nest in named.items() for path, x in nests.leaves(nest, name) if self.owns(x)}
        if is_twin:
            self._devices = {
                path: x.device for name, nest in named.items() for path, x in nests.leaves(nest, name) if self.owns(x)
            }
            return named
        moved: dict[str, Any] = nests.mapped(
            lambda x: x.to(self._devices.get(paths[id(x)], x.device)) if id(x) in paths else x, named
        )
        return moved

    def differentiation(
        self, twin: Function, reference: Function, arrays: Sequence[Any], free: Sequence[int], invoke: Invoke, seed: int
    ) -> Differentiation:
        return _Gradients(twin, reference, arrays, free, invoke, seed)

    def random_state_kept(self) -> AbstractContextManager[Any]:
        return _generators_kept()

    def seed(self, seed: int) -> None:
        torch.manual_seed(seed)


@contextmanager
def _generators_kept() -> Iterator[None]:
    """Unlike torch.random.fork_rng, this opens no device."""
    generators = [torch.default_generator, *torch.cuda.default_generators]
    states = [generator.get_state() for generator in generators]
    try:
        yield
    finally:
        for generator, state in zip(generators, states, strict=True):
            with suppress(RuntimeError):  # The twin has spoiled the device, and the verdict says so.
                generator.set_state(state)
