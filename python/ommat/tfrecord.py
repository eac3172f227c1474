"""Which features `fn.readers.tfrecord` takes from a tf.Example."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

__all__ = ["Feature", "FixedLenFeature", "VarLenFeature", "float32", "int64", "string"]


class FeatureType(Enum):
    """Numbered as om_feature_kind is."""

    STRING = 1
    FLOAT32 = 2
    INT64 = 3


string = FeatureType.STRING
float32 = FeatureType.FLOAT32
int64 = FeatureType.INT64


@dataclass(frozen=True, eq=False)
class Feature:
    """What FixedLenFeature and VarLenFeature give."""

    dtype: FeatureType
    shape: tuple[int, ...]  # -1 is the side that varies.
    absent: NDArray[Any]  # What a record without it gives.


def _feature(shape: tuple[int, ...], dtype: object, default: object) -> Feature:
    if not isinstance(dtype, FeatureType):
        raise TypeError(f"a feature's dtype is tfrecord.string, int64 or float32, not {dtype!r}")
    if dtype is not string:
        sides = [max(side, 0) for side in shape]
        return Feature(dtype, shape, np.full(sides, default, dtype.name.lower()))
    if shape not in ((), (1,)):
        raise ValueError("a string feature is one string: use FixedLenFeature with the shape ()")
    if not isinstance(default, str | bytes):
        raise TypeError(f"a string feature's default is a string, not {default!r}")
    text = default.encode() if isinstance(default, str) else default
    return Feature(dtype, shape, np.frombuffer(text, np.uint8))


def _sides(shape: Sequence[int]) -> tuple[int, ...]:
    sides = tuple(map(operator.index, shape))
    if any(side < 1 for side in sides):
        raise ValueError(f"a feature's shape has sides of 1 or more, not {sides}")
    return sides


def FixedLenFeature(
    shape: Sequence[int], dtype: FeatureType, default_value: str | bytes | float
) -> Feature:
    """Numbers that fill `shape`, or the bytes of one string."""
    return _feature(_sides(shape), dtype, default_value)


@overload
def VarLenFeature(dtype: FeatureType, default_value: float, /) -> Feature: ...
@overload
def VarLenFeature(shape: Sequence[int], dtype: FeatureType, default_value: float, /) -> Feature: ...
def VarLenFeature(*arguments: Any) -> Feature:
    """Any count of numbers: [count], or [count, *shape]. A record without it has none."""
    if len(arguments) not in (2, 3):
        raise TypeError("VarLenFeature takes a shape, if any, a dtype and a default value")
    shape = _sides(arguments[0]) if len(arguments) == 3 else ()
    return _feature((-1, *shape), arguments[-2], arguments[-1])
