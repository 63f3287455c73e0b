"""PyTorch's CUDA operators against their CPU forms, or against a formula where the size is too much for a CPU."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]
import torch.nn.attention  # type: ignore[import-not-found, unused-ignore]

from .kernel_cases import (
    FP32,
    THREE,
    TWO,
    Arguments,
    Case,
    Draw,
    Function,
    Kernel,
    between,
    cases,
    labelled,
    normal,
    per_channel,
    table_and_indices,
)

F = torch.nn.functional

MATRICES = (37, 131), (64, 1024)
COSTLY = (37, 131), (32, 1024)
LONG_ROWS = (37, 131), (4, 32768)
SIGNALS = (3, 6, 67), (4, 16, 1024)
IMAGES = (3, 6, 13, 17), (2, 16, 32, 64)
VOLUMES = (1, 3, 5, 7, 9), (1, 8, 8, 16, 32)
PRODUCTS = (19, 67), (128, 512)
MILLIONS = (37, 131), (1024, 4096)
HEADS = (1, 3, 37, 64), (1, 4, 1024, 64)

# A CPU multiplies matrices slowly in 16 bits, so only the odd size has them.
FP16_IF_ODD, BF16_IF_ODD = ("fp16", "fp32"), ("bf16", "fp32")
POSITIVE = between(0.1, 8)


def filters(outputs: int, *window: int) -> Arguments:
    return lambda d: (d.normal(), d.weights(outputs, d.shape[1], *window), d.normal(outputs))


def factors(d: Draw) -> Sequence[Any]:
    return d.normal(), d.normal(*d.shape[:-2], d.columns, d.shape[-2] + 2)


def triangular_system(d: Draw) -> Sequence[Any]:
    return (d.normal(d.rows, d.rows) / d.rows + torch.eye(d.rows)).triu(), d.normal()


def scattered(d: Draw) -> Sequence[Any]:
    return d.normal(), d.integers(d.columns), d.normal()


def along_rows(function: Function, **options: Any) -> Function:
    return partial(function, dim=-1, **options)


def as_tuple(function: Function, **options: Any) -> Function:
    return lambda x: tuple(function(x, dim=-1, **options))


def resized(mode: str, scale: float = 1.5, **options: Any) -> Function:
    return lambda x: F.interpolate(x, [int(n * scale) for n in x.shape[2:]], mode=mode, **options)


def ctc_loss(x: Any, labels: Any) -> Any:
    steps, batch, _ = x.shape
    return F.ctc_loss(x.log_softmax(-1), labels, [steps] * batch, [labels.shape[1]] * batch, reduction="none")


def softmax(x: Any) -> Any:
    powers = (x - x.detach().amax(-1, keepdim=True)).exp()
    return powers / powers.sum(-1, keepdim=True)


def attention(q: Any, k: Any, v: Any, causal: bool = False) -> Any:
    scores = (q / math.sqrt(q.shape[-1])) @ k.mT
    if causal:
        scores = scores.masked_fill(torch.ones_like(scores, dtype=torch.bool).triu(1), -math.inf)
    return scores.softmax(-1) @ v


def fused_attention(backend: str, causal: bool = False) -> Function:
    def attend(q: Any, k: Any, v: Any) -> Any:
        backends = torch.nn.attention.SDPBackend
        with torch.nn.attention.sdpa_kernel(getattr(backends, backend) if q.is_cuda else backends.MATH):
            return F.scaled_dot_product_attention(q, k, v, is_causal=causal)

    return attend


# fmt: off
MILLIONS_OF_ELEMENTS = [
    Kernel("sum", torch.sum, shapes=((37, 131), (4096, 4096)), types=("fp16", "fp32"), backward=False,
           formula=lambda x: x.sum(0).sum()),
    Kernel("mean", partial(torch.mean, dim=0), shapes=MILLIONS, backward=False,
           formula=lambda x: x.mT.contiguous().mean(1)),
    Kernel("softmax", along_rows(F.softmax), shapes=MILLIONS, types=("fp16", "bf16"), backward=False, formula=softmax),
    Kernel("silu", F.silu, shapes=MILLIONS, backward=False, formula=lambda x: x * x.sigmoid()),
    Kernel("mm", torch.mm, factors, ((19, 67), (512, 8192)), ("fp16", "bf16"), backward=False,
           formula=lambda a, b: (a.float() @ b.float()).to(a.dtype)),
    Kernel("flash_attention", fused_attention("FLASH_ATTENTION", True), THREE, HEADS, ("fp16", "bf16"),
           formula=partial(attention, causal=True)),
    Kernel("efficient_attention", fused_attention("EFFICIENT_ATTENTION"), THREE, HEADS, ("bf16", "fp16"),
           formula=attention),
]

ELEMENTWISE = [
    *(Kernel(name, getattr(torch, name)) for name in
      ("exp", "exp2", "expm1", "sin", "cos", "atan", "sinh", "cosh", "asinh", "tanh", "sigmoid", "erf", "erfc")),
    *(Kernel(name, getattr(torch, name), POSITIVE) for name in ("log", "log2", "log1p", "sqrt", "rsqrt", "reciprocal")),
    *(Kernel(name, getattr(torch, name), between(-0.95, 0.95)) for name in ("asin", "atanh", "erfinv")),
    *(Kernel(name, getattr(torch, name), TWO) for name in ("mul", "atan2", "hypot", "logaddexp")),
    *(Kernel(name, getattr(torch.special, name), POSITIVE, COSTLY, FP32) for name in
      ("gammaln", "digamma", "erfcx", "i0e")),
    Kernel("log_ndtr", torch.special.log_ndtr, shapes=COSTLY, types=FP32),
    Kernel("tan", torch.tan, between(-1.4, 1.4)),
    Kernel("logit", torch.logit, between(0.05, 0.95)),
    Kernel("div", torch.div, lambda d: (d.normal(), d.uniform(0.5, 4))),
    Kernel("pow", torch.pow, between(0.5, 3, 2), COSTLY),
    Kernel("addcmul", partial(torch.addcmul, value=0.5), THREE),
    Kernel("lerp", torch.lerp, lambda d: (d.normal(), d.normal(), d.uniform(0, 1)), fixed=(2,)),
    Kernel("where", torch.where, lambda d: (d.normal() > 0, d.normal(), d.normal())),
    *(Kernel(name, getattr(F, name)) for name in
      ("relu", "leaky_relu", "elu", "gelu", "mish", "softplus", "logsigmoid", "hardswish")),
    Kernel("gelu_tanh", partial(F.gelu, approximate="tanh")),
    Kernel("glu", F.glu, shapes=((37, 134), (64, 1024))),
    Kernel("prelu", F.prelu, normal(1, 1)),
]

REDUCTIONS = [
    *(Kernel(name, along_rows(getattr(torch, name)), shapes=LONG_ROWS) for name in
      ("var", "std", "amax", "logsumexp", "log_softmax", "cumsum")),
    Kernel("vector_norm", along_rows(torch.linalg.vector_norm), shapes=LONG_ROWS),
    Kernel("prod", along_rows(torch.prod), between(0.9, 1.1), ((37, 31), (1024, 64))),
    Kernel("cumprod", along_rows(torch.cumprod), between(0.9, 1.1), ((37, 31), (1024, 64)), backward=False),
    Kernel("logcumsumexp", along_rows(torch.logcumsumexp), shapes=COSTLY, backward=False),
    Kernel("cummax", as_tuple(torch.cummax), backward=False),
    Kernel("argmax", along_rows(torch.argmax), shapes=LONG_ROWS, backward=False),
    Kernel("sort", as_tuple(torch.sort, stable=True), shapes=COSTLY),
    Kernel("topk", as_tuple(torch.topk, k=7), backward=False),
    Kernel("median", lambda x: x.median(-1).values, backward=False),
]

NORMS_AND_LOSSES = [
    Kernel("layer_norm", lambda x, w, b: F.layer_norm(x, w.shape, w, b), normal(1, 2)),
    Kernel("rms_norm", lambda x, w: F.rms_norm(x, w.shape, w, 1e-6), normal(1, 1)),
    Kernel("group_norm", lambda x, w, b: F.group_norm(x, 2, w, b), per_channel, IMAGES),
    Kernel("batch_norm", lambda x, w, b: F.batch_norm(x, None, None, w, b, training=True), per_channel, IMAGES),
    Kernel("cosine_similarity", F.cosine_similarity, TWO),
    Kernel("cross_entropy", F.cross_entropy, labelled, LONG_ROWS),
    Kernel("nll_loss", F.nll_loss, labelled),
    *(Kernel(name, getattr(F, name), TWO) for name in ("mse_loss", "smooth_l1_loss")),
    Kernel("binary_cross_entropy_with_logits", F.binary_cross_entropy_with_logits,
           lambda d: (d.normal(), d.uniform(0, 1)), fixed=(1,)),
    Kernel("kl_div", partial(F.kl_div, reduction="batchmean"),
           lambda d: (d.probabilities().log(), d.probabilities()), fixed=(1,)),
    Kernel("ctc_loss", ctc_loss, lambda d: (d.normal(), 1 + d.integers(d.columns - 1, d.shape[1], d.rows // 4)),
           ((23, 3, 11), (64, 8, 32)), FP32),
]

WINDOWS = [
    Kernel("max_pool2d", partial(F.max_pool2d, kernel_size=3, stride=2, padding=1), shapes=IMAGES),
    Kernel("avg_pool2d", partial(F.avg_pool2d, kernel_size=3, stride=2, padding=1), shapes=IMAGES),
    Kernel("avg_pool3d", partial(F.avg_pool3d, kernel_size=2), shapes=VOLUMES, types=FP32),
    Kernel("adaptive_avg_pool2d", partial(F.adaptive_avg_pool2d, output_size=(5, 7)), shapes=IMAGES),
    Kernel("conv1d", partial(F.conv1d, dilation=2), filters(8, 5), SIGNALS, BF16_IF_ODD),
    Kernel("conv2d", partial(F.conv2d, padding=1), filters(8, 3, 3), IMAGES, FP16_IF_ODD),
    Kernel("conv3d", F.conv3d, filters(4, 3, 3, 3), VOLUMES, BF16_IF_ODD),
    Kernel("depthwise_conv2d", lambda x, w: F.conv2d(x, w, groups=len(w)),
           lambda d: (d.normal(), d.weights(d.shape[1], 1, 3, 3)), IMAGES, FP16_IF_ODD),
    Kernel("conv_transpose2d", partial(F.conv_transpose2d, stride=2),
           lambda d: (d.normal(), d.weights(d.shape[1], 4, 3, 3)), IMAGES, BF16_IF_ODD),
    Kernel("upsample_nearest2d", resized("nearest", 2), shapes=IMAGES),
    Kernel("upsample_bilinear2d", resized("bilinear"), shapes=IMAGES),
    Kernel("upsample_bicubic2d", resized("bicubic", 0.75), shapes=IMAGES),
    Kernel("grid_sample", partial(F.grid_sample, align_corners=False),
           lambda d: (d.normal(), d.uniform(-1.1, 1.1, d.rows, *d.shape[2:], 2)), IMAGES, FP32, fixed=(1,)),
    Kernel("reflection_pad2d", partial(F.pad, pad=(2, 3, 1, 2), mode="reflect"), shapes=IMAGES),
]

LINEAR_ALGEBRA = [
    Kernel("linear", F.linear, filters(72), PRODUCTS, BF16_IF_ODD),
    Kernel("bmm", torch.bmm, factors, ((3, 19, 35), (8, 64, 128)), FP16_IF_ODD),
    Kernel("mv", torch.mv, normal(1, 1)),
    Kernel("dot", torch.dot, TWO, ((1031,), (65536,))),
    Kernel("cdist", partial(torch.cdist, compute_mode="donot_use_mm_for_euclid_dist"), TWO, ((19, 67), (64, 128)),
           FP32),
    Kernel("solve_triangular", partial(torch.linalg.solve_triangular, upper=True), triangular_system, PRODUCTS, FP32,
           fixed=(0,)),
    Kernel("rfft", lambda x: torch.view_as_real(torch.fft.rfft(x)), types=FP32),
    Kernel("fft2", lambda a, b: torch.view_as_real(torch.fft.fft2(torch.complex(a, b))), TWO, COSTLY, FP32),
]

INDEXING = [
    Kernel("gather", lambda x, i: x.gather(1, i), lambda d: (d.normal(), d.integers(d.columns))),
    Kernel("scatter_add", lambda x, i, y: x.scatter_add(1, i, y), scattered),
    Kernel("index_add", lambda x, i, y: x.index_add(0, i, y),
           lambda d: (d.normal(), d.integers(d.rows, d.rows), d.normal())),
    Kernel("embedding", lambda w, i: F.embedding(i, w), table_and_indices),
    Kernel("embedding_bag", lambda w, i: F.embedding_bag(i, w), lambda d: (d.normal(), d.integers(d.rows, d.rows, 5))),
]
# fmt: on


def on_cpu(function: Function) -> Function:
    def reference(*args: Any) -> Any:
        result, device = function(*(x.cpu() for x in args)), args[0].device
        return tuple(y.to(device) for y in result) if isinstance(result, tuple) else result.to(device)

    return reference


def pair(case: Case) -> tuple[Function, Function]:
    kernel = case.kernel
    return kernel.function, kernel.formula if kernel.formula and case.size == "large" else on_cpu(kernel.function)


CASES = cases("pytorch", MILLIONS_OF_ELEMENTS, MILLIONS, pair) + cases(
    "pytorch", WINDOWS + LINEAR_ALGEBRA + NORMS_AND_LOSSES + REDUCTIONS + INDEXING + ELEMENTWISE, MATRICES, pair
)
