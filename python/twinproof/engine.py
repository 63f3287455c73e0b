"""Make a function an engine for `twinproof bundle verify --serve`. It needs PyTorch."""

import json
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

Engine = Callable[[dict[str, Any], dict[int, torch.Tensor]], Mapping[int, torch.Tensor]]

_TYPES = {
    "double": torch.float64,
    "float": torch.float32,
    "half": torch.float16,
    "bfloat16": torch.bfloat16,
    "fp8_e4m3": torch.float8_e4m3fn,
    "fp8_e5m2": torch.float8_e5m2,
    "fp8_e4m3_fnuz": torch.float8_e4m3fnuz,
    "fp8_e5m2_fnuz": torch.float8_e5m2fnuz,
    "int8": torch.int8,
    "uint8": torch.uint8,
    "int32": torch.int32,
    "int64": torch.int64,
    "boolean": torch.bool,
}


def _mapped(folder: str, graph: dict[str, Any]) -> dict[int, torch.Tensor]:
    """A ragged tensor is flat, and one of a small float is its bytes."""
    tensors = {}
    for tensor in graph["tensors"]:
        file = Path(folder, f"tensor{tensor['uid']}.bin")
        if not file.exists():
            continue
        name = graph["io_data_type"] if tensor["data_type"] == "unset" else tensor["data_type"]
        dtype = _TYPES.get(name, torch.uint8)
        flat = torch.from_file(str(file), shared=True, size=file.stat().st_size // dtype.itemsize, dtype=dtype)
        is_plain = name in _TYPES and tensor.get("ragged_offset_tensor_uid") is None
        tensors[tensor["uid"]] = flat.as_strided(tensor["dims"], tensor["strides"]) if is_plain else flat
    return tensors


def _answer(engine: Engine, request: dict[str, Any]) -> dict[str, str]:
    graph = json.loads(Path(request["graph"]).read_bytes())
    try:
        results = engine(graph, _mapped(request["inputs"], graph))
    except NotImplementedError as refusal:
        return {"refused": str(refusal)}
    for uid, output in _mapped(request["outputs"], graph).items():
        if uid not in results:
            return {"error": f"the engine returned no tensor for uid {uid}"}
        if (results[uid].shape, results[uid].dtype) != (output.shape, output.dtype):
            wanted, given = (f"{each.dtype} {list(each.shape)}" for each in (output, results[uid]))
            return {"error": f"uid {uid} is {wanted}, and the engine returned {given}"}
        output.copy_(results[uid].detach())
    return {}


def serve(engine: Engine) -> None:
    """Calls `engine(graph, inputs)` for each test, until there are no more.

    It gets the graph's JSON and its inputs by uid, on the CPU, and returns its outputs by uid, on any device. It raises
    NotImplementedError to refuse a graph. Any other exception ends the process, and the next test gets a new one.
    """
    for line in sys.stdin:
        os.write(0, json.dumps(_answer(engine, json.loads(line))).encode() + b"\n")
