"""The tensors of a hipDNN graph as cuDNN's, and the choice of a plan."""

import graphlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

import cudnn

from twinproof.engine import Json, type_of

Tensor = Any
"""It is a tensor of cuDNN's frontend, which has no type annotations."""

_SPARE_UID = 1 << 40


def require(is_supported: object, what: str) -> None:
    if not is_supported:
        raise NotImplementedError(f"cuDNN lacks {what}")


def data_type(name: str) -> object:
    require(hasattr(cudnn.data_type, name.upper()), f"the type {name}")
    return getattr(cudnn.data_type, name.upper())


def ports(node: Json, side: str) -> dict[str, int]:
    """Reduction and pooling keep their ports on the node."""
    found = {
        key.removesuffix("_tensor_uid"): uid
        for key, uid in node.get(side, node).items()
        if key.endswith("_tensor_uid") and uid not in (None, [])
    }
    is_output = side == "outputs"
    return {port: uid for port, uid in found.items() if side in node or (port in ("out", "y", "dx")) == is_output}


class Graph:
    def __init__(self, description: Json, handle: object) -> None:
        self.description = description
        self.cudnn = cudnn.pygraph(
            intermediate_data_type=cudnn.data_type.FLOAT, compute_data_type=cudnn.data_type.FLOAT, handle=handle
        )
        self.by_value: set[int] = set()
        """These scalars stay on the host."""
        self.spare_bytes: dict[int, int] = {}
        """cuDNN writes these outputs, which the graph does not ask for."""
        self.multiplies_floats = False
        self.tensors = {tensor["uid"]: tensor for tensor in description["tensors"]}
        self._made: dict[int, Tensor] = {}
        self._rank = max(3, *(len(tensor["dims"]) for tensor in self.tensors.values()))

    @staticmethod
    def id_of(uid: int) -> int:
        """cuDNN takes 0 for no uid."""
        return uid + 1

    def nodes(self) -> Iterator[Json]:
        """Yields each node after those that write its inputs."""
        nodes = self.description["nodes"]
        writers = {uid: i for i, node in enumerate(nodes) for uid in ports(node, "outputs").values()}
        needs = {i: [writers[u] for u in ports(n, "inputs").values() if u in writers] for i, n in enumerate(nodes)}
        return (nodes[i] for i in graphlib.TopologicalSorter(needs).static_order())

    def has(self, uid: int) -> bool:
        return uid in self._made

    def type_name(self, uid: int) -> str:
        return type_of(self.tensors[uid], self.description)

    def layout(self, uid: int, pads_front: bool = True) -> tuple[list[int], list[int]]:
        """All of cuDNN's tensors have one rank, and a ragged one has its heads first."""
        tensor = self.tensors[uid]
        dims, strides = list(tensor["dims"]), list(tensor["strides"])
        if tensor.get("ragged_offset_tensor_uid") is not None and dims[1] > 1 and strides[1] > strides[2]:
            dims[1:3], strides[1:3] = dims[2:0:-1], strides[2:0:-1]
        ones = [1] * (self._rank - len(dims))
        if pads_front:
            return ones + dims, [dims[0] * strides[0]] * len(ones) + strides
        return dims + ones, strides + ones

    def input(self, uid: int, is_by_value: bool = False, pads_front: bool = True) -> Tensor:
        if uid not in self._made:
            require(not is_by_value or self.type_name(uid) in ("float", "double"), "a scalar of this type")
            tensor = self.cudnn.tensor(
                *self.layout(uid, pads_front), data_type(self.type_name(uid)), is_pass_by_value=is_by_value
            )
            self._describe(uid, tensor)
            self.by_value |= {uid} if is_by_value else set()
        return self._made[uid]

    def output(self, uid: int, tensor: Tensor, pads_front: bool = True) -> None:
        dims, strides = self.layout(uid, pads_front)
        tensor.set_dim(dims).set_stride(strides).set_data_type(data_type(self.type_name(uid)))
        self._describe(uid, tensor.set_output(not self.tensors[uid].get("virtual")))

    def spare_output(self, tensor: Tensor, dims: Sequence[int]) -> None:
        uid = _SPARE_UID + len(self.spare_bytes)
        self.spare_bytes[uid] = 4 * math.prod(dims)
        tensor.set_dim(dims).set_stride([math.prod(dims[i + 1 :]) for i in range(len(dims))])
        tensor.set_data_type(cudnn.data_type.FLOAT).set_output(True).set_uid(self.id_of(uid))

    def _describe(self, uid: int, tensor: Tensor) -> None:
        self._made[uid] = tensor.set_uid(self.id_of(uid)).set_name(f"tensor{uid}")
        if (offsets := self.tensors[uid].get("ragged_offset_tensor_uid")) is not None:
            tensor.set_ragged_offset(self.input(offsets, pads_front=False))
            if (multiplier := self.tensors[uid].get("ragged_offset_multiplier") or 1) != 1:
                tensor.set_ragged_offset_multiplier(multiplier)

    def plan(self) -> None:
        """Takes the first of the heuristics' plans that computes in the graph's own types."""
        notes = cudnn.numerical_note
        self.cudnn.validate()
        self.cudnn.build_operation_graph()
        self.cudnn.create_execution_plans([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
        self.cudnn.deselect_numeric_notes(
            [notes.REDUCED_PRECISION_REDUCTION]
            + ([notes.TENSOR_CORE, notes.DOWN_CONVERT_INPUTS] if self.multiplies_floats else [])
        )
        self.cudnn.check_support()
        self.cudnn.build_plans()
