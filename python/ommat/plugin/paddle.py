"""Iterators that feed PaddlePaddle from pipelines."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle
from numpy.typing import NDArray

from ._dict_iterator import DataAndLabelIterator, DictIterator
from ._lending import can_lend
from .base_iterator import LastBatchPolicy

__all__ = ["DALIClassificationIterator", "DALIGenericIterator", "LastBatchPolicy"]


class DALIGenericIterator(DictIterator[paddle.Tensor]):
    """Yields a list with a dict for each pipeline, from `output_map`'s names to CPU tensors.

    In static mode they are `DenseTensor`s, and the list is a `feed` for `Executor.run`. They are
    the pipeline's own memory, which is not used again while they live.
    """

    def _names(self, output_map: Sequence[Any]) -> Sequence[str]:
        if isinstance(output_map, str):
            return output_map  # To be refused, not taken letter by letter.
        pairs = [entry if isinstance(entry, tuple | list) else (entry, 0) for entry in output_map]
        for name, level in pairs:
            if level != 0:
                raise ValueError(f"{name!r} has LoD level {level}, but all outputs are dense")
        return [name for name, _ in pairs]

    def _to_tensor(self, array: NDArray[Any]) -> paddle.Tensor:
        if array.dtype == np.uint16:
            raise TypeError("PaddlePaddle would read a uint16 output as bfloat16")
        if can_lend(array):
            return paddle.from_dlpack(array)
        copy = paddle.framework.core.DenseTensor()
        copy.set(np.ascontiguousarray(array), paddle.CPUPlace())
        return paddle.Tensor(copy, place=paddle.CPUPlace()) if paddle.in_dynamic_mode() else copy


class DALIClassificationIterator(DataAndLabelIterator[paddle.Tensor], DALIGenericIterator):
    """A `DALIGenericIterator` whose names are "data" and "label"."""
