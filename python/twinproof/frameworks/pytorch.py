"""PyTorch, whose operations can be intercepted (pytorch_modes.py)."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack

from twinproof import nests
from twinproof._native import Array, Blank, Call, Callee, Error, Held, Products
from twinproof.frameworks import pytorch_modes as modes
from twinproof.frameworks.base import Differentiation, Framework, Function, Invoke, element_type, layout_of
from twinproof.frameworks.pytorch_gradients import Gradients, module_of, state_kept
from twinproof.frameworks.pytorch_state import running_statistics, uniform_parameters, varied


@contextmanager
def _widened(tensors: Sequence[Tensor]) -> Iterator[None]:
    """Gives weights fp64 values for a while, so that their gradients are fp64 too."""
    narrow = {id(x): (x, x.data) for x in tensors if x.is_floating_point()}.values()
    try:
        for x, values in narrow:
            x.data = values.to(torch.float64, copy=True)
        yield
    finally:
        for x, values in narrow:
            x.data = values


class PyTorch(Framework):
    name = "PyTorch"
    can_intercept = True

    def __init__(self) -> None:
        self._weights: list[Tensor] = []
        self._statistics: list[str] = []
        self._uniform: list[list[Tensor]] = []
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

    def state_kept(self, function: Function) -> AbstractContextManager[Any]:
        return state_kept(function)

    def held(self, function: Function) -> list[Held]:
        module = module_of(function)
        kinds = ((module.parameters(), False), (module.buffers(), True)) if module is not None else ()
        held = []
        for tensors, may_change in kinds:
            for x in tensors:
                with suppress(Error):  # It is sparse, say.
                    held.append(Held(self.export(x), may_change))
        return held

    def why_no_trace(self) -> str:
        return "torch.profiler is running" if torch.autograd._profiler_enabled() else ""

    def call(
        self, call: Call, function: Function, outputs: Invoke, arrays: Sequence[Any], originals: Sequence[Any]
    ) -> dict[str, Any]:
        for x, original in zip(arrays, originals, strict=False):
            x.requires_grad_(original.requires_grad)
        watch = None
        with ExitStack() as stack:
            if not call.is_timed:
                stack.enter_context(state_kept(function))
            if call.callee is Callee.TRUTH:
                module = module_of(function)
                weights = [*self._weights, *(module.parameters() if module is not None else ())]
                types = [x.dtype for x in (*originals, *weights)]
                stack.enter_context(_widened([*weights, *(module.buffers() if module is not None else ())]))
                stack.enter_context(modes.in_fp64(types))
                if call.disturbance > 0:
                    stack.enter_context(modes.disturbed(call))
                elif self.products is Products.UNKNOWN:
                    watch = stack.enter_context(modes.ProductWatch())
            if call.allocate is not None:
                stack.enter_context(modes.guarded(call.allocate))
            named: dict[str, Any] = outputs(function, arrays)
            held = running_statistics(function) if self._statistics else {}
            # The library copies the results of a timed call, and then puts the buffers back.
            named |= {x: held[x] if call.is_timed else held[x].clone() for x in self._statistics if x in held}
        if watch is not None:
            self.products = watch.products
        return self._on_the_twins_devices(named, call.callee is Callee.TWIN)

    def study(self, functions: Sequence[Function], reference: Function) -> list[str]:
        statistics, uniform = running_statistics(reference), uniform_parameters(functions, reference)
        self._statistics = sorted(set(statistics).intersection(*map(running_statistics, functions)))
        self._uniform = [pair for pair in uniform.values() if pair]
        notes = []
        if lone := [name for name, pair in uniform.items() if not pair]:
            notes.append(f"not every function has {', '.join(lone)} to vary, and a single value there can hide a bug")
        if lacking := sorted(statistics.keys() - set(self._statistics)):
            notes.append(f"not every function has {', '.join(lacking)}, so that was not judged")
        return notes

    def other_parameters(self, seed: int) -> AbstractContextManager[Any] | None:
        return varied(self._uniform, seed) if self._uniform else None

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
        gradients = Gradients(twin, reference, arrays, free, invoke, seed)
        self._weights = list(gradients.weights.values())
        return gradients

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
