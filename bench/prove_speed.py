#!/usr/bin/env python3
"""Time `assert_agrees` beside `torch.testing.assert_close`, and whole proofs of large kernels, on an NVIDIA GPU.

Each figure is the median of several calls after a first one, by the wall clock. Memory is the peak above what the
arguments take, by PyTorch's allocator and by the driver.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

import twinproof


def measure(name: str, work: Callable[[], object], calls: int) -> float:
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    allocated, free = torch.cuda.memory_allocated(), torch.cuda.mem_get_info()[0]
    seconds = []
    for _ in range(calls + 1):
        torch.cuda.synchronize()
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    median = statistics.median(seconds[1:])
    peak = torch.cuda.max_memory_allocated() - allocated
    torch.cuda.empty_cache()
    kept = free - torch.cuda.mem_get_info()[0]
    print(
        f"{name:52} {median * 1e3:9.3f} ms (first {seconds[0] * 1e3:.0f} ms), "
        f"{peak / 2**20:.0f} MiB at the peak, {kept / 2**20:.0f} MiB kept",
        flush=True,
    )
    return median


def comparisons() -> None:
    expected = torch.randn(2**28, device="cuda", dtype=torch.bfloat16)
    off_by_a_step = torch.where(torch.rand_like(expected) < 0.3, expected * (1 + 2**-7), expected)
    for name, actual, ours in (
        ("equal", expected.clone(), twinproof.assert_agrees),
        ("30% differing", off_by_a_step, partial(twinproof.assert_agrees, abs=1e-5, rel=1.6e-2)),
    ):
        own = measure(f"assert_agrees, 2^28 bf16, {name}", partial(ours, actual, expected), 20)
        peer = measure(f"assert_close, 2^28 bf16, {name}", partial(torch.testing.assert_close, actual, expected), 20)
        print(f"{'':52} {peer / own:9.1f} times as fast")


def softmax(x: Tensor) -> Tensor:
    powers = (x.float() - x.float().amax(-1, keepdim=True)).exp()
    return (powers / powers.sum(-1, keepdim=True)).to(x.dtype)


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    variance, mean = torch.var_mean(x.float(), -1, correction=0, keepdim=True)
    return ((x - mean) * (variance + 1e-5).rsqrt() * weight + bias).to(x.dtype)


def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    scores = q @ k.mT * q.shape[-1] ** -0.5
    hidden = torch.ones(scores.shape[-2:], dtype=torch.bool, device=q.device).triu(1)
    return scores.masked_fill(hidden, -torch.inf).softmax(-1) @ v


def fused_attention(*qkv: Tensor) -> Tensor:
    """The fused kernels fault on unaligned views, so they get aligned copies."""
    q, k, v = (x.clone(memory_format=torch.contiguous_format) for x in qkv)
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        return functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def proofs() -> None:
    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, device="cuda", dtype=torch.bfloat16)

    square, row, heads = (4096, 4096), (4096,), (2, 32, 2048, 128)
    cases: list[tuple[str, Callable[..., Tensor], Callable[..., Tensor], list[tuple[int, ...]], bool]] = [
        ("softmax, 4096x4096", partial(torch.softmax, dim=-1), softmax, [square], False),
        (
            "layer norm, 4096x4096",
            lambda x, w, b: functional.layer_norm(x, row, w, b),
            layer_norm,
            [square, row, row],
            False,
        ),
        ("matmul, 4096x4096", torch.matmul, lambda a, b: (a.float() @ b.float()).to(a.dtype), [square] * 2, False),
        ("attention, 2x32x2048x128", fused_attention, attention, [heads] * 3, False),
        ("attention with its gradients", fused_attention, attention, [heads] * 3, True),
    ]
    for name, twin, reference, shapes, backward in cases:
        arguments = [normal(*shape) for shape in shapes]
        try:
            measure(f"prove, bf16 {name}", partial(twinproof.prove, twin, reference, arguments, backward=backward), 1)
        except twinproof.Disproved as error:
            print(f"{name}: {error}", flush=True)


if __name__ == "__main__":
    print(torch.cuda.get_device_name())
    torch.manual_seed(0)
    comparisons()
    proofs()
