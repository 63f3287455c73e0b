"""An engine on PyTorch's fp32, which is right unless the graph has the name of one of FAULTS."""

import engine_cases as cases
import pytorch_oracle as oracle
import torch
from torch.nn import functional as fn

from twinproof.engine import serve_in_place

FAULTS = {}


def fault(case):
    """The function gets the node's inputs, and one that computes it rightly with some inputs or settings changed."""
    return lambda function: FAULTS.setdefault(function.__name__, (case, function))


ROWS = [33, 512, 1, 1]
IMAGE = [4, 64, 14, 14]
QUERIES = [1, 4, 128, 64]


def normalised(p, variance):
    return {"y": (p["x"] - p["x"].mean(1, keepdim=True)) * (variance + p["epsilon"]).rsqrt() * p["scale"] + p["bias"]}


def half_sum(parts):
    total = 0
    for part in parts:
        total = (total + part).half().float()
    return total


@fault(cases.norm("Layernorm", "half", ROWS, outputs="y"))
def no_epsilon(p, right):
    return right(epsilon=0 * p["epsilon"])


@fault(cases.norm("RMSNorm", "bfloat16", ROWS, outputs="y"))
def epsilon_outside_the_root(p, _):
    return {"y": p["x"] / (p["x"].square().mean(1, keepdim=True).sqrt() + p["epsilon"]) * p["scale"]}


@fault(cases.norm("BatchnormInferenceAttributesVarianceExt", "bfloat16", IMAGE))
def epsilon_of_its_own(p, right):
    return right(epsilon=p["epsilon"] / 10)


@fault(cases.norm("Layernorm", "half", ROWS, outputs="y"))
def unbiased_variance(p, _):
    return normalised(p, p["x"].var(1, keepdim=True))


@fault(cases.norm("Layernorm", "float", ROWS, outputs="y"))
def one_pass_variance(p, _):
    return normalised(p, p["x"].square().mean(1, keepdim=True) - p["x"].mean(1, keepdim=True).square())


@fault(cases.norm("Batchnorm", "half", IMAGE))
def biased_running_variance(p, right):
    variance = p["x"].var((0, 2, 3), correction=0, keepdim=True)
    return right() | {"next_running_variance": p["prev_running_variance"].lerp(variance, p["momentum"])}


@fault(cases.norm("RMSNorm", "half", ROWS, outputs="y"))
def squares_summed_in_half(p, _):
    return {
        "y": p["x"] * (p["x"].square().sum(1, keepdim=True).half().float() / 512 + p["epsilon"]).rsqrt() * p["scale"]
    }


@fault(cases.matmul("half", 1, 64, 64, 512))
def half_accumulator_in_matmul(p, _):
    return {"c": half_sum(a @ b for a, b in zip(p["a"].split(16, 2), p["b"].split(16, 1), strict=True))}


@fault(cases.convolution("Fwd", "half", IMAGE, 32, 3))
def half_accumulator_in_convolution(p, _):
    pairs = zip(p["x"].split(2, 1), p["w"].split(2, 1), strict=True)
    return {"y": half_sum(fn.conv2d(x, w, padding=1) for x, w in pairs)}


@fault(cases.matmul("bfloat16", 1, 64, 64, 1025))
def dropped_tail_in_matmul(p, _):
    return {"c": p["a"][..., :-1] @ p["b"][:, :-1]}


@fault(cases.reduction("avg", "bfloat16", [1, 16, 1, 4097], [1, 16, 1, 1], "bfloat16"))
def dropped_tail_in_mean(p, _):
    return {"out": p["in"][..., :-1].sum(3) / 4097}


@fault(cases.convolution("Wrw", "half", [4, 16, 28, 28], 16, 3))
def dropped_pixel_in_weight_gradient(p, right):
    dy = p["dy"].clone()
    dy[-1, :, -1, -1] = 0
    return right(dy=dy)


@fault(cases.convolution("Fwd", "float", IMAGE, 32, 3))
def tf32_inputs(p, right):
    return right(x=p["x"].half().float(), w=p["w"].half().float())


@fault(cases.convolution("Fwd", "half", IMAGE, 32, 3))
def bf16_inputs(p, right):
    return right(x=p["x"].bfloat16().float())


@fault(cases.matmul("bfloat16", 1, 64, 64, 256))
def truncating_store(_, right):
    return {"c": (right()["c"].view(torch.int32) & -65536).view(torch.float32)}


@fault(cases.attention("half", QUERIES, 512, causal_mask_bottom_right=True, attn_scale_value=0.125))
def mask_off_by_one(_, right):
    return right(settings={"right_bound": 1})


@fault(cases.attention("bfloat16", [1, 2, 512, 64], 512, causal_mask=True, left_bound=384, attn_scale_value=0.125))
def window_off_by_one(_, right):
    return right(settings={"left_bound": 385})


@fault(cases.attention("half", QUERIES, 256, attn_scale_value=0.125))
def softmax_without_its_maximum(p, right):
    weights = (p["q"] @ p["k"].mT / 8).exp()
    return right() | {"o": weights @ p["v"] / weights.sum(3, keepdim=True)}


@fault(cases.attention("float", QUERIES, 128, causal_mask=True, attn_scale_value=0.5))
def mask_of_minus_1000(p, right):
    scores = (p["q"] @ p["k"].mT / 2).masked_fill(torch.ones(128, 128).triu(1).bool(), -1000)
    return right() | {"o": scores.softmax(3) @ p["v"]}


@fault(cases.attention("bfloat16", QUERIES, 256, 2, is_backward=True, attn_scale_value=0.125))
def one_head_missing_from_dk(p, right):
    return right() | {"dk": right(do=p["do"] * torch.tensor([1, 1, 1, 0.0]).view(4, 1, 1))["dk"]}


@fault(cases.pooling("maxpool", "half", [1, 4, 17, 17], 5))
def maximum_that_starts_from_zero(_, right):
    return {"y": right()["y"].clamp(min=0)}


@fault(cases.pointwise("softplus_fwd", "half", IMAGE))
def softplus_that_overflows(p, _):
    return {"out_0": p["in_0"].exp().log1p()}


@fault(cases.pointwise("gelu_fwd", "float", IMAGE))
def tanh_in_place_of_erf(p, _):
    return {"out_0": fn.gelu(p["in_0"], approximate="tanh")}


@fault(cases.matmul("half", 1, 64, 64, 64))
def cached_result(_, right, first={}):  # noqa: B006
    return first.setdefault("results", right())


def engine(graph, inputs, outputs):
    tensors = {tensor["uid"]: tensor for tensor in graph["tensors"]}
    if graph["nodes"][0]["type"] == "BatchnormBackwardAttributes":
        raise NotImplementedError("autograd cannot use saved statistics that are not those of x")
    if any("ragged_offset_tensor_uid" in tensor or tensor["name"] == "rng_dump" for tensor in tensors.values()):
        raise NotImplementedError("it is ragged or random")
    values = {uid: x.float().contiguous() for uid, x in inputs.items()}
    for node in graph["nodes"]:
        given = {port: values[uid] for port, uid in oracle.ports(node, "inputs").items()}
        written = oracle.ports(node, "outputs")
        shapes = {port: tensors[uid]["dims"] for port, uid in written.items()}

        def right(settings=None, node=node, given=given, shapes=shapes, **changes):
            changed = node | {"attributes": node["attributes"] | settings} if settings else node
            return oracle.operation_of(node)(changed, given | changes, shapes)

        results = FAULTS[graph["name"]][1](given, right) if graph["name"] in FAULTS else right()
        values |= {uid: results[port].reshape(shapes[port]) for port, uid in written.items()}
    for uid, output in outputs.items():
        output.copy_(values[uid])


if __name__ == "__main__":
    serve_in_place(engine)
