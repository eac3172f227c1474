"""Decoding JPEG, PNG, WebP and BMP files to uint8 images [H, W, C]."""

from collections.abc import Mapping, Sequence

from .. import _pipeline_arguments as check
from .. import types
from .._pipeline_graph import DataNode, Step
from ._images import random_crop

__all__ = ["image", "image_random_crop"]

_HINTS = {
    "affine",
    "cache_batch_copy",
    "cache_debug",
    "cache_size",
    "cache_threshold",
    "cache_type",
    "device_memory_padding",
    "device_memory_padding_jpeg2k",
    "host_memory_padding",
    "host_memory_padding_jpeg2k",
    "hw_decoder_load",
    "hybrid_huffman_threshold",
    "jpeg_fancy_upsampling",
    "memory_stats",
    "preallocate_height_hint",
    "preallocate_width_hint",
    "split_stages",
    "use_chunk_allocator",
}


def _decode(
    caller: str, encoded: object, output_type: object, turns: object, hints: Mapping[str, object]
) -> DataNode:
    check.check_hints(caller, hints, _HINTS, {"use_fast_idct": False, "dtype": types.UINT8})
    files = check.node(caller, encoded)
    if files._is_image:
        raise TypeError(f"{caller}: the input is decoded already")
    channels = check.choice(caller, "output_type", output_type, {types.RGB: 3, types.GRAY: 1})
    ignores_exif = not check.flag(caller, "adjust_orientation", turns)
    source = (files._reader or files._stream, files._reader is not None)
    step = Step(caller, "decode", (*source, channels, ignores_exif))
    return DataNode(step, channels, _is_image=True, _layout="HWC")


def image(
    encoded: DataNode,
    /,
    *,
    output_type: types.DALIImageType = types.RGB,
    adjust_orientation: bool = True,
    **hints: object,
) -> DataNode:
    """Decodes whole images. A reader's raw pixels pass through, with the channels asked for."""
    return _decode("fn.decoders.image", encoded, output_type, adjust_orientation, hints)


def image_random_crop(
    encoded: DataNode,
    /,
    *,
    output_type: types.DALIImageType = types.RGB,
    adjust_orientation: bool = True,
    random_area: Sequence[float] = (0.08, 1.0),
    random_aspect_ratio: Sequence[float] = (3 / 4, 4 / 3),
    num_attempts: int = 10,
    seed: int | None = -1,
    **hints: object,
) -> DataNode:
    """Decodes a random rectangle of each image, and of a JPEG file little else."""
    caller = "fn.decoders.image_random_crop"
    images = _decode(caller, encoded, output_type, adjust_orientation, hints)
    return random_crop(caller, images, random_area, random_aspect_ratio, num_attempts, seed)
