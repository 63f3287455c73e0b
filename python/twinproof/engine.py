"""Make a function an engine for `twinproof bundle verify --serve`. It needs PyTorch."""

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

Json = dict[str, Any]
Tensors = dict[int, torch.Tensor]
Results = Mapping[int, torch.Tensor]
Clock = Callable[[], float | Sequence[float]]
"""It runs the kernels again, once or several times, and returns their seconds."""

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


def type_of(tensor: Json, graph: Json) -> str:
    """Returns hipDNN's name for the type of a tensor, which may be the graph's default."""
    name: str = tensor["data_type"]
    return graph["intermediate_data_type" if tensor.get("virtual") else "io_data_type"] if name == "unset" else name


def _mapped(folder: str, graph: Json) -> Tensors:
    """A ragged tensor is flat, and one of a small float is its bytes."""
    tensors = {}
    for tensor in graph["tensors"]:
        file = Path(folder, f"tensor{tensor['uid']}.bin")
        if not file.exists():
            continue
        name = type_of(tensor, graph)
        dtype = _TYPES.get(name, torch.uint8)
        flat = torch.from_file(str(file), shared=True, size=file.stat().st_size // dtype.itemsize, dtype=dtype)
        is_plain = name in _TYPES and tensor.get("ragged_offset_tensor_uid") is None
        tensors[tensor["uid"]] = flat.as_strided(tensor["dims"], tensor["strides"]) if is_plain else flat
    return tensors


def serve_in_place(engine: Callable[[Json, Tensors, Tensors], Clock | None]) -> None:
    """As `serve`, but `engine(graph, inputs, outputs)` writes into the outputs. It may return a clock."""
    for line in sys.stdin:
        request = json.loads(line)
        graph = json.loads(Path(request["graph"]).read_bytes())
        answer: Json = {}
        try:
            clock = engine(graph, _mapped(request["inputs"], graph), _mapped(request["outputs"], graph))
            if clock and request["time"]:
                answer["seconds"] = clock()
        except NotImplementedError as refusal:
            answer["refused"] = str(refusal)
        os.write(0, json.dumps(answer).encode() + b"\n")


def serve(engine: Callable[[Json, Tensors], Results | tuple[Results, Clock]]) -> None:
    """Calls `engine(graph, inputs)` for each test, until there are no more.

    It gets the graph's JSON and its inputs by uid, on the CPU. It returns its outputs by uid, on any device, or a pair
    of those and a clock. It raises NotImplementedError to refuse a graph. Any other exception ends the process, and
    the next test gets a new one.
    """

    def in_place(graph: Json, inputs: Tensors, outputs: Tensors) -> Clock | None:
        returned = engine(graph, inputs)
        results, clock = returned if isinstance(returned, tuple) else (returned, None)
        for uid, output in outputs.items():
            if uid not in results:
                raise ValueError(f"the engine returned no tensor for uid {uid}")
            if (results[uid].shape, results[uid].dtype) != (output.shape, output.dtype):
                wanted, given = (f"{each.dtype} {list(each.shape)}" for each in (output, results[uid]))
                raise ValueError(f"uid {uid} is {wanted}, and the engine returned {given}")
            output.copy_(results[uid].detach())
        return clock

    serve_in_place(in_place)
