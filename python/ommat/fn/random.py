"""Random numbers: one for each sample, or an array of `shape`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _pipeline_arguments as check
from .. import types
from .._pipeline_graph import DataNode, Step

__all__ = ["coin_flip", "normal", "uniform"]

_UNIFORM, _NORMAL, _COIN, _CHOICE = range(4)  # om_distribution
_LARGEST_EXACT = 2**24  # Of the whole numbers that the engine's floats hold.

Shape = int | Sequence[int] | None


def _draw(
    caller: str,
    distribution: int,
    parameters: list[float],
    shape: Any,
    dtype: object,
    seed: object,
    hints: Mapping[str, object],
) -> DataNode:
    check.check_hints(caller, hints)
    names = {each: each.value for each in types.DALIDataType}
    if distribution == _NORMAL:  # Nothing bounds it, so only a wide type is safe.
        wide = (types.FLOAT, types.FLOAT64, types.INT32, types.INT64)
        names = {each: each.value for each in wide}
    elif distribution != _COIN:
        del names[types.BOOL], names[types.FLOAT16]
    name = check.choice(caller, "dtype", dtype, names)
    is_whole = np.dtype(name).kind in "iu"
    if is_whole:
        least, most = np.iinfo(name).min, np.iinfo(name).max
        if not all(
            max(least, -_LARGEST_EXACT) <= x <= min(most, _LARGEST_EXACT) for x in parameters
        ):
            raise ValueError(f"{caller}: with dtype={name}, values must fit it and be within 2**24")
    sides = [] if shape is None else [shape] if np.ndim(shape) == 0 else shape
    dims = np.array([check.whole(caller, "shape", side, 0) for side in sides], np.int64)
    packed = np.array(parameters, np.float32).tobytes()
    arguments = (distribution, packed, dims.tobytes(), is_whole)
    return DataNode(
        Step(caller, "random", arguments, check.optional_seed(caller, seed)), _dtype=name
    )


def coin_flip(
    *,
    probability: float = 0.5,
    shape: Shape = None,
    dtype: types.DALIDataType | None = None,
    seed: int | None = -1,
    **hints: object,
) -> DataNode:
    """1 with the probability, and otherwise 0; int32 by default."""
    caller = "fn.random.coin_flip"
    parameters = check.numbers(caller, "probability", probability, 1)
    return _draw(caller, _COIN, parameters, shape, dtype or types.INT32, seed, hints)


def uniform(
    *,
    range: Sequence[float] | None = None,
    values: Sequence[float] | None = None,
    shape: Shape = None,
    dtype: types.DALIDataType | None = None,
    seed: int | None = -1,
    **hints: object,
) -> DataNode:
    """From range[0] up to range[1], by default -1 and 1; or one of `values`.

    It is float32 by default. For an integer dtype it is rounded to the nearest.
    """
    caller = "fn.random.uniform"
    if values is None:
        kind, parameters = (
            _UNIFORM,
            check.numbers(caller, "range", (-1, 1) if range is None else range, 2),
        )
    elif range is None:
        kind, parameters = _CHOICE, check.numbers(caller, "values", values)
    else:
        raise ValueError(f"{caller}: give range or values, not both")
    return _draw(caller, kind, parameters, shape, dtype or types.FLOAT, seed, hints)


def normal(
    *,
    mean: float = 0.0,
    stddev: float = 1.0,
    shape: Shape = None,
    dtype: types.DALIDataType | None = None,
    seed: int | None = -1,
    **hints: object,
) -> DataNode:
    """From a normal distribution; float32 by default."""
    caller = "fn.random.normal"
    parameters = check.numbers(caller, "mean", mean, 1) + check.numbers(caller, "stddev", stddev, 1)
    return _draw(caller, _NORMAL, parameters, shape, dtype or types.FLOAT, seed, hints)
