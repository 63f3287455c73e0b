import pytest
from conftest import library

import twinproof as tp

torch = library("torch")
LARGE = (301, 1003)  # A device judges so many values in place.


def refusal(actual, expected, **bounds):
    with pytest.raises(AssertionError) as caught:
        tp.assert_agrees(actual, expected, **bounds)
    return str(caught.value)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_it_is_exact_by_default_and_each_bound_holds_to_the_step(device, dtype):
    expected = (torch.rand(LARGE) / 2 + 1).to(device, dtype)
    step = torch.finfo(dtype).eps
    tp.assert_agrees(expected.clone(), expected)
    actual = expected.clone()
    actual[-1, -1] += 2 * step
    assert "1 of 301903 differ, first at [300, 1002]" in refusal(actual, expected)
    for name, enough, too_little in (("ulp", 2, 1), ("abs", 2 * step, 1.999 * step), ("rel", 2 * step, step)):
        tp.assert_agrees(actual, expected, **{name: enough})
        tp.assert_agrees(actual.mT, expected.mT, **{name: enough})
        assert "[300, 1002]" in refusal(actual, expected, **{name: too_little})
    tp.assert_agrees(actual, expected, rms=step / 100)
    refusal(actual, expected, rms=step / 1000)


def test_nan_matches_only_itself_and_zeros_never_pass(device):
    expected = (torch.randn(LARGE) * 1e-3).to(device, torch.bfloat16)
    assert "no closer to the expected result than zeros" in refusal(torch.zeros_like(expected), expected, abs=1)
    actual = expected.clone()
    actual[7, 7] = torch.nan
    assert "[7, 7]" in refusal(actual, expected, abs=1)
    tp.assert_agrees(actual, actual.clone())
    assert "nothing but" in refusal(actual * torch.nan, expected * torch.nan)


def test_a_failure_has_the_diagnosis(device):
    expected = torch.randn(64, 100, device=device)
    actual = expected.clone()
    actual[:, 96:] = 0
    assert "never written" in refusal(actual, expected)
    assert "in result['b']" in refusal({"a": expected + 0, "b": actual}, {"b": expected, "a": expected})
    assert "the shape [64, 99]" in refusal(actual[:, 1:], expected)
    assert "nothing to compare" in refusal([None], [None])


def test_devices_frameworks_and_types_may_differ(device):
    expected = torch.randn(64, 100)
    tp.assert_agrees(expected.to(device, torch.bfloat16), expected.numpy(), ulp=1)
    tp.assert_agrees(expected.to(device).to(torch.float8_e4m3fn), expected, ulp=1)
    tp.assert_agrees((3, 0.5, "text"), [3, 0.5, "text"])
    z = torch.tensor([1 + 1e-9j, 1j, 2 - 1j], device=device)
    tp.assert_agrees(z + 1e-6j, z, rel=1e-5)


def test_what_cannot_be_compared_is_an_error(device):
    x = torch.randn(10, device=device)
    for actual, bounds, words in (
        (x, {}, "same memory"),
        (x + 0, {"abs": -1}, "from 0 up"),
        (x + 0, {"ulp": -1}, "ulp"),
    ):
        with pytest.raises(tp.Error, match=words):
            tp.assert_agrees(actual, x, **bounds)
    with pytest.raises(tp.Error, match="dense"):
        tp.assert_agrees(x.to_sparse(), x)


def test_it_comes_after_the_work_on_the_callers_stream(device):
    if device == "cpu":
        pytest.skip("the host has no streams")
    expected = torch.randn(LARGE, device=device)
    actual = torch.zeros_like(expected)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        actual.copy_(expected)
        tp.assert_agrees(actual, expected)
