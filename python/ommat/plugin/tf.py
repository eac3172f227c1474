"""A pipeline as a TensorFlow data set."""

from __future__ import annotations

import atexit
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf
from numpy.typing import NDArray

from ..pipeline import Pipeline
from ._lending import can_lend
from ._shapes import squeeze_to
from .base_iterator import Arrays, BaseIterator, LastBatchPolicy

__all__ = ["DALIDataset", "LastBatchPolicy"]

# TensorFlow's kernels abort the process on memory that is less aligned.
_ALIGNMENT = 64

_exiting = threading.Event()
_ever_read: weakref.WeakSet[_Batches] = weakref.WeakSet()


class DALIDataset(tf.data.Dataset):  # type: ignore[misc]
    """A data set whose elements are tuples with a tensor for each of the pipeline's outputs.

    Each pass over it starts a copy of the pipeline with this `batch_size`, and has no end. With
    `reader_name`, each pass is instead the next epoch of that reader's shard. Axes of size 1 are
    dropped to match `output_shapes`.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        output_dtypes: tf.DType | Sequence[tf.DType] | None = None,
        output_shapes: Any = None,
        fail_on_device_mismatch: bool = True,
        *,
        batch_size: int = 1,
        num_threads: int = 4,
        device_id: int | None = 0,
        exec_separated: bool = False,
        exec_dynamic: bool = False,
        prefetch_queue_depth: int = 2,
        cpu_prefetch_queue_depth: int = 2,
        gpu_prefetch_queue_depth: int = 2,
        reader_name: str | None = None,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
    ) -> None:
        if not isinstance(pipeline, Pipeline):
            raise TypeError(f"expected a Pipeline, not {pipeline!r}")
        specs = _signature(output_dtypes, output_shapes)
        if reader_name is None and last_batch_policy is not LastBatchPolicy.FILL:
            raise ValueError("last_batch_policy needs reader_name")
        if last_batch_policy is LastBatchPolicy.PARTIAL and not all(map(_has_open_batch, specs)):
            raise ValueError("under PARTIAL, each of output_shapes must start with None")

        def make_batches() -> _Batches:
            return _Batches(_copy(pipeline, batch_size), specs, reader_name, last_batch_policy)

        batches = make_batches()  # Now, since TensorFlow would wrap any error in one of its own.
        generate = tf.data.Dataset.from_generator
        if reader_name is None:
            self._generated = generate(lambda: make_batches().new_pass(), output_signature=specs)
        else:
            with_length = tf.data.experimental.assert_cardinality(len(batches))
            self._generated = generate(batches.new_pass, output_signature=specs).apply(with_length)
        super().__init__(self._generated._variant_tensor)

    @property
    def element_spec(self) -> tuple[tf.TensorSpec, ...]:
        specs: tuple[tf.TensorSpec, ...] = self._generated.element_spec
        return specs

    def _inputs(self) -> list[tf.data.Dataset]:
        return [self._generated]


class _Batches(BaseIterator[tuple[tf.Tensor, ...]]):
    def __init__(
        self,
        pipeline: Pipeline,
        specs: tuple[tf.TensorSpec, ...],
        reader_name: str | None,
        policy: LastBatchPolicy,
    ) -> None:
        super().__init__(
            pipeline,
            len(specs),
            reader_name=reader_name,
            last_batch_policy=policy,
            prepare_first_batch=False,
        )
        self._specs = specs
        self._passes = 0
        # TensorFlow's threads may still read ahead for one pass when the next begins.
        self._lock = threading.Lock()

    def new_pass(self) -> Iterator[tuple[tf.Tensor, ...]]:
        """Starts at the first batch of the next epoch, wherever the last pass stopped."""
        with self._lock:
            self._passes += 1
            this_pass = self._passes
            self._start_epoch()
        _ever_read.add(self)
        while not _exiting.is_set():
            with self._lock:
                if self._passes != this_pass:
                    raise RuntimeError("a later pass over this data set has taken its pipeline")
                step = next(self, None)
            if step is None:
                return
            yield step.pop()

    def _convert(self, step: list[Arrays]) -> list[tuple[tf.Tensor, ...]]:
        outputs = enumerate(zip(step[0], self._specs, strict=True))
        return [tuple(_to_tensor(_fit(index, array, spec)) for index, (array, spec) in outputs)]


@atexit.register
def _stop_reading_ahead() -> None:
    """Python kills a thread that calls it during shutdown, and TensorFlow would wait for it."""
    _exiting.set()
    for batches in [*_ever_read]:
        if batches._lock.acquire(timeout=10):  # The batch in progress is done.
            batches._lock.release()
    if _ever_read:
        time.sleep(0.3)  # For the threads to see the end. Nothing tells when they have.


def _copy(pipeline: Pipeline, batch_size: int) -> Pipeline:
    copy = Pipeline(
        batch_size,
        pipeline.num_threads,
        pipeline.device_id,
        pipeline.seed,
        prefetch_queue_depth=pipeline.prefetch_queue_depth,
    )
    copy.set_outputs(*pipeline._outputs)
    return copy


def _signature(dtypes: Any, shapes: Any) -> tuple[tf.TensorSpec, ...]:
    if isinstance(dtypes, tf.DType):
        dtypes, shapes = [dtypes], [shapes]
    if not isinstance(dtypes, Sequence) or not all(isinstance(d, tf.DType) for d in dtypes):
        raise TypeError(f"output_dtypes is a tf.DType or a tuple of them, not {dtypes!r}")
    if shapes is None:
        shapes = [None] * len(dtypes)
    if len(shapes) != len(dtypes):
        raise ValueError(f"there are {len(dtypes)} output_dtypes but {len(shapes)} output_shapes")
    return tuple(map(tf.TensorSpec, shapes, dtypes))


def _has_open_batch(spec: tf.TensorSpec) -> bool:
    return spec.shape.rank is None or spec.shape.as_list()[:1] == [None]


def _fit(index: int, array: NDArray[Any], spec: tf.TensorSpec) -> NDArray[Any]:
    if array.dtype != spec.dtype.as_numpy_dtype:
        raise TypeError(f"output {index} is {array.dtype}, not {spec.dtype.name}")
    if spec.shape.rank is None:
        return array
    shape = squeeze_to(array.shape, spec.shape.as_list())
    if shape is None:
        raise ValueError(f"output {index} has the shape {array.shape}, not {spec.shape}")
    return array.reshape(shape)


def _to_tensor(array: NDArray[Any]) -> tf.Tensor:
    if can_lend(array, _ALIGNMENT) and array.dtype.kind != "b":
        return tf.experimental.dlpack.from_dlpack(array.__dlpack__())
    return tf.convert_to_tensor(array)
