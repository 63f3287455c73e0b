"""Each of hipDNN's nodes as a call of cuDNN's frontend. A port or an attribute that no call takes is refused."""

from collections.abc import Callable
from typing import Any

import cudnn
from cudnn import _compiled_module as enums

from twinproof.cudnn_engine.graph import Graph, Tensor, data_type, ports, require
from twinproof.engine import Json

Results = dict[str, Tensor]
_BY_VALUE = ("epsilon", "momentum")
_WITHOUT_EFFECT = {"type", "name", "compute_data_type", "inputs", "outputs", "attributes", "parameters"}
_WITHOUT_EFFECT |= {"forward_phase", "generate_stats", "is_deterministic", "mma_core_mode", "implementation"}
_RENAMED = {"min_op": "min", "max_op": "max"}


class Node:
    """It hands out each port and attribute once, so that what is left over was not understood."""

    def __init__(self, graph: Graph, node: Json) -> None:
        self.graph = graph
        self.kind = node["type"].replace("Attributes", "")
        self.inputs, self.outputs = ports(node, "inputs"), ports(node, "outputs")
        self.uids = self.inputs | self.outputs
        every = node | node.get("inputs", {}) | node.get("attributes", {}) | node.get("parameters", {})
        self.settings = {
            key: value
            for key, value in every.items()
            if value is not None and key not in _WITHOUT_EFFECT and not key.endswith("_tensor_uid")
        }
        names = (node.get("compute_data_type"), graph.description.get("compute_data_type"))
        self.compute_type = data_type(next((name for name in names if name and name != "unset"), "float"))

    def __getitem__(self, port: str) -> Tensor:
        """Returns None for an absent port."""
        if port not in self.inputs:
            return None
        is_by_value = port in _BY_VALUE or (port == "scale" and self.kind.startswith("Sdpa"))
        return self.graph.input(self.inputs.pop(port), is_by_value, self.pads_front(port))

    def pads_front(self, port: str) -> bool:
        return not self.kind.startswith("Batchnorm") and port not in ("mean", "inv_variance", "inv_rms")

    def take(self, key: str, default: Any = None) -> Any:
        return self.settings.pop(key, default)

    def taken(self, *keys: str) -> dict[str, Any]:
        return {key: self.take(key) for key in keys if key in self.settings}

    def dims(self, port: str) -> list[int]:
        return self.graph.layout(self.uids[port], self.pads_front(port))[0]

    def call(self, name: str, *args: object, **kwargs: object) -> Any:
        require(hasattr(self.graph.cudnn, name), name)
        return getattr(self.graph.cudnn, name)(*args, compute_data_type=self.compute_type, **kwargs)

    def given_output(self, port: str) -> Tensor:
        """Some calls take an output as an argument."""
        return self.graph.input(self.outputs.pop(port)) if port in self.outputs else None


def pointwise(n: Node) -> Results:
    mode = n.take("operation")
    name = _RENAMED.get(mode, mode.removesuffix("_fwd").replace("_bwd", "_backward"))
    keys = {"relu_lower_clip": "lower_clip", "relu_upper_clip": "upper_clip", "relu_lower_clip_slope": "negative_slope"}
    keys = keys if mode.startswith("relu") else {"swish_beta": "swish_beta"} if mode.startswith("swish") else {}
    settings = {theirs: n.take(ours) for ours, theirs in keys.items() if ours in n.settings}
    require(all(n.take(key, 1) == 1 for key in ("elu_alpha", "softplus_beta")), "this parameter")
    return {"out_0": n.call(name, *(n[port] for port in sorted(n.inputs)), **settings)}


def convolution(n: Node) -> Results:
    settings = n.taken("pre_padding", "post_padding", "stride", "dilation")
    settings["convolution_mode"] = getattr(enums.convolution_mode, n.take("conv_mode"))
    if n.kind == "ConvolutionFwd":
        return {"y": n.call("conv_fprop", n["x"], n["w"], **settings)}
    if n.kind == "ConvolutionBwd":
        return {"dx": n.call("conv_dgrad", n["dy"], n["w"], **settings)}
    return {"dw": n.call("conv_wgrad", n["x"], n["dy"], **settings)}


def batchnorm(n: Node) -> Results:
    if n.kind.startswith("BatchnormInference"):  # cuDNN's own node runs only inside a backward fusion.
        inverse = n["inv_variance"] or n.call("rsqrt", n.call("add", n["variance"], n["epsilon"]))
        normalised = n.call("mul", n.call("sub", n["x"], n["mean"]), inverse)
        return {"y": n.call("add", n.call("mul", normalised, n["scale"]), n["bias"])}
    if n.kind == "BatchnormBackward":
        require("mean" in n.inputs, "a backward pass without saved statistics")
        gradients = n.call("batchnorm_backward", *(n[p] for p in ("dy", "x", "scale", "mean", "inv_variance")))
        return dict(zip(("dx", "dscale", "dbias"), gradients, strict=True))
    inputs = "x", "scale", "bias", "prev_running_mean", "prev_running_variance", "epsilon", "momentum"
    outputs = "y", "mean", "inv_variance", "next_running_mean", "next_running_variance"
    results = dict(zip(outputs, n.call("batchnorm", *(n[port] for port in inputs)), strict=True))
    for port in outputs[1:]:
        if results[port] is not None and port not in n.outputs:
            n.graph.spare_output(results[port], n.dims("scale"))
    return results


def trailing_norm(n: Node) -> Results:
    """The shape of the scale tells cuDNN which axes are normalised."""
    n.take("normalized_dim_count")
    if n.kind.endswith("Backward"):
        n.inputs.pop("epsilon", None)
        require({"mean", "inv_rms"} & n.inputs.keys(), "a backward pass without saved statistics")
        operands = n["dy"], n["x"], n["scale"]
        if n.kind == "RMSNormBackward":
            results = n.call("rmsnorm_backward", *operands, n["inv_rms"], has_dbias="dbias" in n.outputs)
        else:
            results = n.call("layernorm_backward", *operands, n["mean"], n["inv_variance"])
        return dict(zip(("dx", "dscale", "dbias"), results, strict=True))
    phase = cudnn.norm_forward_phase.TRAINING if len(n.outputs) > 1 else cudnn.norm_forward_phase.INFERENCE
    results = n.call(
        n.kind.lower(), norm_forward_phase=phase, input=n["x"], scale=n["scale"], bias=n["bias"], epsilon=n["epsilon"]
    )
    return dict(zip(("y", "inv_rms") if n.kind == "RMSNorm" else ("y", "mean", "inv_variance"), results, strict=True))


def scores(n: Node, left_key: str, right_key: str) -> dict[str, Any]:
    """Returns the arguments that all forms of attention share."""
    is_from_bottom = n.take("causal_mask_bottom_right")
    is_causal = n.take("causal_mask") or is_from_bottom
    alignment = n.take("diagonal_alignment", "TOP_LEFT")
    left, right = n.take("left_bound", -1), n.take("right_bound", -1)
    scale, probability = n.take("attn_scale_value"), n.take("dropout_probability")
    n.take("padding_mask")
    dropout: tuple[object, ...] | None = None
    if "dropout_mask" in n.inputs:
        dropout = n["dropout_mask"], n["dropout_scale"], *([n["dropout_scale_inv"]] if "do" in n.uids else [])
    elif probability:
        dropout = probability, n["seed"], n["offset"]
    for unused in ("seed", "offset"):
        n.inputs.pop(unused, None)
    return {
        "attn_scale": n["scale"] or scale,
        "bias": n["attn_mask"],
        "use_alibi_mask": bool(n.take("alibi_mask")),
        "use_padding_mask": "seq_len_q" in n.inputs,
        "seq_len_q": n["seq_len_q"],
        "seq_len_kv": n["seq_len_kv"],
        "diagonal_alignment": getattr(cudnn.diagonal_alignment, "BOTTOM_RIGHT" if is_from_bottom else alignment),
        left_key: left if left >= 0 else None,
        right_key: right if right >= 0 else 0 if is_causal else None,
        "dropout": dropout,
        "rng_dump": n.given_output("rng_dump"),
        "sink_token": n["sink_token"],
    }


def attention(n: Node) -> Results:
    operands = n["q"], n["k"], n["v"]
    bounds = "diagonal_band_left_bound", "diagonal_band_right_bound"
    if n.kind == "SdpaBackward":
        gradients = {"dBias": n.given_output("dbias"), "dSink_token": n.given_output("dsink_token")}
        results = n.call("sdpa_backward", *operands, n["o"], n["do"], n["stats"], **scores(n, *bounds), **gradients)
        return dict(zip(("dq", "dk", "dv"), results, strict=True))
    forward = {
        "generate_stats": "stats" in n.outputs,
        "paged_attention_k_table": n["page_table_k"],
        "paged_attention_v_table": n["page_table_v"],
        "paged_attention_max_seq_len_kv": n.take("max_seq_len_kv") or None,
        "score_max": n.given_output("max"),
        "score_sum_exp": n.given_output("sum_exp"),
    }
    if "descale_q" not in n.inputs:
        o, stats = n.call("sdpa", *operands, block_mask=n["block_mask"], **scores(n, *bounds), **forward)
        return {"o": o, "stats": stats}
    scales = [n[port] for port in ("descale_q", "descale_k", "descale_v", "descale_s", "scale_s", "scale_o")]
    require(None not in scales, "fp8 attention without all six scales")
    results = n.call("sdpa_fp8", *operands, *scales, **scores(n, "left_bound", "right_bound"), **forward)
    named = dict(zip(("o", "stats", "amax_s", "amax_o"), results, strict=True))
    for port in {"amax_s", "amax_o"} - n.outputs.keys():
        n.graph.spare_output(named[port], [1, 1, 1, 1])
    return named


def grouped_matmul(n: Node) -> Results:
    if n.kind.endswith("Bwd"):
        return {"dweight": n.call("moe_grouped_matmul_bwd", n["doutput"], n["token"], n["first_token_offset"])}
    operands = (n[port] for port in ("token", "weight", "first_token_offset", "token_index", "token_ks"))
    mode = getattr(cudnn.moe_grouped_matmul_mode, n.take("mode", "none").upper())
    return {"output": n.call("moe_grouped_matmul", *operands, mode=mode, top_k=n.take("top_k", 0))}


def block_scale(n: Node) -> Results:
    if n.kind.endswith("Dequantize"):
        settings = n.taken("block_size", "is_negative_scale")
        return {"y": n.call("block_scale_dequantize", n["x"], n["scale"], **settings)}
    y, scale = n.call("block_scale_quantize", n["x"], **n.taken("block_size", "axis", "transpose"))
    return {"y": y, "scale": scale}


_FAMILIES: dict[str, Callable[[Node], Results]] = {
    "Pointwise": pointwise,
    "Convolution": convolution,
    "Batchnorm": batchnorm,
    "Layernorm": trailing_norm,
    "RMSNorm": trailing_norm,
    "Sdpa": attention,
    "Moe": grouped_matmul,
    "BlockScale": block_scale,
    "Matmul": lambda n: {"c": n.call("matmul", n["a"], n["b"])},
    "Reduction": lambda n: {
        "out": n.call("reduction", n["in"], mode=getattr(cudnn.reduction_mode, n.take("mode").upper()))
    },
    "Rope": lambda n: {"y": n.call("rope", n["x"], n["freqs"], **n.taken("output_scale", "rope_dim"))},
}


def add_node(graph: Graph, node: Json) -> None:
    n = Node(graph, node)
    family = next((each for start, each in _FAMILIES.items() if n.kind.startswith(start)), None)
    if family is None:
        raise NotImplementedError(f"cuDNN's Python frontend lacks {n.kind}")
    if n.kind.startswith(("Convolution", "Matmul", "Moe")):
        graph.multiplies_floats |= all(graph.type_name(uid) == "float" for uid in n.inputs.values())
    results = family(n)
    for left in (n.inputs, n.settings, n.outputs.keys() - results.keys()):
        require(not left, f"{', '.join(left)} in {n.kind}")
    for port, uid in n.outputs.items():
        graph.output(uid, results[port], n.pads_front(port))
