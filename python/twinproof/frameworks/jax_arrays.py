"""JAX. Its arrays have no strides, and are filled only before any call has seen them."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend import core

from twinproof import nests
from twinproof._native import Array, Blank, Call, Callee, Error
from twinproof.frameworks.base import Differentiation, Framework, Function, Invoke, element_type, layout_of

# These primitives only call the program in one of their parameters.
_CALLS = {"jit", "pjit", "closed_call", "custom_jvp_call", "custom_vjp_call"}


def _with_fp64() -> AbstractContextManager[Any]:
    context: AbstractContextManager[Any] = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64(True)
    return context


def _is_float(value: Any) -> bool:
    return isinstance(value, jax.Array) and bool(jnp.issubdtype(value.dtype, jnp.floating))


def _evaluate_wide(program: Any, arguments: Sequence[Any], least_bytes: int) -> list[Any]:
    """Runs a traced program, in which casts to floats of at least `least_bytes` go to fp64 instead."""
    values = dict(zip([*program.jaxpr.constvars, *program.jaxpr.invars], [*program.consts, *arguments], strict=True))

    def read(variable: Any) -> Any:
        return variable.val if isinstance(variable, core.Literal) else values[variable]

    def is_float(dtype: Any) -> bool:
        return dtype is not None and bool(jnp.issubdtype(dtype, jnp.floating))

    for equation in program.jaxpr.eqns:
        primitive, parameters = equation.primitive, dict(equation.params)
        inner = next((p for p in parameters.values() if isinstance(p, core.ClosedJaxpr)), None)
        is_call = inner is not None and primitive.name in _CALLS
        # A loop or a branch keeps the types that it was traced with.
        is_typed = not is_call and (any(core.jaxprs_in_params(parameters)) or "bitcast" in primitive.name)
        inputs = [
            jnp.asarray(read(v), v.aval.dtype if is_typed else jnp.float64) if is_float(v.aval.dtype) else read(v)
            for v in equation.invars
        ]
        for key in ("new_dtype", "preferred_element_type", "dtype") if not is_typed else ():
            if is_float(parameters.get(key)) and jnp.dtype(parameters[key]).itemsize >= least_bytes:
                parameters[key] = jnp.dtype(jnp.float64)
        outputs = _evaluate_wide(inner, inputs, least_bytes) if is_call else primitive.bind(*inputs, **parameters)
        values.update(zip(equation.outvars, outputs if primitive.multiple_results else [outputs], strict=True))
    return [read(variable) for variable in program.jaxpr.outvars]


class _Gradients:
    def __init__(self, reference: Function, arrays: Sequence[Any], free: Sequence[int], invoke: Invoke, seed: int):
        self._invoke = invoke
        self._chosen = [i for i in free if _is_float(arrays[i])]
        try:
            result = invoke(reference, [x.copy() for x in arrays])
        except Exception as error:
            raise Error(f"the reference raised {type(error).__name__}: {error}") from error
        floats = [(name, x) for name, x in nests.leaves(result, "result") if _is_float(x)]
        keys = jax.random.split(jax.random.key(seed % 2**31), max(len(floats), 1))
        self.incoming = {
            name: jax.device_put(jax.random.normal(keys[k], x.shape).astype(x.dtype), x.device)
            for k, (name, x) in enumerate(floats)
        }
        if not self._chosen or not self.incoming:
            raise Error("backward needs a float argument that is not fixed, and a float result")

    def run(
        self, function: Function, arrays: Sequence[Any], incoming: Sequence[Any]
    ) -> tuple[Any, dict[int | str, Any]]:
        def forward(*chosen: Any) -> tuple[list[Any], Any]:
            replaced = dict(zip(self._chosen, chosen, strict=True))
            result = self._invoke(function, [replaced.get(i, x) for i, x in enumerate(arrays)])
            return [x for name, x in nests.leaves(result, "result") if name in self.incoming], result

        floats, pull_back, result = jax.vjp(forward, *(arrays[i] for i in self._chosen), has_aux=True)
        gradients = pull_back([g.astype(x.dtype) for g, x in zip(incoming, floats, strict=True)])
        return result, dict(zip(self._chosen, gradients, strict=True))


class Jax(Framework):
    name = "JAX"
    has_views = False

    def owns(self, value: object) -> bool:
        return isinstance(value, jax.Array)

    def export(self, value: Any) -> Array:
        if isinstance(value, jax.core.Tracer) or len(value.devices()) > 1:
            raise Error("twinproof reads JAX arrays that lie on one device, outside jit and other transformations")
        if value.dtype.name.startswith("complex"):
            return Array(value, value.block_until_ready(), None, 0)
        stored = element_type(value.dtype.name)
        exported = value.view(jnp.uint8) if value.dtype.name.startswith("float8") else value
        return Array(value, exported.block_until_ready(), stored, 0)

    def allocate(self, blank: Blank) -> Any:
        name, shape, *_ = layout_of(blank)
        if name.startswith("float8"):
            raise Error("twinproof cannot make JAX arrays of fp8; pass and return them as a wider type")
        devices = jax.local_devices(backend="gpu" if blank.backend else "cpu")
        device = next((d for d in devices if d.local_hardware_id == blank.index), devices[0])
        with _with_fp64(), jax.default_device(device):
            return jnp.zeros(shape, name).copy()  # A new buffer, of which JAX has kept no copy on the host.

    def completing(self, function: Function) -> Function:
        def waiting() -> Any:
            result = function()
            for x in jax.tree.leaves(result):
                if isinstance(x, jax.Array) and next(iter(x.devices())).platform == "cpu":
                    x.block_until_ready()
            return result

        return waiting

    def call(
        self, call: Call, function: Function, outputs: Invoke, arrays: Sequence[Any], originals: Sequence[Any]
    ) -> dict[str, Any]:
        named: dict[str, Any]
        if call.callee is not Callee.TRUTH:
            named = outputs(function, arrays)
        else:
            with _with_fp64():
                named = self._truth(function, outputs, arrays, originals)
        jax.block_until_ready(named)
        return named

    @staticmethod
    def _truth(function: Function, outputs: Invoke, arrays: Sequence[Any], originals: Sequence[Any]) -> Any:
        names: list[str] = []

        def listed(*traced: Any) -> list[Any]:
            named = outputs(function, traced)
            names.extend(named)
            return list(named.values())

        try:
            program, shapes = jax.make_jaxpr(listed, return_shape=True)(*arrays)
        except (jax.errors.JAXTypeError, jax.errors.JAXIndexError):  # It depends on the values, and runs as written.
            return outputs(function, arrays)
        least_bytes = max(min((x.dtype.itemsize for x in originals if _is_float(x)), default=2), 2)
        values = [jnp.asarray(x) for x in _evaluate_wide(program, arrays, least_bytes)]
        return dict(zip(names, jax.tree.unflatten(jax.tree.structure(shapes), values), strict=True))

    def differentiation(
        self, twin: Function, reference: Function, arrays: Sequence[Any], free: Sequence[int], invoke: Invoke, seed: int
    ) -> Differentiation:
        return _Gradients(reference, arrays, free, invoke, seed)
