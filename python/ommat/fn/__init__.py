"""A pipeline's operators, with DALI's names, arguments and defaults."""

from . import decoders, random, readers
from ._external import external_source
from ._images import crop, crop_mirror_normalize, flip, random_resized_crop, resize, rotate

# Older releases of DALI, and programs written for them, use these names.
image_decoder = decoders.image
image_decoder_random_crop = decoders.image_random_crop

__all__ = [
    "crop",
    "crop_mirror_normalize",
    "decoders",
    "external_source",
    "flip",
    "image_decoder",
    "image_decoder_random_crop",
    "random",
    "random_resized_crop",
    "readers",
    "resize",
    "rotate",
]
