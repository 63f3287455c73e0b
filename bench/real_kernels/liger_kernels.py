"""Liger-Kernel's Triton kernels against formulas in PyTorch. The signatures are those of its release 0.8.7."""

import importlib
import importlib.util
import math
import os
from collections.abc import Sequence
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]

from .kernel_cases import TWO, Case, Draw, Function, Kernel, cases, labelled, normal, per_channel, table_and_indices

F = torch.nn.functional

FAMILY = "liger"
EPSILON = 1e-6
VOCABULARY = (37, 131), (16, 32000)


def obstacle(device: str) -> str | None:
    if importlib.util.find_spec("liger_kernel") is None:
        return "the package liger-kernel is not installed"
    if device == "cpu" and os.environ.get("TRITON_INTERPRET") != "1":
        return "it needs a GPU"
    return None


def liger(module: str, name: str, *options: Any) -> Function:
    """Call one of Liger's autograd functions, with `options` after the tensors."""

    def call(*args: Any) -> Any:
        function = getattr(importlib.import_module(f"liger_kernel.ops.{module}"), f"Liger{name}Function")
        return function.apply(*args, *options)

    return call


def on_copies(function: Function) -> Function:
    return lambda *args: function(*(x.clone() for x in args))


def in_input_type(function: Function) -> Function:
    return lambda *args: function(*args).to(args[0].dtype)


def liger_rope(q: Any, k: Any, cos: Any, sin: Any) -> Any:
    # By design, this rotates both its inputs and its incoming gradients in place.
    results = liger("rope", "Rope")(q.clone(), k.clone(), cos, sin)
    for result in results:
        if result.requires_grad:
            result.register_hook(torch.clone)
    return results


def liger_cross_entropy(x: Any, labels: Any) -> Any:
    # By design, this overwrites the logits with their gradient.
    return liger("cross_entropy", "CrossEntropy", None)(x.clone(), labels)[0]


def unit_rms(x: Any) -> Any:
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + EPSILON)


def standardised(x: Any) -> Any:
    return unit_rms(x - x.mean(-1, keepdim=True))


def rms_norm(x: Any, weight: Any) -> Any:
    return unit_rms(x.float()).to(x.dtype) * weight


def add_rms_norm(x: Any, residual: Any, weight: Any) -> Any:
    total = x + residual
    return rms_norm(total, weight), total


def layer_norm(x: Any, weight: Any, bias: Any) -> Any:
    return (standardised(x.float()) * weight + bias).to(x.dtype)


def group_norm(x: Any, weight: Any, bias: Any) -> Any:
    groups = standardised(x.float().reshape(len(x), 3, -1))
    return (groups.reshape(x.shape) * weight[:, None] + bias[:, None]).to(x.dtype)


def poly_norm(x: Any, weight: Any, bias: Any) -> Any:
    wide = x.float()
    return (sum(weight[i] * unit_rms(wide ** (3 - i)) for i in range(3)) + bias).to(x.dtype)


def sparsemax(x: Any) -> Any:
    # The threshold is the largest, over k, of (the sum of the k greatest elements - 1) / k.
    wide = x.float() - x.detach().amax(-1, keepdim=True)
    counts = torch.arange(1, x.shape[-1] + 1, device=x.device)
    thresholds = (wide.sort(-1, descending=True).values.cumsum(-1) - 1) / counts
    return (wide - thresholds.max(-1, keepdim=True).values).relu().to(x.dtype)


def rope(q: Any, k: Any, cos: Any, sin: Any) -> Any:
    def rotated(x: Any) -> Any:
        real, imaginary = x.chunk(2, -1)
        return x * cos + torch.cat((-imaginary, real), -1) * sin

    return rotated(q), rotated(k)


def rope_arguments(d: Draw) -> Sequence[Any]:
    batch, _, steps, width = d.shape
    angles = torch.outer(torch.arange(steps), 10000 ** (-torch.arange(0, width, 2) / width)).repeat(1, 1, 2)
    return d.normal(), d.normal(batch, 2, steps, width), angles.cos(), angles.sin()


def cross_entropy(x: Any, labels: Any) -> Any:
    return -x.float().log_softmax(-1).gather(1, labels[:, None]).mean().to(x.dtype)


def kl_divergence(log_q: Any, p: Any) -> Any:
    return (torch.xlogy(p.float(), p.float()) - p.float() * log_q).sum() / len(p)


def jensen_shannon(log_q: Any, log_p: Any) -> Any:
    a, b = log_q.float(), log_p.float()
    log_mean = torch.logaddexp(a, b) - math.log(2)
    return (a.exp() * (a - log_mean) + b.exp() * (b - log_mean)).sum() / (2 * len(a))


# fmt: off
KERNELS = [
    # By default, these three write the input's gradient over the incoming one. The last option turns that off.
    Kernel("rms_norm", liger("rms_norm", "RMSNorm", EPSILON, 0.0, "llama", False), normal(1, 1), formula=rms_norm),
    Kernel("fused_add_rms_norm", liger("fused_add_rms_norm", "FusedAddRMSNorm", EPSILON, 0.0, "llama", False),
           normal(2, 1), formula=add_rms_norm),
    Kernel("poly_norm", liger("poly_norm", "PolyNorm", EPSILON, False),
           lambda d: (d.normal(), d.normal(3), d.normal(1)[0]), formula=poly_norm),

    # By design, these two write their gradients over their inputs.
    Kernel("swiglu", on_copies(liger("swiglu", "SiLUMul")), TWO, formula=lambda a, b: F.silu(a) * b),
    Kernel("geglu", on_copies(liger("geglu", "GELUMul")), TWO, formula=lambda a, b: F.gelu(a, approximate="tanh") * b),

    Kernel("layer_norm", liger("layer_norm", "LayerNorm", EPSILON), normal(1, 2), formula=layer_norm),
    Kernel("group_norm", liger("group_norm", "GroupNorm", 6, 3, EPSILON), per_channel, ((3, 6, 67), (32, 6, 1024)),
           ("bf16", "fp32"), formula=group_norm),
    Kernel("relu_squared", liger("relu_squared", "ReLUSquared"), formula=lambda x: x.relu().square()),
    Kernel("softmax", liger("softmax", "Softmax"), formula=lambda x: x.softmax(-1)),
    Kernel("sparsemax", liger("sparsemax", "Sparsemax", -1), formula=sparsemax),
    Kernel("rope", liger_rope, rope_arguments, ((3, 5, 37, 24), (1, 8, 256, 128)), fixed=(2, 3), formula=rope),
    Kernel("embedding", liger("experimental.embedding", "Embedding"), table_and_indices, ((37, 27), (8192, 32)),
           formula=lambda w, i: w[i]),
    Kernel("cross_entropy", liger_cross_entropy, labelled, VOCABULARY, ("fp16", "bf16"), formula=cross_entropy),
    Kernel("kl_div", in_input_type(liger("kl_div", "KLDivLoss", "batchmean")),
           lambda d: (d.probabilities().log(), d.probabilities()), fixed=(1,), formula=in_input_type(kl_divergence)),
    Kernel("jsd", liger("jsd", "JSD", None, 0.5, -100, "nvidia-triton"),
           lambda d: (d.probabilities().log(), d.probabilities().log()), fixed=(1,),
           formula=in_input_type(jensen_shannon)),
    Kernel("tvd", in_input_type(liger("tvd", "TVDLoss")), lambda d: (d.probabilities(), d.probabilities()), fixed=(1,),
           formula=in_input_type(lambda p, q: (p - q).float().abs().sum() / (2 * len(p)))),
]
# fmt: on


def pair(case: Case) -> tuple[Function, Function]:
    # Importing here keeps the modules' own set-up out of the calls that are judged.
    importlib.import_module("liger_kernel.ops")
    assert case.kernel.formula
    return case.kernel.function, case.kernel.formula


CASES = cases(FAMILY, KERNELS, ((37, 131), (160, 2048)), pair)
