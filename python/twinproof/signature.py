"""The arguments of a proof, as a list of arrays that can be put back into their nest."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from twinproof import frameworks, nests
from twinproof._native import Array, Error, Role
from twinproof.frameworks.base import Framework, Function


@dataclass(frozen=True)
class Leaf:
    name: str
    array: Array
    role: Role
    is_output: bool


def _parameter_names(function: Function, count: int) -> list[str]:
    try:
        parameters = list(inspect.signature(getattr(function, "forward", function)).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return [names[i] if i < len(names) else f"args[{i}]" for i in range(count)]


class _Slot:
    """Stands for an array in the nest of arguments."""

    def __init__(self, array: Any) -> None:
        self.array = array
        self.place = -1


def _form_of(value: Any) -> object:
    return (value.shape, str(value.dtype), str(getattr(value, "device", ""))) if frameworks.find(value) else value


class Signature:
    """The arguments of a call. An array that is passed twice is two leaves, unless it is an output."""

    def __init__(
        self,
        reference: Function,
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
        mutates: Sequence[int | str],
        fixed: Sequence[int | str],
    ) -> None:
        self._nest = nests.mapped(lambda x: _Slot(x) if frameworks.find(x) else x, (args, dict(kwargs)))
        self._named = dict(zip(_parameter_names(reference, len(args)), self._nest[0], strict=True)) | self._nest[1]
        outputs = {id(slot.array): -1 for _, slot in self._slots_of("mutates", mutates)}
        constants = [slot for _, slot in self._slots_of("fixed", fixed)]
        self.framework: Framework | None = None
        self.leaves: list[Leaf] = []
        for name, slot in self._slots_of("", list(self._named)):
            framework = frameworks.find(slot.array) or frameworks.HOST
            self.framework = self.framework or framework.for_proof()
            if not self.framework.owns(slot.array):
                raise Error(f"{name} is an array of {framework.name}, beside one of {self.framework.name}; use one")
            slot.place = outputs.get(id(slot.array), -1)
            if slot.place >= 0:
                continue
            slot.place = len(self.leaves)
            if is_output := id(slot.array) in outputs:
                outputs[id(slot.array)] = slot.place
            role = Role.FIXED if slot in constants else Role.FREE
            self.leaves.append(Leaf(name, framework.export(slot.array), role, is_output))

    def _slots_of(self, option: str, keys: Sequence[int | str]) -> list[tuple[str, _Slot]]:
        positional = list(self._named)[: len(self._nest[0])]
        for key in keys:
            if not (-len(positional) <= key < len(positional) if isinstance(key, int) else key in self._named):
                raise Error(f"{option} names {key!r}, and the arguments are {', '.join(self._named) or 'none'}")
        names = (positional[key] if isinstance(key, int) else key for key in keys)
        return [leaf for name in names for leaf in nests.leaves(self._named[name], name) if isinstance(leaf[1], _Slot)]

    def leaves_of(self, args: Sequence[Any]) -> list[Array] | None:
        """Returns the leaves for other positional arguments, or None unless only their arrays' values differ."""
        leaves = [leaf.array for leaf in self.leaves]
        own, other = (list(nests.leaves(tuple(nest), "")) for nest in (self._nest[0], args))
        if [name for name, _ in own] != [name for name, _ in other]:
            return None
        for (_, slot), (_, value) in zip(own, other, strict=True):
            if _form_of(slot.array if isinstance(slot, _Slot) else slot) != _form_of(value):
                return None
            if isinstance(slot, _Slot):
                leaves[slot.place] = frameworks.export(value)
        return leaves

    def filled(self, arrays: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Returns the arguments with these arrays as their leaves, and with copies of any random generator."""

        def value_of(leaf: Any) -> Any:
            if isinstance(leaf, _Slot):
                return arrays[leaf.place]
            return copy.deepcopy(leaf) if type(leaf).__name__ in ("Generator", "RandomState", "Random") else leaf

        args, kwargs = nests.mapped(value_of, self._nest)
        return args, kwargs
