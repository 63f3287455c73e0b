"""Makes the calls that the library's `prove` asks for, in the framework of the arguments."""

import functools
import traceback
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from twinproof import _native, frameworks
from twinproof._native import Array, Blank, Call, Callee, CallFailed, Error, Held, Products, Role
from twinproof.frameworks.base import Differentiation, Framework, Function
from twinproof.signature import Leaf, Signature


class Subject:
    """twinproof::Subject, as src/python/prove.cpp calls it."""

    def __init__(
        self, signature: Signature, twin: Function, reference: Function, truth: Function, others: Sequence[Function]
    ) -> None:
        self._signature = signature
        self._functions = {Callee.TWIN: [twin], Callee.REFERENCE: [reference], Callee.TRUTH: [truth]}
        self._functions[Callee.ALSO_RIGHT] = list(others)
        self._leaves = list(signature.leaves)
        self._originals = [leaf.array.object for leaf in self._leaves]
        self._chosen = signature.framework
        self._differentiation: Differentiation | None = None
        self._twin_error: Exception | None = None
        self.draw: Callable[[], list[Array] | None] = lambda: None
        """It gives other arguments for a timed call."""
        self.notes = self._framework.study([twin, truth, *others], reference)

    @property
    def _framework(self) -> Framework:
        """Without an array among the arguments, it is that of the first result."""
        return self._chosen or frameworks.HOST

    @property
    def has_views(self) -> bool:
        return self._framework.has_views

    @property
    def can_intercept(self) -> bool:
        return self._framework.can_intercept

    @property
    def products(self) -> Products:
        return self._framework.products

    def other_parameters(self, seed: int) -> AbstractContextManager[Any] | None:
        return self._framework.other_parameters(seed)

    def arguments(self) -> list[_native.Argument]:
        return [_native.Argument(leaf.name, leaf.array, leaf.role, leaf.is_output) for leaf in self._leaves]

    def add_gradients(self, seed: int) -> None:
        """Adds a random gradient of each float result to the arguments, and the arguments' to the results."""
        twin, reference = (self._functions[callee][0] for callee in (Callee.TWIN, Callee.REFERENCE))
        if any(leaf.is_output for leaf in self._leaves):
            raise Error("backward does not go with mutates; let both functions clone that argument and return it")
        free = [i for i, leaf in enumerate(self._leaves) if leaf.role is Role.FREE]
        self._differentiation = self._framework.differentiation(
            twin, reference, self._originals, free, self._invoke, seed
        )
        for name, gradient in self._differentiation.incoming.items():
            self._leaves.append(
                Leaf(f"the incoming gradient of {name}", self._framework.export(gradient), Role.GRADIENT, False)
            )

    def _invoke(self, function: Function, arrays: Sequence[Any]) -> Any:
        args, kwargs = self._signature.filled(arrays)
        return function(*args, **kwargs)

    def _outputs(self, call: Call, function: Function, arrays: Sequence[Any]) -> dict[str, Any]:
        count = len(self._originals)
        if self._differentiation is None:
            args, kwargs = self._signature.filled(arrays)
            return {"result": self._run(call, functools.partial(function, *args, **kwargs))}
        both_passes = functools.partial(self._differentiation.run, function, arrays[:count], arrays[count:])
        result, gradients = self._run(call, both_passes)
        names = (self._leaves[key].name if isinstance(key, int) else key for key in gradients)
        named = {_gradient_name(name): g for name, g in zip(names, gradients.values(), strict=True)}
        return {"result": result, **named}

    def _run(self, call: Call, function: Function) -> Any:
        return call.run(self._framework.completing(function)) if call.is_timed else function()

    def state_kept(self) -> AbstractContextManager[Any]:
        """A timed call does not put a module's parameters back, so this does that after all of them."""
        with ExitStack() as stack:
            for callee in (Callee.TWIN, Callee.REFERENCE):
                stack.enter_context(self._framework.state_kept(self._functions[callee][0]))
            return stack.pop_all()

    def new_arguments(self) -> list[Array]:
        return self.draw() or []

    def held(self, callee: Callee) -> list[Held]:
        return self._framework.held(self._functions[callee][0])

    def multiply(self, left: Any, right: Any) -> CallFailed | None:
        try:
            self._framework.completing(lambda: left @ right)()
        except Exception as error:
            return CallFailed(describe(error), frameworks.is_out_of_memory(error))
        return None

    def allocate(self, blank: Blank) -> Array | CallFailed:
        try:
            return self._framework.export(self._framework.allocate(blank))
        except Exception as error:
            if not frameworks.is_out_of_memory(error):
                raise
            return CallFailed(describe(error), True)

    def note_change(self, array: Any) -> None:
        self._framework.note_change(array)

    def call(self, call: Call, arrays: list[Any]) -> list[tuple[str, Array]] | CallFailed:
        function = self._functions[call.callee][call.which]
        try:
            invoke = functools.partial(self._outputs, call)
            outputs = self._framework.call(call, function, invoke, arrays, self._originals)
        except Exception as error:
            if call.callee is Callee.TWIN:
                traceback.clear_frames(error.__traceback__)
                self._twin_error = error
            return CallFailed(describe(error), frameworks.is_out_of_memory(error))
        if any(leaf.is_output for leaf in self._leaves):
            # A function that writes to an argument may return it, or nothing.
            written = [array for array, leaf in zip(arrays, self._leaves, strict=True) if leaf.is_output]
            if outputs["result"] is None or any(outputs["result"] is array for array in written):
                del outputs["result"]
        results = [pair for name, nest in outputs.items() for pair in frameworks.named_arrays(nest, name)]
        for _, array in results:
            if self._chosen is None and (found := frameworks.find(array.object)):
                self._chosen = found.for_proof()
        return results

    def cause_of(self, verdict: str) -> Exception | None:
        """Returns the twin's exception if the verdict is about it."""
        is_cause = self._twin_error and f"the twin raises {describe(self._twin_error)}" in verdict
        return self._twin_error if is_cause else None


def _gradient_name(name: str) -> str:
    return f"d{name} (the gradient of {name})" if name.isidentifier() else f"the gradient of {name}"


def describe(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0][:300]
    text = f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__
    return text.encode(errors="replace").decode()
