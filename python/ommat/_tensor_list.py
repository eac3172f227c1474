"""What `Pipeline.run` returns. Every array here is a view of the batch, unless it says not."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._pipeline_sources import Samples
from .types import DALIDataType


def stacked(samples: Samples) -> NDArray[Any]:
    if isinstance(samples, np.ndarray):
        return samples
    for sample in samples:
        if sample.shape != samples[0].shape:
            raise ValueError(
                f"samples of the shapes {samples[0].shape} and {sample.shape} do not make one "
                "array: resize or crop them to one size"
            )
    return np.stack(samples)


class TensorCPU:
    """A sample or a whole batch, for `np.array` or `from_dlpack`."""

    def __init__(self, array: NDArray[Any], layout: str) -> None:
        self._array = array
        self._layout = layout

    @property
    def dtype(self) -> DALIDataType:
        return DALIDataType(self._array.dtype.name)

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def ndim(self) -> int:
        return self._array.ndim

    def layout(self) -> str:
        return self._layout

    def as_cpu(self) -> TensorCPU:
        return self

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()

    def __repr__(self) -> str:
        return f"TensorCPU({self._array!r}, layout={self._layout!r})"


class TensorList:
    """One output of one batch. Its samples may differ in shape."""

    def __init__(self, samples: Samples, layout: str) -> None:
        self._samples = samples
        self._layout = layout

    @property
    def dtype(self) -> DALIDataType:
        return self[0].dtype

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, index: int) -> TensorCPU:
        return TensorCPU(self.at(index), self._layout)

    def __iter__(self) -> Iterator[TensorCPU]:
        return (self[index] for index in range(len(self)))

    def at(self, index: int) -> NDArray[Any]:
        samples = self._samples
        return samples[index] if isinstance(samples, list) else samples[index, ...]

    def shape(self) -> list[tuple[int, ...]]:
        return [sample.shape for sample in self._samples]

    def ndim(self) -> int:
        return self.at(0).ndim

    def layout(self) -> str:
        return self._layout

    def is_dense_tensor(self) -> bool:
        return len(set(self.shape())) == 1

    def as_array(self) -> NDArray[Any]:
        """The samples as [N, ...]: a copy, if the pipeline's description lets their shapes vary."""
        return stacked(self._samples)

    def as_tensor(self) -> TensorCPU:
        return TensorCPU(self.as_array(), self._layout and "N" + self._layout)

    def as_cpu(self) -> TensorList:
        return self

    def __repr__(self) -> str:
        return f"TensorList({self.dtype}, layout={self._layout!r}, shape={self.shape()})"
