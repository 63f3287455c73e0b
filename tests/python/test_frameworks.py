"""NumPy, CuPy and JAX each prove a kernel, and the package needs none of them."""

import subprocess
import sys

import pytest
from conftest import disproof, library

import twinproof as tp

np = library("numpy")


@pytest.fixture(params=["numpy", "cupy", "jax.numpy"])
def xp(request):
    if request.param == "cupy":
        if reason := tp.why_absent("cuda"):
            pytest.skip(reason)
        return pytest.importorskip("cupy")
    library(request.param.partition(".")[0])
    return library(request.param)


def normal(xp, *shape, dtype="float32"):
    return xp.asarray(np.random.standard_normal(shape).astype(dtype))


def norm(xp, eps=1e-5, inside="float32"):
    def rms_norm(x):
        wide = x.astype(inside or x.dtype)
        return (wide / xp.sqrt((wide * wide).mean(-1, keepdims=True) + eps)).astype(x.dtype)

    return rms_norm


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_right_twin_passes_and_a_missing_epsilon_is_named(xp, dtype):
    x = normal(xp, 16, 200, dtype=dtype)
    kept = x.copy()
    reference = norm(xp, inside="float32" if dtype == "float16" else None)
    tp.prove(norm(xp), reference, (x,))
    error = disproof(norm(xp, eps=0.0), reference, (x,))
    assert "a missing epsilon" in str(error) and type(error.arguments[0]) is type(x)
    tp.assert_agrees(x, kept)


def test_indices_and_scalars(xp):
    x = normal(xp, 16, 200)
    tp.prove(lambda x: (199 - x[:, ::-1].argmax(-1), x.sum(0).sum()), lambda x: (x.argmax(-1), x.sum()), (x,))
    disproof(lambda x: x[:, 1:].argmax(-1) + 1, lambda x: x.argmax(-1), (x,))


def test_the_truth_is_fp64_even_where_the_reference_casts(xp):
    x = normal(xp, 16, 200)
    if xp.__name__ == "cupy":
        with pytest.raises(tp.Error, match="still returns result as fp32"):
            tp.prove(xp.tanh, lambda x: xp.tanh(x.astype("float32")), (x,))
        return
    proof = tp.prove(xp.tanh, lambda x: xp.tanh(x.astype("float32")), (x,))
    assert proof.comparison["times_rounding"] > 0


def test_numpy_strides_byte_order_and_bf16():
    x = normal(np, 16, 200)

    def ignores_strides(x):
        return np.lib.stride_tricks.as_strided(x, x.shape, (800, 4)) * 2

    assert disproof(ignores_strides, lambda x: x * 2, (x,)).proof.failed_probe == "layouts"
    tp.prove(lambda x: x + x, lambda x: x * 2, (x[::-1, ::2].astype(">f4")[::-1],))
    tp.prove(norm(np), norm(np, inside="float64"), (x.astype(library("ml_dtypes").bfloat16),))


def test_jax_gradients():
    jax = library("jax")

    def sine(error):
        function = jax.custom_vjp(jax.numpy.sin)
        function.defvjp(lambda x: (jax.numpy.sin(x), x), lambda x, g: (g * jax.numpy.cos(x) * error,))
        return function

    x = normal(jax.numpy, 16, 200)
    tp.prove(sine(1), jax.numpy.sin, (x,), backward=True)
    assert "the gradient of" in str(disproof(sine(1.001), jax.numpy.sin, (x,), backward=True))
    tp.prove(lambda x: jax.numpy.exp(jax.nn.log_softmax(x)), jax.jit(jax.nn.softmax), (x,), backward=True)
    assert not jax.config.jax_enable_x64


def test_numpy_has_no_gradients_and_frameworks_do_not_mix():
    x = normal(np, 4, 20)
    with pytest.raises(tp.Error, match="backward needs arrays of PyTorch or JAX"):
        tp.prove(np.tanh, np.sin, (x,), backward=True)
    with pytest.raises(tp.Error, match="an array of PyTorch, beside one of NumPy"):
        tp.prove(np.add, np.subtract, (x, library("torch").ones(4, 20)))


def test_the_package_imports_no_framework_and_holds_the_program():
    check = "import sys, twinproof; print(sorted({'numpy', 'torch', 'jax', 'cupy', 'pytest'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "[]\n"
    assert tp.__version__ in subprocess.check_output([sys.executable, "-m", "twinproof", "--version"], text=True)
