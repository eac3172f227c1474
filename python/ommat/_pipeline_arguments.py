"""Checking the arguments of a pipeline and its operators. `caller` names either, for messages."""

import operator
import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from ._pipeline_graph import DataNode, Step

Key = TypeVar("Key")
Value = TypeVar("Value")
Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

NO_STREAM = -1
_OPERATOR_HINTS = {"bytes_per_sample_hint", "device", "name", "preserve"}


def check_others(
    caller: str,
    given: Mapping[str, object],
    hints: Collection[str],
    defaults_only: Mapping[str, object] | None = None,
) -> None:
    """Lets hints pass, and arguments that we lack if they have DALI's default value."""
    defaults = defaults_only or {}
    for name, value in given.items():
        if name in hints:
            continue
        if name not in defaults:
            raise TypeError(f"{caller} does not support the argument {name}")
        if value is not None and (isinstance(value, np.ndarray) or value != defaults[name]):
            raise ValueError(f"{caller} does not support {name}={value!r}")


def check_hints(
    caller: str,
    given: Mapping[str, object],
    hints: Collection[str] = (),
    defaults_only: Mapping[str, object] | None = None,
) -> None:
    """`check_others` for an operator."""
    check_others(caller, given, {*hints, *_OPERATOR_HINTS}, defaults_only)
    choice(caller, "device", given.get("device") or "cpu", dict.fromkeys(("cpu", "gpu", "mixed")))


def choice(caller: str, name: str, value: object, options: Mapping[Key, Value]) -> Value:
    for key, option in options.items():
        if isinstance(value, type(key)) and key == value:
            return option
    known = ", ".join(str(getattr(key, "name", repr(key))) for key in options)
    raise ValueError(f"{caller} does not support {name}={value!r}, only {known}")


def whole(caller: str, name: str, value: Any, least: int, most: int = 2**31 - 1) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{caller}: {name} must be an int, not {value!r}") from None
    if not least <= number <= most:
        raise ValueError(f"{caller}: {name} must be from {least} to {most}, not {number}")
    return number


def flag(caller: str, name: str, value: object) -> bool:
    if not isinstance(value, int | np.integer | np.bool_):
        raise TypeError(f"{caller}: {name} must be a bool, not {value!r}")
    return bool(value)


def optional_seed(caller: str, seed: object) -> int | None:
    number = -1 if seed is None else whole(caller, "seed", seed, -1, 2**64 - 1)
    return None if number < 0 else number


def numbers(caller: str, name: str, value: object, *counts: int) -> list[float]:
    """A number or a list of them, of one of these lengths if any are given."""
    if isinstance(value, DataNode):
        raise TypeError(f"{caller} does not support a DataNode for {name}")
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{caller}: {name} must be numbers, not {value!r}")
    if array.size == 0 or (counts and array.size not in counts):
        lengths = " or ".join(map(str, counts)) or "1 or more"
        raise ValueError(f"{caller}: {name} must have {lengths} values, not {array.size}")
    if not (np.abs(array.astype(float)) <= np.finfo(np.float32).max).all():
        raise ValueError(f"{caller}: {name} must be finite, not {value!r}")
    return [float(each) for each in array.ravel()]


def per_sample(caller: str, name: str, value: object, count: int = 1) -> list[Step | int]:
    """Streams for `count` numbers, which a data node may give. One stands for them all."""
    if value is None:
        return [NO_STREAM] * count
    if not isinstance(value, DataNode):
        given = numbers(caller, name, value, *{1, count})
        return [Step(caller, "constant", (each,)) for each in (given * count)[:count]]
    if value._is_image:
        raise TypeError(f"{caller}: {name} must be numbers, not images")
    return [Step(caller, "element", (value._stream, index, count)) for index in range(count)]


def node(caller: str, value: object) -> DataNode:
    if not isinstance(value, DataNode):
        raise TypeError(f"{caller}: the input must be a DataNode, not {type(value).__name__}")
    return value


def path(caller: str, name: str, value: Any) -> bytes:
    if not isinstance(value, str | bytes | os.PathLike):
        raise TypeError(f"{caller}: {name} must be a path, not {value!r}")
    return os.fsencode(value)


def paths(caller: str, name: str, value: object) -> tuple[bytes, ...]:
    is_many = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    listed: Any = value if is_many else [value]
    found = tuple(path(caller, name, each) for each in listed)
    if not found:
        raise ValueError(f"{caller}: {name} is empty")
    return found
