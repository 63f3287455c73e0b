"""The interface of prove, with PyTorch."""

import dataclasses
import random

import pytest
from conftest import disproof, library

import twinproof as tp

torch = library("torch")
functional = torch.nn.functional


def normal(device, *shapes, dtype=torch.float32):
    return tuple(torch.randn(shape).to(device, dtype) for shape in shapes)


def softmax(x):
    return x.softmax(-1)


def softmax_by_hand(x):
    powers = (x.float() - x.float().amax(-1, keepdim=True)).exp()
    return (powers / powers.sum(-1, keepdim=True)).to(x.dtype)


def cut_to_tf32(x):
    return (x.contiguous().view(torch.int32) & -(1 << 13)).view(torch.float32)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_right_twin_passes_every_probe(device, dtype):
    proof = tp.prove(softmax_by_hand, softmax, normal(device, (8, 300), dtype=dtype))
    assert proof.passed and str(proof).startswith("Proved") and proof.notes == ()
    assert {"given values", "new values", "large values", "repeats", "guards", "layouts"} <= set(proof.probes)
    assert proof.comparison["passed"] and 0 < proof.comparison["times_rounding"] < 1


def test_fp64_kernels_are_held_to_fp64(device):
    x = normal(device, (8, 300), dtype=torch.float64)
    tp.prove(lambda x: x.flip(-1).sum(-1), lambda x: x.sum(-1), x)
    disproof(lambda x: x.float().sum(-1).double(), lambda x: x.sum(-1), x)


def test_a_failure_names_its_probe_and_can_be_replayed(device):
    def twin(x):
        return x.exp() / x.exp().sum(-1, keepdim=True)

    x = normal(device, (8, 300))
    error = disproof(twin, softmax, x, seed=7)
    assert isinstance(error, AssertionError)
    assert (error.proof.failed_probe, error.proof.causes) == ("large values", ("overflow",))
    assert 'seed=7, only=["large values"]' in str(error)
    again = disproof(twin, softmax, x, seed=7, only=["large values"])
    assert str(again) == str(error) and again.proof.probes == ("given values", "large values")
    assert twin(*error.arguments, **error.keywords).isnan().any()
    proof = tp.prove(twin, softmax, x, without=["large values", "offsets"])
    assert "left out on request: large values, offsets" in proof.notes


def test_the_arguments_and_the_random_state_stay(device):
    x, y = normal(device, (8, 30), (8, 30))
    kept = x.clone()
    states = torch.get_rng_state(), random.getstate(), torch.cuda.get_rng_state() if device == "cuda" else None

    def twin(x, y):
        torch.rand(3, device=device), torch.rand(3), random.random()
        return x.add_(y)

    assert "changes its input x" in str(disproof(twin, lambda x, y: x + y, (x, y)))
    assert torch.equal(x, kept) and torch.equal(torch.get_rng_state(), states[0]) and random.getstate() == states[1]
    assert device == "cpu" or torch.equal(torch.cuda.get_rng_state(), states[2])
    assert torch.get_default_dtype() == torch.float32


def test_the_truth_is_fp64_even_where_the_reference_casts(device):
    seen = set()
    table = torch.randn(300, device=device)

    def reference(x):
        values = [x.float(), x.to(torch.float32), x.new_zeros(1, dtype=torch.float32), torch.ones(1), table * 2]
        if x.dtype == torch.float64:
            seen.update(value.dtype for value in values)
        return (x.float() * table).to(torch.bfloat16)

    tp.prove(lambda x: (x * table).bfloat16(), reference, normal(device, (8, 300), dtype=torch.bfloat16))
    assert seen == {torch.float64}


def test_a_cast_to_a_coarser_type_is_part_of_the_meaning(device):
    x = normal(device, (8, 300))
    tp.prove(lambda x: 2 * x.bfloat16().float(), lambda x: x.bfloat16().float() * 2, x)
    disproof(lambda x: 2 * x, lambda x: x.bfloat16().float() * 2, x)


def test_a_reference_that_will_not_run_in_fp64_needs_a_truth(device):
    def reference(x):
        assert x.element_size() == 4, "fp32 only"
        return softmax(x)

    x = normal(device, (8, 300))
    with pytest.raises(tp.Error, match="does not run in fp64.*fp32 only.*truth"):
        tp.prove(softmax_by_hand, reference, x)
    tp.prove(softmax_by_hand, reference, x, truth=softmax)


def test_precision_and_also_right_admit_tf32_and_nothing_coarser(device):
    def tf32(a, b):
        return cut_to_tf32(a) @ cut_to_tf32(b)

    def bf16(a, b):
        return a.bfloat16().float() @ b.bfloat16().float()

    ab = normal(device, (40, 300), (300, 50))
    error = disproof(tf32, torch.matmul, ab)
    assert error.proof.causes == ("narrow-inputs",) and 'precision="tf32"' in str(error)
    tp.prove(tf32, torch.matmul, ab, precision="tf32")
    tp.prove(tf32, torch.matmul, ab, also_right=[lambda a, b: tf32(b.mT, a.mT).mT])
    disproof(bf16, torch.matmul, ab, precision="tf32")
    tp.prove(bf16, torch.matmul, ab, precision=torch.bfloat16)


def test_outputs_among_the_arguments_are_judged(device):
    def reference(x, out):
        out.copy_(x * 3)

    def leaves_a_column(x, out):
        out[:, :-1] = x[:, :-1] * 3

    x, _ = arguments = (*normal(device, (8, 30)), torch.zeros(8, 30, device=device))
    tp.prove(lambda x, out: torch.mul(x, 3, out=out), reference, arguments, mutates=[1])
    assert str(disproof(leaves_a_column, reference, arguments, mutates=["out"])).startswith("Disproved: out is off")
    assert not arguments[1].any()
    with pytest.raises(tp.Error, match="the reference writes to out.*mutates"):
        tp.prove(leaves_a_column, reference, arguments)


def test_fixed_and_integer_arguments_never_change(device):
    x, mask = torch.randn(8, 30, device=device), (torch.rand(8, 30, device=device) < 0.5).float()
    index = torch.randint(30, (8, 4), device=device)

    def reference(x, weights, places):
        assert torch.equal(weights.float(), mask.to(weights.float().dtype)) and torch.equal(places, index)
        return (x * weights).gather(1, places)

    def twin(x, weights, places):
        return torch.where(weights > 0, x, 0).gather(1, places)

    assert tp.prove(twin, reference, (x, mask, index), fixed=[1]).notes == ()
    disproof(twin, lambda x, weights, places: (x * weights).gather(1, places), (x, mask, index))


def test_repeats_must_only_be_right_unless_they_must_be_the_same(device):
    def in_any_order(x):
        return x[:, torch.randperm(x.shape[1])].sum(-1)

    x = normal(device, (8, 300))
    tp.prove(in_any_order, lambda x: x.sum(-1), x)
    assert "not deterministic" in str(disproof(in_any_order, lambda x: x.sum(-1), x, deterministic=True))


def test_a_twin_may_refuse_a_layout_but_not_its_own_arguments(device):
    def picky(x):
        if not x.is_contiguous():
            raise ValueError("contiguous only")
        return softmax_by_hand(x)

    (x,) = normal(device, (8, 300))
    assert "the twin refuses x column-major" in tp.prove(picky, softmax, (x,)).notes[0]
    error = disproof(picky, softmax, (x.mT,))
    assert "raises ValueError: contiguous only" in str(error) and isinstance(error.__cause__, ValueError)


def test_nests_keywords_and_plain_values(device):
    @dataclasses.dataclass
    class Pair:
        total: object
        label: object

    def reference(rows, options, *, scale):
        return {
            "pair": Pair(rows[0] + rows[1] * scale, "sum"),
            "count": options["count"],
            "mean": rows[0].mean().item(),
        }

    def changed(**items):
        return lambda *args, **kwargs: dict(reversed(reference(*args, **kwargs).items())) | items

    args, kwargs = (list(normal(device, (8, 30), (8, 30))), {"count": 3}), {"scale": 0.3}
    tp.prove(changed(), reference, args, kwargs)
    assert "result['count']" in str(disproof(changed(count=4), reference, args, kwargs))
    assert "result['mean']" in str(disproof(changed(mean=0.25), reference, args, kwargs))
    assert "instead of" in str(disproof(changed(pair=None), reference, args, kwargs))
    with pytest.raises(tp.Error, match="of the type object"):
        tp.prove(changed(pair=object()), reference, args, kwargs)


@pytest.mark.parametrize(
    ("twin", "words"),
    [(lambda x: softmax(x)[:, 1:], "the shape [8, 29]"), (lambda x: softmax(x).double(), "as fp64, instead of fp32")],
)
def test_a_result_of_another_form_fails(device, twin, words):
    assert words in str(disproof(twin, softmax, normal(device, (8, 30))))


def test_one_tensor_passed_twice_a_broadcast_and_an_empty_one(device):
    def reference(a, b, row, nothing):
        return a * b + row, nothing + 1

    (x,) = normal(device, (8, 30))
    arguments = (x, x, x[0].expand(8, 30), x[:0])
    tp.prove(lambda a, b, row, nothing: (row.addcmul(a, b), nothing + 1), reference, arguments)
    disproof(lambda a, b, row, nothing: reference(a, a, row, nothing), reference, arguments)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float8_e5m2])
def test_a_twin_must_saturate_where_the_reference_does(device, dtype):
    largest = torch.finfo(dtype).max

    def reference(x):
        return (x * 9).clamp(-largest, largest).to(dtype)

    x = normal(device, (8, 300))
    tp.prove(lambda x: (x * 9).clamp(min=-largest).clamp(max=largest).to(dtype), reference, x)
    disproof(lambda x: (x * 9).to(dtype), reference, x)


def test_an_output_of_zeros_does_not_hide_that_it_is_added_to(device):
    arguments = (*normal(device, (8, 30)), torch.zeros(8, 30, device=device))
    disproof(lambda x, out: out.add_(x.exp()), lambda x, out: out.copy_(x.exp()), arguments, mutates=[1])


def test_a_twin_that_only_returns_the_references_buffer_fails(device):
    buffers = {}

    def reference(x):
        return torch.sin(x, out=buffers.setdefault(x.dtype, torch.empty_like(x)))

    (x,) = normal(device, (8, 300), dtype=torch.bfloat16)
    reference(x)
    assert disproof(lambda x: buffers[x.dtype], reference, (x,)).proof.failed_probe == "new values"


def test_a_gradient_may_take_either_side_of_a_kink(device):
    x = normal(device, (16, 64))
    tp.prove(lambda x: x.clamp(min=0), torch.relu, x, backward=True)
    tp.prove(torch.relu, lambda x: x.clamp(min=0), x, backward=True)
    tp.prove(lambda x: x.max(-1)[0], lambda x: x.amax(-1), x, backward=True)


@pytest.mark.parametrize("factor", [0.0135, 0.37, 0.9, 1.7, 2.3])
def test_one_value_that_is_rounded_twice_is_one_error_however_often_it_stands(device, factor):
    def reference(x, scale):
        return (x.float().sign() * scale.float() * factor).half()

    arguments = normal(device, (40, 130), (), dtype=torch.float16)
    tp.prove(lambda x, scale: x.sign() * factor * scale, reference, arguments)


def test_weights_are_paired_by_identity_name_or_value(device):
    linear = torch.nn.Linear(30, 30).to(device)
    bias, weight = (p.detach().clone().requires_grad_() for p in (linear.bias, linear.weight))
    transposed = weight.detach().T.contiguous().requires_grad_()
    x = normal(device, (8, 30))
    for reference in (linear, lambda x: linear(x)):
        tp.prove(lambda x: x @ weight.T + bias, reference, x, backward=True)
        assert "the gradient of" in str(disproof(lambda x: x @ weight.T + bias.detach(), reference, x, backward=True))
        with pytest.raises(tp.Error, match="no weight with the name or values"):
            tp.prove(lambda x: x @ transposed + bias, reference, x, backward=True)
    assert linear.weight.dtype == torch.float32 and linear.weight.grad is None


def test_complex_numbers(device):
    z = torch.randn(4, 64, dtype=torch.complex64).to(device)
    tp.prove(lambda z: torch.fft.ifft(z.conj(), norm="forward").conj(), torch.fft.fft, (z,))
    disproof(lambda z: torch.fft.ifft(z, norm="forward"), torch.fft.fft, (z,))


def test_integers_beyond_a_doubles_digits_must_be_equal(device):
    keys = torch.randint(2**60, 2**62, (100,), device=device)
    tp.prove(lambda k: k ^ 0, lambda k: k + 0, (keys,))
    disproof(lambda k: k ^ 1, lambda k: k + 0, (keys,))


def test_a_mask_does_not_hide_the_errors_beside_it(device):
    hidden = torch.ones(64, 64, dtype=torch.bool, device=device).triu(1)
    for fill in (-1e9, -torch.inf):

        def reference(x, fill=fill):
            return (x * 1.1).masked_fill(hidden, fill)

        tp.prove(lambda x: reference(x), reference, normal(device, (64, 64)))
        disproof(lambda x: reference(x * 1.001), reference, normal(device, (64, 64)))
    disproof(lambda x: reference(x, -1e30), reference, normal(device, (64, 64)))


def test_nan_in_the_arguments_must_come_through(device):
    (x,) = normal(device, (8, 30))
    x[2, 3] = torch.nan
    assert "not finite" in tp.prove(lambda x: x.clamp(min=0), torch.relu, (x,)).notes[0]
    disproof(lambda x: torch.fmax(x, x.new_zeros(())), torch.relu, (x,))


def test_a_bias_of_zeros_does_not_hide_that_it_is_never_added(device):
    arguments = (*normal(device, (8, 30)), torch.zeros(30, device=device))
    assert disproof(lambda x, bias: x + 0, torch.add, arguments).proof.failed_probe == "new values"


@pytest.mark.parametrize(
    ("twin", "reference", "options", "words"),
    [
        (softmax, softmax, {}, "could not fail"),
        (torch.zeros_like, lambda x: x * 0, {}, "only zeros"),
        (torch.zeros_like, lambda x: x * torch.nan, {}, "nowhere finite"),
        (softmax, lambda x: None, {}, "returns no numbers"),
        (softmax, lambda x: x.nonsense, {}, "the reference raised AttributeError"),
        (torch.clone, lambda x: functional.dropout(x, 0.1), {}, "other results each time"),
        (softmax_by_hand, softmax, {"without": ["layout"]}, "did you mean 'layouts'"),
        (softmax_by_hand, softmax, {"precision": "int8"}, "precision is"),
        (softmax_by_hand, softmax, {"fixed": [1]}, "fixed names 1"),
        (softmax_by_hand, softmax, {"seed": -1}, "seed is"),
        (softmax_by_hand, softmax, {"also_right": [torch.sum]}, r"also_right\[0\]"),
        (softmax_by_hand, softmax, {"backward": True, "mutates": [0]}, "does not go with mutates"),
        (torch.sin, lambda x: torch.from_numpy(x.numpy().astype("f4")), {}, "run in fp64"),
        (softmax_by_hand, softmax, {"deterministic": True, "only": ["zeros"]}, "needs the probe"),
        (softmax_by_hand, None, {}, "NoneType is neither"),
    ],
)
def test_what_cannot_be_judged_is_an_error(twin, reference, options, words):
    with pytest.raises(tp.Error, match=words):
        tp.prove(twin, reference, normal("cpu", (8, 30)), **options)


def test_an_interrupt_is_no_verdict():
    def twin(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tp.prove(twin, softmax, normal("cpu", (8, 30)))


def test_gradients_are_judged_on_request(device):
    class Square(torch.autograd.Function):
        @staticmethod
        def forward(context, x, factor):
            context.x, context.factor = x, factor
            return x * x

        @staticmethod
        def backward(context, gradient):
            return gradient * context.x * context.factor, None

    def reference(q):
        return q.square()

    (x,) = normal(device, (8, 300))
    with torch.no_grad():
        tp.prove(lambda q: Square.apply(q, 2), reference, (x,), backward=True)
    tp.prove(lambda q: Square.apply(q, 2.01), reference, (x,))
    assert "dq (the gradient of q)" in str(disproof(lambda q: Square.apply(q, 2.01), reference, (x,), backward=True))
    assert x.grad is None and not x.requires_grad


def test_modules_keep_their_state_and_have_their_parameters_gradients_judged(device):
    class Frozen(torch.nn.BatchNorm1d):
        def forward(self, x):
            return functional.batch_norm(x, None, None, self.weight * 1, self.bias.detach(), True)

    reference, twin, frozen = (kind(30).to(device) for kind in (torch.nn.BatchNorm1d, torch.nn.BatchNorm1d, Frozen))
    x = normal(device, (64, 30))
    assert tp.prove(twin, reference, x, backward=True).notes == ()
    assert not reference.running_mean.any() and twin.num_batches_tracked == 0 and twin.weight.grad is None
    assert reference.weight.dtype == torch.float32
    assert "dbias" in str(disproof(frozen, reference, x, backward=True))


def test_running_statistics_and_parameters_as_initialised_hide_no_bug(device):
    class Unscaled(torch.nn.LayerNorm):
        def forward(self, x):
            return functional.layer_norm(x, (30,))

    x = normal(device, (64, 30))
    twin, reference = (torch.nn.BatchNorm1d(30, momentum=m).to(device) for m in (0.9, 0.1))
    assert "running_mean is off" in str(disproof(twin, reference, x))
    twin, reference = Unscaled(30).to(device), torch.nn.LayerNorm(30).to(device)
    assert "had random ones" in str(disproof(twin, reference, x))
    assert (twin.weight == 1).all() and not reference.bias.any()


def test_rounded_probabilities_pass_against_a_reference_that_never_rounds(device):
    def precise(q, k, v):
        return ((q.float() @ k.float().mT / 4).softmax(-1) @ v.float()).to(q.dtype)

    def fused(*qkv):
        return functional.scaled_dot_product_attention(*(x.contiguous().clone() for x in qkv))

    for size in (1, 0.05):
        qkv = [x * size for x in normal(device, *[(1, 2, 70, 16)] * 3, dtype=torch.bfloat16)]
        # cuDNN's attention misreads an incoming gradient whose strides differ from those of an earlier call.
        tp.prove(fused, precise, qkv, backward=True, without=["layouts"])


def small_machine(function, most_elements):
    def limited(*args):
        if args[0].dtype == torch.float64 and args[0].numel() > most_elements:
            raise torch.OutOfMemoryError("no room")
        return function(*args)

    return limited


def test_a_truth_that_does_not_fit_is_tiled_and_still_judges_every_value(device):
    def last_is_wrong(x):
        return softmax(x).index_put((torch.tensor(2), torch.tensor(6), torch.tensor(39)), x.new_ones(()))

    x = normal(device, (3, 7, 40))
    assert "tiles" in tp.prove(softmax_by_hand, small_machine(softmax, 200), x).notes[0]
    assert "Worst at [2, 6, 39]" in str(disproof(last_is_wrong, small_machine(softmax, 200), x))
    square = normal(device, (32, 32), (32, 32))
    assert "tiles" in tp.prove(torch.mm, small_machine(torch.matmul, 600), square).notes[0]


def test_rows_that_depend_on_each_other_are_not_tiled(device):
    with pytest.raises(tp.Error, match="cannot be cut into independent tiles"):
        tp.prove(lambda x: x.cumsum(0), small_machine(lambda x: x.cumsum(0), 200), normal(device, (64, 8)))


def test_a_compiled_twin_stays_compiled():
    calls = []

    def backend(graph, inputs):
        return lambda *args: calls.append(1) or graph(*args)

    twin = torch.compile(softmax_by_hand, backend=backend)
    proof = tp.prove(twin, softmax, normal("cpu", (8, 30)))
    assert f"{len(calls)} calls of the twin" in str(proof)


def test_sizes_around():
    assert tp.sizes_around(64, 1) == [1, 2, 63, 64, 65]
    with pytest.raises(tp.Error):
        tp.sizes_around(0)


def test_a_twin_may_err_as_the_reference_does_in_another_layout(device):
    """cuDNN takes TF32 for some convolutions only if they are channels-last."""

    def product(coarse):
        def function(a, b):
            is_coarse = a.dtype == torch.float32 and a.stride(0) == 1
            return (a.to(coarse).float() if is_coarse else a) @ b

        return function

    arguments = torch.randn(64, 48, device=device), torch.randn(48, 80, device=device)
    proof = tp.prove(product(torch.float16), product(torch.float16), arguments, only="layouts")
    assert "the reference itself errs more with a column-major, so the twin may too" in proof.notes
    for twin, reference in (
        (torch.float16, torch.float32),
        (torch.float8_e5m2, torch.float16),
        (torch.int8, torch.int8),
    ):
        assert disproof(product(twin), product(reference), arguments, only="layouts").proof.failed_probe == "layouts"
