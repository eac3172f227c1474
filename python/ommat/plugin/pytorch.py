"""Iterators that feed PyTorch from pipelines."""

from typing import Any

import torch
from numpy.typing import NDArray

from ._dict_iterator import DataAndLabelIterator, DictIterator
from .base_iterator import LastBatchPolicy

__all__ = ["DALIClassificationIterator", "DALIGenericIterator", "LastBatchPolicy"]


class DALIGenericIterator(DictIterator[torch.Tensor]):
    """Yields a list with a dict for each pipeline, from `output_map`'s names to CPU tensors.

    The tensors are the pipeline's own memory, which is not used again while they live.
    """

    def _to_tensor(self, array: NDArray[Any]) -> torch.Tensor:
        return torch.from_numpy(array)


class DALIClassificationIterator(DataAndLabelIterator[torch.Tensor], DALIGenericIterator):
    """A `DALIGenericIterator` whose names are "data" and "label"."""
