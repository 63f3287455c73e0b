#!/usr/bin/env python3
"""Run a hipDNN graph in PyTorch: --engine-command "engine.py {graph} {inputs} {outputs} cuda", or cpu."""

import json
import sys
from pathlib import Path
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.nn import functional as fn

Json: TypeAlias = dict[str, Any]
Ports: TypeAlias = dict[str, Tensor]
TYPES = {"double": torch.float64, "float": torch.float32, "half": torch.float16, "bfloat16": torch.bfloat16}
POINTWISE = {"add": torch.add, "sub": torch.sub, "mul": torch.mul, "identity": torch.clone, "relu_fwd": fn.relu}
POINTWISE |= {"sigmoid_fwd": torch.sigmoid, "tanh_fwd": torch.tanh, "gelu_fwd": fn.gelu, "swish_fwd": fn.silu}
torch.backends.cudnn.allow_tf32 = False  # TF32 would miss the tolerances of float


def require(is_supported: bool, what: str) -> None:
    if not is_supported:
        print(f"this engine lacks {what}", file=sys.stderr, flush=True)
        sys.exit(77)


def attention(attributes: Json, q: Tensor, k: Tensor, v: Tensor) -> Ports:
    a = {key: value for key, value in attributes.items() if value not in (None, -1) and value is not False}
    require(not a.keys() & {"left_bound", "alibi_mask", "padding_mask", "dropout_probability"}, "this attention")
    keep = torch.ones(q.shape[2], k.shape[2], dtype=torch.bool, device=q.device)
    if a.keys() & {"right_bound", "causal_mask", "causal_mask_bottom_right"}:
        at_bottom = "causal_mask_bottom_right" in a or a.get("diagonal_alignment") == "BOTTOM_RIGHT"
        keep = keep.tril(a.get("right_bound", 0) + (k.shape[2] - q.shape[2] if at_bottom else 0))
    k, v = (t.repeat_interleave(q.shape[1] // t.shape[1], 1) for t in (k, v))
    scale = a.get("attn_scale_value", 1.0)
    stats = (scale * q.float() @ k.float().mT).masked_fill(~keep, -torch.inf).logsumexp(3, keepdim=True)
    return {"o": fn.scaled_dot_product_attention(q.contiguous(), k, v, keep, scale=scale), "stats": stats}


def normalise(x: Tensor, last_axes: int, t: Ports, is_centred: bool) -> Ports:
    axes = list(range(-last_axes, 0))
    mean = x.mean(axes, keepdim=True) if is_centred else x.new_zeros(1)
    r = ((x - mean).square().mean(axes, keepdim=True) + t["epsilon"]).rsqrt()
    return {"y": (x - mean) * r * t["scale"] + t.get("bias", 0), "mean": mean, "inv_variance": r, "inv_rms": r}


def compute(kind: str, node: Json, t: Ports) -> Ports:
    if kind == "ConvolutionFwd":
        p, x, w = node["parameters"], t["x"], t["w"]
        x = fn.pad(x, [n for pair in zip(p["pre_padding"][::-1], p["post_padding"][::-1], strict=True) for n in pair])
        w = w.flip(list(range(2, w.dim()))) if p["conv_mode"] == "CONVOLUTION" else w
        convolve = getattr(fn, f"conv{x.dim() - 2}d")
        return {"y": convolve(x, w, None, p["stride"], 0, p["dilation"], x.shape[1] // w.shape[1])}
    if kind == "Sdpa" and t.keys() == {"q", "k", "v"}:
        return attention(node["attributes"], **t)
    if kind == "Matmul" and t["a"].shape[-1] == t["b"].shape[-2]:
        return {"c": t["a"] @ t["b"]}
    if kind == "Pointwise" and node["inputs"]["operation"] in POINTWISE:
        require(all(v is None for k, v in node["inputs"].items() if k.startswith(("relu_", "swish_"))), "parameters")
        return {"out_0": POINTWISE[node["inputs"]["operation"]](*(t[port] for port in sorted(t)))}
    if kind == "BatchnormInference":
        return {"y": t["scale"] * (t["x"].float() - t["mean"]) * t["inv_variance"] + t["bias"]}
    if kind == "RMSNorm":
        differs = [i == 0 or size != t["x"].shape[i] for i, size in enumerate(t["scale"].shape)]
        return normalise(t["x"].float(), differs[::-1].index(True), t, is_centred=False)
    require(kind == "Layernorm", f"this {kind}")
    return normalise(t["x"].float(), node["normalized_dim_count"], t, is_centred=True)


def ports(side: Json) -> dict[str, int]:
    return {k.removesuffix("_tensor_uid"): v for k, v in side.items() if k.endswith("_uid") and v not in (None, [])}


def main(graph_file: str, inputs: str, outputs: str, device: str = "cpu") -> None:
    graph = json.loads(Path(graph_file).read_text())
    tensors = {t["uid"]: t for t in graph["tensors"]}
    require(all(t["data_type"] in TYPES for t in tensors.values()), "a type of this graph")
    require(all("inputs" in node for node in graph["nodes"]), "reduction and pooling")

    def mapped(folder: str, uid: int) -> Tensor:  # the files of both folders are there already, at their full length
        file, dtype = Path(folder, f"tensor{uid}.bin"), TYPES[tensors[uid]["data_type"]]
        flat = torch.from_file(str(file), shared=True, size=file.stat().st_size // dtype.itemsize, dtype=dtype)
        return flat.as_strided(tensors[uid]["dims"], tensors[uid]["strides"])

    values = {uid: mapped(inputs, uid).to(device) for uid in tensors if Path(inputs, f"tensor{uid}.bin").exists()}
    for node in graph["nodes"]:
        operands = {port: values[uid] for port, uid in ports(node["inputs"]).items()}
        results = compute(node["type"].replace("Attributes", ""), node, operands)
        for port, uid in ports(node["outputs"]).items():
            require(port in results, f"the output {port}")
            values[uid] = results[port].reshape(tensors[uid]["dims"]).to(TYPES[tensors[uid]["data_type"]])
            if not tensors[uid]["virtual"]:
                mapped(outputs, uid).copy_(values[uid])


if __name__ == "__main__":
    main(*sys.argv[1:])
