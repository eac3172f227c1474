"""Data sets, pipelines and their operators' options."""

import ctypes as c
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .library import Library, array_of
from .structs import Options
from .tensor import Tensor

PARTIAL, FILL, DROP = range(3)
STRETCH, NOT_SMALLER, NOT_LARGER = range(3)
RESAMPLINGS = ("bilinear", "nearest", "bicubic", "lanczos", "box", "hamming")


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class PipelineOptions(Options):
    _fields_ = (("seed", c.c_uint64), *_fields(c.c_int32, "batch_size threads prefetch last_batch"))


class Decode(Options):
    _fields_ = _fields(c.c_int32, "channels ignore_exif reduce")


class Region(Options):
    _fields_ = _fields(c.c_float * 2, "area aspect")


class Resize(Options):
    _fields_ = _fields(c.c_int, "fit resampling")


class Rotate(Options):
    _fields_ = _fields(c.c_int32 * 3, "fill")


class Color(Options):
    _fields_ = _fields(c.c_void_p, "brightness contrast saturation hue")


class Normalize(Options):
    _fields_ = (
        *_fields(c.c_void_p, "crop_x crop_y mirror"),
        *_fields(c.c_int32, "height width padding layout"),
        *_fields(c.c_float * 3, "mean std"),
    )


class Mix(Options):
    _fields_ = _fields(c.c_float, "mixup cutmix")


class FeedOptions(Options):
    _fields_ = (("model", c.c_void_p), ("pipeline", c.POINTER(PipelineOptions)))


class _BatchFields(c.Structure):
    _fields_ = (
        ("outputs", c.POINTER(c.c_void_p)),
        ("samples", c.POINTER(c.c_int64)),
        *_fields(c.c_int32, "output_count count"),
    )


class Batch:
    """om_batch. It is released with this object, which its arrays keep."""

    def __init__(self, lib: Library, handle: c.c_void_p) -> None:
        self._lib, self._fields = lib, _BatchFields.from_address(handle.value or 0)
        weakref.finalize(self, lib.c.om_batch_release, handle)

    @property
    def arrays(self) -> list[Any]:
        handles = self._fields.outputs[: self._fields.output_count]
        return [Tensor(self._lib, c.c_void_p(each), owner=self).array for each in handles]


def _open(lib: Library, path: Path) -> c.c_void_p:
    return lib.create("dataset_open", c.pointer(c.c_char_p(bytes(path))), 1, None)


class Pipeline:
    """om_pipeline. Its operators are methods, without "om_pipe_"."""

    def __init__(self, lib: Library, handle: c.c_void_p) -> None:
        self._lib, self._as_parameter_ = lib, handle
        weakref.finalize(self, lib.c.om_pipeline_destroy, handle)

    @classmethod
    def empty(cls, lib: Library, **options: int) -> "Pipeline":
        return cls(lib, lib.create("pipeline_create", PipelineOptions(**options)))

    @classmethod
    def for_training(cls, lib: Library, data: Path, **options: int) -> "Pipeline":
        dataset = _open(lib, data)
        try:
            feed = FeedOptions(pipeline=c.pointer(PipelineOptions(**options)))
            return cls(lib, lib.create("feed_create", dataset, feed))
        finally:
            lib.c.om_dataset_release(dataset)

    def read(self, data: Path) -> c.c_void_p:
        dataset = _open(self._lib, data)
        records = self._lib.handle("pipe_read", self, dataset, None)
        self._lib.c.om_dataset_release(dataset)
        return records

    def __getattr__(self, name: str) -> Any:
        def add(*arguments: Any) -> c.c_void_p:
            singles = (c.c_float(each) if isinstance(each, float) else each for each in arguments)
            return self._lib.handle(f"pipe_{name}", self, *singles)

        return add

    def build(self, *outputs: c.c_void_p) -> None:
        self._lib.call("pipeline_build", self, len(outputs), array_of(outputs))

    def epoch(self) -> Iterator[Batch]:
        """The rest of this one. No batch is held here while the next is awaited."""
        while handle := self._lib.create("pipeline_next", self):
            yield Batch(self._lib, handle)
