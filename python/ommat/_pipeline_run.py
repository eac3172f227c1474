"""A built pipeline: the engine's, the external sources that feed it, and the position of both."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._pipeline_graph import DataNode, Input, Lowering, Reader, Step, Stream, origins
from ._pipeline_sources import Samples, Tap
from ._tensor import Tensor


class LastBatch(IntEnum):
    """Numbered as om_last_batch is."""

    PARTIAL = 0
    FILL = 1
    DROP = 2
    RUN_ON = 3


@dataclass(frozen=True)
class Settings:
    batch_size: int
    threads: int
    prefetch: int
    seed: int

    def engine(self, policy: LastBatch) -> _core.Pipeline:
        return _core.Pipeline(self.batch_size, self.threads, self.prefetch, self.seed, policy)


def _output_stream(node: DataNode) -> Step | Input:
    return Step("pixels", "pixels", (node._stream,)) if node._is_image else node._stream


def _for_engine(sample: NDArray[Any]) -> NDArray[Any]:
    """Anything but bytes can only be an operator's argument, and those are floats."""
    return np.asarray(sample, np.uint8 if sample.dtype == np.uint8 else np.float32)


def _finished(node: DataNode, output: Tensor | list[Tensor]) -> Samples:
    if not isinstance(output, list):
        return np.asarray(output, node._dtype)
    samples = [np.asarray(sample) for sample in output]
    if node._absent is None:
        return samples
    return [sample if sample.size else node._absent.copy() for sample in samples]


def _copied(samples: Samples) -> Samples:
    return [sample.copy() for sample in samples] if isinstance(samples, list) else samples.copy()


class Run:
    def __init__(self, outputs: Sequence[DataNode], settings: Settings) -> None:
        self._outputs = outputs
        self._settings = settings
        self._streams = {node: _output_stream(node) for node in outputs}
        streams: list[Stream] = list(self._streams.values())
        found = origins(streams)
        readers = [each for each in found if isinstance(each, Reader)]
        if len(readers) > 1:
            raise ValueError("a pipeline has one reader: give it several paths instead")
        self.reader = readers[0] if readers else None
        sources = dict.fromkeys(each.source for each in found if isinstance(each, Input))
        self.taps = {source: Tap(source, settings.batch_size) for source in sources}
        self._made = [node for node, stream in self._streams.items() if isinstance(stream, Step)]
        self._fed_channels: dict[Input, int] = {}
        # What an interrupt left: the engine's position, and the external samples for it.
        self._unused: tuple[int, int, dict[Input, Samples]] | None = None
        self.has_ended = False  # An external source has, in this epoch.
        self._has_begun = False
        pads = self.reader and self.reader.pad_last_batch
        self.stream_policy = LastBatch.FILL if pads else LastBatch.RUN_ON
        self._lower(self.stream_policy, 0, 0)

    def _lower(self, policy: LastBatch, epoch: int, batch: int) -> None:
        engine = self._settings.engine(policy)
        lowering = Lowering(engine, self._fed_channels)
        places = tuple(lowering.add(self._streams[node]) for node in self._made)
        if not self.reader and not lowering.inputs:
            # The engine has to be told how many samples a batch has.
            counter = engine.add("input", ())
            places = places or (counter,)
        engine.build(places)
        engine.seek(epoch, batch)
        self._engine, self._lowering, self.policy = engine, lowering, policy

    def _coming_epoch(self) -> int:
        epoch, batch, _, _ = self._engine.describe()
        return epoch + (batch > 0 or self._has_begun)

    def count(self, policy: LastBatch) -> tuple[int, int] | None:
        """The batches and samples of the coming epoch, if a reader decides them."""
        if not self.reader:
            return None
        probe = self._settings.engine(policy)
        probe.build((probe.add("encoded", (self.reader.add_to(probe),)),))
        probe.seek(self._coming_epoch(), 0)
        return probe.describe()[2:]

    def begin_epoch(self, policy: LastBatch) -> None:
        """Goes to the start of the next epoch, unless nothing was taken from this one."""
        epoch = self._coming_epoch()
        _, batch, batches, _ = self._engine.describe()
        if policy != self.policy:
            self._lower(policy, epoch, 0)
        elif batch == batches:
            self._engine.next()  # Unlike seeking, this keeps the batches that were made ahead.
        else:
            self._engine.seek(epoch, 0)
        if self._has_begun:
            for tap in self.taps.values():
                tap.next_epoch()
        self._unused = None
        self._has_begun = self.has_ended = False

    def restart_sources(self) -> None:
        """Starts the sources' next epoch, and leaves a reader where it is."""
        if not self.reader:
            self.begin_epoch(self.policy)
            return
        for tap in self.taps.values():
            tap.next_epoch()
        self.has_ended = False

    def take(self, runs_on: bool) -> list[Samples] | None:
        """None at the end of an external source, or of the reader's epoch unless it runs on."""
        if self._unused:  # The interrupt may have come just after the engine moved on.
            self._engine.seek(*self._unused[:2])
        _, batch, batches, _ = self._engine.describe()
        if batch == batches:
            if not runs_on:
                return None
            self._engine.next()
        self._has_begun = True
        epoch, batch, _, _ = self._engine.describe()
        external = self._unused[2] if self._unused else self._take_external()
        if external is None:
            return None
        self._unused = epoch, batch, external
        try:
            outputs = self._make(external)
        except Exception:
            self._unused = None
            if external:  # Those samples are spent, so the reader's that go with them are too.
                self._engine.seek(epoch, batch + 1)
            raise
        self._unused = None
        return outputs

    def _make(self, external: dict[Input, Samples]) -> list[Samples]:
        self._feed(external)
        taken = self._engine.next()
        assert taken
        count, made = taken
        results = dict(zip(self._made, map(_finished, self._made, made), strict=True))
        outputs: list[Samples] = []
        for index, node in enumerate(self._outputs):
            stream = self._streams[node]
            samples = external[stream][:count] if isinstance(stream, Input) else results[node]
            outputs.append(_copied(samples) if node in self._outputs[:index] else samples)
        return outputs

    def layout_of(self, node: DataNode) -> str:
        stream = self._streams[node]
        if isinstance(stream, Input):
            return self.taps[stream.source].layouts[stream.index]
        return node._layout

    def _take_external(self) -> dict[Input, Samples] | None:
        external: dict[Input, Samples] = {}
        for source, tap in self.taps.items():
            outputs = None if self.has_ended else tap.take(self.policy == LastBatch.PARTIAL)
            if outputs is None:
                self.has_ended = True
                return None
            external |= {Input(source, index): each for index, each in enumerate(outputs)}
        return external

    def _feed(self, external: dict[Input, Samples]) -> None:
        counts = {len(samples) for samples in external.values()} or {self._settings.batch_size}
        if len(counts) > 1:
            raise ValueError(f"the external sources gave batches of the sizes {sorted(counts)}")
        (count,) = counts
        self._learn_channels(external)
        inputs = self._lowering.inputs
        if inputs:
            self._engine.feed(
                count, [_for_engine(one) for each in inputs for one in external[each]]
            )
        elif not self.reader:
            self._engine.feed(count, [np.zeros(1, np.uint8)] * count)
        else:
            _, batch, _, samples = self._engine.describe()
            needed = min(self._settings.batch_size, samples - batch * self._settings.batch_size)
            if count < needed:
                raise ValueError(f"the inputs were fed {count} samples for a batch of {needed}")

    def _learn_channels(self, external: dict[Input, Samples]) -> None:
        """The engine plans for a count of channels, which an external source tells only now."""
        assumed = self._lowering.assumed_channels
        for each in assumed:
            shape = external[each][0].shape
            self._fed_channels[each] = 1 if len(shape) == 3 and shape[2] == 1 else 3
        if assumed != self._fed_channels:
            self._lower(self.policy, *self._engine.describe()[:2])
