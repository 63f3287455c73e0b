"""Write a tree of graphs with the shapes and layouts that DNN libraries take: engine_cases.py FOLDER [SEED]."""

import json
import math
import random
import sys
from pathlib import Path

NARROW = ("half", "bfloat16")
TYPES = (*NARROW, "float")
UNARY = "identity abs neg ceil floor erf exp log sqrt rsqrt reciprocal sin tan".split()
ACTIVATIONS = "relu sigmoid tanh gelu gelu_approx_tanh swish elu softplus".split()
BINARY = "add sub mul div min_op max_op add_square".split()
CHANNELS_LAST = {3: (0, 2, 1), 4: (0, 2, 3, 1), 5: (0, 2, 3, 4, 1)}
BSHD = (0, 2, 1, 3)


class Case:
    def __init__(self, data_type):
        self.data_type, self.tensors, self.nodes, self.fills = data_type, [], [], {}

    def tensor(self, name, dims, data_type=None, order=None, within=None, **more):
        """`order` lists the axes from the slowest to the fastest."""
        order = list(order or range(len(dims)))
        strides = [math.prod(dims[a] for a in order[order.index(axis) + 1 :]) for axis in range(len(dims))]
        uid = len(self.tensors)
        described = {"uid": uid, "name": name, "dims": list(dims), "strides": strides, "virtual": False}
        self.tensors.append(described | {"data_type": data_type or self.data_type} | more)
        if within:
            self.fills[str(uid)] = {"kind": "free", "lo": within[0], "hi": within[1]}
        return uid

    def node(self, kind, inputs, outputs, **rest):
        ports = [{f"{port}_tensor_uid": uid for port, uid in side.items()} for side in (inputs, outputs)]
        node = {"type": kind if "Attributes" in kind else kind + "Attributes", "compute_data_type": "float"}
        if kind in ("Reduction", "ResampleFwd"):
            self.nodes.append(node | ports[0] | ports[1] | rest)
        elif kind == "Pointwise":
            self.nodes.append(node | {"inputs": ports[0] | rest, "outputs": ports[1]})
        else:
            self.nodes.append(node | {"inputs": ports[0], "outputs": ports[1]} | rest)
        return self

    def then(self, mode, *others, **settings):
        """Makes the first output of the last node a virtual float, and an operand of a new one."""
        last = self.tensors[next(iter(self.nodes[-1]["outputs"].values()))]
        self.tensors.append(last | {"uid": len(self.tensors), "name": mode})
        last |= {"virtual": True, "data_type": "float"}
        inputs = {f"in_{i}": uid for i, uid in enumerate((last["uid"], *others))}
        return self.node("Pointwise", inputs, {"out_0": len(self.tensors) - 1}, operation=mode, **settings)

    def write(self, tree, family, name):
        (folder := Path(tree, "quick", family, name)).mkdir(parents=True)
        (folder / f"{name}.json").write_text(json.dumps({"name": name, "tensors": self.tensors, "nodes": self.nodes}))
        (folder / f"{name}.meta.json").write_text(json.dumps({"format_version": 1, "inputs": self.fills}))


def convolution(
    kind, data_type, x, filters, size, stride=1, dilation=1, groups=1, order=None, mode="CROSS_CORRELATION"
):
    c, axes, padding = Case(data_type), len(x) - 2, dilation * (size // 2)
    y = [x[0], filters, *((n + 2 * padding - dilation * (size - 1) - 1) // stride + 1 for n in x[2:])]
    shapes = {"x": x, "w": [filters, x[1] // groups, *[size] * axes], "y": y}
    *inputs, output = {"Fwd": ("x", "w", "y"), "Bwd": ("dy", "w", "dx"), "Wrw": ("dy", "x", "dw")}[kind]
    uids = {port: c.tensor(port, shapes[port[-1]], order=order) for port in (*inputs, output)}
    window = {"pre_padding": padding, "post_padding": padding, "stride": stride, "dilation": dilation}
    parameters = {key: [value] * axes for key, value in window.items()} | {"conv_mode": mode}
    return c.node("Convolution" + kind, {p: uids[p] for p in inputs}, {output: uids[output]}, parameters=parameters)


def matmul(data_type, batch, m, n, k, order=None, result=None):
    c = Case(data_type)
    a, b = c.tensor("a", [batch, m, k]), c.tensor("b", [batch, k, n], order=order)
    return c.node("Matmul", {"a": a, "b": b}, {"c": c.tensor("c", [batch, m, n], result)})


NORMS = {
    "BatchnormInference": ("x mean inv_variance scale bias", "y"),
    "BatchnormInferenceAttributesVarianceExt": ("x mean variance scale bias epsilon", "y"),
    "Batchnorm": (
        "x scale bias epsilon prev_running_mean prev_running_variance momentum",
        "y mean inv_variance next_running_mean next_running_variance",
    ),
    "BatchnormBackward": ("dy x scale mean inv_variance", "dx dscale dbias"),
    "Layernorm": ("x scale bias epsilon", "y mean inv_variance"),
    "LayernormBackward": ("dy x scale mean inv_variance", "dx dscale dbias"),
    "RMSNorm": ("x scale epsilon", "y inv_rms"),
    "RMSNormBackward": ("dy x scale inv_rms", "dx dscale"),
}


def norm(kind, data_type, x, order=None, outputs=None):
    """The first axis of a layernorm or an RMSNorm has the rows."""
    c, ones = Case(data_type), [1] * len(x)
    parameters = [1, x[1], *ones[2:]] if kind.startswith("Batch") else [1, *x[1:]]
    statistics = parameters if kind.startswith("Batch") else [x[0], *ones[1:]]

    def tensor(port):
        if port in ("x", "y", "dy", "dx"):
            return c.tensor(port, x, order=order)
        is_parameter = port.endswith(("scale", "bias"))
        dims = ones if port in ("epsilon", "momentum") else parameters if is_parameter else statistics
        return c.tensor(port, dims, "float", order)

    sides = [{port: tensor(port) for port in side.split()} for side in (NORMS[kind][0], outputs or NORMS[kind][1])]
    return c.node(kind, *sides, **({"normalized_dim_count": len(x) - 1} if kind.startswith("Layer") else {}))


def pointwise(mode, data_type, dims):
    c, is_binary = Case(data_type), mode in BINARY or mode.endswith("_bwd")
    positive = (0.25, 4) if mode in ("log", "sqrt", "rsqrt", "reciprocal", "div") else None
    inputs = {
        f"in_{i}": c.tensor(f"in_{i}", dims, order=CHANNELS_LAST[4], within=positive) for i in range(1 + is_binary)
    }
    return c.node("Pointwise", inputs, {"out_0": c.tensor("out", dims, order=CHANNELS_LAST[4])}, operation=mode)


def reduction(mode, data_type, dims, reduced, result="float"):
    c, order = Case(data_type), CHANNELS_LAST[4]
    given = c.tensor("in", dims, order=order)
    return c.node("Reduction", {"in": given}, {"out": c.tensor("out", reduced, result, order)}, mode=mode)


def pooling(mode, data_type, x, size, padding=0):
    c, y = Case(data_type), [*x[:2], *((n + 2 * padding - size) // 2 + 1 for n in x[2:])]
    window = {"window": [size] * 2, "stride": [2, 2], "pre_padding": [padding] * 2, "post_padding": [padding] * 2}
    modes = {"resample_mode": mode, "padding_mode": "neg_inf_pad" if mode == "maxpool" else "zero_pad"}
    return c.node("ResampleFwd", {"x": c.tensor("x", x)}, {"y": c.tensor("y", y)}, **window, **modes)


def attention(data_type, q, keys, key_heads=None, feature="", is_backward=False, order=None, **settings):
    c, (batch, heads, queries, width) = Case(data_type), q
    k, rows, one = [batch, key_heads or heads, keys, width], [batch, heads, queries, 1], [1, 1, 1, 1]
    order = BSHD if feature == "ragged" else order
    stored = [2 * batch * keys // 32, k[1], 32, width] if feature == "paged" else k
    inputs = {port: c.tensor(port, q if port == "q" else stored, order=order) for port in "qkv"}
    results = {"o": c.tensor("o", q, order=order)}
    if feature not in ("paged", "ragged"):
        results["stats"] = c.tensor("stats", rows, "float")
    if feature in ("lengths", "paged", "ragged"):
        inputs |= {port: c.tensor(port, [batch, 1, 1, 1], "int32") for port in ("seq_len_q", "seq_len_kv")}
        settings["padding_mask"] = True
    if feature == "paged":
        inputs |= {f"page_table_{p}": c.tensor(f"table_{p}", [batch, 1, keys // 32, 1], "int32") for p in "kv"}
    if feature == "ragged":
        for uid in (inputs["q"], inputs["k"], inputs["v"], results["o"]):
            c.tensors[uid]["ragged_offset_tensor_uid"] = c.tensor("offsets", [batch + 1, 1, 1, 1], "int32")
    if feature == "bias":
        inputs["attn_mask"] = c.tensor("attn_mask", [1, heads, queries, keys])
    if feature == "sink":
        inputs["sink_token"] = c.tensor("sink_token", [1, heads, 1, 1], "float")
    if feature == "dropout":
        inputs |= {port: c.tensor(port, one, "int64") for port in ("seed", "offset")}
        results["rng_dump"] = c.tensor("rng_dump", [batch, heads, queries, keys], "float")
        settings["dropout_probability"] = 0.25
    if feature == "fp8":
        scales = "descale_q descale_k descale_v descale_s scale_s scale_o".split()
        inputs |= {port: c.tensor(port, one, "float") for port in scales}
        results["amax_o"] = c.tensor("amax_o", one, "float")
    if not is_backward:
        return c.node("Sdpa", inputs, results, attributes=settings)
    gradients = {"d" + port: c.tensor("d" + port, q if port == "q" else k, order=order) for port in "qkv"}
    return c.node(
        "SdpaBackward", inputs | results | {"do": c.tensor("do", q, order=order)}, gradients, parameters=settings
    )


def grouped_matmul(data_type, experts, tokens, k, n):
    c = Case(data_type)
    inputs = {
        "token": c.tensor("token", [1, tokens, k]),
        "weight": c.tensor("weight", [experts, k, n], order=(0, 2, 1)),
    }
    inputs["first_token_offset"] = c.tensor("first_token_offset", [experts, 1, 1], "int32")
    return c.node("MoeGroupedMatmul", inputs, {"output": c.tensor("output", [1, tokens, n])}, mode="none")


def families(draw):
    """Yields the name of each family, its number of cases, and a function that makes the case with a number."""
    pick = draw.choice

    def image(rank=4):
        sizes = (7, 8, 14, 17, 28) if rank == 4 else (4, 7, 8)
        return [pick((1, 2, 4)), pick((8, 16, 32, 64)), *(pick(sizes) for _ in range(rank - 2))]

    def any_convolution(kind, i):
        x = image(pick((4, 4, 4, 5)))
        groups = pick((1, 1, 1, 2, x[1]))
        window = pick((1, 3, 3, 5)), pick((1, 1, 2)), pick((1, 1, 1, 2))
        filters = x[1] if groups > 2 else pick((8, 16, 32, 64))
        order, mode = pick((None, CHANNELS_LAST[len(x)])), pick(("CROSS_CORRELATION",) * 7 + ("CONVOLUTION",))
        return convolution(kind, TYPES[i % 3], x, filters, *window, groups, order, mode)

    def fused_convolution(i):
        c = convolution("Fwd", TYPES[i % 3], image(), 32, pick((1, 3)), order=CHANNELS_LAST[4])
        bias = c.tensor("bias", [1, 32, 1, 1], order=CHANNELS_LAST[4])
        return c.then("add", bias).then(pick(("relu", "relu", "relu", *ACTIVATIONS)) + "_fwd")

    def any_matmul(data_type, **more):
        sizes = pick((1, 2, 3)), pick((16, 40, 128)), pick((16, 64, 96)), pick((32, 64, 256, 1024, 4096))
        return matmul(data_type, *sizes, **{"order": pick((None, (0, 2, 1)))} | more)

    def fused_matmul(i):
        c = any_matmul(NARROW[i % 2])
        return c.then("add", c.tensor("bias", [1, 1, c.tensors[2]["dims"][2]])).then(ACTIVATIONS[i % 8] + "_fwd")

    def any_norm(kind, i):
        if kind.startswith("Batch"):
            return norm(kind, TYPES[i % 3], image(), CHANNELS_LAST[4])
        return norm(kind, TYPES[i % 3], [pick((4, 33, 128)), pick((64, 768, 1024, 4096)), 1, 1])

    def any_reduction(i):
        x = image()
        reduced = pick(([1, x[1], 1, 1], [x[0], 1, *x[2:]], [1, 1, 1, 1]))
        return reduction("add min max amax avg norm1 norm2".split()[i % 7], TYPES[i % 3], x, reduced)

    bands = (
        {},
        {"causal_mask": True},
        {"causal_mask_bottom_right": True},
        {"right_bound": 0, "left_bound": 40},
        {"causal_mask": True, "alibi_mask": True},
    )

    def any_attention(feature, band, is_backward=False):
        q, keys = [2, 4, pick((64, 128, 200)), pick((64, 128))], pick((256, 320))
        data_type = "fp8_e4m3" if feature == "fp8" else pick(NARROW)
        scale = pick(({}, {"attn_scale_value": q[3] ** -0.5}, {"attn_scale_value": q[3] ** -0.5}))
        return attention(data_type, q, keys, pick((1, 2, 4)), feature, is_backward, pick((None, BSHD)), **band, **scale)

    for kind in ("Fwd", "Bwd", "Wrw"):
        yield "Convolution" + kind, 250, lambda i, kind=kind: any_convolution(kind, i)
    yield "ConvolutionFwdPointwise", 24, fused_convolution
    yield "Matmul", 120, lambda i: any_matmul(TYPES[i % 3])
    yield "MatmulFp8", 6, lambda i: any_matmul("fp8_e4m3", order=(0, 2, 1), result=TYPES[i % 3])
    yield "MatmulPointwise", 8, fused_matmul
    for kind in NORMS:
        yield (
            kind.replace("Attributes", ""),
            3 if kind in ("Batchnorm", "BatchnormBackward") else 9,
            lambda i, kind=kind: any_norm(kind, i),
        )
    modes = UNARY + BINARY + [name + side for name in ACTIVATIONS for side in ("_fwd", "_bwd")]
    yield "Pointwise", len(modes), lambda i: pointwise(modes[i], TYPES[i % 3], image())
    yield "Reduction", 14, any_reduction
    yield "Sdpa", 15, lambda i: any_attention("", bands[i % 5])
    for feature in ("bias", "lengths", "paged", "ragged", "sink", "dropout", "fp8"):
        yield "Sdpa" + feature.title(), 2, lambda i, feature=feature: any_attention(feature, bands[i])
    features = [""] * 8 + ["bias", "lengths", "sink"]
    yield "SdpaBackward", len(features), lambda i: any_attention(features[i], bands[i % 5], True)
    yield "MoeGroupedMatmul", 4, lambda i: grouped_matmul(NARROW[i % 2], pick((4, 8)), 256, pick((64, 512)), 128)


def write_tree(tree, seed=0, most=1000):
    for family, count, make in families(random.Random(seed)):
        for i in range(min(count, most)):
            case = make(i)
            case.write(tree, family, f"{case.data_type}_{i}")


if __name__ == "__main__":
    write_tree(sys.argv[1], *map(int, sys.argv[2:]))
