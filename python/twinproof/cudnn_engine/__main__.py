"""Plan each graph once, and run it on the test's tensors."""

import functools
import json
import os
import re
import textwrap
from collections.abc import Callable

import torch  # isort: skip  # It loads the cuDNN that the frontend looks for.
import cudnn

from twinproof.cudnn_engine.graph import Graph
from twinproof.cudnn_engine.nodes import add_node
from twinproof.engine import Clock, Json, Tensors, serve_in_place

SAMPLES = 12
LONGEST_REASON = 300


@functools.cache
def handle() -> object:
    return cudnn.create_handle()


@functools.lru_cache(maxsize=1)
def planned(text: str) -> Graph:
    graph = Graph(json.loads(text), handle())
    try:
        for node in graph.nodes():
            add_node(graph, node)
        graph.plan()
    except (cudnn.cudnnGraphNotSupportedError, ValueError) as refusal:
        raise NotImplementedError(textwrap.shorten(str(refusal), LONGEST_REASON)) from None
    except RuntimeError as error:
        if re.search("CUDNN_STATUS_(NOT_SUPPORTED|BAD_PARAM)", str(error)):
            raise NotImplementedError(str(error)) from None
        raise
    return graph


def seconds_of(launch: Callable[[], None]) -> list[float]:
    """Each launch lies between two events, after writes that empty the cache and keep the card behind the host."""
    cache = torch.empty(4 * torch.cuda.get_device_properties().L2_cache_size, dtype=torch.uint8, device="cuda")
    events = [[torch.cuda.Event(enable_timing=True) for _ in "ab"] for _ in range(SAMPLES)]
    for _ in range(2 * SAMPLES):
        cache.zero_()
    for start, end in events:
        cache.zero_()
        start.record()
        launch()
        end.record()
    torch.cuda.synchronize()
    return [start.elapsed_time(end) / 1000 for start, end in events]


def engine(description: Json, inputs: Tensors, outputs: Tensors) -> Clock:
    graph = planned(json.dumps(description))
    memory = {uid: tensor.untyped_storage() for uid, tensor in (inputs | outputs).items() if graph.has(uid)}
    memory = {uid: each if uid in graph.by_value else each.cuda() for uid, each in memory.items()}
    memory |= {uid: torch.UntypedStorage(size, device="cuda") for uid, size in graph.spare_bytes.items()}
    workspace = torch.empty(graph.cudnn.get_workspace_size() + 1, dtype=torch.uint8, device="cuda")

    def launch() -> None:
        pointers = {graph.id_of(uid): each.data_ptr() for uid, each in memory.items()}
        graph.cudnn.execute(pointers, workspace, handle=handle())

    launch()
    for uid, output in outputs.items():
        output.untyped_storage().copy_(memory[uid])
    return lambda: seconds_of(launch)


os.environ.setdefault("NVIDIA_TF32_OVERRIDE", "0")  # Some of cuDNN's plans use TF32 and do not say so.
serve_in_place(engine)
