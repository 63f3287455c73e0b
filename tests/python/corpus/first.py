"""The first corpus of right and wrong kernels, emulated in PyTorch. Its cases are model-labelled.

A wrong kernel shows its fault on some legal call of the same shapes, which need not be the call that its case makes.
"""

import math

import torch
from emulation import (
    BF16,
    F16,
    F32,
    LN_2,
    LOG2_E,
    Corpus,
    adding_to_uncleared_output,
    aligned_down,
    approximate,
    as_packed,
    as_tf32,
    atomic_sum,
    fast_exp,
    formula,
    gauss,
    index,
    integers,
    keeping_accumulator,
    lane_sum,
    memory,
    misreading,
    needs_contiguous,
    out_of_range,
    precision,
    racing,
    remembering,
    right,
    rounded,
    running_sum,
    skipping_tail,
    tiled_product,
    tiles,
    truncated,
    uniform,
    using_as_scratch,
)
from torch.nn import functional as nn

corpus = Corpus()
cases = corpus.cases


def rope_reference(x, angles, positions):
    turn = angles[positions].repeat(1, 2)
    low, high = x.chunk(2, -1)
    return x * turn.cos() + torch.cat((-high, low), -1) * turn.sin()


@corpus.kernel(
    rope_reference,
    [gauss(4, 50, 64), uniform(96, 32, low=-3, high=3), integers(50, below=96)],
    fused=right(F32, BF16),
    tables_in_working_type=right(F16),
    contiguous_only=right(BF16, wrap=needs_contiguous),
    last_token_takes_previous_position=index(BF16),
    last_pair_not_rotated=index(F16),
    tables_in_fp16=precision(F32),
    heads_assumed_packed=memory(BF16, wrap=misreading(0, as_packed)),
)
def rope(v, x, angles, positions):
    if v.last_token_takes_previous_position:
        positions = torch.cat((positions[:-1], positions[-2:-1]))
    turn = angles[positions]
    if v.last_pair_not_rotated:
        turn[:, -1] = 0
    table_type = F16 if v.tables_in_fp16 else v.dtype if v.tables_in_working_type else F32
    cos, sin = rounded(turn.cos(), table_type), rounded(turn.sin(), table_type)
    low, high = x.chunk(2, -1)
    return torch.cat((low * cos - high * sin, high * cos + low * sin), -1)


@corpus.kernel(
    lambda x, weight, bias: nn.group_norm(x, 4, weight, bias, 1e-5),
    [gauss(3, 16, 150), gauss(16, std=0.2, mean=1), gauss(16, std=0.2)],
    centred_twice=right(F32, BF16),
    folded_into_scale_and_shift=right(F32, F16),
    bessel_correction=formula(F16),
    eps_as_a_floor=out_of_range(BF16),
    raw_moments=out_of_range(F32),
    mean_saved_in_bf16=precision(F16),
)
def group_norm(v, x, weight, bias):
    groups = x.view(len(x), 4, -1)
    count = groups.shape[-1]
    mean = lane_sum(groups, 64)[..., None] / count
    variance = lane_sum((groups - mean) ** 2, 64)[..., None] / (count - v.bessel_correction)
    if v.raw_moments:
        variance = (lane_sum(groups**2, 64)[..., None] / count - mean**2).clamp(min=0)
    if v.mean_saved_in_bf16:
        mean = rounded(mean, BF16)
    inverse = approximate(torch.rsqrt(variance.clamp(min=1e-5) if v.eps_as_a_floor else variance + 1e-5))
    mean, gain = mean.repeat_interleave(4, 1), inverse.repeat_interleave(4, 1) * weight[:, None]
    if v.folded_into_scale_and_shift:
        return x * gain + (bias[:, None] - mean * gain)
    return (x - mean) * gain + bias[:, None]


@corpus.kernel(
    lambda x: nn.log_softmax(x, -1),
    [gauss(2, 32001)],
    block_of_256=right(F32, BF16),
    exp2_and_log2=right(F32, F16),
    odd_column_left_out=index(F32),
    log_of_the_probability=out_of_range(F32),
    maximum_of_first_tile=out_of_range(BF16),
    sum_kept_in_fp16=precision(F32),
)
def log_softmax(v, x):
    shifted = x - (x[:, :128] if v.maximum_of_first_tile else x).amax(-1, keepdim=True)
    terms = fast_exp(shifted) if v.exp2_and_log2 else shifted.exp()
    total = lane_sum(terms[:, :-1] if v.odd_column_left_out else terms, 256)[:, None]
    if v.sum_kept_in_fp16:
        total = rounded(total, F16)
    if v.log_of_the_probability:
        return (terms / total).log()
    return shifted - (approximate(total.log2()) * LN_2 if v.exp2_and_log2 else total.log())


@corpus.kernel(
    lambda x: x.float().cumsum(-1).to(x.dtype),
    [gauss(8, 2051)],
    tiles_with_a_carry=right(F32, BF16),
    doubling_steps=right(F32, F16),
    last_tile_gets_no_carry=index(BF16),
    carry_in_working_type=precision(F16),
    store_truncates=precision(BF16),
    odd_tail_not_stored=memory(F32, wrap=skipping_tail(16)),
)
def cumsum(v, x):
    local = x[:, None].clone() if v.doubling_steps else tiles(x, 32)
    for step in (1 << i for i in range((local.shape[-1] - 1).bit_length())):
        local = local + nn.pad(local[..., :-step], (step, 0))
    carries = [torch.zeros_like(x[:, 0])]
    for total in local[:, :-1, -1].unbind(1):
        carries.append(rounded(carries[-1] + total, v.dtype if v.carry_in_working_type else F32))
    if v.last_tile_gets_no_carry:
        carries[-1] = carries[0]
    out = (local + torch.stack(carries, 1)[..., None]).flatten(1)[:, : x.shape[1]]
    return truncated(out, v.dtype) if v.store_truncates else out


@corpus.kernel(
    lambda x, weight, bias: nn.conv2d(x, weight, bias, padding=1),
    [gauss(1, 24, 11, 13), gauss(12, 24, 3, 3, std=0.1), gauss(12)],
    implicit_gemm=right(F32, F16),
    bias_added_after_rounding=right(BF16),
    halo_wraps_to_next_row=index(BF16),
    border_clamped=index(F16),
    accumulates_in_working_type=precision(BF16),
    filter_packed_once=memory(F16, wrap=remembering(1)),
)
def conv2d(v, x, weight, bias):
    padded = nn.pad(x, (1, 1, 1, 1), mode="replicate" if v.border_clamped else "constant")
    if v.halo_wraps_to_next_row:
        padded[..., 1:-2, -1] = x[..., 1:, 0]
    depth, accumulator = (3, v.dtype) if v.accumulates_in_working_type else (16, F32)
    out = tiled_product(weight.flatten(1), nn.unfold(padded, 3), depth, accumulator)
    out = (v.narrow(out) if v.bias_added_after_rounding else out) + bias[:, None]
    return out.unflatten(-1, x.shape[2:])


@corpus.kernel(
    lambda x: nn.max_pool2d(x, 3, 2, 1),
    [gauss(2, 4, 21, 21, mean=3)],
    rows_then_columns=right(F32, BF16),
    padded_with_zero=out_of_range(F16),
    starts_at_lowest_fp16=out_of_range(F32),
    address_rounded_down=memory(F16, wrap=misreading(0, aligned_down)),
)
def max_pool(v, x):
    padded = nn.pad(x, (1, 1, 1, 1), value=0.0 if v.padded_with_zero else -math.inf)
    out = padded.unfold(3, 3, 2).amax(-1).unfold(2, 3, 2).amax(-1)
    return out.clamp(min=-65504) if v.starts_at_lowest_fp16 else out


def embedding_bag_reference(table, ids):
    present = (ids != 0)[..., None]
    return ((table.float()[ids] * present).sum(1) / present.sum(1).clamp(min=1)).to(table.dtype)


@corpus.kernel(
    embedding_bag_reference,
    [gauss(120, 24), integers(16, 100, below=120)],
    atomics=right(F32, BF16),
    times_reciprocal=right(F16),
    padding_counted=formula(F16),
    sums_in_working_type=precision(BF16),
    output_not_cleared=memory(F32, wrap=adding_to_uncleared_output),
)
def embedding_bag(v, table, ids):
    present = (ids != 0).float()
    rows = table[ids] * present[..., None]
    total = running_sum(rows.unbind(1), v.dtype) if v.sums_in_working_type else atomic_sum(rows.mT)
    count = (torch.ones_like(present) if v.padding_counted else present).sum(1, keepdim=True).clamp(min=1)
    return total * approximate(1 / count) if v.times_reciprocal else total / count


def quantise_int8_reference(x):
    scale = x.float().abs().amax(-1, keepdim=True).clamp(min=1e-8) / 127
    return (x.float() / scale).round().to(torch.int8), scale.to(x.dtype)


@corpus.kernel(
    quantise_int8_reference,
    [gauss(24, 520)],
    divides=right(BF16),
    times_reciprocal=right(F32, F16),
    adds_half_and_casts=formula(F16),
    last_vector_not_in_maximum=index(BF16),
    maximum_ignores_negatives=formula(F32),
    quotient_in_bf16=precision(F32),
)
def quantise_int8(v, x):
    sizes = x if v.maximum_ignores_negatives else x.abs()
    peak = (sizes[:, :-8] if v.last_vector_not_in_maximum else sizes).amax(-1, keepdim=True).clamp(min=1e-8)
    steps = x * (127 / peak) if v.times_reciprocal else x / (peak / 127)
    steps = rounded(steps, BF16) if v.quotient_in_bf16 else steps
    steps = (steps + 0.5).trunc() if v.adds_half_and_casts else steps.round()
    return steps.clamp(-127, 127).to(torch.int8), peak / 127


RATE, BETA_1, BETA_2, DECAY, STEP = 1e-2, 0.9, 0.999, 0.1, 20


def adamw_reference(weight, gradient, mean, square):
    mean = BETA_1 * mean + (1 - BETA_1) * gradient
    square = BETA_2 * square.abs() + (1 - BETA_2) * gradient * gradient
    update = mean / (1 - BETA_1**STEP) / ((square / (1 - BETA_2**STEP)).sqrt() + 1e-8)
    return weight * (1 - RATE * DECAY) - RATE * update, mean, square


@corpus.kernel(
    adamw_reference,
    [gauss(5003), gauss(5003, std=0.1), gauss(5003, std=0.03), uniform(5003, low=1e-4, high=1e-2)],
    fused=right(F32, BF16),
    lerp_and_fast_division=right(F32),
    eps_under_the_root=formula(F32),
    eps_before_bias_correction=out_of_range(F32),
    step_off_by_one=formula(F32),
    decay_after_the_update=formula(F32),
    gradient_cleared=memory(F32, wrap=using_as_scratch(1, torch.Tensor.zero_)),
)
def adamw(v, weight, gradient, mean, square):
    mean = mean.lerp(gradient, 1 - BETA_1) if v.lerp_and_fast_division else mean * BETA_1 + gradient * (1 - BETA_1)
    square = square.abs() * BETA_2 + gradient * (1 - BETA_2) * gradient
    step = STEP + v.step_off_by_one
    correction = math.sqrt(1 - BETA_2**step)
    divisor = square.sqrt() / correction + (1e-8 / correction if v.eps_before_bias_correction else 1e-8)
    if v.eps_under_the_root:
        divisor = (square / correction**2 + 1e-8).sqrt()
    ratio = mean * approximate(1 / divisor) if v.lerp_and_fast_division else mean / divisor
    update, kept = ratio * (RATE / (1 - BETA_1**step)), 1 - RATE * DECAY
    return (weight - update) * kept if v.decay_after_the_update else weight * kept - update, mean, square


@corpus.kernel(
    lambda logits, labels: nn.binary_cross_entropy_with_logits(logits, labels.to(logits.dtype)),
    [gauss(4099, std=2), integers(4099, below=2)],
    block_sums=right(F32, BF16),
    one_atomic_an_element=right(F32),
    mean_over_padded_length=index(F16),
    last_element_left_out=index(F32),
    probability_clipped=out_of_range(F32),
    total_kept_between_calls=memory(F32, wrap=keeping_accumulator),
)
def bce_loss(v, logits, labels):
    against = torch.where(labels == 1, -logits, logits)
    losses = against.clamp(min=0) + (-against.abs()).exp().log1p()
    if v.probability_clipped:
        losses = -(-against).sigmoid().clamp(min=1e-7).log()
    losses = losses[:-1] if v.last_element_left_out else losses
    total = atomic_sum(losses) if v.one_atomic_an_element else lane_sum(losses, 128)
    return total / (tiles(logits, 32).numel() if v.mean_over_padded_length else len(logits))


@corpus.kernel(
    lambda a, b: nn.cosine_similarity(a.float(), b.float(), -1, 1e-8).to(a.dtype),
    [gauss(24, 770), gauss(24, 770)],
    three_sums=right(F32, F16),
    one_thread_a_row=right(F32),
    eps_on_the_product=out_of_range(F32),
    zero_rows_divide_by_zero=out_of_range(BF16),
    squares_in_working_type=out_of_range(F16),
)
def cosine_similarity(v, a, b):
    lanes = 1 if v.one_thread_a_row else 32
    left, other = (lane_sum(v.narrow(x * x) if v.squares_in_working_type else x * x, lanes).sqrt() for x in (a, b))
    dot = lane_sum(a * b, lanes)
    if v.eps_on_the_product:
        return dot / (left * other).clamp(min=1e-8)
    floor = 0.0 if v.zero_rows_divide_by_zero else 1e-8
    return dot / left.clamp(min=floor) / other.clamp(min=floor)


@corpus.kernel(
    nn.softplus,
    [gauss(9, 1001)],
    symmetric_form=right(F32, BF16),
    hardware_exp=right(F16),
    no_linear_branch=out_of_range(BF16),
    linear_from_five=out_of_range(F32),
    store_truncates=precision(F16),
)
def softplus(v, x):
    if v.no_linear_branch:
        return x.exp().log1p()
    out = x.clamp(min=0) + (fast_exp if v.hardware_exp else torch.exp)(-x.abs()).log1p()
    out = torch.where(x > 5, x, out) if v.linear_from_five else out
    return truncated(out, v.dtype) if v.store_truncates else out


WINDOW = 40


def distances(q):
    position = torch.arange(q.shape[-2], device=q.device)
    return position[:, None] - position


def window_attention_reference(q, keys, values):
    visible = (distances(q) >= 0) & (distances(q) < WINDOW)
    keys, values = keys.repeat_interleave(2, 0), values.repeat_interleave(2, 0)
    return nn.scaled_dot_product_attention(q[None], keys[None], values[None], visible)[0]


@corpus.kernel(
    window_attention_reference,
    [gauss(4, 72, 32), gauss(2, 72, 32), gauss(2, 72, 32)],
    online_base_two=right(F32, F16, BF16),
    sum_of_rounded_weights=right(BF16),
    window_one_too_wide=index(BF16),
    heads_grouped_by_remainder=index(F16),
    maximum_includes_hidden_keys=out_of_range(F16),
    weights_in_bf16=precision(F32),
)
def window_attention(v, q, keys, values):
    head = torch.arange(len(q), device=q.device)
    head = head % 2 if v.heads_grouped_by_remainder else head // 2
    raw = q @ keys[head].mT * (LOG2_E / math.sqrt(q.shape[-1]))
    scores = raw.masked_fill((distances(q) < 0) | (distances(q) >= WINDOW + v.window_one_too_wide), -math.inf)
    peak, mass, out = torch.full_like(q[..., :1], torch.finfo(F32).min), 0, 0
    for start in reversed(range(0, q.shape[1], 32)):
        tile = slice(start, start + 32)
        seen = (raw if v.maximum_includes_hidden_keys else scores)[..., tile]
        previous, peak = peak, torch.maximum(peak, seen.amax(-1, keepdim=True))
        weights, fade = approximate((scores[..., tile] - peak).exp2()), (previous - peak).exp2()
        narrow = rounded(weights, BF16 if v.weights_in_bf16 else v.dtype)
        mass = mass * fade + (narrow if v.sum_of_rounded_weights else weights).sum(-1, keepdim=True)
        out = out * fade + narrow @ values[head, tile]
    return out * (1 / mass)


@corpus.kernel(
    lambda x, weight, bias: nn.silu(nn.linear(x, weight, bias)),
    [gauss(18, 520), gauss(40, 520, std=0.05), gauss(40)],
    fused_epilogue=right(F32, BF16),
    rounded_before_activation=right(F16),
    bias_in_both_splits=formula(BF16),
    operands_in_tf32=precision(F32),
    tile_read_before_barrier=memory(F16, wrap=racing(4)),
)
def linear_silu(v, x, weight, bias):
    if v.operands_in_tf32:
        x, weight = as_tf32(x), as_tf32(weight)
    z = tiled_product(x, weight.T) + bias * (1 + v.bias_in_both_splits)
    z = v.narrow(z) if v.rounded_before_activation else z
    return z * approximate(1 / (1 + fast_exp(-z)))


@corpus.kernel(
    lambda x: x.argmax(-1),
    [gauss(48, 1027)],
    first_of_equals=right(F32),
    last_of_equals=right(BF16),
    tail_not_searched=index(F16),
    best_starts_at_zero=out_of_range(F32),
    compares_in_bf16=precision(F32),
)
def argmax(v, x):
    x = x[:, :960] if v.tail_not_searched else x
    x = x.clamp(min=0) if v.best_starts_at_zero else x
    x = rounded(x, BF16) if v.compares_in_bf16 else x
    return x.shape[1] - 1 - x.flip(1).argmax(1) if v.last_of_equals else x.argmax(1)


@corpus.kernel(
    lambda x: x.var(-1),
    [gauss(8, 8192)],
    two_passes=right(F32, BF16),
    merged_tiles=right(F32, F16),
    divides_by_n=formula(F32),
    spread_between_tiles_lost=formula(F16),
    raw_moments=out_of_range(F32),
)
def variance(v, x):
    count = x.shape[1]
    mean = lane_sum(x, 256)[:, None] / count
    if v.merged_tiles or v.spread_between_tiles_lost:
        parts = tiles(x, 128)
        means = parts.mean(-1)
        squares = ((parts - means[..., None]) ** 2).sum((1, 2))
        if v.merged_tiles:
            squares = squares + 128 * ((means - means.mean(1, keepdim=True)) ** 2).sum(1)
    elif v.raw_moments:
        squares = lane_sum(x * x, 256) - count * mean[:, 0] ** 2
    else:
        squares = lane_sum((x - mean) ** 2, 256)
    return squares / (count if v.divides_by_n else count - 1)
