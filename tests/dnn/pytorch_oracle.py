"""Check fp64 results against PyTorch. Gradients come from autograd, so none of our formulas is repeated.

Each folder below the argument holds graph.json and a tensor<uid>.bin for every input and output.
"""

import json
import math
import sys
from pathlib import Path

import pytorch_tokens as tokens
import torch
from pytorch_attention import attention
from torch.nn import functional as fn

torch.set_num_threads(1)


def gradients(forward, upstream, *arguments):
    leaves = [argument.clone().requires_grad_() for argument in arguments]
    return torch.autograd.grad(forward(*leaves), leaves, upstream)


def activation(name, settings):
    low, high = settings.get("relu_lower_clip", 0), settings.get("relu_upper_clip", math.inf)
    slope = settings.get("relu_lower_clip_slope", 0)
    return {
        "relu": lambda x: torch.where(x <= low, low + slope * (x - low), x.clamp(max=high)),
        "sigmoid": torch.sigmoid,
        "tanh": torch.tanh,
        "gelu": fn.gelu,
        "gelu_approx_tanh": lambda x: fn.gelu(x, approximate="tanh"),
        "swish": lambda x: x * torch.sigmoid(settings.get("swish_beta", 1) * x),
        "elu": lambda x: fn.elu(x, settings.get("elu_alpha", 1)),
        "softplus": lambda x: fn.softplus(x, settings.get("softplus_beta", 1)),
    }[name]


def pointwise(node, p, shapes):
    name = node["inputs"]["operation"]
    operands = [p[port].expand(shapes["out_0"]) for port in sorted(p)]
    if name.endswith("_fwd"):
        return {"out_0": activation(name[:-4], node["inputs"])(*operands)}
    if name.endswith("_bwd"):
        return {"out_0": gradients(activation(name[:-4], node["inputs"]), *operands)[0]}
    renamed = {
        "identity": torch.clone,
        "min_op": torch.minimum,
        "max_op": torch.maximum,
        "cmp_neq": torch.ne,
        "add_square": lambda a, b: a + b.square(),
        "binary_select": lambda a, b, c: torch.where(c != 0, a, b),
    }
    return {"out_0": (renamed.get(name) or getattr(torch, name.removeprefix("cmp_")))(*operands).double()}


def pad(x, settings, value=0):
    pairs = zip(settings["pre_padding"][::-1], settings["post_padding"][::-1], strict=True)
    return fn.pad(x, [width for pair in pairs for width in pair], value=value)


def convolution(node, p, shapes):
    s = node["parameters"]

    def forward(x, w):
        w = w.flip(list(range(2, w.dim()))) if s["conv_mode"] == "CONVOLUTION" else w
        convolve = getattr(fn, f"conv{x.dim() - 2}d")
        return convolve(pad(x, s), w, None, s["stride"], 0, s["dilation"], x.shape[1] // w.shape[1])

    x, w = (p[port] if port in p else torch.zeros(shapes["d" + port]) for port in "xw")
    if "y" in shapes:
        return {"y": forward(x, w)}
    return dict(zip(("dx", "dw"), gradients(forward, p["dy"], x, w), strict=True))


def pooling(node, p, shapes):
    def pool(kind, x, value=0, **more):
        return getattr(fn, f"{kind}_pool{x.dim() - 2}d")(pad(x, node, value), node["window"], node["stride"], **more)

    def average(x):
        return pool("avg", x) / (pool("avg", torch.ones_like(x)) if "exclude" in node["resample_mode"] else 1)

    if node["resample_mode"] != "maxpool":
        return {"y": average(p["x"])} if "x" in p else {"dx": gradients(average, p["dy"], torch.zeros(shapes["dx"]))[0]}
    if "dy" in p:  # The place before the first takes what -1 names.
        places = torch.zeros(*shapes["dx"][:2], 1 + math.prod(shapes["dx"][2:]))
        return {"dx": places.scatter_add(2, p["index"].flatten(2).long() + 1, p["dy"].flatten(2))[..., 1:]}
    y, index = pool("max", p["x"], -math.inf if node["padding_mode"] == "neg_inf_pad" else 0, return_indices=True)
    positions = torch.arange(p["x"][0, 0].numel()).reshape(1, 1, *p["x"].shape[2:])
    return {"y": y, "index": pad(positions, node, -1).flatten()[index].double()}


def matmul(_, p, shapes):
    a, b = p["a"], p["b"]
    for axis, size in enumerate(shapes["c"][:-2]):
        a, b = (x.repeat_interleave(size // x.shape[axis], axis) for x in (a, b))
    return {"c": a @ b}


def reduction(node, p, shapes):
    axes = [axis for axis, size in enumerate(shapes["out"]) if size == 1]
    terms = p["in"].movedim(axes, list(range(len(axes)))).reshape(-1, math.prod(shapes["out"]))
    reduce = {
        "add": terms.sum,
        "mul": terms.prod,
        "min": terms.amin,
        "max": terms.amax,
        "amax": terms.abs().amax,
        "avg": terms.mean,
        "norm1": lambda axis: terms.norm(1, axis),
        "norm2": lambda axis: terms.norm(2, axis),
        "mul_no_zeros": terms.masked_fill(terms == 0, 1).prod,
    }
    return {"out": reduce[node["mode"]](0)}


def normalization(node, p, _):
    kind, x = node["type"], p["x"]
    epsilon = float(p.get("epsilon", 1e-5))
    if kind.startswith("BatchnormInference"):
        variance = p["variance"] if "variance" in p else p["inv_variance"] ** -2 - epsilon
        statistics = (t.flatten() for t in (p["mean"], variance, p["scale"], p["bias"]))
        return {"y": fn.batch_norm(x, *statistics, eps=epsilon)}

    if kind.startswith("Batchnorm"):
        axes = [0, *range(2, x.dim())]
    elif kind.startswith("Layernorm"):
        axes = list(range(x.dim() - node["normalized_dim_count"], x.dim()))
    else:
        axes = [axis for axis in range(1, x.dim()) if p["scale"].shape[axis:] == x.shape[axis:]]
    sizes = [x.shape[axis] for axis in axes]

    def forward(x, scale, bias):
        if kind.startswith("Batchnorm"):  # fn.batch_norm refuses channels of one element
            return torch.batch_norm(x, scale.flatten(), bias.flatten(), None, None, True, 0, epsilon, False)
        if kind.startswith("Layernorm"):
            return fn.layer_norm(x, sizes, scale.reshape(sizes), bias.reshape(sizes), epsilon)
        return fn.rms_norm(x, sizes, scale.reshape(sizes), epsilon) + bias

    arguments = x, p["scale"], p.get("bias", torch.zeros_like(p["scale"]))
    if "dy" in p:
        return dict(zip(("dx", "dscale", "dbias"), gradients(forward, p["dy"], *arguments), strict=True))
    variance, mean = torch.var_mean(x, axes, correction=0, keepdim=True)
    results = {"y": forward(*arguments), "mean": mean, "inv_variance": (variance + epsilon).rsqrt()}
    results["inv_rms"] = (x.square().mean(axes) + epsilon).rsqrt()
    if "momentum" in p:
        unbiased = x.var(axes, correction=int(math.prod(sizes) > 1), keepdim=True)
        for name, batch in (("mean", mean), ("variance", unbiased)):
            results[f"next_running_{name}"] = p[f"prev_running_{name}"].lerp(batch, float(p["momentum"]))
    return results


OPERATIONS = {"Pointwise": pointwise, "Convolution": convolution, "Resample": pooling, "Matmul": matmul}
OPERATIONS |= {"Gather": tokens.gather, "Rope": tokens.rope, "Softmax": tokens.softmax, "Moe": tokens.grouped_matmul}
OPERATIONS |= {"BlockScaleQuantize": tokens.quantize, "BlockScaleDequantize": tokens.dequantize}
OPERATIONS |= {"Sdpa": attention, "Reduction": reduction, "": normalization}


def operation_of(node):
    return next(each for name, each in OPERATIONS.items() if node["type"].startswith(name))


def ports(node, side):
    found = {key.removesuffix("_tensor_uid"): uid for key, uid in node.get(side, node).items() if "_uid" in key}
    outputs = ("dx",) if "dy" in found else ("y", "out", "index")
    return {port: uid for port, uid in found.items() if side in node or (port in outputs) == (side == "outputs")}


class Files:
    def __init__(self, folder, tensors):
        self.folder, self.tensors = folder, {tensor["uid"]: tensor for tensor in tensors}

    def offsets(self, uid):
        """Returns the row at which each batch of a ragged tensor starts, or nothing for another tensor."""
        offsets = self.tensors[uid].get("ragged_offset_tensor_uid")
        return None if offsets is None else self.read(offsets).flatten().long()

    def read(self, uid):
        tensor = self.tensors[uid]
        if "value" in tensor:
            return torch.full(tensor["dims"], float(tensor["value"]))
        flat = tokens.decode((self.folder / f"tensor{uid}.bin").read_bytes(), tensor["data_type"])
        if (offsets := self.offsets(uid)) is None:
            return flat.as_strided(tensor["dims"], tensor["strides"]).clone(memory_format=torch.contiguous_format)
        _, heads, most, width = tensor["dims"]
        batches = flat.reshape(-1, heads, width)[: offsets[-1]].split(offsets.diff().tolist())
        return torch.stack([fn.pad(rows.transpose(0, 1), (0, 0, 0, most - len(rows))) for rows in batches])

    def as_stored(self, uid, values):
        if (offsets := self.offsets(uid)) is None:
            return values
        return values.masked_fill(torch.arange(values.shape[2])[:, None] >= offsets.diff()[:, None, None, None], 0)


def check(folder):
    graph = json.loads((folder / "graph.json").read_text())
    files = Files(folder, graph["tensors"])
    values = {}
    saved = {}  # a backward node's statistics were made with the forward node's epsilon
    for node in graph["nodes"]:
        inputs, outputs = ports(node, "inputs"), ports(node, "outputs")
        given = {port: values[uid] if uid in values else files.read(uid) for port, uid in inputs.items()}
        saved |= {port: value for port, value in given.items() if port == "epsilon"}
        for port, uid in inputs.items():
            if (offsets := files.offsets(uid)) is not None:
                given["rows of " + port] = offsets.diff().tolist()
        if "rng_dump" in outputs:
            given["dropout_mask"] = files.read(outputs["rng_dump"])
        operation = operation_of(node)
        if operation in (tokens.quantize, tokens.gather):
            given["types"] = {port: files.tensors[uid]["data_type"] for port, uid in outputs.items()}
        shapes = {port: files.tensors[uid]["dims"] for port, uid in outputs.items()}
        results = operation(node, given | (saved if "dy" in given else {}), shapes)
        for port, uid in outputs.items():
            values[uid] = files.as_stored(uid, results[port].reshape(shapes[port]))
            if not files.tensors[uid]["virtual"]:
                torch.testing.assert_close(files.read(uid), values[uid], rtol=1e-11, atol=1e-11, equal_nan=True)


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    agreeing = 0
    for case in sorted(Path(sys.argv[1]).iterdir()):
        try:
            check(case)
            agreeing += 1
        except AssertionError as difference:
            print(f"{case.name} differs: {difference}")
    print(f"{agreeing} agree")
