"""The second corpus of right and wrong kernels, emulated in PyTorch. Its cases are model-labelled.

Its operations and faults are others than those of the first. Some probes were added for its cases.
"""

import math

import torch
from emulation import (
    BF16,
    F16,
    F32,
    LOG2_E,
    Corpus,
    adding_to_uncleared_output,
    aligned_down,
    approximate,
    as_packed,
    atomic_sum,
    fast_exp,
    formula,
    gauss,
    index,
    integers,
    lane_sum,
    listed,
    memory,
    misreading,
    needs_alignment,
    needs_contiguous,
    out_of_range,
    precision,
    racing,
    remembering,
    returning_workspace,
    right,
    rounded,
    running_sum,
    skipping_tail,
    tiled_product,
    tiles,
    truncated,
    uniform,
    using_as_scratch,
    with_unit_inner_stride,
)
from torch.nn import functional as nn

corpus = Corpus()
cases = corpus.cases


def batch_norm_reference(x, weight, bias, running_variance):
    mean, variance = torch.zeros_like(running_variance), running_variance.clone()
    return nn.batch_norm(x, mean, variance, weight, bias, training=True), mean, variance


@corpus.kernel(
    batch_norm_reference,
    [gauss(260, 40), gauss(40, std=0.3, mean=1), gauss(40), uniform(40, low=0.5, high=1.5)],
    column_sums=right(F32, F16, BF16),
    running_variance_biased=formula(F32),
    last_rows_not_in_statistics=index(BF16),
    eps_of_1e_3=out_of_range(BF16),
    inverse_deviation_in_fp16=precision(F32),
)
def batch_norm(v, x, weight, bias, running_variance):
    sample = (x[:256] if v.last_rows_not_in_statistics else x).T
    count = sample.shape[1]
    mean = lane_sum(sample, 16) / count
    squares = lane_sum((sample - mean[:, None]) ** 2, 16)
    inverse = approximate((squares / count + (1e-3 if v.eps_of_1e_3 else 1e-5)).rsqrt())
    inverse = rounded(inverse, F16) if v.inverse_deviation_in_fp16 else inverse
    variance = squares / (count if v.running_variance_biased else count - 1)
    return (x - mean) * inverse * weight + bias, 0.1 * mean, 0.9 * running_variance + 0.1 * variance


@corpus.kernel(
    lambda x: x.logsumexp(-1),
    [gauss(6, 8195)],
    merged_splits=right(F32, BF16),
    hardware_exp=right(F32),
    tail_filled_with_zero=index(F32),
    tail_filled_with_minus_1000=out_of_range(BF16),
    splits_saved_in_bf16=precision(F32),
    inner_stride_taken_as_one=memory(F32, wrap=misreading(0, with_unit_inner_stride)),
)
def logsumexp(v, x):
    fill = 0.0 if v.tail_filled_with_zero else -1000.0 if v.tail_filled_with_minus_1000 else -math.inf
    parts = tiles(x, 1025, fill)
    peaks = parts.amax(-1)
    splits = peaks + lane_sum((fast_exp if v.hardware_exp else torch.exp)(parts - peaks[..., None])).log()
    splits = rounded(splits, BF16) if v.splits_saved_in_bf16 else splits
    peak = splits.amax(-1)
    return peak + (splits - peak[:, None]).exp().sum(-1).log()


def gated_scan_reference(x, gates):
    states = [torch.zeros_like(x[0]).float()]
    for value, decay in zip(x.float(), gates.float().sigmoid(), strict=True):
        states.append(decay * states[-1] + value)
    return torch.stack(states[1:]).to(x.dtype)


@corpus.kernel(
    gated_scan_reference,
    [gauss(70, 48), gauss(70, 48, mean=4)],
    associative=right(F32, BF16),
    serial=right(F16),
    one_doubling_short=index(F16),
    state_in_working_type=precision(BF16),
    divides_by_cumulative_decay=out_of_range(F32),
)
def gated_scan(v, x, gates):
    decay = gates.sigmoid()
    if v.divides_by_cumulative_decay:
        return (x / decay.cumprod(0)).cumsum(0) * decay.cumprod(0)
    if v.serial or v.state_in_working_type:
        out = x.clone()
        for t in range(1, len(x)):
            out[t] = rounded(x[t].addcmul(decay[t], out[t - 1]), F32 if v.serial else v.dtype)
        return out
    for step in (1 << i for i in range((len(x) - 1).bit_length() - v.one_doubling_short)):
        x = x + decay * nn.pad(x[:-step], (0, 0, step, 0))
        decay = decay * nn.pad(decay[:-step], (0, 0, step, 0), value=1.0)
    return x


@corpus.kernel(
    lambda x, taps: nn.conv1d(nn.pad(x, (3, 0)), taps[:, None], groups=len(taps)),
    [gauss(3, 11, 131), gauss(11, 4, std=0.5)],
    sliding_registers=right(F32, BF16),
    aligned_only=right(F16, wrap=needs_alignment),
    history_leaks_between_sequences=index(BF16),
    history_lost_at_tile_edge=index(F16),
    taps_staged_in_bf16=precision(F16),
    ragged_end_not_stored=memory(BF16, wrap=skipping_tail(8)),
)
def causal_conv(v, x, taps):
    padded = nn.pad(x, (3, 0))
    if v.history_leaks_between_sequences:
        padded[1:, :, :3] = x[:-1, :, -3:]
    if v.taps_staged_in_bf16:
        taps = rounded(taps, BF16)
    terms = padded.unfold(-1, 4, 1) * taps[:, None]
    if v.history_lost_at_tile_edge:
        terms[:, :, 128, 0] = 0
    return running_sum(terms.unbind(-1)[::-1])


def average_pool_gradient_reference(dy):
    x = dy.new_zeros(*dy.shape[:2], 19, 19).requires_grad_()
    with torch.enable_grad():
        return torch.autograd.grad(nn.avg_pool2d(x, 3, 2, 1, count_include_pad=False), x, dy)[0]


@corpus.kernel(
    average_pool_gradient_reference,
    [gauss(2, 6, 10, 10)],
    scatters=right(F32, BF16),
    times_reciprocal=right(F16),
    padding_in_divisor=formula(BF16),
    overlaps_overwritten=index(F16),
    ninth_as_0_111=precision(F32),
)
def average_pool_gradient(v, dy):
    side = dy.new_full((10,), 3.0)
    if not v.padding_in_divisor:
        side[0] = side[-1] = 2
    area = side[:, None] * side
    share = dy * (1 / area) if v.times_reciprocal else dy / area
    share = torch.where(area == 9, dy * 0.111, share) if v.ninth_as_0_111 else share
    dx = dy.new_zeros(*dy.shape[:2], 21, 21)
    for row in range(3):
        for column in range(3):
            target = dx[..., row : row + 19 : 2, column : column + 19 : 2]
            target.copy_(share if v.overlaps_overwritten else target + share)
    return dx[..., 1:-1, 1:-1]


def unpacked(codes):
    return torch.stack((codes & 15, codes >> 4), -1).flatten(1).to(torch.int8) - 8


@corpus.kernel(
    lambda x, codes, scales: x @ (unpacked(codes).to(x.dtype) * scales.repeat_interleave(64, 1)).T,
    [gauss(6, 512), integers(40, 256, below=256, dtype=torch.uint8), uniform(40, 8, low=0.01, high=0.03)],
    dequantises_first=right(F16, BF16),
    scales_each_group_sum=right(F32, BF16),
    group_edge_off_by_one=index(BF16),
    lowest_code_clamped=formula(F16),
    scales_in_fp8=precision(BF16),
    scales_packed_once=memory(BF16, wrap=remembering(2)),
)
def int4_linear(v, x, codes, scales):
    levels = unpacked(codes).float().clamp(min=-7 if v.lowest_code_clamped else -8)
    if v.scales_each_group_sum:
        sums = tiles(x, 64).transpose(0, 1) @ tiles(levels, 64).permute(1, 2, 0)
        return running_sum((sums * scales.T[:, None]).unbind())
    scales = rounded(scales, torch.float8_e5m2) if v.scales_in_fp8 else scales
    group = ((torch.arange(x.shape[1], device=x.device) + int(v.group_edge_off_by_one)) // 64).clamp(max=7)
    return tiled_product(x, v.narrow(levels * scales[:, group]).T, 64)


@corpus.kernel(
    lambda x: ((((x.float() / 0.047).round() + 119).clamp(0, 255) - 119) * 0.047).to(x.dtype),
    [gauss(12, 1001)],
    times_inverse_scale=right(F32, F16, BF16),
    clamp_ignores_zero_point=out_of_range(F32),
    wraps_instead_of_saturating=out_of_range(BF16),
    rounds_down=formula(F16),
)
def fake_quantise(v, x):
    steps = x * (1 / 0.047)
    steps = steps.floor() if v.rounds_down else steps.round()
    if v.wraps_instead_of_saturating:
        return ((steps + 119) % 256 - 119) * 0.047
    return (steps.clamp(-128, 127) if v.clamp_ignores_zero_point else steps.clamp(-119, 136)) * 0.047


def distillation_reference(student, teacher):
    log_q, log_p = (nn.log_softmax(x.float() / 2, -1) for x in (student, teacher))
    return (4 * nn.kl_div(log_q, log_p, reduction="batchmean", log_target=True)).to(student.dtype)


@corpus.kernel(
    distillation_reference,
    [gauss(12, 1003, std=2), gauss(12, 1003, std=2)],
    row_sums_then_atomics=right(F32, BF16),
    hardware_exp=right(F16),
    arguments_swapped=formula(F32),
    zero_times_log_zero=out_of_range(F32),
    rare_classes_skipped=formula(F32),
    logits_scaled_in_place=memory(BF16, wrap=using_as_scratch(1, lambda x: x.mul_(0.5))),
)
def distillation_loss(v, student, teacher):
    exp = fast_exp if v.hardware_exp else torch.exp

    def log_probabilities(x):
        shifted = (x - x.amax(-1, keepdim=True)) * 0.5
        return shifted - lane_sum(exp(shifted)).log()[:, None]

    log_q, log_p = map(log_probabilities, (teacher, student) if v.arguments_swapped else (student, teacher))
    p = exp(log_p)
    terms = p * ((p.log() if v.zero_times_log_zero else log_p) - log_q)
    terms = terms * (p > 1e-4) if v.rare_classes_skipped else terms
    return atomic_sum(lane_sum(terms)) * (4 / len(student))


@corpus.kernel(
    lambda x: nn.normalize(x.float(), dim=-1, eps=1e-6).to(x.dtype),
    [gauss(20, 900)],
    hardware_rsqrt=right(F32, BF16),
    norm_rounded_first=right(BF16),
    eps_floors_the_square=out_of_range(F32),
    eps_added_to_the_norm=out_of_range(BF16),
    norm_in_working_type_overflows=out_of_range(F16),
    hands_out_its_workspace=memory(F16, wrap=returning_workspace),
)
def l2_normalise(v, x):
    square = lane_sum(x * x)[:, None]
    if v.norm_rounded_first or v.norm_in_working_type_overflows:
        norm = v.narrow(square.sqrt()) if v.norm_rounded_first else v.narrow(square).sqrt()
        return x / norm.clamp(min=1e-6)
    if v.eps_added_to_the_norm:
        return x / (square.sqrt() + 1e-6)
    return x * approximate(square.clamp(min=1e-6 if v.eps_floors_the_square else 1e-12).rsqrt())


@corpus.kernel(
    nn.mish,
    [gauss(7, 1300)],
    one_exponential=right(F32, F16),
    ratio_overflows=out_of_range(BF16),
    zero_below_minus_eight=out_of_range(F32),
    unaligned_start_ignored=memory(F32, wrap=misreading(0, aligned_down)),
)
def mish(v, x):
    e = approximate((x if v.ratio_overflows else x.clamp(max=20)).exp())
    n = e * (e + 2)
    return x * (n / (n + 2)) * (x > -8 if v.zero_below_minus_eight else 1)


@corpus.kernel(
    lambda x: nn.elu(x, 1.5),
    [gauss(5, 2001)],
    expm1=right(F32, BF16),
    alpha_on_the_exponent=formula(F16),
    exp_in_working_type=precision(F16),
    branches_blended_by_a_mask=out_of_range(F32),
)
def elu(v, x):
    below = 1.5 * (v.narrow(x.exp()) - 1 if v.exp_in_working_type else approximate(x.expm1()))
    below = (1.5 * x).expm1() if v.alpha_on_the_exponent else below
    return x * (x > 0) + below * (x <= 0) if v.branches_blended_by_a_mask else torch.where(x > 0, x, below)


CAP = 30.0


def capped_attention_reference(q, keys, values):
    scores = CAP * torch.tanh(q @ keys.mT / (CAP * math.sqrt(q.shape[-1])))
    return torch.softmax(scores.float(), -1).to(q.dtype) @ values


def capped_gradient_reference(q, keys, values, dy):
    with torch.enable_grad():
        leaves = tuple(x.detach().requires_grad_() for x in (q, keys, values))
        return torch.autograd.grad(capped_attention_reference(*leaves), leaves, dy)


@corpus.kernel(
    capped_attention_reference,
    [gauss(2, 40, 32), gauss(2, 75, 32), gauss(2, 75, 32)],
    normalises_last=right(F32, F16, BF16),
    cap_as_a_clamp=formula(F16),
    tanh_from_exp_overflows=out_of_range(BF16),
    padded_keys_attended=index(BF16),
    values_assumed_packed=memory(F16, wrap=misreading(2, as_packed)),
)
def capped_attention(v, q, keys, values):
    if v.padded_keys_attended:
        keys, values = nn.pad(keys, (0, 0, 0, 5)), nn.pad(values, (0, 0, 0, 5))
    z = tiled_product(q, keys.mT, 16) * (q.shape[-1] ** -0.5 / CAP)
    squashed = z.clamp(-1, 1) if v.cap_as_a_clamp else z.tanh()
    if v.tanh_from_exp_overflows:
        squashed = (2 * z).expm1() / ((2 * z).exp() + 1)
    scores = squashed * (CAP * LOG2_E)
    weights = approximate((scores - scores.amax(-1, keepdim=True)).exp2())
    return tiled_product(v.narrow(weights), values, 16) / lane_sum(weights, 4)[..., None]


@corpus.kernel(
    capped_gradient_reference,
    [gauss(1, 70, 32), gauss(1, 75, 32), gauss(1, 75, 32), gauss(1, 70, 32)],
    saved_logsumexp=right(F32, F16, BF16),
    cap_not_differentiated=formula(F16),
    slope_not_squared=formula(BF16),
    dv_misses_last_query=index(BF16),
    score_gradient_in_fp8=precision(BF16),
)
def capped_attention_gradient(v, q, keys, values, dy):
    scale = q.shape[-1] ** -0.5
    squashed = (q @ keys.mT * (scale / CAP)).tanh()
    weights = (CAP * squashed - (CAP * squashed).logsumexp(-1, keepdim=True)).exp()
    pull = dy @ values.mT
    slope = 1 if v.cap_not_differentiated else 1 - (squashed if v.slope_not_squared else squashed**2)
    ds = weights * (pull - (weights * pull).sum(-1, keepdim=True)) * slope
    ds = rounded(ds, torch.float8_e5m2 if v.score_gradient_in_fp8 else v.dtype)
    queries = q.shape[1] - v.dv_misses_last_query
    dv = tiled_product(v.narrow(weights[:, :queries]).mT, dy[:, :queries])
    return tiled_product(ds, keys) * scale, tiled_product(ds.mT, q) * scale, dv


@corpus.kernel(
    lambda x, up, down: x + nn.linear(nn.linear(x, up).relu().square(), down),
    [gauss(14, 64), gauss(264, 64, std=0.125), gauss(64, 264, std=0.06)],
    hidden_rounded_once=right(F16, BF16),
    split_over_hidden_units=right(F32),
    last_hidden_unit_lost=index(F16),
    activation_on_partial_sums=formula(BF16),
    hidden_through_fp16=out_of_range(BF16),
    stale_shared_tile=memory(BF16, wrap=racing(7)),
)
def mlp(v, x, up, down):
    z = tiled_product(x, up.T).relu()
    if v.activation_on_partial_sums:
        z = (x[:, :32] @ up.T[:32]).relu() + (x[:, 32:] @ up.T[32:]).relu()
    hidden = rounded(z * z, F16 if v.hidden_through_fp16 else v.dtype)
    if v.last_hidden_unit_lost:
        hidden[:, -1] = 0
    if v.split_over_hidden_units:
        return x + atomic_sum((tiles(hidden, 24).transpose(0, 1) @ tiles(down, 24).permute(1, 2, 0)).permute(1, 2, 0))
    return x + tiled_product(hidden, down.T)


def grouped_gemm_reference(x, experts, sizes):
    return torch.cat([rows @ weight for rows, weight in zip(x.split(sizes.tolist()), experts, strict=True)])


@corpus.kernel(
    grouped_gemm_reference,
    [gauss(45, 400), gauss(4, 400, 20, std=0.05), listed(17, 0, 27, 1)],
    tiled=right(F32, BF16),
    contiguous_only=right(F16, wrap=needs_contiguous),
    empty_group_shifts_experts=index(BF16),
    accumulates_in_working_type=precision(F16),
    store_truncates=precision(BF16),
    output_not_cleared=memory(F16, wrap=adding_to_uncleared_output),
)
def grouped_gemm(v, x, experts, sizes):
    groups = [rows for rows in x.split(sizes.tolist()) if len(rows) or not v.empty_group_shifts_experts]
    depth, accumulator = (8, v.dtype) if v.accumulates_in_working_type else (64, F32)
    out = torch.cat([tiled_product(rows, experts[i], depth, accumulator) for i, rows in enumerate(groups)])
    return truncated(out, v.dtype) if v.store_truncates else out


@corpus.kernel(
    lambda x: tuple(x.topk(8)),
    [gauss(16, 500)],
    best_of_each_tile=right(F32, F16),
    later_index_wins_ties=right(BF16),
    two_candidates_a_tile=index(F32),
    equal_values_share_an_index=out_of_range(F16),
    orders_by_raw_bits=out_of_range(F32),
)
def top_k(v, x):
    if v.later_index_wins_ties:
        chosen = x.shape[1] - 1 - x.flip(1).sort(dim=1, descending=True, stable=True).indices[:, :8]
    elif v.orders_by_raw_bits:
        chosen = x.view(torch.int32).topk(8).indices
    else:
        best, within = tiles(x, 64, -math.inf).topk(2 if v.two_candidates_a_tile else 8)
        places = within + 64 * torch.arange(best.shape[1], device=x.device)[:, None]
        chosen = places.flatten(1).gather(1, best.flatten(1).topk(8).indices)
    values = x.gather(1, chosen)
    if v.equal_values_share_an_index:
        chosen = (x[:, None] == values[..., None]).int().argmax(-1)
    return values, chosen


@corpus.kernel(
    lambda a, b: nn.mse_loss(a.float(), b.float()).to(a.dtype),
    [gauss(32001, std=1e-4), gauss(32001, std=1e-4)],
    grid_stride=right(F32, BF16),
    one_chain=right(F32),
    first_element_counted_twice=index(F32),
    squares_in_fp16=out_of_range(BF16),
    fixed_point_atomics=out_of_range(F32),
)
def tiny_mse(v, a, b):
    squares = rounded((a - b) ** 2, F16 if v.squares_in_fp16 else F32)
    if v.first_element_counted_twice:
        squares[0] *= 2
    if v.fixed_point_atomics:
        return (tiles(squares, 256).sum(-1) * 2**24).trunc().sum() / (2**24 * len(a))
    return lane_sum(squares, 1 if v.one_chain else 1024) * (1 / len(a))


@corpus.kernel(
    lambda a, b: (a[:, None] - b).square().sum(-1).sqrt(),
    [gauss(20, 48), gauss(30, 48)],
    differences=right(F32, BF16),
    last_feature_left_out=index(BF16),
    guard_under_the_root=out_of_range(F32),
)
def pairwise_distance(v, a, b):
    if v.last_feature_left_out:
        a, b = a[:, :-1], b[:, :-1]
    return approximate((lane_sum((a[:, None] - b) ** 2, 1) + (1e-6 if v.guard_under_the_root else 0)).sqrt())
