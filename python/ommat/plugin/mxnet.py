"""Iterators that feed MXNet from pipelines."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import mxnet as mx
import numpy as np
from numpy.typing import NDArray

from ..pipeline import Pipeline
from .base_iterator import Arrays, BaseIterator, LastBatchPolicy, check_names

__all__ = ["DALIClassificationIterator", "DALIGenericIterator", "LastBatchPolicy"]


class DALIGenericIterator(
    BaseIterator[mx.io.DataBatch],
    mx.io.DataIter,  # type: ignore[misc]
):
    """Yields a list with a `DataBatch` for each pipeline.

    `output_map` has a pair (name, DATA_TAG or LABEL_TAG) for each output. A bound module cannot
    take a smaller batch, so under PARTIAL the last one is whole, and its `pad` counts the filling.
    """

    DATA_TAG = "data"
    LABEL_TAG = "label"

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[tuple[str, str]],
        size: int = -1,
        reader_name: str | None = None,
        data_layout: str = "NCHW",
        fill_last_batch: bool | None = None,
        auto_reset: bool | str | None = False,
        squeeze_labels: bool = True,
        dynamic_shape: bool = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        tags = (self.DATA_TAG, self.LABEL_TAG)
        for entry in output_map:
            if not isinstance(entry, tuple | list) or len(entry) != 2 or entry[1] not in tags:
                raise ValueError(f"output_map needs (name, DATA_TAG or LABEL_TAG), not {entry!r}")
        check_names([name for name, _ in output_map])
        if data_layout not in ("NCHW", "NHWC"):
            raise ValueError(f"data_layout is 'NCHW' or 'NHWC', not {data_layout!r}")
        self.output_map = list(output_map)
        self._data_layout = data_layout
        self._squeeze_labels = squeeze_labels
        self._formats: list[tuple[tuple[int, ...], np.dtype[Any]]] = []
        super().__init__(
            pipelines,
            len(output_map),
            size=size,
            reader_name=reader_name,
            auto_reset=auto_reset,
            fill_last_batch=fill_last_batch,
            last_batch_policy=last_batch_policy,
            prepare_first_batch=prepare_first_batch,
        )

    @property
    def provide_data(self) -> list[mx.io.DataDesc]:
        """The data's names, types and shapes, with the batches of all pipelines as one."""
        return self._describe(self.DATA_TAG, layout=self._data_layout)

    @property
    def provide_label(self) -> list[mx.io.DataDesc]:
        """Likewise for the labels."""
        return self._describe(self.LABEL_TAG)

    def _describe(self, wanted_tag: str, **options: str) -> list[mx.io.DataDesc]:
        if not self._formats and self._peek() is None:
            raise RuntimeError("there is no batch to describe")
        samples = self.batch_size * len(self._pipelines)
        return [
            mx.io.DataDesc(name, (samples, *shape), dtype.type, **options)
            for (name, tag), (shape, dtype) in zip(self.output_map, self._formats, strict=True)
            if tag == wanted_tag
        ]

    def _read_step(self) -> list[Arrays] | None:
        step = super()._read_step()
        if step is None:
            return None
        step = [self._squeeze(arrays) for arrays in step]
        self._formats = [(array.shape[1:], array.dtype) for array in step[0]]
        return step

    def _squeeze(self, arrays: Arrays) -> Arrays:
        return tuple(
            array[..., 0]
            if self._squeeze_labels and tag == self.LABEL_TAG and array.shape[1:][-1:] == (1,)
            else array
            for (_, tag), array in zip(self.output_map, arrays, strict=True)
        )

    def _convert(self, step: list[Arrays]) -> list[mx.io.DataBatch]:
        return [self._to_batch(arrays) for arrays in step]

    def _to_batch(self, arrays: Arrays) -> mx.io.DataBatch:
        pad = self.batch_size - len(arrays[0]) if self._policy is LastBatchPolicy.PARTIAL else 0
        tagged: dict[str, list[mx.nd.NDArray]] = {self.DATA_TAG: [], self.LABEL_TAG: []}
        for (_, tag), array in zip(self.output_map, arrays, strict=True):
            # A copy: MXNet's threads would need the GIL to give NumPy's memory back, and a fork
            # holds the GIL while it waits for those threads.
            tagged[tag].append(mx.nd.array(_padded(array, pad), mx.cpu(), array.dtype))
        return mx.io.DataBatch(tagged[self.DATA_TAG], tagged[self.LABEL_TAG], pad=pad)


class DALIClassificationIterator(DALIGenericIterator):
    """A `DALIGenericIterator` for two outputs: the data, and then the labels."""

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        size: int = -1,
        reader_name: str | None = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        data_layout: str = "NCHW",
        fill_last_batch: bool | None = None,
        auto_reset: bool | str | None = False,
        squeeze_labels: bool = True,
        dynamic_shape: bool = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        super().__init__(
            pipelines,
            [(data_name, self.DATA_TAG), (label_name, self.LABEL_TAG)],
            size=size,
            reader_name=reader_name,
            data_layout=data_layout,
            fill_last_batch=fill_last_batch,
            auto_reset=auto_reset,
            squeeze_labels=squeeze_labels,
            last_batch_policy=last_batch_policy,
            prepare_first_batch=prepare_first_batch,
        )


def _padded(array: NDArray[Any], count: int) -> NDArray[Any]:
    """Repeats the last sample, or adds zeros if there is none."""
    if count == 0:
        return array
    last = array[-1:] if len(array) else np.zeros((1, *array.shape[1:]), array.dtype)
    return np.concatenate([array, last.repeat(count, axis=0)])
