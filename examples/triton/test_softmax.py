"""A Triton softmax with a planted bug. Run `pytest examples/triton` on a machine with a GPU."""

import pytest
import torch
import triton
import triton.language as tl

import twinproof as tp

# In Triton's interpreter, the kernel runs on the CPU.
DEVICE = "cpu" if triton.knobs.runtime.interpret else "cuda"


@triton.jit
def softmax_kernel(out, x, columns, PADDING: tl.constexpr, BLOCK: tl.constexpr):
    places = tl.program_id(0) * columns + tl.arange(0, BLOCK)
    inside = tl.arange(0, BLOCK) < columns
    row = tl.load(x + places, mask=inside, other=PADDING).to(tl.float32)
    powers = tl.where(inside, tl.exp(row - tl.max(row)), 0)
    tl.store(out + places, powers / tl.sum(powers), mask=inside)


def softmax(x, padding=-float("inf")):
    x = x.contiguous()
    out = torch.empty_like(x)
    rows, columns = x.shape
    softmax_kernel[(rows,)](out, x, columns, padding, triton.next_power_of_2(columns))
    return out


def softmax_with_a_bug(x):
    """The padding of zeros takes part in the maximum."""
    return softmax(x, padding=0.0)


def reference(x):
    return x.softmax(-1)


@pytest.mark.twinproof_device(DEVICE)
@pytest.mark.parametrize("columns", tp.sizes_around(64, 1024))
def test_softmax(columns):
    x = torch.randn(4, columns, device=DEVICE, dtype=torch.float16)
    tp.prove(softmax, reference, (x,))


@pytest.mark.twinproof_device(DEVICE)
def test_only_the_proof_finds_the_bug():
    x = torch.randn(4, 1000, device=DEVICE, dtype=torch.float16)
    torch.testing.assert_close(softmax_with_a_bug(x), reference(x))
    with pytest.raises(tp.Disproved, match="NaN") as caught:
        tp.prove(softmax_with_a_bug, reference, (x,))
    print(caught.value)


@pytest.mark.twinproof_device("cuda")
@pytest.mark.parametrize("columns", [256, 1024, 4096])
def test_speed(columns):
    """With --twinproof-out=DIR, DIR/report.html has a table and a chart of these."""
    print(tp.time(softmax, reference, (torch.randn(4096, columns, device="cuda", dtype=torch.float16),)))
