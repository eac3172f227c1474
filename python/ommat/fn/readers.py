"""Readers of files and records. A pipeline has one, and opens its data when it is built."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict, Unpack

import numpy as np

from .. import _core
from .. import _pipeline_arguments as check
from .._pipeline_arguments import Path
from .._pipeline_graph import Channels, DataNode, Reader, Step
from ..tfrecord import Feature

__all__ = ["ReaderOptions", "caffe", "file", "mxnet", "tfrecord"]

_USUAL_SUFFIXES = "jpg jpeg png bmp tif tiff pnm ppm pgm pbm jp2 webp flac ogg wav"


class _Hints(TypedDict, total=False):
    bytes_per_sample_hint: object
    device: str
    dont_use_mmap: bool
    initial_fill: int
    lazy_init: bool
    prefetch_queue_depth: int
    preserve: bool
    read_ahead: bool
    skip_cached_images: bool
    tensor_init_bytes: int
    use_o_direct: bool


class ReaderOptions(_Hints, total=False):
    """What every reader takes. By default it reads the one and only shard, in order."""

    name: str | None
    num_shards: int
    pad_last_batch: bool
    random_shuffle: bool
    seed: int | None
    shard_id: int
    shuffle_after_epoch: bool
    stick_to_shard: bool


def _reader(caller: str, open: Callable[[], _core.Dataset], options: ReaderOptions) -> Reader:
    check.check_hints(caller, options, ReaderOptions.__annotations__)
    given: Mapping[str, object] = {key: each for key, each in options.items() if each is not None}
    shuffle, reshuffle, stick, pad = (
        check.flag(caller, name, given.get(name, False))
        for name in ("random_shuffle", "shuffle_after_epoch", "stick_to_shard", "pad_last_batch")
    )
    if reshuffle and (shuffle or stick):
        raise ValueError(
            f"{caller}: shuffle_after_epoch excludes random_shuffle and stick_to_shard"
        )
    shards = check.whole(caller, "num_shards", given.get("num_shards", 1), 1)
    shard = check.whole(caller, "shard_id", given.get("shard_id", 0), 0, shards - 1)
    seed = check.optional_seed(caller, given.get("seed"))
    return Reader(open, options.get("name"), shuffle or reshuffle, shard, shards, stick, pad, seed)


def _open(
    caller: str,
    format: str,
    paths: tuple[bytes, ...],
    indices: tuple[bytes, ...] = (),
    root: bytes | None = None,
) -> _core.Dataset:
    dataset = _core.Dataset(paths, index_files=indices, file_root=root)
    found = dataset.describe()["format"]
    if found != format:
        name = paths[0].decode(errors="replace")
        raise ValueError(f"{caller}: {name} has the format {found}, not {format}")
    return dataset


def _record_reader(
    caller: str, format: str, path: object, index_path: object, options: ReaderOptions
) -> Reader:
    paths = check.paths(caller, "path", path)
    indices = () if index_path is None else check.paths(caller, "index_path", index_path)
    return _reader(caller, functools.partial(_open, caller, format, paths, indices), options)


def _images(caller: str, reader: Reader) -> DataNode:
    return DataNode(Step(caller, "encoded", (reader,)), Channels(reader), _reader=reader)


def _labels(caller: str, reader: Reader) -> DataNode:
    return DataNode(Step(caller, "label_values", (reader, True)), _dtype="int32")


def file(
    *,
    file_root: Path | None = None,
    file_list: Path | None = None,
    files: Path | Iterable[Path] | None = None,
    labels: Iterable[int] | None = None,
    file_filters: str | Iterable[str] | None = None,
    dir_filters: str | Iterable[str] | None = None,
    case_sensitive_filter: bool = False,
    **options: Unpack[ReaderOptions],
) -> tuple[DataNode, DataNode]:
    """Each file's bytes, and its label as int32 [1].

    The files are `files`, whose labels are their places unless given; or the lines of `file_list`;
    or those in the folders of `file_root`, which are numbered in byte order.
    """
    caller = "fn.readers.file"
    root = None if file_root is None else check.path(caller, "file_root", file_root)
    if files is not None and file_list is not None:
        raise ValueError(f"{caller}: give files or file_list, not both")
    if files is None and labels is not None:
        raise ValueError(f"{caller}: labels go with files")
    if files is None and file_list is None and root is None:
        raise ValueError(f"{caller}: give file_root, file_list or files")
    opener: Callable[[], _core.Dataset]
    if file_list is not None:
        listed = (check.path(caller, "file_list", file_list),)
        opener = functools.partial(_open, caller, "list", listed, root=root)
    else:
        if file_filters is None:
            file_filters = [f"*.{suffix}" for suffix in _USUAL_SUFFIXES.split()]
        opener = functools.partial(
            _core.open_files,
            root,
            None if files is None else check.paths(caller, "files", files),
            None if labels is None else _packed_labels(caller, labels),
            check.paths(caller, "file_filters", file_filters),
            None if dir_filters is None else check.paths(caller, "dir_filters", dir_filters),
            check.flag(caller, "case_sensitive_filter", case_sensitive_filter),
        )
    reader = _reader(caller, opener, options)
    return _images(caller, reader), _labels(caller, reader)


def _packed_labels(caller: str, labels: Iterable[int]) -> bytes:
    each = [check.whole(caller, "each of labels", label, 1 - 2**31) for label in labels]
    return np.array(each, np.int32).tobytes()


def tfrecord(
    *,
    path: Path | Iterable[Path],
    features: Mapping[str, Feature],
    index_path: Path | Iterable[Path] | None = None,
    **options: Unpack[ReaderOptions],
) -> dict[str, DataNode]:
    """The features of each tf.Example, by key. A string is its bytes."""
    caller = "fn.readers.tfrecord"
    reader = _record_reader(caller, "tfrecord", path, index_path, options)
    if not isinstance(features, Mapping):
        raise TypeError(f"{caller}: features must be a dict, not {type(features).__name__}")
    nodes = {}
    for key, feature in features.items():
        if not isinstance(key, str) or not isinstance(feature, Feature):
            raise TypeError(
                f"{caller}: features[{key!r}] must be a FixedLenFeature or VarLenFeature"
            )
        dims = np.array(feature.shape, np.int64).tobytes()
        step = Step(caller, "feature", (reader, key, feature.dtype.value, dims))
        nodes[key] = DataNode(step, _absent=feature.absent)
    return nodes


def mxnet(
    *,
    path: Path | Iterable[Path],
    index_path: Path | Iterable[Path] | None = None,
    **options: Unpack[ReaderOptions],
) -> tuple[DataNode, DataNode]:
    """Each RecordIO record's image file, and its labels as float32 [count]."""
    caller = "fn.readers.mxnet"
    reader = _record_reader(caller, "recordio", path, index_path, options)
    return _images(caller, reader), DataNode(Step(caller, "label_values", (reader, False)))


def caffe(
    *,
    path: Path | Iterable[Path],
    image_available: bool = True,
    label_available: bool = True,
    **options: Unpack[ReaderOptions],
) -> Any:
    """Each Datum's image file, or its raw pixels as RGB [H, W, C], and its label as int32 [1].

    If only one of them is available, the result is that data node and not a pair.
    """
    caller = "fn.readers.caffe"
    reader = _record_reader(caller, "lmdb", path, None, options)
    has_images = check.flag(caller, "image_available", image_available)
    has_labels = check.flag(caller, "label_available", label_available)
    if not has_images and not has_labels:
        raise ValueError(f"{caller}: image_available and label_available are both False")
    images, labels = _images(caller, reader), _labels(caller, reader)
    return (images, labels) if has_images and has_labels else images if has_images else labels
