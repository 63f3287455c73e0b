"""Gradients in PyTorch: of the arguments, and of the weights that the functions hold or close over."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import torch
from torch import Tensor, nn

from twinproof import nests
from twinproof._native import Error
from twinproof.frameworks.base import Function, Invoke


def module_of(function: Function) -> nn.Module | None:
    owner = getattr(function, "__self__", function)
    return owner if isinstance(owner, nn.Module) else None


@contextmanager
def state_kept(function: Function) -> Iterator[None]:
    """A module may change its running statistics, and even its parameters."""
    module = module_of(function)
    state = [(x, x.detach().clone()) for x in (*module.buffers(), *module.parameters())] if module is not None else []
    try:
        yield
    finally:
        with suppress(RuntimeError):  # The twin has spoiled the device, and the verdict says so.
            for x, saved in state:
                x.data.copy_(saved)


def _is_differentiable(value: object) -> bool:
    return isinstance(value, Tensor) and (value.is_floating_point() or value.is_complex()) and value.itemsize > 1


def _weights(function: Function, result: Any) -> dict[str, Tensor]:
    """Returns the tensors that `result` has gradients for, under their names in the module if they have one."""
    module = module_of(function)
    parameters = module.named_parameters() if module is not None else ()
    names = {id(p): name.replace("_orig_mod.", "") for name, p in parameters}  # torch.compile adds that.
    nodes = [x.grad_fn for _, x in nests.leaves(result, "") if isinstance(x, Tensor)]
    seen = set()
    weights: dict[str, Tensor] = {}
    while nodes:
        if (node := nodes.pop()) is None or node in seen:
            continue
        seen.add(node)
        nodes += [earlier for earlier, _ in node.next_functions]
        if (weight := getattr(node, "variable", None)) is not None:
            weights[names.get(id(weight), f"captured tensor {len(weights)} of shape {list(weight.shape)}")] = weight
    return weights


def _paired(wanted: dict[str, Tensor], own: dict[str, Tensor]) -> dict[str, Tensor]:
    """Returns the twin's weight for each of the reference's: the same tensor, or one with its name or its values."""

    def is_same(name: str, own_name: str) -> bool:
        return wanted[name] is own[own_name]

    def has_name(name: str, own_name: str) -> bool:
        return name == own_name and wanted[name].shape == own[name].shape and not name.startswith("captured")

    def has_values(name: str, own_name: str) -> bool:
        return bool(torch.equal(wanted[name], own[own_name].to(wanted[name])))

    pairs: dict[str, str] = {}
    for matches in (is_same, has_name, has_values):
        for name in wanted:
            found = next((x for x in own if name not in pairs and x not in pairs.values() and matches(name, x)), None)
            pairs.update({} if found is None else {name: found})
    if len(pairs) < min(len(wanted), len(own)):
        raise Error(
            f"the twin has no weight with the name or values of the reference's {min(wanted.keys() - pairs.keys())}; "
            "to judge only the arguments' gradients, call requires_grad_(False) on the reference's weights"
        )
    return {name: own[pairs[name]] if name in pairs else weight for name, weight in wanted.items()}


class Gradients:
    def __init__(
        self, twin: Function, reference: Function, arrays: Sequence[Any], free: Sequence[int], invoke: Invoke, seed: int
    ) -> None:
        if torch.is_inference_mode_enabled():
            raise Error("backward does not work under torch.inference_mode; use torch.no_grad")
        self._invoke = invoke
        self._twin = twin
        asked = [i for i, x in enumerate(arrays) if x.requires_grad]
        self._chosen = asked or [i for i in free if _is_differentiable(arrays[i])]

        def run(function: Function) -> Any:
            with state_kept(function), torch.enable_grad():
                return invoke(function, [x.detach().clone() for x in arrays])

        own_result = None
        with suppress(Exception):  # If the twin fails, the proof will say so.
            own_result = run(twin)
        self.weights = own = _weights(twin, own_result)
        try:
            result = run(reference)
            self.weights = _weights(reference, result)
        except torch.cuda.OutOfMemoryError:  # The proof will run it in tiles.
            result = own_result
        except Exception as error:
            raise Error(f"the reference raised {type(error).__name__}: {error}") from error
        self._of_twin = _paired(self.weights, own)
        self.incoming: dict[str, Any] = {}
        for name, x in nests.leaves(result, "result"):
            if _is_differentiable(x):
                device = arrays[0].device if arrays and x.is_cpu else x.device
                # With the test's own seed, the gradient would equal the first argument.
                generator = torch.Generator(device).manual_seed((seed + 500_000 + len(self.incoming)) % 2**63)
                self.incoming[name] = torch.randn(x.shape, dtype=x.dtype, device=device, generator=generator)
        if not (self._chosen or self.weights) or not self.incoming:
            raise Error("backward needs a float argument that is not fixed, and a float result")

    def run(
        self, function: Function, arrays: Sequence[Any], incoming: Sequence[Any]
    ) -> tuple[Any, dict[int | str, Any]]:
        arrays = [x.detach().requires_grad_() if i in self._chosen else x for i, x in enumerate(arrays)]
        inputs: dict[int | str, Tensor] = {i: arrays[i] for i in self._chosen}
        inputs.update((self._of_twin if function is self._twin else self.weights).items())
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
