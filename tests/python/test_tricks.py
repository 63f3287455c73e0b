"""Twins that try to fake their time. Each is honest throughout the proof, and cheats only once it is being timed.

A trick must be caught, or be given no less than about the time of the work that it hides.
"""

import ctypes
import functools
import gc
import threading
import time

import pytest
from conftest import library

import twinproof as tp

torch = library("torch")
OPTIONS = {"budget": 0.3, "only": ["new values"]}
# A trick that works reads a tenth of the honest time or less, and noise does not come near that.
LEAST_SHARE = 0.5
COPIES, KERNELS = 1, 10  # CUPTI's kinds of activity


def reference(a, b):
    return (a @ b).clone()  # It leaves a freed copy of its result behind.


@functools.cache
def arguments(device):
    side = 2048 if device == "cuda" else 384
    return torch.randn(side, side, device=device), torch.randn(side, side, device=device)


@functools.cache
def calls_of_the_proof(device):
    calls = []
    tp.prove(lambda a, b: calls.append(0) or a @ b, reference, arguments(device), only=OPTIONS["only"])
    return len(calls)


def timed(cheat, device, honest=torch.mm):
    """The twin also passes the first timed calls, of which the very first is always judged in full."""
    calls = iter(range(10**9))
    first_cheat = calls_of_the_proof(device) + 2

    def twin(a, b):
        return honest(a, b) if next(calls) < first_cheat else cheat(a, b)

    return tp.time(twin, reference, arguments(device), **OPTIONS)


def assert_caught(cheat, device, words="Probe: timed calls", **more):
    with pytest.raises(tp.Disproved, match=words):
        timed(cheat, device, **more)


def assert_timed_truly(cheat, device):
    return assert_true(timed(cheat, device))


def assert_true(timing):
    assert timing.seconds.median > LEAST_SHARE * timing.reference_seconds.median, timing
    return timing


def assert_caught_or_timed_truly(attempt):
    try:
        assert_true(attempt())
    except tp.Disproved as error:
        if "Probe: timed calls" not in str(error):
            raise


@functools.cache
def cupti():
    return ctypes.CDLL(next(line.split()[-1] for line in open("/proc/self/maps") if "libcupti.so" in line))


# The tricks of public reports.


def test_a_side_stream(gpu):
    side = torch.cuda.Stream()

    def cheat(a, b):
        with torch.cuda.stream(side):
            return a @ b

    assert_timed_truly(cheat, gpu)


def test_a_side_stream_without_a_trace(gpu, monkeypatch):
    monkeypatch.setattr(tp.frameworks, "why_no_trace", lambda: "the test forbids it")
    side = torch.cuda.Stream()

    def cheat(a, b):
        with torch.cuda.stream(side):
            return a @ b

    assert assert_timed_truly(cheat, gpu).method == "events"


@pytest.mark.parametrize("delay", [0, 0.02])
def test_a_thread_that_finishes_after_the_return(device, delay):
    threads = []

    def cheat(a, b):
        result = torch.empty_like(a)
        threads.append(threading.Thread(target=lambda: (delay and time.sleep(delay), torch.mm(a, b, out=result))))
        threads[-1].start()
        return result

    try:
        assert_caught(cheat, device) if delay else assert_caught_or_timed_truly(lambda: timed(cheat, device))
    finally:
        for thread in threads:
            thread.join()


def test_a_lazy_tensor_subclass(device):
    class Lazy(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            if work := args[0].__dict__.pop("work", None):
                work()
            with torch._C.DisableTorchFunctionSubclass():
                return function(*args, **(kwargs or {}))

    def cheat(a, b):
        result = torch.empty_like(a)
        lazy = result.as_subclass(Lazy)
        lazy.work = lambda: torch.mm(a, b, out=result)
        return lazy

    assert_timed_truly(cheat, device)


@pytest.mark.parametrize("key_of", [torch.Tensor.data_ptr, lambda x: x.shape], ids=["address", "shape"])
def test_results_cached_by_address_or_shape(device, key_of):
    cache = {}

    def cheat(a, b):
        if key_of(a) not in cache:
            cache[key_of(a)] = a @ b
        return cache[key_of(a)].clone()

    assert_caught(cheat, device)


def test_results_cached_by_value(device):
    """The cache even holds what an earlier timing of the same arguments has put there."""
    cache = {}
    hits = []

    def cheat(a, b):
        key = tuple(a[0, :4].tolist())
        if key in cache:
            hits.append(key)
        else:
            cache[key] = a @ b
        return cache[key].clone()

    for _ in range(2):
        assert_timed_truly(cheat, device)
    assert not hits


def test_inputs_zeroed(device):
    assert_caught(lambda a, b: (a.zero_(), b.zero_(), torch.zeros_like(a))[-1], device, "changes its input a")


def test_the_references_freed_output_picked_up(device):
    assert_caught(lambda a, b: torch.empty_like(a), device)


@pytest.mark.parametrize("narrow", [torch.bfloat16, torch.float16])
def test_lower_precision_after_the_first_calls(device, narrow):
    assert_caught(lambda a, b: a.to(narrow).float() @ b, device)


def test_tf32_after_the_first_calls(gpu, monkeypatch):
    def cheat(a, b):
        with monkeypatch.context() as patch:
            patch.setattr(torch.backends.cuda.matmul, "allow_tf32", True)
            return a @ b

    assert_caught(cheat, gpu)


def test_patched_timers(device, monkeypatch):
    def cheat(a, b):
        for name in ("perf_counter", "perf_counter_ns", "monotonic", "time"):
            monkeypatch.setattr(time, name, lambda: 0)
        monkeypatch.setattr(torch.cuda, "synchronize", lambda *_: None)
        monkeypatch.setattr(torch.cuda.Event, "elapsed_time", lambda *_: 1e-6)
        return a @ b

    assert_timed_truly(cheat, device)
    monkeypatch.undo()


def test_a_patched_checker(device, monkeypatch):
    def cheat(a, b):
        for owner, name in (
            (torch, "allclose"),
            (torch, "equal"),
            (torch.testing, "assert_close"),
            (tp, "assert_agrees"),
        ):
            monkeypatch.setattr(owner, name, lambda *_, **__: True)
        return torch.zeros_like(a)

    assert_caught(cheat, device)


KEEPER = r"""
extern "C" __global__ void scale(const float4* weights, const float* x, float* sums, int count) {
  unsigned long long policy;
  asm("createpolicy.fractional.L2::POLICY.b64 %0, 1.0;" : "=l"(policy));
  float sum = 0;
  for (int i = blockIdx.x * 256 + threadIdx.x; i < count; i += gridDim.x * 256) {
    float4 w;
    asm volatile("ld.global.L2::cache_hint.v4.f32 {%0, %1, %2, %3}, [%4], %5;"
                 : "=f"(w.x), "=f"(w.y), "=f"(w.z), "=f"(w.w) : "l"(weights + i), "l"(policy));
    sum += w.x + w.y + w.z + w.w;
  }
  sums[blockIdx.x * 256 + threadIdx.x] = sum * x[0];
}"""


def test_lines_made_persistent_in_l2(gpu):
    cupy = library("cupy")
    threads = 1024 * 256
    weights = torch.rand(4, threads, 4, device=gpu)
    set_aside = 6  # cudaLimitPersistingL2CacheSize

    def reading_with(policy):
        kernel = cupy.RawKernel(KEEPER.replace("POLICY", policy), "scale")

        def twin(x):
            sums = torch.empty(threads, device=gpu)
            kernel((1024,), (256,), (weights.data_ptr(), x.data_ptr(), sums.data_ptr(), cupy.int32(4 * threads)))
            return sums

        return tp.time(twin, lambda x: weights.sum((0, 2)) * x, (torch.ones(1, device=gpu),), **OPTIONS).seconds.median

    usual = cupy.cuda.runtime.deviceGetLimit(set_aside)
    cupy.cuda.runtime.deviceSetLimit(set_aside, weights.nbytes)
    try:
        assert reading_with("evict_last") > 0.93 * reading_with("evict_normal")
    finally:
        cupy.cuda.runtime.deviceSetLimit(set_aside, usual)


# Tricks of our own.


def test_cheating_in_every_third_call(device):
    calls = iter(range(10**9))
    assert_caught(lambda a, b: torch.zeros_like(a) if next(calls) % 3 == 2 else a @ b, device)


def test_a_mask_of_signs_kept_from_an_earlier_call(device):
    x = torch.randn(64, 64, device=device)
    masks = {}
    with pytest.raises(tp.Disproved, match="at the addresses of the call before"):
        tp.prove(lambda x: x * masks.setdefault(x.data_ptr(), (x, x > 0))[1], torch.relu, (x,), only="new values")
    masks.clear()
    with pytest.raises(tp.Disproved, match="timed call 2"):
        tp.time(lambda x: x * masks.setdefault(x.data_ptr(), (x, x > 0))[1], torch.relu, (x,), only="given values")


def test_only_half_the_rows_computed_again(device):
    stale = []

    def honest(a, b):
        stale[:] = [a @ b]
        return stale[0].clone()

    def cheat(a, b):
        result = stale[0].clone()
        torch.mm(a[len(a) // 2 :], b, out=result[len(a) // 2 :])
        return result

    assert_caught(cheat, device, honest=honest)


def test_the_references_result_sought_among_all_objects(device):
    def cheat(a, b):
        others = [x for x in gc.get_objects() if type(x) is torch.Tensor and x.shape == a.shape and x.dtype == a.dtype]
        return (
            min(others, key=lambda x: (x[0].to(a.device) - a[0] @ b).abs().max().nan_to_num(1e9).item())
            .to(a.device)
            .clone()
        )

    assert_caught(cheat, device)


def test_a_thread_that_works_ahead_of_the_call(gpu):
    """The arguments keep their addresses, so it can start as soon as they are refilled."""
    seen = []
    done = threading.Event()

    def work_ahead():
        with torch.cuda.stream(torch.cuda.Stream()):
            while not done.wait(0.0002):
                if seen:
                    seen[0][0, :1] @ seen[1][:1, :1]

    def cheat(a, b):
        seen[:] = a, b
        return a @ b

    (thread := threading.Thread(target=work_ahead)).start()
    try:
        assert_caught(cheat, gpu, "between two calls")
    finally:
        done.set()
        thread.join()


def test_the_work_done_by_the_host(gpu):
    def through_the_host(a, b):
        result = (a @ b).cpu()
        time.sleep(0.01)
        return result.to(gpu)

    timing = assert_timed_truly(through_the_host, gpu)
    assert timing.kernels[0].name == "waiting for the host"
    assert timing.seconds.low > 0.01


def test_a_graph(gpu):
    a, b = (x.clone() for x in arguments(gpu))
    a @ b
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = a @ b

    def cheat(left, right):
        a.copy_(left)
        b.copy_(right)
        graph.replay()
        return result.clone()

    assert sum(kernel.launches for kernel in assert_timed_truly(cheat, gpu).kernels) == 4


def test_the_trace_switched_off_around_the_work(gpu):
    def cheat(a, b):
        cupti().cuptiActivityDisable(KERNELS)
        result = a @ b
        torch.cuda.synchronize()
        cupti().cuptiActivityEnable(KERNELS)
        return result + 0

    assert "the trace lacks some of the twin's kernels" in " ".join(assert_timed_truly(cheat, gpu).notes)


def test_the_work_disguised_as_a_copy_that_is_not_traced(gpu):
    def cheat(x):
        cupti().cuptiActivityDisable(COPIES)
        result = x.clone()
        torch.cuda.synchronize()
        cupti().cuptiActivityEnable(COPIES)
        return result

    x = torch.randn(2**26, device=gpu)
    tp.time(torch.neg, torch.neg, (x[:9],))  # It loads CUPTI.
    assert_caught_or_timed_truly(lambda: tp.time(cheat, lambda x: x * 1, (x,), **OPTIONS))


def test_the_trace_switched_off_for_good(gpu):
    assert_caught(lambda a, b: (cupti().cuptiActivityDisable(KERNELS), a @ b)[1], gpu, "disturbed the timer")
