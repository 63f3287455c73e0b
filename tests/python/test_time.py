"""`time` on honest twins. No test here asserts a speed; bench/kernel_timing.py measures those."""

import json
import threading
import time

import numpy as np
import pytest
from conftest import library

import twinproof as tp

torch = library("torch")
QUICK = {"budget": 0.2, "only": ["new values"]}


def softmax(x):
    return torch.softmax(x, -1)


def by_steps(x):
    e = (x - x.amax(-1, keepdim=True)).exp()
    return e / e.sum(-1, keepdim=True)


def test_a_timing_has_intervals_rates_and_its_proof(device):
    x = torch.randn(256, 512, device=device)
    before = x.clone()
    timing = tp.time(softmax, by_steps, (x,), budget=0.2)
    for interval in (timing.seconds, timing.reference_seconds, timing.speedup):
        assert 0 < interval.low <= interval.median <= interval.high
    assert timing.proof.passed
    assert timing.method == ("wall time" if device == "cpu" else "trace")
    assert timing.bytes_per_second == pytest.approx(2 * x.nbytes / timing.seconds.median)
    assert (timing.bandwidth_share is None) == (device == "cpu")
    assert timing.flops_per_second is None
    assert len(timing.samples) == len(timing.reference_samples) >= 6
    assert "speed-up" in str(timing)
    assert torch.equal(x, before)


def test_a_trace_names_each_kernel_and_leaves_out_the_host(gpu):
    def slow_to_launch(x):
        time.sleep(0.002)
        return softmax(x)

    timing = tp.time(slow_to_launch, by_steps, (torch.randn(8, 256, device=gpu),), **QUICK)
    assert ["softmax" in kernel.name.lower() for kernel in timing.kernels] == [True]
    assert sum(kernel.launches for kernel in timing.reference_kernels) == 5
    assert timing.seconds.median == pytest.approx(timing.kernels[0].seconds)
    assert timing.host_seconds >= 0.002
    assert any("with the host's part" in note for note in timing.notes)


@pytest.mark.parametrize(
    "work",
    [
        lambda x: x.clone(),
        lambda x: torch.zeros_like(x).add_(x),
        lambda x: x[:, :100].contiguous(),
        lambda x: x.cpu().to(x.device),
        lambda x: x.sum(),
        lambda x: x.sort().values,
        lambda x: x * x.amax().item(),
        lambda x: torch.conv2d(x.view(1, 16, 256, 256), x[:16, :144].reshape(16, 16, 3, 3)),
        lambda x: torch.fft.rfft(x),
    ],
)
def test_no_honest_work_is_missing_from_the_trace(gpu, work):
    timing = tp.time(work, work, (torch.randn(1024, 1024, device=gpu),), budget=0)
    assert not any("trace" in note or "returned" in note for note in timing.notes), timing


def test_a_profiler_can_run_before_and_after(gpu):
    """torch.profiler leaves CUPTI counting processor cycles instead of nanoseconds."""
    x = torch.randn(4096, 4096, device=gpu, dtype=torch.bfloat16)

    def profiled_seconds():
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            for _ in range(5):
                x @ x
            torch.cuda.synchronize()
        return max(event.device_time for event in profile.key_averages() if event.count == 5) / 1e6

    x @ x
    before = profiled_seconds()
    timing = tp.time(torch.mm, torch.mm, (x, x))
    assert timing.method == "trace"
    assert timing.seconds.median == pytest.approx(before, rel=0.25)
    assert profiled_seconds() == pytest.approx(before, rel=0.25)


def test_inside_a_profiler_events_are_used_and_said(gpu):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]):
        timing = tp.time(softmax, by_steps, (torch.randn(64, 64, device=gpu),), **QUICK)
    assert timing.method == "events"
    assert any("torch.profiler is running" in note for note in timing.notes)
    assert timing.kernels == ()


def test_the_two_are_called_in_turn_on_values_that_never_repeat(device):
    calls = []

    def noting(name):
        def function(x):
            calls.append((name, x.dtype, x.flatten()[:8].tolist()))
            return x * 3

        return function

    x = torch.randn(1000, device=device)
    counts = [len(tp.time(noting("twin"), noting("reference"), (x,), **QUICK).samples) for _ in range(2)]
    last = calls[-2 * counts[1] :]
    assert [name for name, _, _ in last] == ["twin", "reference"] * counts[1]
    assert [values for _, _, values in last[::2]] == [values for _, _, values in last[1::2]]
    of_the_twin = [values for name, _, values in calls if name == "twin"]
    assert all(of_the_twin.count(values) == 1 for _, _, values in last)


def test_a_function_may_be_timed_against_itself(device):
    timing = tp.time(softmax, softmax, (torch.randn(64, 64, device=device),), budget=0.1)
    assert timing.proof is None


def test_a_wrong_twin_is_not_timed(device):
    with pytest.raises(tp.Disproved, match="given values"):
        tp.time(lambda x: softmax(x) * 1.01, by_steps, (torch.randn(64, 64, device=device),))


def test_modules_keep_their_state_and_their_weights_count_as_bytes(device):
    def make():
        torch.manual_seed(1)
        return torch.nn.Sequential(torch.nn.Linear(256, 128), torch.nn.BatchNorm1d(128)).to(device)

    twin, reference = make(), make()
    x = torch.randn(32, 256, device=device)
    timing = tp.time(twin, reference, (x,), **QUICK)
    assert timing.bytes_per_second * timing.seconds.median > x.nbytes + 256 * 128 * 4
    assert not any("copy" in kernel.name for kernel in timing.kernels)
    for module in (twin, reference):
        assert all(torch.equal(value, make().state_dict()[name]) for name, value in module.state_dict().items())


def test_gradients_and_outputs_are_timed_too(device):
    x = torch.randn(64, 200, device=device)
    forward, both = (tp.time(softmax, by_steps, (x,), backward=backward, **QUICK) for backward in (False, True))
    moved = [timing.bytes_per_second * timing.seconds.median for timing in (forward, both)]
    assert moved == pytest.approx([2 * x.nbytes, 4 * x.nbytes])
    assert tp.time(lambda y, x: y.add_(x), lambda y, x: y.copy_(y + x), (x.clone(), x), mutates=[0], **QUICK).proof


def test_flops_give_a_share_of_the_measured_limit(device):
    a = torch.randn(256, 256, device=device)
    timing = tp.time(torch.mm, torch.matmul, (a, a.clone()), flops=2 * 256**3, cache="warm", **QUICK)
    assert timing.flops_per_second == pytest.approx(2 * 256**3 / timing.seconds.median)
    assert timing.arithmetic_share > 0
    assert "warm caches" in str(timing)


def test_a_time_that_the_given_bytes_do_not_allow_is_refused(device):
    with pytest.raises(tp.Disproved, match=r"cannot move its 1\.00 PB"):
        tp.time(softmax, by_steps, (torch.randn(64, 64, device=device),), bytes=1e15, **QUICK)


def test_a_twin_need_not_read_what_its_result_does_not_depend_on(device):
    table = torch.randn(1 << (18 if device == "cuda" else 15), 256, device=device)
    rows = torch.arange(0, 64, 8, device=device)
    timing = tp.time(lambda t, i: t[i] * 2, lambda t, i: (t * 2)[i], (table, rows), only="given values", budget=0)
    assert timing.proof.passed


def test_a_view_gives_the_device_nothing_to_time(gpu):
    with pytest.raises(tp.Error, match="gives the device no work"):
        tp.time(lambda x: x.t(), lambda x: x.t().contiguous(), (torch.randn(4096, 4096, device=gpu),), **QUICK)


def test_arguments_that_cannot_change_are_noted():
    timing = tp.time(np.sort, sorted_copy, (np.arange(100)[::-1].copy(),), budget=0.1)
    assert any("a cached result would not be noticed" in note for note in timing.notes)


def test_new_args_renew_integers_and_values_that_have_a_structure(device):
    def positive_definite():
        a = torch.randn(40, 40, device=device)
        return (a @ a.T + 0.1 * torch.eye(40, device=device),)

    pair = (lambda a: torch.linalg.cholesky(a).clone(), torch.linalg.cholesky)
    with pytest.raises(tp.Error, match="give `new_args`"):
        tp.time(*pair, positive_definite(), **QUICK)
    assert tp.time(*pair, positive_definite(), new_args=positive_definite, **QUICK).proof.passed
    with pytest.raises(tp.Error, match="only the arrays' values differ"):
        tp.time(*pair, positive_definite(), new_args=lambda: torch.eye(3), **QUICK)
    integers, cache = lambda: torch.randint(99, (50,), device=device), {}
    with pytest.raises(tp.Disproved, match="timed call 1"):
        tp.time(lambda x: cache.setdefault(0, x + 1).clone(), lambda x: x + 1, integers(), new_args=integers)


def test_a_result_may_have_another_shape_in_each_call(device):
    x = torch.randn(50, 50, device=device)
    assert tp.time(lambda x: x.masked_select(x > 0), lambda x: x[x > 0], (x,), budget=0.1).proof.passed


def sorted_copy(x):
    return x[np.argsort(x)]


def test_jax_is_timed_until_its_result_is_ready(device):
    jax = library("jax")
    if device == "cuda" and jax.default_backend() == "cpu":
        pytest.skip("this JAX has no CUDA")

    def slowly(x):
        time.sleep(0.005)
        return x

    def twin(x):
        return jax.pure_callback(slowly, x, x) * 2 if device == "cpu" else x + x

    x = jax.device_put(np.linspace(1, 2, 4096, dtype=np.float32), jax.devices("gpu" if device == "cuda" else "cpu")[0])
    timing = tp.time(jax.jit(twin), lambda x: x * 2, (x,), **QUICK)
    assert timing.seconds.low >= 0.005 if device == "cpu" else len(timing.kernels) == 1


def test_cupy_is_traced(gpu):
    cupy = library("cupy")
    timing = tp.time(lambda x: x + x, lambda x: x * 2, (cupy.linspace(1, 2, 4096, dtype="float32"),), **QUICK)
    assert [kernel.launches for kernel in timing.kernels] == [1]


def test_the_lock_is_held_throughout(device):
    refusals = []

    def try_the_lock():
        with pytest.raises(tp.Error, match="gave up") as caught, tp.lock(device, timeout=0):
            pass
        refusals.append(caught.value)

    def twin(x):
        if not refusals:
            (other := threading.Thread(target=try_the_lock)).start()
            other.join()
        return x * 2

    tp.time(twin, lambda x: x + x, (torch.randn(99, device=device),), **QUICK)
    assert refusals


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ({"cache": "hot"}, "cache is 'cold' or 'warm'"),
        ({"flops": -1}, "flops is a finite number"),
        ({"bytes": "many"}, "are numbers"),
        ({"interval": 2}, "interval is a share"),
        ({"budget": float("nan")}, "budget is a finite number"),
    ],
)
def test_bad_options_are_named(option, words):
    with pytest.raises(tp.Error, match=words):
        tp.time(softmax, by_steps, (torch.randn(4, 4),), **option)


def test_a_report_has_a_table_and_a_chart_for_each_sweep(tmp_path):
    timings = [tp.time(softmax, by_steps, (torch.randn(4, n),), budget=0, only="zeros") for n in (300, 10)]
    page = tp.report(tmp_path / "out", {"soft<max>": timings}).read_text()
    assert "Times of soft&lt;max&gt; on cpu" in page
    assert page.count("<polyline") == 2
    assert page.index("<td>fp32[4, 10]</td>") < page.index("<td>fp32[4, 300]</td>")
    steps = json.loads((tmp_path / "out/results.json").read_text())["entries"][0]["steps"]
    assert [step["name"] for step in steps] == ["proof 1", "time 1", "proof 2", "time 2"]
