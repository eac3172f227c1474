"""Taking batches from external sources."""

from __future__ import annotations

import inspect
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .types import BatchInfo, DALIDataType, SampleInfo

Samples = NDArray[Any] | list[NDArray[Any]]  # One output of one batch.


@dataclass(frozen=True, eq=False)
class Source:
    """The arguments of `fn.external_source`, with one of the last three for each output."""

    function: Callable[..., Any] | None
    iterate: Callable[[], Iterator[Any]] | None  # With neither, it is fed.
    cycle: str
    batch: bool
    batch_info: bool
    name: str | None
    has_many_outputs: bool
    layouts: tuple[str, ...]
    dtypes: tuple[DALIDataType | None, ...]
    ndims: tuple[int | None, ...]


def _takes_an_argument(function: Callable[..., Any] | None) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values() if function else ()
    except ValueError:  # A built-in function may not say.
        return False
    return any(
        each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) for each in parameters
    )


def _copy_of(data: object) -> NDArray[Any]:
    """A source may fill the same buffer again, and the user may write to a batch."""
    if isinstance(data, bytes | bytearray):
        data = np.frombuffer(data, np.uint8)
    array = np.asarray(data)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise TypeError(
            f"fn.external_source: expected an array of numbers, not {type(data).__name__} "
            f"of {array.dtype}"
        )
    return array.astype(array.dtype.newbyteorder("="), order="C")


class Tap:
    """Where one pipeline is in one source."""

    def __init__(self, source: Source, batch_size: int) -> None:
        self.source = source
        self.layouts = list(source.layouts)
        self._batch_size = batch_size
        self._is_told = _takes_an_argument(source.function)
        self._iterator: Iterator[Any] | None = None
        self._fed: deque[list[Samples]] = deque()
        self._epoch = self._iteration = 0
        self._has_ended = False  # Within the batch that was taken last.

    def feed(self, data: object, layout: str | None) -> None:
        if self.source.function or self.source.iterate:
            raise RuntimeError("feed_input: this external source has a source of its own")
        self.layouts[0] = layout or self.layouts[0]
        self._fed.append([self._checked(data, 0)])

    def next_epoch(self) -> None:
        self._epoch += 1
        self._iteration = 0
        self._has_ended = False
        if self.source.cycle == "raise":
            self._iterator = None

    def take(self, keeps_partial: bool) -> list[Samples] | None:
        """A batch of each output, or None at the end of the epoch."""
        source = self.source
        if not source.function and not source.iterate:
            if not self._fed:
                raise RuntimeError(f"the external source {source.name!r} was not fed")
            return self._fed.popleft()
        if self._has_ended:
            return None
        try:
            outputs = self._take_batch() if source.batch else self._take_samples(keeps_partial)
        except StopIteration:
            return None
        self._iteration += 1
        return outputs

    def _take_batch(self) -> list[Samples]:
        info = BatchInfo(self._iteration, self._epoch)
        parts = self._pull(info if self.source.batch_info else self._iteration)
        return [self._checked(part, index) for index, part in enumerate(parts)]

    def _take_samples(self, keeps_partial: bool) -> list[Samples]:
        rows: list[list[NDArray[Any]]] = []
        try:
            for row in range(self._batch_size):
                place = self._iteration * self._batch_size + row
                parts = self._pull(SampleInfo(place, row, self._iteration, self._epoch))
                rows.append([_copy_of(part) for part in parts])
        except StopIteration:
            if not (rows and keeps_partial):
                raise
            self._has_ended = True
        columns: list[Samples] = [list(column) for column in zip(*rows, strict=True)]
        for index, column in enumerate(columns):
            self._check(column, index)
        return columns

    def _pull(self, info: object) -> list[Any]:
        source = self.source
        if source.function:
            data = source.function(info) if self._is_told else source.function()
        else:
            data = self._next_item()
        if not source.has_many_outputs:
            return [data]
        if not isinstance(data, tuple | list) or len(data) != len(source.layouts):
            raise ValueError(
                f"fn.external_source: the source must give num_outputs={len(source.layouts)} "
                "values in a tuple or a list"
            )
        return list(data)

    def _next_item(self) -> Any:
        assert self.source.iterate
        if self._iterator is not None:
            try:
                return next(self._iterator)
            except StopIteration:
                if self.source.cycle != "quiet":
                    raise
        self._iterator = self.source.iterate()
        return next(self._iterator)

    def _checked(self, batch: Any, index: int) -> Samples:
        samples: Samples
        if hasattr(batch, "__array__"):
            samples = _copy_of(batch)
        elif hasattr(batch, "__len__") and not isinstance(batch, str | bytes | dict):
            samples = [_copy_of(sample) for sample in batch]
        else:
            samples = np.empty(())
        if isinstance(samples, np.ndarray) and samples.ndim == 0:
            raise TypeError(
                "fn.external_source: a batch is a list of arrays or an array [N, ...], "
                f"not {type(batch).__name__}"
            )
        self._check(samples, index)
        return samples

    def _check(self, samples: Samples, index: int) -> None:
        if not 1 <= len(samples) <= self._batch_size:
            raise ValueError(
                f"fn.external_source: a batch has from 1 to {self._batch_size} samples, "
                f"not {len(samples)}"
            )
        first, dtype, layout = samples[0], self.source.dtypes[index], self.layouts[index]
        wanted_dtype = dtype.value if dtype else first.dtype
        ndim = len(layout) if layout else self.source.ndims[index]
        wanted_ndim = first.ndim if ndim is None else ndim
        for sample in samples if isinstance(samples, list) else [first]:
            if sample.dtype != wanted_dtype:
                raise TypeError(f"fn.external_source: dtype is {wanted_dtype}, not {sample.dtype}")
            if sample.ndim != wanted_ndim:
                raise ValueError(
                    f"fn.external_source: a sample has the shape {sample.shape}, "
                    f"but ndim is {wanted_ndim}"
                )
