"""Gather, Rope, Softmax, the grouped matmul and block scaling, and the types that block scaling uses."""

import math

import torch
from torch.nn import functional as fn

TYPES = {"double": torch.float64, "float": torch.float32, "half": torch.float16, "uint8": torch.uint8}
TYPES |= {"int32": torch.int32, "int64": torch.int64, "fp8_e4m3": torch.float8_e4m3fn, "fp8_e5m2": torch.float8_e5m2}


def _rising(smallest, steps, largest):
    """Each binade has `steps` values, and the subnormals are as far apart as the first binade's."""
    values = [0.0]
    while values[-1] < largest:
        values.append(values[-1] + max(smallest, 2 ** math.floor(math.log2(max(values[-1], smallest))) / steps))
    return torch.tensor(values + [-value for value in values], dtype=torch.float64)


# Each code's value.
SMALL = {"fp4_e2m1": _rising(0.5, 2, 6), "fp6_e2m3": _rising(0.125, 8, 7.5), "fp6_e3m2": _rising(0.0625, 4, 28)}
SMALL["fp8_e8m0"] = torch.tensor([2.0 ** (code - 127) for code in range(255)] + [math.nan], dtype=torch.float64)


def decode(data, name):
    """Returns every element of a file, as doubles."""
    if name not in SMALL:
        return torch.frombuffer(bytearray(data), dtype=TYPES[name]).double()
    bits, stream = int(math.log2(len(SMALL[name]))), int.from_bytes(data, "little")
    return SMALL[name][[stream >> first & (1 << bits) - 1 for first in range(0, 8 * len(data) - bits + 1, bits)]]


def magnitudes(name):
    """Returns the finite values from 0 up of a type of at most 16 bits."""
    width = 0 if name in SMALL else TYPES[name].itemsize
    values = (
        SMALL[name] if name in SMALL else decode(b"".join(i.to_bytes(width, "little") for i in range(256**width)), name)
    )
    return values[values.isfinite()].abs().unique()


def nearest(x, name):
    values = magnitudes(name)
    distances = (x.abs()[..., None] - values).abs()
    are_nearest = distances == distances.amin(-1, keepdim=True)
    return values[(are_nearest * (2 - torch.arange(len(values)) % 2)).argmax(-1)].copysign(x)


def rounded_up(x, name):
    if name != "float":
        return magnitudes(name)[torch.searchsorted(magnitudes(name), x.contiguous())]
    return torch.where(x.float() < x, x.float().nextafter(torch.tensor(math.inf).float()), x.float()).double()


def quantize(node, p, _):
    x, block, types = p["x"].movedim(node["axis"], -1), node["block_size"], p["types"]
    greatest = fn.pad(x.abs(), (0, -x.shape[-1] % block)).unflatten(-1, (-1, block)).amax(-1)
    scale = rounded_up(greatest / magnitudes(types["y"])[-1], types["scale"])
    y = nearest((x / scale.repeat_interleave(block, -1)[..., : x.shape[-1]]).nan_to_num(), types["y"])
    return {"y": y.movedim(-1, node["axis"]), "scale": scale.movedim(-1, node["axis"])}


def dequantize(node, p, _):
    scale = 2 ** -p["scale"] if node["is_negative_scale"] else p["scale"]
    for axis, block in enumerate(node["block_size"], -len(node["block_size"])):
        scale = scale.repeat_interleave(block, axis).narrow(axis, 0, p["x"].shape[axis])
    return {"y": p["x"] * scale}


def gather(node, p, _):
    y = p["x"].index_select(node["axis"], p["indices"].flatten().long())
    return {"y": y.round() if p["types"]["y"] == "int64" else y}


def rope(node, p, _):
    x, count = p["x"], p["freqs"].shape[-1]
    first = node.get("rope_offset_ext", x.shape[-1] - count)
    before, turned, after = x.split([first, count, x.shape[-1] - first - count], -1)
    a, b = turned.chunk(2, -1)
    turned = turned * p["freqs"].cos() + torch.cat([-b, a], -1) * p["freqs"].sin()
    return {"y": node["output_scale"] * torch.cat([before, turned, after], -1)}


def softmax(node, p, _):
    return {"s": p["p"].softmax(-1), "stats": p["p"].logsumexp(-1) / (math.log(2) if node["stats_use_log2"] else 1)}


def grouped_matmul(node, p, shapes):
    weight = p["weight"] if "weight" in p else torch.zeros(shapes["dweight"], requires_grad=True)
    tokens, index = p["token"][0], p.get("token_index", torch.zeros(0)).flatten().long()
    tokens = tokens[index] if node.get("mode") == "gather" else tokens
    groups = torch.bucketize(torch.arange(len(tokens)), p["first_token_offset"].flatten().long(), right=True) - 1
    rows = torch.einsum("rk,rkn->rn", tokens, weight[groups % len(weight)]) * (groups >= 0)[:, None]
    if "doutput" in p:
        return {"dweight": torch.autograd.grad(rows, weight, p["doutput"][0])[0]}
    if node["mode"] != "scatter":
        return {"output": rows}
    targets = index * node["top_k"] + p["token_ks"].flatten().long()
    return {"output": torch.zeros(shapes["output"][1:]).index_copy(0, targets, rows)}
