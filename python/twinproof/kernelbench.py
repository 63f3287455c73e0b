"""Loads the files of a task and a twin, which follow KernelBench, in the judge's process and in the twin's."""

import importlib.machinery
import importlib.util
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn

from twinproof import frameworks, nests
from twinproof._native import Error


def load(path: str, name: str, wanted: list[str], given: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Runs a file as a module that starts with the `given` names, and returns all its names."""
    loader = importlib.machinery.SourceFileLoader(name, path)
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, loader, origin=path))
    vars(module).update({key: value for key, value in (given or {}).items() if not key.startswith("__")}, __file__=path)
    sys.modules[name] = module
    # A cached compilation is taken by the file's size and second, which two versions of a twin may share.
    exec(loader.source_to_code(Path(path).read_bytes(), path), vars(module))
    if missing := [key for key in wanted if not callable(vars(module).get(key))]:
        raise Error(f"{path} defines no {', '.join(missing)}")
    return vars(module)


def load_task(path: str) -> dict[str, Any]:
    return load(path, "twinproof_task", ["Model", "get_inputs", "get_init_inputs"])


def build(kind: Any, task: Mapping[str, Any], seed: int, device: str) -> nn.Module:
    """One seed gives the twin the reference's weights, if it makes them in the same way."""
    frameworks.seed_all(seed)
    arguments = task["get_init_inputs"]()
    frameworks.seed_all(seed)
    return kind(*moved(arguments, device)).to(device)


def moved(nest: Any, device: str) -> Any:
    return nests.mapped(lambda x: x.to(device) if isinstance(x, torch.Tensor) else x, nest)


def has_dropout(model: nn.Module) -> bool:
    rates = (getattr(part, "p" if "Dropout" in type(part).__name__ else "dropout", 0) for part in model.modules())
    return any(isinstance(rate, float | int) and rate > 0 for rate in rates)
