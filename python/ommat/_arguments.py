"""Turns Python's usual forms of an argument into the library's."""

import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from .errors import ArgumentError

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Pair = int | Sequence[int]
Padding = int | str | Sequence[int]
Axes = int | Sequence[int] | None

_T = TypeVar("_T")


def encoded_path(name: str, given: Path, takes: str = "a path") -> bytes:
    if not isinstance(given, str | bytes | os.PathLike):
        raise TypeError(f"{name} must be {takes}, not {type(given).__name__}")
    return os.fsencode(given)


def optional_path(name: str, given: Path | None, takes: str = "a path") -> bytes | None:
    return None if given is None else encoded_path(name, given, takes)


def paths(name: str, given: Path | Iterable[Path]) -> tuple[bytes, ...]:
    if isinstance(given, str | bytes | os.PathLike) or not isinstance(given, Iterable):
        return (encoded_path(name, given, "a path or a list of paths"),)
    return tuple(encoded_path(f"each item of {name}", each) for each in given)


def texts(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def choice(name: str, given: str, choices: Mapping[str, _T]) -> _T:
    if given not in choices:
        raise ArgumentError(f"{name} is one of {', '.join(map(repr, choices))}, not {given!r}")
    return choices[given]


def positive(name: str, number: float | None) -> float:
    """To the library 0 means a default, which here is None."""
    if number is not None and not number > 0:
        raise ArgumentError(f"{name} must be above 0, not {number}")
    return number or 0


def integers(given: int | Iterable[int]) -> tuple[int, ...]:
    return tuple(given) if hasattr(given, "__iter__") else (given,)


def pair(name: str, given: Pair) -> tuple[int, ...]:
    if type(given) is int and given > 0:
        return given, given
    both = integers(given)
    if len(both) not in (1, 2) or min(both) < 1:
        raise ArgumentError(f"{name} is one or two positive integers, not {given!r}")
    return (both * 2)[:2]


def windows(stride: Pair, dilation: Pair, padding: Padding) -> tuple[int, ...]:
    """The strides, the dilations, the four paddings and their mode."""
    if (
        type(stride) is int
        and type(dilation) is int
        and type(padding) is int
        and stride > 0 < dilation
    ):
        return stride, stride, dilation, dilation, padding, padding, padding, padding, 0
    steps = pair("stride", stride) + pair("dilation", dilation)
    if isinstance(padding, str):
        return (*steps, 0, 0, 0, 0, choice("padding", padding, {"valid": 1, "same": 2}))
    sides = integers(padding)
    if len(sides) not in (1, 2, 4):
        raise ArgumentError(f"padding is one, two or four integers, not {padding!r}")
    return (*steps, *(sides * 4)[:4], 0)


def axis_from_start(axis: int, rank: int) -> int:
    if not -rank <= operator.index(axis) < rank:
        raise ArgumentError(f"a tensor of {rank} axes has no axis {axis}")
    return int(axis % rank)


def axis_mask(axes: int | Sequence[int], rank: int) -> int:
    listed = [axis_from_start(axis, rank) for axis in integers(axes)]
    if len(set(listed)) != max(len(listed), 1):
        raise ArgumentError(f"the axes {axes!r} must be one or more, and differ")
    return sum(1 << axis for axis in listed)
