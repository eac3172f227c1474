"""Iterators whose batch is a dict of tensors, as PyTorch's and PaddlePaddle's are."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, TypeVar

from numpy.typing import NDArray

from ..pipeline import Pipeline
from .base_iterator import Arrays, BaseIterator, LastBatchPolicy, check_names

Tensor = TypeVar("Tensor")


class DictIterator(BaseIterator[dict[str, Tensor]]):
    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str | tuple[str, int]],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        self.output_map = check_names(self._names(output_map))
        super().__init__(
            pipelines,
            len(self.output_map),
            size=size,
            reader_name=reader_name,
            auto_reset=auto_reset,
            fill_last_batch=fill_last_batch,
            last_batch_policy=last_batch_policy,
            prepare_first_batch=prepare_first_batch,
        )

    def _names(self, output_map: Sequence[Any]) -> Sequence[str]:
        return output_map

    @abstractmethod
    def _to_tensor(self, array: NDArray[Any]) -> Tensor: ...

    def _convert(self, step: list[Arrays]) -> list[dict[str, Tensor]]:
        if self._size > 0:  # As in DALI, the last step leaves out the pipelines beyond `size`.
            step = [arrays for arrays in step if len(arrays[0])]
        return [
            dict(zip(self.output_map, map(self._to_tensor, arrays), strict=True)) for arrays in step
        ]


class DataAndLabelIterator(DictIterator[Tensor]):
    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        super().__init__(
            pipelines,
            ["data", "label"],
            size=size,
            reader_name=reader_name,
            auto_reset=auto_reset,
            fill_last_batch=fill_last_batch,
            last_batch_policy=last_batch_policy,
            prepare_first_batch=prepare_first_batch,
        )
