"""What two modules hold beside their arguments: running statistics, and parameters as they were initialised."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import torch
from torch import Tensor

from twinproof.frameworks.base import Function
from twinproof.frameworks.pytorch_gradients import module_of


def _plain_name(name: str) -> str:
    return name.replace("_orig_mod.", "")  # torch.compile adds that.


def running_statistics(function: Function) -> dict[str, Tensor]:
    """Returns the float buffers of the parts that track statistics and are in training mode."""
    module = module_of(function)
    parts = module.named_modules() if module is not None else ()
    return {
        _plain_name(name): buffer
        for prefix, part in parts
        if part.training and getattr(part, "track_running_stats", False)
        for name, buffer in part.named_buffers(prefix, recurse=False)
        if buffer.is_floating_point()
    }


def parameters_of(function: Function) -> dict[str, Tensor]:
    module = module_of(function)
    return {_plain_name(name): p for name, p in (module.named_parameters() if module is not None else ())}


def single_values(function: Function) -> dict[str, list[float]]:
    """For each parameter that holds one value throughout, returns that value and its shape."""
    return {
        name: [float(p.detach().flatten()[0]), *p.shape]
        for name, p in parameters_of(function).items()
        if p.is_floating_point() and p.numel() > 1 and bool((p == p.flatten()[0]).all())
    }


def uniform_parameters(functions: Sequence[Function], reference: Function) -> dict[str, list[Tensor]]:
    """For each parameter of the reference that holds one value, returns its equals of that name if all have one."""
    held = [parameters_of(function) for function in (reference, *functions)]
    single = single_values(reference)
    return {
        name: [x[name] for x in held] if all(name in x and torch.equal(p, x[name].to(p)) for x in held) else []
        for name, p in held[0].items()
        if name in single
    }


@contextmanager
def varied(groups: list[list[Tensor]], seed: int) -> Iterator[None]:
    """Gives the parameters of each group the same random values for a while."""
    generator = torch.Generator().manual_seed(seed % 2**63)
    saved = [(p, p.detach().clone()) for group in groups for p in group]
    try:
        with torch.no_grad():
            for group in groups:
                # Every float type holds these exactly.
                steps = torch.randint(1, 33, group[0].shape, generator=generator).to(group[0]) / 64
                values = group[0] + steps
                for p in group:
                    p.copy_(values)
        yield
    finally:
        with torch.no_grad(), suppress(RuntimeError):  # The twin has spoiled the device, and the verdict says so.
            for p, values in saved:
                p.copy_(values)
