"""A pipeline's description. It holds no state, and can be handed to the engine again and again."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

from numpy.typing import NDArray

from . import _core
from ._pipeline_sources import Source


@dataclass(eq=False)
class Reader:
    open: Callable[[], _core.Dataset]
    name: str | None
    shuffle: bool
    shard_id: int
    num_shards: int
    stick_to_shard: bool
    pad_last_batch: bool
    seed: int | None

    @cached_property
    def dataset(self) -> _core.Dataset:
        return self.open()

    def add_to(self, engine: _core.Pipeline) -> int:
        shard = (self.shard_id, self.num_shards, self.stick_to_shard)
        place = engine.add("read", (self.dataset, self.shuffle, *shard, self.pad_last_batch))
        return place if self.seed is None else engine.add("seed", (place, self.seed))


@dataclass(frozen=True)
class Input:
    """One output of an external source."""

    source: Source
    index: int


@dataclass(frozen=True)
class Channels:
    """How many channels undecoded pixels have, which only their data tells."""

    origin: Reader | Input


@dataclass(frozen=True, eq=False)
class Step:
    """An operator of the engine. Arguments that are steps, readers or inputs are its streams."""

    caller: str  # The function of `fn`, for messages.
    operator: str
    arguments: tuple[object, ...]
    seed: int | None = None
    needs_channels: tuple[int | Channels, int] | None = None  # Those it gets, and those it needs.


Stream = Step | Reader | Input


@dataclass(frozen=True, eq=False, repr=False)
class DataNode:
    """What an operator gives for each sample. It has no values until a pipeline runs."""

    _stream: Step | Input
    _channels: int | Channels = 3
    _is_image: bool = False  # The engine's images, as opposed to its tensors.
    _layout: str = ""
    _dtype: str | None = None  # What the engine's few numbers are cast to.
    _reader: Reader | None = None  # For a record's image, which decodes without a copy.
    _absent: NDArray[Any] | None = None  # In place of an empty sample.

    def gpu(self) -> DataNode:
        """The node itself: batches are made, and stay, in host memory."""
        return self

    def cpu(self) -> DataNode:
        return self

    def __repr__(self) -> str:
        maker = self._stream.caller if isinstance(self._stream, Step) else "fn.external_source"
        return f"<DataNode of {maker}>"

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError(
            f"{self!r} has no values yet: arithmetic, indexing and conditions on a DataNode "
            "are not supported"
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = _refuse
    __truediv__ = __rtruediv__ = __getitem__ = __bool__ = __lt__ = __gt__ = _refuse


def origins(streams: list[Stream]) -> list[Reader | Input]:
    """The readers and inputs that the streams come from, each once."""
    found = dict.fromkeys(streams)
    unvisited = list(streams)
    while unvisited:
        stream = unvisited.pop()
        for argument in stream.arguments if isinstance(stream, Step) else ():
            if isinstance(argument, Stream) and argument not in found:
                found[argument] = None
                unvisited.append(argument)
    return [stream for stream in found if not isinstance(stream, Step)]


class Lowering:
    """Adds streams to one of the engine's pipelines, each once."""

    def __init__(self, engine: _core.Pipeline, fed_channels: Mapping[Input, int]) -> None:
        self.inputs: list[Input] = []  # In the engine's order.
        self.assumed_channels: dict[Input, int] = {}
        self._engine = engine
        self._fed_channels = fed_channels
        self._places: dict[Stream, int] = {}

    def add(self, stream: Stream) -> int:
        if stream not in self._places:
            if isinstance(stream, Input):
                self.inputs.append(stream)
                self._places[stream] = self._engine.add("input", ())
            elif isinstance(stream, Reader):
                self._places[stream] = stream.add_to(self._engine)
            else:
                self._places[stream] = self._add_step(stream)
        return self._places[stream]

    def _add_step(self, step: Step) -> int:
        arguments = tuple(map(self._resolve, step.arguments))
        if step.needs_channels and self._resolve(step.needs_channels[0]) != step.needs_channels[1]:
            raise ValueError(f"{step.caller}: mean and std do not fit the images' channels")
        try:
            place = self._engine.add(step.operator, arguments)
            return place if step.seed is None else self._engine.add("seed", (place, step.seed))
        except Exception as error:
            error.add_note(f"in {step.caller}")
            raise

    def _resolve(self, argument: object) -> object:
        if isinstance(argument, Stream):
            return self.add(argument)
        if not isinstance(argument, Channels):
            return argument
        origin = argument.origin
        if isinstance(origin, Reader):
            return _core.raw_channels(origin.dataset) or 3
        return self.assumed_channels.setdefault(origin, self._fed_channels.get(origin, 3))
