"""Functions compiled by `torch.compile` against their eager forms."""

from dataclasses import replace
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]

from .kernel_cases import TWO, Case, Function, Kernel, cases, labelled, normal

F = torch.nn.functional


def rms_norm(x: Any, weight: Any) -> Any:
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-6)).to(x.dtype) * weight


def adam_step(weight: Any, gradient: Any, mean: Any, square: Any) -> Any:
    mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient * gradient
    return weight - 0.01 * mean / (square.sqrt() + 1e-4), mean, square


# fmt: off
IN_ONE_LAYOUT = [
    Kernel("layer_norm", lambda x, w, b: F.layer_norm(x, w.shape, w, b), normal(1, 2)),
    Kernel("rms_norm", rms_norm, normal(1, 1)),
    Kernel("cross_entropy", lambda x, labels: F.cross_entropy(x, labels), labelled),
    Kernel("softmax", lambda x: x.softmax(-1)),
    Kernel("swiglu", lambda a, b: F.silu(a) * b, TWO),
    Kernel("bias_gelu", lambda x, b: F.gelu(x + b, approximate="tanh"), normal(1, 1), backward=False),
    Kernel("var_mean", lambda x: torch.var_mean(x, 0), backward=False),
    Kernel("cumsum", lambda x: x.cumsum(-1), backward=False),
    Kernel("mean_square_error", lambda a, b: (a - b).square().mean(), TWO, backward=False),
    Kernel("adam_step", adam_step, lambda d: (d.normal(), d.normal(), d.normal(), d.uniform(0.1, 2)),
           shapes=((37, 131), (64, 4096)), backward=False, fixed=(3,)),
]

# Each layout is compiled anew, so only these two are tried in several.
IN_EVERY_LAYOUT = [
    Kernel("soft_cap", lambda x: 30 * torch.tanh(x / 30), backward=False),
    Kernel("logsumexp", lambda x: x.logsumexp(-1), backward=False),
]
# fmt: on


def pair(case: Case) -> tuple[Function, Function]:
    # With `fullgraph`, a function that cannot be compiled raises, where it would otherwise run eagerly and pass.
    torch.compiler.reset()
    torch._dynamo.config.recompile_limit = 64
    return torch.compile(case.kernel.function, dynamic=False, fullgraph=True), case.kernel.function


KERNELS = IN_EVERY_LAYOUT + [replace(kernel, without=("layouts",)) for kernel in IN_ONE_LAYOUT]
CASES = cases("compiled", KERNELS, ((37, 131), (128, 4096)), pair)
