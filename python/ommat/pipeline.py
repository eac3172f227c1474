"""Data pipelines in DALI's functional style: `pipeline_def`, and the `Pipeline` that it makes."""

from __future__ import annotations

import functools
import inspect
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, overload

from numpy.typing import NDArray

from ._pipeline_arguments import check_others, optional_seed, whole
from ._pipeline_graph import DataNode, Input, Reader
from ._pipeline_run import LastBatch, Run, Settings
from ._tensor_list import TensorCPU, TensorList, stacked

__all__ = ["DataNode", "Pipeline", "TensorCPU", "TensorList", "pipeline_def"]

_HINTS = {
    "bytes_per_sample",
    "concurrency",
    "default_cuda_stream_priority",
    "enable_memory_stats",
    "exec_async",
    "exec_dynamic",
    "exec_pipelined",
    "experimental_exec_dynamic",
    "max_streams",
    "py_callback_pickler",
    "py_num_workers",
    "py_start_method",
    "set_affinity",
    "stream_policy",
}
_DEFAULTS_ONLY = {
    "checkpoint": None,
    "enable_checkpointing": False,
    "enable_conditionals": False,
    "output_dtype": None,
    "output_layout": None,
    "output_ndim": None,
}
_SETTINGS = {"batch_size", "num_threads", "device_id", "seed", "prefetch_queue_depth"}
_POLICIES = {"fill": LastBatch.FILL, "drop": LastBatch.DROP, "partial": LastBatch.PARTIAL}


def _policy_named(name: str) -> LastBatch:
    if name not in _POLICIES:
        raise ValueError(f"the last-batch policy is one of {list(_POLICIES)}, not {name!r}")
    return _POLICIES[name]


class Pipeline:
    """Makes batches from a graph of `fn` operators. It is for one thread at a time.

    `num_threads=None` means one for each core, and `seed=None` a new seed. `device_id` is kept,
    but batches are always made in host memory.
    """

    def __init__(
        self,
        batch_size: int | None = None,
        num_threads: int | None = None,
        device_id: int | None = None,
        seed: int | None = None,
        *,
        prefetch_queue_depth: int = 2,
        **hints: object,
    ) -> None:
        check_others("Pipeline", hints, _HINTS, _DEFAULTS_ONLY)
        if batch_size is None:
            raise ValueError("a pipeline needs a batch_size")
        seed = optional_seed("Pipeline", seed)
        self._settings = Settings(
            whole("Pipeline", "batch_size", batch_size, 1),
            0 if num_threads is None else whole("Pipeline", "num_threads", num_threads, 1),
            whole("Pipeline", "prefetch_queue_depth", prefetch_queue_depth, 1),
            int.from_bytes(os.urandom(7)) if seed is None else seed,
        )
        self.num_threads = num_threads
        self.device_id = device_id
        self._outputs: tuple[DataNode, ...] = ()
        self._run: Run | None = None
        self._lock = threading.Lock()
        self._epoch_owner: object = None

    @property
    def max_batch_size(self) -> int:
        return self._settings.batch_size

    @property
    def batch_size(self) -> int:
        return self._settings.batch_size

    @property
    def seed(self) -> int:
        return self._settings.seed

    @property
    def prefetch_queue_depth(self) -> int:
        return self._settings.prefetch

    def __enter__(self) -> Self:
        """Operators belong to whichever pipeline has their results, so the block is optional."""
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def set_outputs(self, *outputs: DataNode) -> None:
        if self._run:
            raise RuntimeError("the pipeline is already built")
        for index, output in enumerate(outputs):
            if not isinstance(output, DataNode):
                raise TypeError(f"output {index} must be a DataNode, not {type(output).__name__}")
        self._outputs = outputs

    def build(self) -> None:
        """Opens the data and checks the graph. Whatever needs that calls it."""
        with self._alone():
            self._built()

    def run(self, **inputs: object) -> tuple[TensorList, ...]:
        """The next batch of each output. A reader never ends; an external source raises
        StopIteration until `reset`. Keywords are given to `feed_input` first."""
        for name, data in inputs.items():
            self.feed_input(name, data)
        with self._alone():
            run = self._built()
            self._epoch_owner = None
            if run.policy != run.stream_policy:
                run.begin_epoch(run.stream_policy)
            outputs = run.take(runs_on=True)
        if outputs is None:
            raise StopIteration
        return tuple(map(TensorList, outputs, map(run.layout_of, self._outputs)))

    def reset(self) -> None:
        """Starts the external sources' next epoch, if one of them has ended."""
        with self._alone():
            if self._run and self._run.has_ended:
                self._run.restart_sources()

    def feed_input(
        self, data_node: str | DataNode, data: object, layout: str | None = None, **hints: object
    ) -> None:
        """Queues a batch for an `fn.external_source` that has no `source`, given by its name."""
        check_others("feed_input", hints, {"cuda_stream", "use_copy_kernel"})
        stream = data_node._stream if isinstance(data_node, DataNode) else None
        with self._alone():
            for source, tap in self._built().taps.items():
                if stream == Input(source, 0) or (source.name and source.name == data_node):
                    tap.feed(data, layout)
                    return
        raise KeyError(f"the pipeline has no external source {data_node!r}")

    @overload
    def reader_meta(self, name: None = None) -> dict[str, dict[str, int]]: ...
    @overload
    def reader_meta(self, name: str) -> dict[str, int]: ...
    def reader_meta(self, name: str | None = None) -> dict[str, int] | dict[str, dict[str, int]]:
        """The sizes and sharding of the reader of this name; or of each reader, by name."""
        reader = (self._run or self._built_alone()).reader
        known = {reader.name or "Reader": _meta_of(reader)} if reader else {}
        if name is not None and name not in known:
            raise KeyError(f"the pipeline has no reader named {name!r}, only {list(known)}")
        return known if name is None else known[name]

    @overload
    def epoch_size(self, name: None = None) -> dict[str, int]: ...
    @overload
    def epoch_size(self, name: str) -> int: ...
    def epoch_size(self, name: str | None = None) -> int | dict[str, int]:
        """The samples of all shards, with those that `pad_last_batch` adds to even them out."""
        if name is not None:
            return self.reader_meta(name)["epoch_size_padded"]
        return {each: meta["epoch_size_padded"] for each, meta in self.reader_meta().items()}

    def _epoch(self, policy: str) -> Iterator[tuple[NDArray[Any], ...]]:
        """One epoch of this shard, as writable arrays [N, ...]. It ends any earlier one."""
        with self._alone():
            self._built().begin_epoch(_policy_named(policy))
            self._epoch_owner = owner = object()
        return self._batches(owner)

    def _epoch_batches(self, policy: str) -> int | None:
        """How many batches the next call of `_epoch` yields, if a reader decides that."""
        counts = self._count(policy)
        return counts[0] if counts else None

    def _epoch_samples(self, policy: str) -> int | None:
        """How many samples those batches hold, with padding."""
        counts = self._count(policy)
        return counts[1] if counts else None

    def _count(self, policy: str) -> tuple[int, int] | None:
        with self._alone():
            return self._built().count(_policy_named(policy))

    def _batches(self, owner: object) -> Iterator[tuple[NDArray[Any], ...]]:
        while True:
            with self._alone():
                if self._epoch_owner is not owner:
                    raise RuntimeError("the pipeline has gone on to another epoch")
                outputs = self._built().take(runs_on=False)
            if outputs is None:
                return
            yield tuple(map(stacked, outputs))

    def _alone(self) -> threading.Lock:
        """Waiting could last for ever: in a source that calls its pipeline, or after a fork."""
        if self._lock.locked():
            raise RuntimeError("the pipeline is in use by another thread or call")
        return self._lock

    def _built_alone(self) -> Run:
        with self._alone():
            return self._built()

    def _built(self) -> Run:
        if not self._outputs:
            raise RuntimeError("the pipeline has no outputs: return some, or call set_outputs")
        if self._run is None:
            self._run = Run(self._outputs, self._settings)
        return self._run


def _meta_of(reader: Reader) -> dict[str, int]:
    samples = reader.dataset.describe()["samples"]
    padding = -samples % reader.num_shards if reader.pad_last_batch else 0
    return {
        "epoch_size": samples,
        "epoch_size_padded": samples + padding,
        "number_of_shards": reader.num_shards,
        "shard_id": reader.shard_id,
        "pad_last_batch": int(reader.pad_last_batch),
        "stick_to_shard": int(reader.stick_to_shard),
    }


Definition = Callable[..., DataNode | Sequence[DataNode]]


@overload
def pipeline_def(fn: Definition, **settings: Any) -> Callable[..., Pipeline]: ...
@overload
def pipeline_def(
    fn: None = None, **settings: Any
) -> Callable[[Definition], Callable[..., Pipeline]]: ...
def pipeline_def(
    fn: Definition | None = None, **settings: Any
) -> Callable[..., Pipeline] | Callable[[Definition], Callable[..., Pipeline]]:
    """Turns a function that returns data nodes into one that returns their `Pipeline`.

    That also takes `Pipeline`'s keywords, unless the function has a parameter of the same name.
    They override those given here.
    """
    if fn is None:
        return functools.partial(pipeline_def, **settings)
    keywords = (_SETTINGS | _HINTS | set(_DEFAULTS_ONLY)) - set(inspect.signature(fn).parameters)

    @functools.wraps(fn)
    def create(*args: Any, **kwargs: Any) -> Pipeline:
        given = {name: kwargs.pop(name) for name in keywords & set(kwargs)}
        pipeline = Pipeline(**(settings | given))
        outputs = fn(*args, **kwargs)
        pipeline.set_outputs(*(outputs if isinstance(outputs, Sequence) else [outputs]))
        return pipeline

    return create
