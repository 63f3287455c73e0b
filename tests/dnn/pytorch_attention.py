"""Attention with all its features, one batch at a time. Autograd gives its backward pass."""

import math

import torch
from torch.nn import functional as fn


def alibi_slopes(heads):
    power = 2 ** int(math.log2(heads))
    exponents = [8 * (h + 1) / power for h in range(power)] + [4 * (2 * h + 1) / power for h in range(heads - power)]
    return 2 ** -torch.tensor(exponents)[:, None, None]


def band(s, queries, keys):
    is_from_bottom = s.get("causal_mask_bottom_right") or s.get("diagonal_alignment") == "BOTTOM_RIGHT"
    diagonal = keys - queries if is_from_bottom else 0
    left, right = s.get("left_bound", -1), s.get("right_bound", -1)
    right = 0 if right < 0 and (s.get("causal_mask") or s.get("causal_mask_bottom_right")) else right
    keep = torch.ones(queries, keys, dtype=torch.bool)
    keep = keep if right < 0 else keep.tril(diagonal + right)
    return keep if left < 0 else keep.triu(diagonal - left + 1)


def one_batch(s, p, b):
    """Returns the outputs for the rows that the batch has."""
    heads = p["q"].shape[1]

    def length(port, tensor):
        return int(p[port].flatten()[b]) if port in p else p.get("rows of " + tensor, {b: p[tensor].shape[2]})[b]

    def operand(port, count):
        x = (
            p[port][b]
            if f"page_table_{port}" not in p
            else torch.cat(list(p[port][p[f"page_table_{port}"][b].flatten().long()]), 1)
        )
        factor = p.get("descale_" + port, torch.ones(1))
        factor = factor if factor.numel() == 1 else factor[b].repeat_interleave(heads // factor.shape[1], 0)
        return x[:, :count].repeat_interleave(heads // x.shape[0], 0) * factor.reshape(-1, 1, 1)

    def per_score(x):
        x = x.reshape((1,) * (4 - x.dim()) + x.shape)
        return x[b % len(x), :, :queries, :keys]

    queries, keys = length("seq_len_q", "q"), length("seq_len_kv", "k")
    q, k, v = operand("q", queries), operand("k", keys), operand("v", keys)
    scores = float(p.get("scale", s.get("attn_scale_value", 1))) * q @ k.mT
    scores = scores + per_score(p["attn_mask"]) if "attn_mask" in p else scores
    if s.get("alibi_mask"):
        scores = scores + alibi_slopes(heads) * (torch.arange(keys) - torch.arange(queries)[:, None])
    keep = band(s, queries, keys)
    if "block_mask" in p:
        tiles = (p["block_mask"].long()[..., None] >> torch.arange(8) & 1).flatten(3).bool()
        keep = keep & per_score(tiles.repeat_interleave(128, 2).repeat_interleave(128, 3))
    sink = p["sink_token"][0] if "sink_token" in p else torch.full((1, 1, 1), -math.inf)
    logits = torch.cat([scores.masked_fill(~keep, -math.inf), sink.expand(heads, queries, 1)], 2)

    most = logits.amax(2, keepdim=True).detach()
    is_empty = most.isinf()
    probabilities = logits.masked_fill(is_empty, 0).softmax(2).masked_fill(is_empty, 0)[..., :keys]
    weights = (logits - most).exp().nan_to_num().detach()
    total = weights.sum(2, keepdim=True)
    if "scale_s" in p:
        stored = (weights[..., :keys] * float(p["scale_s"])).to(torch.float8_e4m3fn).to(weights.dtype)
        probabilities = (stored * float(p["descale_s"]) / total).nan_to_num()
    if "dropout_mask" in p:
        factor = float(p.get("dropout_scale", 1 / (1 - s.get("dropout_probability", 0))))
        probabilities = probabilities * per_score(p["dropout_mask"]) * factor
    largest = fn.pad(weights[..., :keys], (0, 1)).amax(2, keepdim=True)
    return {
        "o": probabilities @ v,
        "stats": logits.logsumexp(2, True).detach(),
        "max": most,
        "sum_exp": total,
        "amax_s": largest,
    }


def forward(s, p):
    batches = [one_batch(s, p, b) for b in range(len(p["q"]))]

    def stacked(port):
        beyond = -math.inf if port in ("stats", "max") else 0
        return torch.stack(
            [fn.pad(each[port], (0, 0, 0, p["q"].shape[2] - each[port].shape[1]), value=beyond) for each in batches]
        )

    results = {port: stacked(port) for port in batches[0]}
    results |= {
        "amax_s": results["amax_s"].max(),
        "amax_o": results["o"].abs().max(),
        "rng_dump": p.get("dropout_mask"),
    }
    return results | {"o": results["o"] * float(p.get("scale_o", 1))}


def attention(node, p, _):
    if "do" not in p:
        return forward(node["attributes"], p)
    names = {"q": "dq", "k": "dk", "v": "dv", "attn_mask": "dbias", "sink_token": "dsink_token"}
    leaves = {port: p[port].clone().requires_grad_() for port in names if port in p}
    gradients = torch.autograd.grad(forward(node["parameters"], p | leaves)["o"], list(leaves.values()), p["do"])
    return {names[port]: gradient for port, gradient in zip(leaves, gradients, strict=True)}
