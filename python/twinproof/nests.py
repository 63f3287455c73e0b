"""Arguments and results are nests: tuples, lists, mappings and dataclasses of arrays and plain values."""

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any


def _is_record(value: object) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def leaves(nest: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Yields each leaf under a name such as `result[0]`. The order of a mapping's keys makes no difference."""
    if isinstance(nest, Mapping):
        for key in sorted(nest, key=repr):
            yield from leaves(nest[key], f"{name}[{key!r}]")
    elif isinstance(nest, tuple | list):
        for index, item in enumerate(nest):
            yield from leaves(item, f"{name}[{index}]")
    elif _is_record(nest):
        for field in dataclasses.fields(nest):
            yield from leaves(getattr(nest, field.name), f"{name}.{field.name}")
    else:
        yield name, nest


def mapped(function: Callable[[Any], Any], nest: Any) -> Any:
    """Returns a nest of the same containers, with `function` of each leaf."""
    if isinstance(nest, dict):
        other = copy.copy(nest)
        for key, item in nest.items():
            other[key] = mapped(function, item)
        return other
    if isinstance(nest, Mapping):
        return {key: mapped(function, item) for key, item in nest.items()}
    if isinstance(nest, tuple | list):
        items = [mapped(function, item) for item in nest]
        return type(nest)(*items) if hasattr(nest, "_make") else type(nest)(items)
    if _is_record(nest):
        record = copy.copy(nest)
        for field in dataclasses.fields(nest):
            object.__setattr__(record, field.name, mapped(function, getattr(nest, field.name)))
        return record
    return function(nest)
