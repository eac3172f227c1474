"""What the frameworks' iterators share: stepping pipelines together, one epoch at a time.

Given a reader's name, the engine decides which samples an epoch and its last batch hold.
"""

from __future__ import annotations

import enum
import operator
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Generic, Self, TypeVar

from numpy.typing import NDArray

from ..pipeline import Pipeline

__all__ = ["BaseIterator", "LastBatchPolicy"]

Arrays = tuple[NDArray[Any], ...]  # One pipeline's outputs for one batch.
Batch = TypeVar("Batch")


class LastBatchPolicy(enum.Enum):
    """What becomes of an epoch's last batch when the samples do not fill it."""

    FILL = 0
    DROP = 1
    PARTIAL = 2


class BaseIterator(ABC, Generic[Batch]):
    """Yields a list with a batch from each pipeline. A subclass makes the framework's batch.

    An epoch is the shard of the reader `reader_name`, or else `size` samples of all pipelines
    together. With neither, it lasts until an external source ends: a reader goes on for ever.
    """

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_count: int,
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        self._pipelines = _as_list(pipelines)
        self._output_count = output_count
        self._size = operator.index(size)
        self._reader_name = reader_name
        self._auto_reset = _as_switch(auto_reset)
        self._policy = _choose_policy(last_batch_policy, fill_last_batch)
        if self._size == 0:
            raise ValueError("size cannot be 0")
        if self._size > 0 and reader_name is not None:
            raise ValueError("give size or reader_name, not both")
        if self._size < 0 and reader_name is None:
            if len(self._pipelines) > 1:
                raise ValueError("several pipelines need reader_name or size")
            self._policy = LastBatchPolicy.FILL  # No batch is known to be the last.

        for pipeline in self._pipelines:
            pipeline.build()
        self.batch_size: int = _agreed("batch_size", [p.batch_size for p in self._pipelines])
        self._steps = self._count_steps()
        self._shards: list[Iterator[Arrays]] = []
        self._peeked: list[Arrays] | None = None
        self._empty: Arrays | None = None
        self._start_epoch()
        if prepare_first_batch and self._peek() is None:
            raise RuntimeError("an epoch has no batch: there is no data, or DROP drops it all")

    @property
    def size(self) -> int:
        """The `size` that was given. With `reader_name`, a shard's samples in whole batches."""
        return self._size if self._reader_name is None else len(self) * self.batch_size

    def __len__(self) -> int:
        if self._steps is None:
            raise TypeError("an iterator has no length without reader_name or size")
        return self._steps

    def __bool__(self) -> bool:
        return True  # Python would otherwise ask for the length.

    def __iter__(self) -> Self:
        if self._epoch_is_over():
            self._start_epoch()
        return self

    def __next__(self) -> list[Batch]:
        step, self._peeked = self._peek(), None
        if step is None:
            if self._auto_reset:
                self._start_epoch()
            raise StopIteration
        self._taken += 1
        return self._convert(step)

    def next(self) -> list[Batch]:
        return self.__next__()

    def reset(self) -> None:
        """Starts the next epoch, once this one is over."""
        if self._epoch_is_over():
            self._start_epoch()
        elif self._taken and self._steps is not None:
            warnings.warn("reset() is ignored in the middle of an epoch", stacklevel=2)

    @abstractmethod
    def _convert(self, step: list[Arrays]) -> list[Batch]:
        """Turns each pipeline's arrays into the framework's batch."""

    def _count_steps(self) -> int | None:
        dropping = self._policy is LastBatchPolicy.DROP
        if self._reader_name is not None:
            readers = [pipeline.reader_meta(self._reader_name) for pipeline in self._pipelines]
            for key in ("epoch_size", "number_of_shards"):
                _agreed(f"reader's {key}", [reader[key] for reader in readers])
            # Under PARTIAL too, all shards take the longest one's steps, or a distributed job
            # would wait for ever for the process that had one fewer.
            return self._pipelines[0]._epoch_batches("drop" if dropping else "fill")
        if self._size < 0:
            return None
        whole, rest = divmod(self._size, self.batch_size * len(self._pipelines))
        return whole if dropping or not rest else whole + 1

    def _start_epoch(self) -> None:
        self._taken = 0
        self._ended = False
        self._peeked = self._empty = None
        if self._reader_name is not None:
            self._shards = [p._epoch(self._policy.name.lower()) for p in self._pipelines]

    def _epoch_is_over(self) -> bool:
        return self._ended or self._taken == self._steps

    def _peek(self) -> list[Arrays] | None:
        """The arrays of the coming step, which stays to be taken. None after the epoch's last."""
        if self._peeked is None and not self._epoch_is_over():
            # An exception, such as Ctrl-C's, leaves the pipelines out of step: it ends the epoch.
            self._ended = True
            self._peeked = self._read_step()
            self._ended = self._peeked is None
        return self._peeked

    def _read_step(self) -> list[Arrays] | None:
        read = self._read_on if self._reader_name is None else self._read_shard
        step = []
        for index in range(len(self._pipelines)):
            arrays = read(index)
            if arrays is None:
                return None
            if len(arrays) != self._output_count:
                raise ValueError(
                    f"the pipeline has {len(arrays)} outputs, but {self._output_count} are expected"
                )
            step.append(arrays)
        return step

    def _read_shard(self, index: int) -> Arrays | None:
        arrays = next(self._shards[index], None)
        if arrays is None:
            is_last = self._taken + 1 == self._steps
            return self._empty if is_last and self._policy is LastBatchPolicy.PARTIAL else None
        if self._empty is None:
            # For a shorter shard's last step. Copies, since a view would hold the whole batch.
            self._empty = tuple(array[:0].copy() for array in arrays)
        return arrays

    def _read_on(self, index: int) -> Arrays | None:
        """Takes the pipeline's next batch, whatever epoch its reader is in."""
        pipeline = self._pipelines[index]
        arrays = _run(pipeline)
        if arrays is None and self._taken == 0:  # An external source ended with the last epoch.
            pipeline.reset()
            arrays = _run(pipeline)
        if arrays is None or self._taken + 1 != self._steps:
            return arrays
        step_size = self.batch_size * len(self._pipelines)
        if self._policy is LastBatchPolicy.DROP and self._size % step_size:
            _run(pipeline)
        elif self._policy is LastBatchPolicy.PARTIAL:
            given = self._taken * step_size + index * self.batch_size
            return tuple(array[: max(self._size - given, 0)] for array in arrays)
        return arrays


def _run(pipeline: Pipeline) -> Arrays | None:
    try:
        return tuple(output.as_array() for output in pipeline.run())
    except StopIteration:
        return None


def check_names(names: Sequence[str]) -> list[str]:
    """The names of an `output_map`."""
    if isinstance(names, str) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"output_map needs a name for each output, not {names!r}")
    if len(set(names)) != len(names):
        raise ValueError(f"output_map repeats a name: {names!r}")
    return list(names)


def _as_list(pipelines: Pipeline | Sequence[Pipeline]) -> list[Pipeline]:
    listed = list(pipelines) if isinstance(pipelines, Sequence) else [pipelines]
    if not all(isinstance(pipeline, Pipeline) for pipeline in listed):
        raise TypeError(f"expected a Pipeline or a list of them, not {pipelines!r}")
    if not listed:
        raise ValueError("there is no pipeline")
    if len(set(map(id, listed))) != len(listed):
        raise ValueError("one pipeline is given twice; each shard needs its own")
    return listed


def _as_switch(auto_reset: bool | str | None) -> bool:
    if auto_reset not in (True, "yes", False, "no", None):
        raise ValueError(f"auto_reset is True, False, 'yes', 'no' or None, not {auto_reset!r}")
    return auto_reset in (True, "yes")


def _choose_policy(policy: LastBatchPolicy, fill_last_batch: bool | None) -> LastBatchPolicy:
    if not isinstance(policy, LastBatchPolicy):
        raise TypeError(f"last_batch_policy is a LastBatchPolicy, not {policy!r}")
    if fill_last_batch is None:
        return policy
    return LastBatchPolicy.FILL if fill_last_batch else LastBatchPolicy.PARTIAL


def _agreed(what: str, values: Sequence[int]) -> int:
    if len(set(values)) != 1:
        raise ValueError(f"the pipelines differ in their {what}: {values}")
    return values[0]
